//! What the macros accept, reduced to the numbers that the format stores.

mod ciphertexts;
mod keys;
mod messages;

pub use ciphertexts::{Part, Probed, Sample};
pub use keys::SecretKeys;
pub use messages::{Expected, Message};
