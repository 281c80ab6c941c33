//! What a caller sees of a long operation.

use orpheus_kernel::rotation::TOGETHER;
use rayon::prelude::*;

use crate::error::{Error, Result};

/// A ciphertext inside the engine, at a point that the pattern declares under the same name.
pub struct Probe<'a> {
    pub name: &'static str,
    /// Which of the client's secrets decrypts it.
    #[doc(hidden)]
    pub secret: usize,
    /// Mask and body on the 64-bit torus.
    #[doc(hidden)]
    pub words: &'a [u64],
    /// Messages lie at `offset` plus the multiples of 1/`modulus`.
    #[doc(hidden)]
    pub modulus: u64,
    #[doc(hidden)]
    pub offset: u64,
}

/// Follows a long operation, from any of its threads. `&()` follows nothing.
pub trait Monitor: Sync {
    /// More work is done: S-boxes (16 a round, and those of a key expansion), rotations, keys or
    /// bytes.
    fn advance(&self, _steps: usize) {}

    /// Once true, the operation ends with [`Error::Cancelled`].
    fn cancelled(&self) -> bool {
        false
    }

    /// Called between two rounds, while no other thread works for the operation.
    fn round_done(&self) {}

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

/// Runs `rotate` on groups that are as large as the kernel likes, if that leaves no thread idle.
pub fn in_groups<Input: Sync, Output: Send>(
    inputs: &[Input],
    monitor: &dyn Monitor,
    rotate: impl Fn(&[Input]) -> Vec<Output> + Sync,
) -> Result<Vec<Output>> {
    let groups = inputs
        .len()
        .div_ceil(TOGETHER)
        .max(1)
        .next_multiple_of(rayon::current_num_threads());
    let groups = inputs
        .par_chunks(inputs.len().div_ceil(groups).max(1))
        .with_max_len(1);
    let outputs: Result<Vec<_>> = groups
        .map(|group| proceed(monitor).map(|()| rotate(group)))
        .collect();
    Ok(outputs?.into_iter().flatten().collect())
}
