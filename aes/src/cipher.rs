//! The rounds of AES over encrypted bytes. Only the S-box costs bootstraps.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::byte::Byte;
use crate::error::Result;
use crate::method::{Method, Monitor};
use crate::schedule::RoundKeys;

/// The first row of MixColumns; each next row is turned by one.
pub const MIX: [u8; 4] = [2, 3, 1, 1];

/// Where ShiftRows takes byte `index` of the state from.
pub fn shifted(index: usize) -> usize {
    (index + 4 * (index % 4)) % 16
}

/// Names an S-box of round 1 or 2 by its place and by the counter bytes that its input depends on.
type Label = (usize, [u8; 4]);

/// Runs batches of blocks round by round. A state is 16 bytes a block, in FIPS 197's order.
pub struct Cipher<'a> {
    method: &'a dyn Method,
    keys: &'a RoundKeys,
    monitor: &'a dyn Monitor,
    /// The last batch's S-box outputs of rounds 1 and 2, most of which the next counters share.
    shared: [HashMap<Label, Byte>; 2],
}

impl<'a> Cipher<'a> {
    pub fn new(method: &'a dyn Method, keys: &'a RoundKeys, monitor: &'a dyn Monitor) -> Self {
        Self {
            method,
            keys,
            monitor,
            shared: Default::default(),
        }
    }

    /// Enough blocks to keep every thread busy to the end of a round.
    pub fn batch_blocks() -> usize {
        rayon::current_num_threads().div_ceil(4)
    }

    pub fn encrypt(&self, mut state: Vec<Byte>) -> Result<Vec<Byte>> {
        for (i, byte) in state.iter_mut().enumerate() {
            byte.xor(&self.keys.round(0)[i % 16]);
        }
        self.finish(state, 1)
    }

    pub fn keystream(&mut self, counters: &[[u8; 16]]) -> Result<Vec<Byte>> {
        let mut state = Vec::new();
        for (i, &value) in counters.as_flattened().iter().enumerate() {
            state.push(self.keys.round(0)[i % 16].clone());
            state[i].xor_public(value);
        }
        for round in 1..=2 {
            let label = |i: usize| {
                let (counter, place) = (counters[i / 16], i % 16);
                let column = [0, 1, 2, 3].map(|row| counter[shifted(place / 4 * 4 + row)]);
                (
                    place,
                    if round == 1 {
                        [counter[place]; 4]
                    } else {
                        column
                    },
                )
            };
            let labels: Vec<Label> = (0..state.len()).map(label).collect();
            let substituted = self.substitute_once(&state, &labels, round)?;
            state = self.linear_layer(&substituted, round);
        }
        self.finish(state, 3)
    }

    fn finish(&self, mut state: Vec<Byte>, first_round: usize) -> Result<Vec<Byte>> {
        for round in first_round..=self.keys.rounds() {
            let inputs: Vec<&Byte> = state.iter().collect();
            state = self.linear_layer(&self.method.substitute_all(&inputs, self.monitor)?, round);
        }
        Ok(state)
    }

    /// Evaluates only the S-boxes whose label is new.
    fn substitute_once(
        &mut self,
        state: &[Byte],
        labels: &[Label],
        round: usize,
    ) -> Result<Vec<Byte>> {
        let known = &mut self.shared[round - 1];
        known.retain(|label, _| labels.contains(label));
        let new: HashMap<Label, &Byte> = labels
            .iter()
            .copied()
            .zip(state)
            .filter(|(l, _)| !known.contains_key(l))
            .collect();
        self.monitor.advance(state.len() - new.len());
        let (new_labels, inputs): (Vec<Label>, Vec<&Byte>) = new.into_iter().unzip();
        let outputs = self.method.substitute_all(&inputs, self.monitor)?;
        known.extend(new_labels.into_iter().zip(outputs));
        Ok(labels.iter().map(|label| known[label].clone()).collect())
    }

    /// ShiftRows, MixColumns (but in the last round) and AddRoundKey.
    fn linear_layer(&self, state: &[Byte], round: usize) -> Vec<Byte> {
        let output = |i: usize| {
            let (block, place) = (&state[i / 16 * 16..][..16], i % 16);
            let mut byte = self.keys.round(round)[place].clone();
            if round == self.keys.rounds() {
                byte.xor(&block[shifted(place)]);
            } else {
                for (turn, factor) in MIX.into_iter().enumerate() {
                    byte.xor_multiple(factor, &block[shifted(place / 4 * 4 + (place + turn) % 4)]);
                }
            }
            byte
        };
        let state = (0..state.len()).into_par_iter().map(output).collect();
        self.monitor.round_done();
        state
    }
}
