//! From a source to sums and look-ups, by several methods. Which is fastest depends on the
//! parameters that each one needs, so the caller prices them all.
//!
//! | Modules | Job |
//! |---|---|
//! | `linear`, `assembly`, `sharing` | Write a graph's nodes, each once |
//! | `integers` | Keeps the source's integers whole |
//! | `digits`, `draft`, `function` | Rewrite a source so that its wide tables are on digits |
//! | `decomposition`, `span` | A table of digits over a prime field |
//! | `logic`, `blast`, `heaps`, `quadratic` | The source as AND and XOR gates, and weighted sums of bits |
//! | `lowering`, `adders` | Each sum as full adders, or else by extraction |
//! | `extraction`, `flat`, `rough` | Which sums are cheaper on the torus, and the phases of their bits |
//! | `cuts`, `cover`, `supports` | What each gate can be computed from, and the cheapest choice |
//! | `gates`, [`gadget`], `gadgets` | Gates as bootstraps: one each, or of weighted sums |
//! | `selectors` | Gates as CMuxes on circuit-bootstrapped bits |
//! | `ends` | The state, and the digits that senders encrypt |

mod adders;
mod assembly;
mod blast;
mod cover;
mod cuts;
mod decomposition;
mod digits;
mod draft;
mod ends;
mod extraction;
mod flat;
mod function;
pub mod gadget;
mod gadgets;
mod gates;
mod heaps;
mod integers;
mod linear;
mod logic;
mod lowering;
mod quadratic;
mod rough;
mod selectors;
mod sharing;
mod span;
mod supports;

use std::sync::Arc;

use orpheus_ir::compiled::Compiled;
use orpheus_ir::graph::Graph;
use orpheus_ir::interface::Interface;
use orpheus_ir::source::Source;

use crate::cuts::Cuts;
use crate::digits::{Base, InDigits};
use crate::extraction::Plan;
use crate::logic::Logic;
use crate::lowering::lowered;
use crate::rough::Uses;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A bootstrap for each table of the source.
    Integers,
    /// The same with fewer windows: a table of several inputs is a tree of bootstraps.
    Trees,
    /// A wide table is decomposed over a prime field.
    Fields,
    /// Bits, and a bootstrap for each gate.
    Gates,
    /// Bits, and a bootstrap for each function of a weighted sum of them.
    Gadgets,
    /// Bits, circuit bootstraps and CMuxes.
    Selectors,
    /// Either of those two, but tall sums are added as integers, and their bits are extracted.
    Mixed,
}

/// The most that sharing a rotation may multiply its noise by. Less noise may buy faster keys.
const SHARING_GAINS: [f64; 3] = [0.0, 64.0, f64::INFINITY];
/// The bits of a digit of a wide table. In a field, each has the next prime.
const TREE_DIGITS: [u32; 3] = [2, 3, 4];
const FIELD_DIGITS: [(u32, u8); 3] = [(1, 3), (2, 5), (4, 17)];
const GADGET_WINDOWS: [u32; 3] = [2, 4, 7];
/// Of a sum's low bits that nothing else reads, one in so many is extracted.
const STRIDES: [usize; 2] = [2, 3];
/// How many CMuxes' worth of noise a bit may gather before it is bootstrapped.
const SELECTOR_GAINS: [f64; 3] = [24.0, 96.0, 512.0];
/// Parameters that are kept may leave less room.
const KEPT_GAINS: [f64; 5] = [2.0, 8.0, 24.0, 96.0, 512.0];

/// A full adder of a tall sum takes at least so many of the fastest bootstraps' time, by either
/// method on bits. Few of them are quick to map, so they are tried whatever this says.
const BOOTSTRAPS_AN_ADDER: f64 = 3.0;
const FEW_ADDERS: f64 = 1000.0;
/// A circuit bootstrap takes about as long as this many bootstraps.
const CIRCUIT_BOOTSTRAP: usize = 2;

/// What a mapping must keep of an earlier program.
#[derive(Clone, Copy, Default)]
pub struct Kept<'a> {
    pub parameters: bool,
    /// It must suit the source.
    pub interface: Option<&'a Interface>,
}

