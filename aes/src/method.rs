//! What the cipher needs from a way of evaluating the S-box.

use orpheus_kernel::ring::Folded;

use crate::byte::{Byte, Lwe};
use crate::error::Result;
use crate::monitor::Monitor;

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
