//! From a source to sums and look-ups, in several ways. Which is fastest depends on the parameters
//! that each way needs, so the caller prices them all.
//!
//! | Modules | Job |
//! |---|---|
//! | `linear`, `assembly`, `sharing` | Write a program's nodes, each once |
//! | `integers` | Keeps the source's integers whole |
//! | `logic`, `blast` | The source as AND and XOR gates |
//! | `cuts`, `cover`, `supports` | What each gate can be computed from, and the cheapest choice |
//! | [`gadget`], `gadgets` | Gates as bootstraps of weighted sums |
//! | `selectors` | Gates as CMuxes on circuit-bootstrapped bits |

mod assembly;
mod blast;
mod cover;
mod cuts;
pub mod gadget;
mod gadgets;
mod integers;
mod linear;
mod logic;
mod selectors;
mod sharing;
mod supports;

use orpheus_program::graph::Program;
use orpheus_program::source::Source;

use crate::cuts::Cuts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A bootstrap for each table of the source.
    Integers,
    /// The same with fewer windows: a table of several inputs is a tree of bootstraps.
    Trees,
    /// Bits, and a bootstrap for each function of a weighted sum of them.
    Gadgets,
    /// Bits, circuit bootstraps and CMuxes.
    Selectors,
}

/// The most that sharing a rotation may multiply its noise by. Less noise may buy faster keys.
const SHARING_GAINS: [f64; 3] = [0.0, 64.0, f64::INFINITY];
const GADGET_WINDOWS: [u32; 3] = [2, 4, 7];
/// How many CMuxes' worth of noise a bit may gather before it is bootstrapped.
const SELECTOR_GAINS: [f64; 3] = [24.0, 96.0, 512.0];

/// The distinct programs that a method gives. There are none if the source is too wide for it.
pub fn map(source: &Source, method: Method) -> Vec<Program> {
    let mut programs = match method {
        Method::Integers | Method::Trees => {
            let whole = integers::map(source, method == Method::Trees);
            let shared = |program| SHARING_GAINS.map(|gain| sharing::shared(&program, gain));
            whole.into_iter().flat_map(shared).collect()
        }
        Method::Gadgets | Method::Selectors => {
            let Some(logic) = blast::blast(source) else {
                return vec![];
            };
            let cuts = Cuts::of(&logic);
            if method == Method::Selectors {
                selectors::map(&logic, &cuts, &SELECTOR_GAINS)
            } else {
                let each = GADGET_WINDOWS
                    .iter()
                    .filter_map(|&w| gadgets::map(&logic, &cuts, w));
                each.map(|program| sharing::shared(&program, f64::INFINITY))
                    .collect::<Vec<_>>()
            }
        }
    };
    programs.dedup();
    programs.retain(Program::is_well_formed);
    programs
}
