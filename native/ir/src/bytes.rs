//! Parts of a program in `bincode` 1, with integers of variable length. If its outputs have tails,
//! those follow.

use bincode::Options;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::graph::Tails;

pub fn written(parts: &impl Serialize, tails: &Tails) -> Vec<u8> {
    let bytes = match tails.0.is_empty() {
        true => bincode::options().serialize(parts),
        false => bincode::options().serialize(&(parts, tails)),
    };
    bytes.expect("plain data")
}

pub fn read<Parts: DeserializeOwned>(bytes: &[u8]) -> Option<(Parts, Tails)> {
    let without_tails = || {
        Some((
            bincode::options().deserialize(bytes).ok()?,
            Tails::default(),
        ))
    };
    without_tails().or_else(|| bincode::options().deserialize(bytes).ok())
}
