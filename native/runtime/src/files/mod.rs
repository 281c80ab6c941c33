//! The files that keys and ciphertexts travel in.

pub mod bits;
pub mod bytes;
pub mod compressed;
pub mod container;
pub mod parameters;
