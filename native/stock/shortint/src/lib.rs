//! tfhe-rs as its users see it: its four parameter types, the sets it ships, and runs through
//! `shortint` and `boolean`. None of ORPHEUS's own operators is involved, so this crate is an
//! independent judge of an exported set.

mod check;
mod error;
mod files;
mod set;
mod shipped;
mod stopwatch;

pub use check::{Tally, check_every_message};
pub use error::Error;
pub use files::{FILE_BYTES_LIMIT, other_keys, read_client_key, uint8_bytes};
pub use set::Set;
pub use shipped::{shipped_parts, shipped_sets};
pub use stopwatch::Stopwatch;
