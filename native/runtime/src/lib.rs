//! Runs graphs on ciphertexts, for programs and ciphers alike.
//!
//! A [`KeyPlan`] lists the secrets and keys that a parameter file asks for, each key as one of the
//! [`steps`]. A [`Client`] draws the secrets and writes the keys. A [`Server`] reads them, and
//! executes any graph with them.
//!
//! This crate checks that parameters can run. Whether they are secure and correct is for the Python
//! package. Work runs on the current rayon pool.

mod bootstrap;
mod circuit;
mod client;
pub mod error;
mod evaluation;
mod executor;
pub mod files;
pub mod monitor;
pub mod plan;
pub mod program;
pub mod seeded;
mod server;
pub mod steps;
mod subring;
pub mod tasks;
mod value;

pub use circuit::Circuit;
pub use client::Client;
pub use evaluation::Evaluation;
pub use executor::{Executor, Inputs};
pub use plan::KeyPlan;
pub use server::Server;
pub use value::Value;
