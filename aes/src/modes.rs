//! AES on a batch of blocks, as one graph: on encrypted blocks, or on public counters.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use orpheus_ir::graph::Graph;
use orpheus_runtime::error::Result;
use orpheus_runtime::files::container::KeySet;
use orpheus_runtime::monitor::Monitor;
use orpheus_runtime::{Circuit, Server, Value};

use crate::rijndael::{Byte, Method, bytes, cbs, linear_layer, shifted, xor};

/// The 11, 13 or 15 round keys, encrypted.
pub struct RoundKeys {
    pub(crate) bits: Vec<Value>,
    pub(crate) key_set: KeySet,
    /// Those of the first round key, once a counter has needed them.
    pub(crate) selectors: OnceLock<Vec<Value>>,
}

impl RoundKeys {
    /// 10, 12 or 14.
    pub fn rounds(&self) -> usize {
        self.bits.len() / 128 - 1
    }
}

/// Names an S-box of round 1 or 2 by its round, its place, and the counter bytes that it depends on.
type Label = (usize, usize, [u8; 4]);

/// A state is 16 bytes a block, in FIPS 197's order. The monitor counts S-boxes.
pub struct Cipher<'a> {
    pub server: &'a Server,
    pub method: Method,
    pub keys: &'a RoundKeys,
    pub monitor: &'a dyn Monitor,
    /// The last batch's S-box outputs of rounds 1 and 2, most of which the next counters share.
    pub shared: BTreeMap<Label, Vec<Value>>,
}

impl Cipher<'_> {
    pub fn encrypt(&self, blocks: &[Value]) -> Result<Vec<Value>> {
        let mut circuit = Circuit::default();
        let (keys, state) = (
            bytes(&circuit.inputs(&self.keys.bits)),
            bytes(&circuit.inputs(blocks)),
        );
        let whitened = (0..state.len()).map(|i| xor(&mut circuit, [state[i], keys[i % 16]], 0));
        let state = whitened.collect();
        let state = self.rounds_from(1, &mut circuit, state, &keys);
        circuit.run(
            self.server,
            state.concat(),
            state.len() * self.keys.rounds(),
            self.monitor,
        )
    }

    /// The plaintext of AES-CTR ciphertext, whose first block has this counter.
    pub fn open(&mut self, first: u128, data: &[u8]) -> Result<Vec<Value>> {
        let counters =
            (0..data.len().div_ceil(16)).map(|i| first.wrapping_add(i as u128).to_be_bytes());
        let (counters, mut circuit) = (Vec::from_iter(counters), Circuit::default());
        let (keys, values) = (
            bytes(&circuit.inputs(&self.keys.bits)),
            counters.as_flattened(),
        );
        let selectors = bytes(&circuit.inputs(self.first_selectors()?));

        let mut sboxes = BTreeMap::<Label, Byte>::new();
        let mut once = |circuit: &mut Circuit, label, sbox: &dyn Fn(&mut Graph) -> Byte| {
            *sboxes
                .entry(label)
                .or_insert_with(|| match self.shared.get(&label) {
                    Some(known) => bytes(&circuit.inputs(known))[0],
                    None => sbox(circuit),
                })
        };
        let first_round = (0..values.len()).map(|i| {
            once(
                &mut circuit,
                (1, i % 16, [values[i]; 4]),
                &|graph| match selectors.get(i % 16) {
                    Some(&key) => cbs::look_up(graph, key, values[i]),
                    None => {
                        let whitened = xor(graph, [keys[i % 16]], values[i]);
                        self.method.sbox(graph, whitened)
                    }
                },
            )
        });
        let state = Vec::from_iter(first_round);
        let state = linear_layer(&mut circuit, &state, &keys[16..], false);
        let second_round = (0..values.len()).map(|i| {
            let column = [0, 1, 2, 3].map(|row| counters[i / 16][shifted(i % 16 / 4 * 4 + row)]);
            once(&mut circuit, (2, i % 16, column), &|graph| {
                self.method.sbox(graph, state[i])
            })
        });
        let state = Vec::from_iter(second_round);
        let state = linear_layer(&mut circuit, &state, &keys[32..], false);
        let stream = self.rounds_from(3, &mut circuit, state, &keys);

        let plain = stream
            .iter()
            .zip(data)
            .flat_map(|(&byte, &value)| xor(&mut circuit, [byte], value));
        let outputs = Vec::from_iter(plain.chain(sboxes.values().flatten().copied()));
        let mut bits = circuit.run(
            self.server,
            outputs,
            values.len() * self.keys.rounds(),
            self.monitor,
        )?;
        let kept = bits.split_off(8 * data.len());
        self.shared = sboxes
            .into_keys()
            .zip(kept.chunks(8).map(<[_]>::to_vec))
            .collect();
        Ok(bits)
    }

    /// The selectors of the first round key, if the method has selectors. A counter is public, so
    /// with them round 1 only reads a permuted table.
    pub fn first_selectors(&self) -> Result<&[Value]> {
        if self.method != Method::CircuitBootstrapping {
            return Ok(&[]);
        }
        if let Some(selectors) = self.keys.selectors.get() {
            return Ok(selectors);
        }
        let mut circuit = Circuit::default();
        let key = bytes(&circuit.inputs(&self.keys.bits[..128]));
        let selectors = Vec::from_iter(
            key.into_iter()
                .flat_map(|byte| cbs::selectors(&mut circuit, byte)),
        );
        let made = circuit.run(self.server, selectors, 0, self.monitor)?;
        Ok(self.keys.selectors.get_or_init(|| made))
    }

    fn rounds_from(
        &self,
        first: usize,
        graph: &mut Graph,
        mut state: Vec<Byte>,
        keys: &[Byte],
    ) -> Vec<Byte> {
        for round in first..=self.keys.rounds() {
            let substituted =
                Vec::from_iter(state.into_iter().map(|byte| self.method.sbox(graph, byte)));
            state = linear_layer(
                graph,
                &substituted,
                &keys[16 * round..],
                round == self.keys.rounds(),
            );
        }
        state
    }
}
