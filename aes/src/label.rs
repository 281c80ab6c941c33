//! What an encrypted key says in the clear, so that a ciphertext under another key is refused.
//!
//! The label is JSON in the file's header, where other keys have their parameters. It may be empty.

use serde_json::json;

/// A check has no salt, since two files that are written apart must agree on it. One guess could
/// thus be tried against many users' checks, so a guess is made to cost this many hashes.
const ITERATIONS: usize = 1 << 17;

/// Tells cipher keys apart. It is a BLAKE3 hash, and so is unrelated to any keystream.
pub fn key_check(key: &[u8]) -> [u8; 8] {
    let mut state = blake3::derive_key("ORPHEUS key check, version 1", key);
    for _ in 0..ITERATIONS {
        state = blake3::keyed_hash(&state, key).into();
    }
    std::array::from_fn(|at| state[at])
}

pub fn label(key: &[u8], derivation: Option<&str>) -> String {
    let check = format!("{:016x}", u64::from_be_bytes(key_check(key)));
    json!({ "key_check": check, "derivation": derivation }).to_string()
}
