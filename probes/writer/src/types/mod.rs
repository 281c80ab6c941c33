//! What the macros accept, reduced to the numbers that the format stores.

mod ciphertexts;
mod keys;
mod messages;
mod parameters;

pub use ciphertexts::{Part, Probed, Sample};
pub use keys::{SecretKeys, ServerKey};
pub use messages::{Expected, Message};
