//! `shortint`'s look-up tables on ORPHEUS's kernel, under the keys you already have.
//!
//! A [`Bootstrapper`] is made once from a `shortint::ServerKey`. It does to a slice of ciphertexts
//! what `apply_lookup_table` does to each, on all cores, and its results are ordinary tfhe-rs
//! ciphertexts. `examples/look_up.rs` uses it from `shortint`, `integer` and `FheUint8`.

mod bootstrapper;
mod claim;
mod steps;

pub use bootstrapper::Bootstrapper;
pub use orpheus_kernel::error::Error;
