//! Runs mapped programs on the kernel. A [`Client`] holds the secrets, and a [`Server`] none.
//!
//! This crate checks that a program and its parameters can run. Whether they are secure and correct
//! is for `orpheus/program`. Work runs on the current rayon pool.

mod client;
mod design;
mod executable;
mod execution;
pub mod files;
mod measure;
mod protocol;
mod rotations;
mod server;

pub use client::Client;
pub use executable::Executable;
pub use measure::{Errors, measure};
pub use protocol::Protocol;
pub use server::Server;
