//! Evaluation keys for real use, and the files that carry them. The AES engine and the engine of
//! programs are both made of these.

pub mod container;
pub mod error;
pub mod keys;
pub mod keyswitch;
pub mod monitor;
pub mod parameter_file;
pub mod ring_key;
pub mod rotation;
