//! What the cipher needs from a way of evaluating the S-box, and what a caller sees of a run.

use orpheus_kernel::ring::Folded;
use orpheus_kernel::rotation::TOGETHER;
use rayon::prelude::*;

use crate::byte::{Byte, Lwe};
use crate::error::{Error, Result};

/// A byte as eight GGSW ciphertexts, which read any table without a bootstrap.
pub type Selectors = Vec<Folded>;

/// A way to evaluate the S-box, with its evaluation keys. Every method takes and gives bits at 1/2
/// under the client's data secret, so the cipher, the key schedule and the files are shared.
pub trait Method: Send + Sync {
    /// The S-box of each eight bits. All go through a step before any starts the next, so that they
    /// share the reading of its key.
    fn substitute(&self, bits: &[Lwe], monitor: &dyn Monitor) -> Result<Vec<Byte>>;

    /// For a method that reads its table by selectors.
    fn selecting(&self) -> Option<&dyn Selecting> {
        None
    }

    fn substitute_all(&self, bytes: &[&Byte], monitor: &dyn Monitor) -> Result<Vec<Byte>> {
        let bits: Vec<Lwe> = bytes.iter().flat_map(|byte| &byte.0).cloned().collect();
        let outputs = self.substitute(&bits, monitor)?;
        monitor.advance(bytes.len());
        Ok(outputs)
    }
}

/// The S-box in two halves. Only the first costs bootstraps, and it serves every S(byte ⊕ mask)
/// whose mask is public.
pub trait Selecting: Sync {
    fn selectors(&self, bits: &[Lwe], monitor: &dyn Monitor) -> Result<Vec<Selectors>>;

    fn look_up(&self, byte: &Selectors, mask: u8, monitor: &dyn Monitor) -> Byte;
}

/// A ciphertext inside the engine, at a point that the pattern declares under the same name.
pub struct Probe<'a> {
    pub name: &'static str,
    /// Which of the client's secrets decrypts it.
    pub(crate) secret: usize,
    /// Mask and body on the 64-bit torus.
    pub(crate) words: &'a [u64],
    /// Messages lie at `offset` plus the multiples of 1/`modulus`.
    pub(crate) modulus: u64,
    pub(crate) offset: u64,
}

/// Follows a long operation, from any of its threads. `&()` follows nothing.
pub trait Monitor: Sync {
    /// More work is done: S-boxes (16 a round, and those of a key expansion), keys or bytes.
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
