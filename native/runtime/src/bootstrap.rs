//! The one bootstrap, for a batch: keyswitch, modulus switch, blind rotation, and then a sample or
//! the rest of a circuit bootstrap.

use std::collections::HashMap;

use orpheus_ir::Id;
use orpheus_ir::graph::{Graph, HALF, Node, torus};
use orpheus_kernel::lookup::Selector;
use orpheus_kernel::material::scrambled;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::MissedDigits;
use orpheus_kernel::windows::edge;
use orpheus_kernel::{modulus_switch, steps};

use crate::error::Result;
use crate::monitor::{Monitor, Probe, in_groups};
use crate::plan::Bootstrap;
use crate::server::Server;
use crate::steps::Key;
use crate::subring::regrouped;
use crate::value::{Ggsw, Value};

/// A node that rotates, with its operands.
pub struct Request<'a> {
    pub id: Id,
    /// The node and the run of `input`.
    pub source: (Id, usize),
    pub input: &'a [u64],
    pub pack: Option<&'a [u64]>,
}

impl Server {
    pub(crate) fn bootstrap(
        &self,
        bootstrap: &Bootstrap,
        graph: &Graph,
        requests: &[Request<'_>],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Value>> {
        // Rotations by one ciphertext share its keyswitch.
        let (mut places, mut inputs) = (HashMap::new(), vec![]);
        for request in requests {
            places.entry(request.source).or_insert_with(|| {
                inputs.push((request.input, graph.windows(request.id)));
                inputs.len() - 1
            });
        }
        let switched = in_groups(&inputs, usize::MAX, monitor, |share| {
            self.switch(bootstrap, share, monitor)
        })?;

        let Key::Rotation(key) = &self.keys[bootstrap.rotation] else {
            unreachable!("a plan knows its keys' kinds");
        };
        let missed = match self.plan.circuit_bootstrap {
            Some(_) => MissedDigits::HalfAddedBack,
            None => MissedDigits::Dropped,
        };
        in_groups(requests, key.together(), monitor, |group| {
            let lwe = |request: &Request<'_>| &switched[places[&request.source]][..];
            let accumulator = |request| self.accumulator(bootstrap, graph, request);
            let mut glwes: Vec<_> = group.iter().map(accumulator).collect();
            key.rotate(&Vec::from_iter(group.iter().map(lwe)), &mut glwes, missed);
            let value = |(request, glwe): (&Request<'_>, _)| {
                self.finish(bootstrap, graph, request.id, glwe)
            };
            let values = group.iter().zip(glwes).map(value).collect();
            monitor.advance(group.len());
            values
        })
    }

    /// The keyswitch and the modulus switch of inputs, each for a rotation with so many windows.
    pub(crate) fn switch(
        &self,
        bootstrap: &Bootstrap,
        inputs: &[(&[u64], u32)],
        monitor: &dyn Monitor,
    ) -> Vec<Vec<u64>> {
        let Key::Keyswitch(key) = &self.keys[bootstrap.switch.key] else {
            unreachable!("a plan knows its keys' kinds");
        };
        let (log2_modulus, is_centered) =
            (self.plan.log2_modulus(bootstrap), self.plan.is_centered);
        let shorts = key.switch(&Vec::from_iter(inputs.iter().map(|input| input.0)));
        let switch = |(&(input, windows), short): (&(&[u64], u32), Vec<u64>)| {
            let switched =
                modulus_switch::switch(&short, short.len() - 1, log2_modulus, is_centered)
                    .expect("a plan's modulus is from 4 to 2^17");
            let (modulus, secret) = (2 * u64::from(windows), bootstrap.switch.short);
            let probe = |name, secret, words, offset| {
                monitor.probe(Probe {
                    name,
                    secret,
                    words,
                    modulus,
                    offset,
                })
            };
            probe(bootstrap.probes[0], 0, input, 0);
            if self.plan.circuit_bootstrap.is_some() {
                probe("after_keyswitch", secret, &short, 0);
            }
            probe(
                bootstrap.probes[1],
                secret,
                &switched,
                self.switch_offset(bootstrap),
            );
            switched
        };
        inputs.iter().zip(shorts).map(switch).collect()
    }

    /// The centered switch sits half a step low by design.
    pub(crate) fn switch_offset(&self, bootstrap: &Bootstrap) -> u64 {
        let half_step = HALF >> self.plan.log2_modulus(bootstrap);
        (u64::from(self.plan.is_centered) * half_step).wrapping_neg()
    }

    fn accumulator(&self, bootstrap: &Bootstrap, graph: &Graph, request: &Request<'_>) -> Vec<u64> {
        let (ring, windows) = (bootstrap.extended, graph.windows(request.id) as usize);
        let clear = |height: &dyn Fn(usize) -> u64| {
            let mut words = vec![0; ring.dimension()];
            for window in 0..windows {
                let end = edge(window, windows, ring.degree(), self.plan.is_centered);
                words.resize(ring.dimension() + end, height(window));
            }
            words.resize(ring.glwe_words(), height(windows));
            words
        };
        let mut glwe = match (
            graph.node(request.id),
            request.pack,
            self.plan.circuit_bootstrap,
        ) {
            (_, Some(pack), _) => pack.to_vec(),
            (Node::CircuitBootstrap { .. }, _, Some(own)) => {
                ring.unfold(&steps::accumulator(ring, own.gadget))
            }
            (Node::Lookup { table, .. }, ..) => {
                let table = &graph.tables[*table as usize];
                let sign = |window| if window < windows { 1 } else { -1 };
                clear(&|window| {
                    torus(
                        sign(window) * table.height(window % windows),
                        2 * table.period,
                    )
                })
            }
            (&Node::BlindRotate { height, .. }, ..) => clear(&|_| height),
            _ => panic!("the plan has no circuit bootstrap"),
        };
        // Two inputs that differ by a constant have one mask, and their rotations would then share
        // their noise. An error below the gadget's last digit gives each node digits of its own.
        // It also makes an unrolled rotation's first rounding of the table unbiased, where many
        // outputs would otherwise err the same way.
        for (place, word) in glwe[ring.dimension()..].iter_mut().enumerate() {
            let error = scrambled((request.id as usize) << 32 | place) as i64;
            *word = word.wrapping_add((error >> bootstrap.precision) as u64);
        }
        glwe
    }

    /// The rest of a circuit bootstrap.
    pub(crate) fn make_selector(&self, ggsw: &Ggsw) {
        let (ring, own) = (
            self.plan.ring,
            self.plan.circuit_bootstrap.expect("it was rotated"),
        );
        ggsw.selector.get_or_init(|| {
            let levels = self
                .ring_key(own.trace)
                .trace(&ring.fold(&ggsw.rotated), own.gadget);
            let rows = self.ring_key(own.scheme_switch).switch_scheme(&levels);
            Selector::new(ring, own.gadget, &rows)
        });
    }

    fn finish(&self, bootstrap: &Bootstrap, graph: &Graph, id: Id, rotated: Vec<u64>) -> Value {
        let ring = bootstrap.ring;
        match graph.node(id) {
            node @ (Node::CircuitBootstrap { .. } | Node::BlindRotate { .. }) => {
                Value::of(node, rotated)
            }
            node => {
                let mut lwe = regrouped(&bootstrap.sample(&rotated, 0), ring, self.plan.ring);
                if let Node::Lookup { table, .. } = node {
                    let body = &mut lwe[ring.dimension()];
                    *body = body.wrapping_add(graph.tables[*table as usize].offset());
                }
                lwe.into()
            }
        }
    }
}

impl Bootstrap {
    /// The LWE ciphertext of one coefficient of an accumulator. In the extended ring, the secret is
    /// zero but at the powers of the key's variable.
    pub fn sample(&self, glwe: &[u64], coefficient: usize) -> Vec<u64> {
        let lwe = sample(self.extended, glwe, coefficient).into_iter();
        lwe.step_by(self.extended.degree() / self.ring.degree())
            .collect()
    }
}

/// The LWE ciphertext of one coefficient of a GLWE.
pub fn sample(ring: Ring, glwe: &[u64], coefficient: usize) -> Vec<u64> {
    let (masks, body) = glwe.split_at(ring.dimension());
    let mut lwe = Vec::with_capacity(masks.len() + 1);
    for mask in masks.chunks(ring.degree()) {
        lwe.extend(mask[..=coefficient].iter().rev());
        lwe.extend(
            mask[coefficient + 1..]
                .iter()
                .rev()
                .map(|word| word.wrapping_neg()),
        );
    }
    lwe.push(body[coefficient]);
    lwe
}
