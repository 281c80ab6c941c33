//! What a caller sees of a long operation.

use rayon::prelude::*;

use crate::error::{Error, Result};

/// A ciphertext inside the runtime, at a point that the pattern declares under the same name.
pub struct Probe<'a> {
    pub name: &'static str,
    /// Which of the client's secrets decrypts it.
    pub secret: usize,
    /// Mask and body on the 64-bit torus.
    pub words: &'a [u64],
    /// Messages lie at `offset` plus the multiples of 1/`modulus`.
    pub modulus: u64,
    pub offset: u64,
}

impl<'a> Probe<'a> {
    /// A bit at 1/2 under the data secret.
    pub fn of_bit(name: &'static str, words: &'a [u64]) -> Self {
        Self {
            name,
            secret: 0,
            words,
            modulus: 2,
            offset: 0,
        }
    }
}

/// Follows a long operation, from any of its threads. `&()` follows nothing.
pub trait Monitor: Sync {
    /// More work is done: rotations, bytes, or S-boxes (16 a round, and those of a key expansion).
    fn advance(&self, _steps: usize) {}

    /// Once true, the operation ends with [`Error::Cancelled`].
    fn cancelled(&self) -> bool {
        false
    }

    /// Called after a batch of rotations, while no other thread works for the operation.
    fn batch_done(&self) {}

    fn probe(&self, _probe: Probe<'_>) {}
}

impl Monitor for () {}

pub fn proceed(monitor: &dyn Monitor) -> Result<()> {
    if monitor.cancelled() {
        Err(Error::Cancelled)
    } else {
        Ok(())
    }
}

/// Runs `work` on groups of at most `together` inputs, and on smaller ones if a thread would idle.
pub(crate) fn in_groups<Input: Sync, Output: Send>(
    inputs: &[Input],
    together: usize,
    monitor: &dyn Monitor,
    work: impl Fn(&[Input]) -> Vec<Output> + Sync,
) -> Result<Vec<Output>> {
    let groups = inputs.len().div_ceil(together).max(1);
    let groups = groups.next_multiple_of(rayon::current_num_threads());
    let groups = inputs
        .par_chunks(inputs.len().div_ceil(groups).max(1))
        .with_max_len(1);
    let outputs: Result<Vec<_>> = groups
        .map(|group| proceed(monitor).map(|()| work(group)))
        .collect();
    Ok(outputs?.into_iter().flatten().collect())
}
