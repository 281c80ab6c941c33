//! What the cipher needs from a way of evaluating the S-box, and what a caller sees of a run.

use rayon::prelude::*;

use crate::byte::Byte;
use crate::error::{Error, Result};

/// A way to evaluate the S-box, with its evaluation keys. Every method takes and gives bits at 1/2
/// under the client's data secret, so the cipher, the key schedule and the files are shared.
pub trait Method: Send + Sync {
    fn substitute(&self, byte: &Byte, monitor: &dyn Monitor) -> Byte;

    fn substitute_all(&self, bytes: &[&Byte], monitor: &dyn Monitor) -> Result<Vec<Byte>> {
        let substitute = |byte: &&Byte| {
            proceed(monitor)?;
            let output = self.substitute(byte, monitor);
            monitor.advance(1);
            Ok(output)
        };
        bytes.par_iter().with_max_len(1).map(substitute).collect()
    }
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
