//! Programs as graphs, with no ciphertext in sight.
//!
//! A [`source::Source`] is what the user wrote, over integers. A [`graph::Program`] computes the
//! same on the torus, by sums and look-ups. The other modules read a program: for its value in the
//! [`clear`], for its [`noise`] and its [`bias`], for the [`miter`] that proves it equal to its source,
//! for the [`interface`] that its client gets, and for the [`schedule`] that both the engine and the
//! prediction of its time follow.

mod aig;
pub mod bias;
pub mod clear;
pub mod compiled;
pub mod cone;
pub mod graph;
pub mod interface;
pub mod miter;
pub mod noise;
pub mod schedule;
pub mod source;
mod spread;

/// A node's place in its graph. A node reads only those before it.
pub type Id = u32;

/// The most nodes of a source or a program.
pub const MOST_NODES: usize = 1 << 24;
