//! Programs and ciphers as graphs, with no ciphertext in sight.
//!
//! A [`source::Source`] is what a user wrote, over integers. A [`graph::Graph`] computes on the
//! torus, by sums and look-ups. The mapper makes one from a source, and a cipher [`emit`]s its own.
//! A graph prints as [`text`]. The other modules read it: for its value in the [`clear`], its
//! [`noise`] and its [`bias`], the [`miter`] that proves it equal to its source, the [`interface`]
//! and the [`layout`] of its requests and replies, and the [`schedule`] that both the runtime and the
//! cost model follow.

mod aig;
pub mod bias;
pub mod clear;
pub mod compiled;
pub mod cone;
pub mod emit;
pub mod graph;
pub mod interface;
pub mod layout;
pub mod miter;
pub mod noise;
pub mod schedule;
pub mod source;
mod spread;
pub mod tails;
pub mod text;

/// A node's place in its graph. A node reads only those before it.
pub type Id = u32;

/// The most nodes of a source or a program.
pub const MAX_NODES: usize = 1 << 24;
