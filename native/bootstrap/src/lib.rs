//! tfhe-rs programs on ORPHEUS's kernel, under the keys you already have.
//!
//! [`accelerate`] gives back a server key whose bootstraps run on the kernel, so `a * b` does too.
//! [`rekey`] moves a service to other parameters and keeps its stored ciphertexts.
//!
//! For code that calls `shortint` itself, a [`Bootstrapper`] applies tables to a whole slice of
//! ciphertexts at once. `examples/look_up.rs` uses it from `shortint`, `integer` and `FheUint8`.

mod accelerate;
mod bootstrapper;
mod claim;
mod rekey;
mod steps;

pub use accelerate::{accelerate, is_accelerated};
pub use bootstrapper::Bootstrapper;
pub use orpheus_hook::{ServerKey, split, stock_key};
pub use orpheus_kernel::error::Error;
pub use rekey::{Rekey, rekey};