/// The distinct programs that a method gives. There are none if the source is too wide for it.
/// Wide tables and tall sums are slow to map, so they are left out if they would take longer than
/// `most` of the fastest bootstraps.
pub fn map(source: &Arc<Source>, method: Method, most: usize, kept: Kept<'_>) -> Vec<Compiled> {
    let gains = if kept.parameters {
        &KEPT_GAINS[..]
    } else {
        &SELECTOR_GAINS
    };
    let mut graphs = graphs(source, method, most, gains);
    graphs.dedup();
    let compiled = |graph| {
        let graph = ends::with_state(source, graph);
        let (graph, offered) = match kept.interface {
            Some(own) => (
                ends::reading(source, graph, own.inputs())?,
                own.inputs().to_vec(),
            ),
            None => {
                let offered = ends::offered(source, &graph);
                (graph, offered)
            }
        };
        Compiled::new(Arc::clone(source), graph, offered).filter(|own| own.graph().has_margins())
    };
    graphs.into_iter().filter_map(compiled).collect()
}

fn graphs(source: &Source, method: Method, most: usize, selector_gains: &[f64]) -> Vec<Graph> {
    let in_digits = |bits, prime| {
        let digits = InDigits::of(source, Base { bits, prime }, most)?;
        integers::map(&digits.source, prime.is_none()).map(|graph| digits.restore(graph))
    };
    let shared = |graph| SHARING_GAINS.map(|gain| sharing::shared(&graph, gain));
    match method {
        Method::Integers => {
            Vec::from_iter(integers::map(source, false).into_iter().flat_map(shared))
        }
        Method::Trees => {
            let divided = TREE_DIGITS.iter().filter_map(|&bits| in_digits(bits, None));
            let each = integers::map(source, true).into_iter().chain(divided);
            each.flat_map(shared).collect()
        }
        Method::Fields => {
            let each = FIELD_DIGITS.iter();
            each.filter_map(|&(bits, p)| in_digits(bits, Some(p)))
                .collect()
        }
        Method::Gates => {
            let logic = with_adders(source, usize::MAX);
            Vec::from_iter(logic.and_then(|logic| gates::map(&logic)))
        }
        Method::Gadgets => {
            with_adders(source, most).map_or(vec![], |own| by_gadgets(&own, &Cuts::of(&own)))
        }
        Method::Selectors => with_adders(source, most).map_or(vec![], |own| {
            selectors::map(&own, &Cuts::of(&own), selector_gains)
        }),
        Method::Mixed => mixed(source, selector_gains).unwrap_or_default(),
    }
}

/// The source as gates alone.
fn with_adders(source: &Source, most: usize) -> Option<Logic> {
    let logic = blast::blast(source, false)?;
    let limit = (most as f64 / BOOTSTRAPS_AN_ADDER).max(FEW_ADDERS);
    (most == usize::MAX || Plan::cheapest(&logic, 1).adders_saved <= limit).then_some(())?;
    lowered(&logic, Plan::of_adders(&logic))
}

fn by_gadgets(logic: &Logic, cuts: &Cuts) -> Vec<Graph> {
    let each = GADGET_WINDOWS.iter();
    let each = each.filter_map(|&windows| gadgets::map(logic, cuts, windows));
    Vec::from_iter(each.map(|graph| sharing::shared(&graph, f64::INFINITY)))
}

fn mixed(source: &Source, selector_gains: &[f64]) -> Option<Vec<Graph>> {
    let whole = blast::blast(source, true)?;
    let graphs_of = |plan| {
        let logic = lowered(&whole, plan)?;
        let cuts = Cuts::of(&logic);
        let mut graphs = selectors::map(&logic, &cuts, selector_gains);
        // Among gadgets, each term takes a rotation.
        let scales = Uses::of(&logic, &cuts.readers).scales;
        let terms = scales.iter().filter(|&&own| own != 0).count();
        if terms < CIRCUIT_BOOTSTRAP * graphs[0].rotations() {
            graphs.extend(by_gadgets(&logic, &cuts));
        }
        Some(graphs)
    };
    let plan = Some(Plan::cheapest(&whole, 1)).filter(Plan::extracts)?;
    let (stepping_stones, mut graphs) = (plan.stepping_stones, graphs_of(plan)?);
    // A narrow margin slows every rotation, so a stride has to spare many of them.
    if 3 * stepping_stones > graphs[0].rotations() {
        let plans = STRIDES.map(|stride| Plan::cheapest(&whole, stride));
        graphs.extend(plans.into_iter().filter_map(graphs_of).flatten());
    }
    Some(graphs)
}
