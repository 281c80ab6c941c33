//! What `accelerate` and `watch` put under a tfhe-rs server key.
//!
//! `AtomicPatternServerKey::Dynamic` lets a key's look-ups run outside tfhe-rs. The [`Hook`] in it
//! gathers them into batches, gives those to an [`Engine`], and shows each to an [`Observer`].

mod batches;
mod engine;
mod hook;
mod keys;
mod linked;
mod stock;

pub use engine::{Engine, Job, Outcome};
pub use hook::{Hook, Observer, Request, Seen};
pub use keys::{ServerKey, hook_of, hooked, split, stock_key, stock_pattern};
pub use linked::SideKeys;
pub use stock::rotation_input;

/// Why a key was not hooked. The text names the remedy.
#[derive(thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// A `main` that returns an error prints it this way.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
