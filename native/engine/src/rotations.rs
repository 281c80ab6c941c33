//! The nodes that take a blind rotation, a batch at a time, and their accumulators.

use orpheus_kernel::lookup::Selector;
use orpheus_kernel::material::scrambled;
use orpheus_kernel::modulus_switch;
use orpheus_kernel::ring::Folded;
use orpheus_kernel::rotation::MissedDigits;
use orpheus_kernel::steps::{accumulator, slots};
use orpheus_kernel::windows::Windows;
use orpheus_program::Id;
use orpheus_program::graph::{Node, Program, torus};

use crate::server::Server;

pub enum Value {
    /// An LWE ciphertext, or a GLWE.
    Words(Vec<u64>),
    Selector(Selector),
}

pub struct Request<'a> {
    pub id: Id,
    pub input: &'a [u64],
    pub is_imported: bool,
    pub pack: Option<&'a [u64]>,
}

/// The first coefficient past this window. The centered switch floors the phase.
fn edge(window: usize, windows: usize, degree: usize) -> usize {
    ((2 * window + 1) * degree + windows) / (2 * windows)
}

fn negated(words: &[u64]) -> Vec<u64> {
    words.iter().map(|word| word.wrapping_neg()).collect()
}

impl Server {
    /// On this thread, which reads each key once for all of them.
    pub(crate) fn rotate(&self, program: &Program, requests: &[Request<'_>]) -> Vec<Value> {
        let ring = self.design.ring();
        let mut glwes: Vec<_> = requests
            .iter()
            .map(|r| self.accumulator(program, r))
            .collect();
        let missed = match self.design.selectors {
            Some(_) => MissedDigits::HalfAddedBack,
            None => MissedDigits::Dropped,
        };
        self.pbs
            .rotate_each(&self.switched(requests), &mut glwes, missed);
        let result = |(request, glwe): (&Request<'_>, Folded)| match program.node(request.id) {
            Node::Selector { .. } => Value::Selector(self.selector(&glwe)),
            Node::Rotation { .. } => Value::Words(ring.unfold(&glwe)),
            node => {
                let mut lwe = ring.extract(&glwe);
                if let Node::Lookup { table, .. } = node {
                    let offset = program.tables[*table as usize].offset();
                    lwe[ring.dimension()] = lwe[ring.dimension()].wrapping_add(offset);
                }
                Value::Words(lwe)
            }
        };
        requests.iter().zip(glwes).map(result).collect()
    }

    /// The inputs under the short secret and modulo 2N, or a part of 2N for a selector's levels.
    pub(crate) fn switched(&self, requests: &[Request<'_>]) -> Vec<u64> {
        let shorts = [Some(&self.ks), self.import.as_ref()]
            .into_iter()
            .zip([false, true]);
        let shorts = shorts.map(|(key, is_imported)| {
            let own = requests
                .iter()
                .filter(|request| request.is_imported == is_imported);
            let inputs = own
                .map(|request| request.input)
                .collect::<Vec<_>>()
                .concat();
            key.filter(|_| !inputs.is_empty())
                .map_or(vec![], |key| key.switch_each(&inputs))
        });
        let shorts: Vec<_> = shorts.collect();
        let mut each: Vec<_> = shorts
            .iter()
            .map(|all| all.chunks(self.design.n + 1))
            .collect();
        let in_order = requests
            .iter()
            .filter_map(|r| each[usize::from(r.is_imported)].next());
        let in_order = in_order.collect::<Vec<_>>().concat();
        modulus_switch::switch(&in_order, self.design.n, self.log2_switched_modulus(), true)
            .expect("the design's modulus is from 4 to 2^17")
    }

    pub(crate) fn log2_switched_modulus(&self) -> usize {
        let tables = self
            .design
            .selectors
            .map_or(1, |selectors| slots(selectors.1));
        (2 * self.design.ring().degree() / tables).ilog2() as usize
    }

    fn accumulator(&self, program: &Program, request: &Request<'_>) -> Folded {
        let (ring, windows) = (self.design.ring(), program.windows(request.id) as usize);
        let clear = |height: &dyn Fn(usize) -> u64| {
            let mut words = vec![0; ring.dimension()];
            for window in 0..windows {
                words.resize(
                    ring.dimension() + edge(window, windows, ring.degree()),
                    height(window),
                );
            }
            words.resize(ring.glwe_words(), height(windows));
            ring.fold(&words)
        };
        let mut glwe = match (
            program.node(request.id),
            request.pack,
            self.design.selectors,
        ) {
            (_, Some(pack), _) => ring.fold(pack),
            (_, _, Some((_, gadget))) => accumulator(ring, gadget),
            (Node::Lookup { table, .. }, ..) => {
                let table = &program.tables[*table as usize];
                let sign = |window| if window < windows { 1 } else { -1 };
                clear(&|window| {
                    torus(
                        sign(window) * table.height(window % windows),
                        2 * table.period,
                    )
                })
            }
            (&Node::Rotation { height, .. }, ..) => clear(&|_| height),
            _ => unreachable!("an executable has keys for its nodes"),
        };
        // Two inputs that differ by a constant have one mask, and their rotations would then share
        // their noise. An error below the gadget's last digit gives each node digits of its own.
        let gadget = self.design.pbs.shape.gadget();
        let last_digit = (-((gadget.base_log.0 * gadget.level.0) as f64)).exp2();
        for (place, value) in glwe[ring.dimension() / 2..].iter_mut().enumerate() {
            let word = scrambled((request.id as usize) << 32 | place);
            value.re += word as i64 as f64 / 64f64.exp2() * last_digit;
        }
        glwe
    }

    fn selector(&self, rotated: &Folded) -> Selector {
        let (Some(trace), Some(switch), Some((_, gadget))) =
            (&self.trace, &self.scheme_switch, self.design.selectors)
        else {
            unreachable!("an executable has keys for its nodes");
        };
        Selector::new(
            self.design.ring(),
            gadget,
            &switch.switch_scheme(&trace.trace(rotated, gadget)),
        )
    }

    /// The sample of a rotated constant that changes sign at the end of this window.
    pub(crate) fn edge(&self, rotated: &[u64], window: usize, windows: usize) -> Vec<u64> {
        let degree = self.design.ring().degree();
        let (masks, body) = rotated.split_at(rotated.len() - degree);
        let place = degree - edge(window, windows, degree);
        // The opposite of that coefficient's sample.
        let mut lwe = Vec::with_capacity(masks.len() + 1);
        for mask in masks.chunks(degree) {
            lwe.extend(mask[..=place].iter().rev().map(|word| word.wrapping_neg()));
            lwe.extend(mask[place + 1..].iter().rev());
        }
        lwe.push(body[place].wrapping_neg());
        lwe
    }

    /// An accumulator with these entries, one a window.
    pub(crate) fn pack(&self, entries: &[&[u64]]) -> Vec<u64> {
        let windows = Windows::new(entries.len(), self.design.ring().degree(), true);
        let (Some(windows), Some(trace)) = (windows, &self.trace) else {
            unreachable!("an executable has keys for its nodes");
        };
        // The kernel lays out an odd count of entries for messages without a padding bit.
        let mut by_message = vec![vec![]; entries.len()];
        for (entry, window) in entries.iter().zip(windows.iter()) {
            by_message[window.message] = if window.negated {
                negated(entry)
            } else {
                entry.to_vec()
            };
        }
        trace.pack(
            &windows,
            &by_message.iter().map(Vec::as_slice).collect::<Vec<_>>(),
        )
    }
}
