//! The rounds of AES over encrypted bytes. Only the S-box costs bootstraps.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::byte::Byte;
use crate::error::Result;
use crate::method::{Method, Selecting, Selectors};
use crate::monitor::Monitor;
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
        let (method, monitor, key) = (self.method, self.monitor, self.keys.round(0));
        let (values, selecting) = (counters.as_flattened(), self.first_selectors()?);
        let labels: Vec<Label> = (0..values.len())
            .map(|i| (i % 16, [values[i]; 4]))
            .collect();
        let substituted = self.substitute_once(1, &labels, |new| {
            let Some((method, key)) = selecting else {
                let mut bytes: Vec<Byte> = new.iter().map(|i| key[i % 16].clone()).collect();
                bytes
                    .iter_mut()
                    .zip(new)
                    .for_each(|(byte, &i)| byte.xor_public(values[i]));
                return method.substitute_all(&bytes.iter().collect::<Vec<_>>(), monitor);
            };
            let look_up = |&i: &usize| method.look_up(&key[i % 16], values[i], monitor);
            let outputs = new.par_iter().map(look_up).collect();
            monitor.advance(new.len());
            Ok(outputs)
        })?;
        let state = self.linear_layer(&substituted, 1);
        let column =
            |i: usize| [0, 1, 2, 3].map(|row| counters[i / 16][shifted(i % 16 / 4 * 4 + row)]);
        let labels: Vec<Label> = (0..state.len()).map(|i| (i % 16, column(i))).collect();
        let substituted = self.substitute_once(2, &labels, |new| {
            let inputs: Vec<&Byte> = new.iter().map(|&i| &state[i]).collect();
            method.substitute_all(&inputs, monitor)
        })?;
        self.finish(self.linear_layer(&substituted, 2), 3)
    }

    /// The selectors of the first round key, if the method has selectors. A counter is public, so
    /// with them round 1 only reads a permuted table.
    pub fn first_selectors(&self) -> Result<Option<(&'a dyn Selecting, &'a [Selectors])>> {
        let (Some(method), known) = (self.method.selecting(), &self.keys.selectors) else {
            return Ok(None);
        };
        let selectors = match known.get() {
            Some(selectors) => selectors,
            None => {
                let bits = self.keys.round(0).iter().flat_map(|byte| byte.0.clone());
                let made = method.selectors(&bits.collect::<Vec<_>>(), self.monitor)?;
                known.get_or_init(|| made)
            }
        };
        Ok(Some((method, selectors)))
    }

    fn finish(&self, mut state: Vec<Byte>, first_round: usize) -> Result<Vec<Byte>> {
        for round in first_round..=self.keys.rounds() {
            let inputs: Vec<&Byte> = state.iter().collect();
            state = self.linear_layer(&self.method.substitute_all(&inputs, self.monitor)?, round);
        }
        Ok(state)
    }

    /// Evaluates only the S-boxes whose label is new. `substitute` is given their places.
    fn substitute_once(
        &mut self,
        round: usize,
        labels: &[Label],
        substitute: impl FnOnce(&[usize]) -> Result<Vec<Byte>>,
    ) -> Result<Vec<Byte>> {
        let known = &mut self.shared[round - 1];
        known.retain(|label, _| labels.contains(label));
        let places = labels.iter().copied().zip(0..);
        let new: HashMap<Label, usize> = places.filter(|(l, _)| !known.contains_key(l)).collect();
        self.monitor.advance(labels.len() - new.len());
        let (new_labels, places): (Vec<Label>, Vec<usize>) = new.into_iter().unzip();
        known.extend(new_labels.into_iter().zip(substitute(&places)?));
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
