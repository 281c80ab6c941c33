//! Noise probes for tfhe-rs programs. `orpheus probe` reads what they write.
//!
//! `watch` records every bootstrap of an unchanged program. The macros record the ciphertexts that
//! you choose:
//!
//! ```no_run
//! use orpheus_probe::{key, probe};
//! use tfhe::shortint::{gen_keys, parameters::PARAM_MESSAGE_2_CARRY_2};
//!
//! let (client, server) = gen_keys(PARAM_MESSAGE_2_CARRY_2);
//! key!(&client);
//! let sum = server.unchecked_add(&client.encrypt(1), &client.encrypt(2));
//! probe!("sum", &sum, expect = 3);
//! ```
//!
//! The macros write only when the crate's `enabled` feature is on **and** the environment variable
//! `ORPHEUS_TRACE` names a file. Without the feature their arguments are never evaluated and they
//! compile to nothing. They may be called from any thread.
//!
//! A trace holds each ciphertext's exact error, and no key or message unless `ORPHEUS_TRACE_SECRETS`
//! is `1`. **Keep it private:** the errors give the key to whoever holds the ciphertexts too.

#[cfg(feature = "enabled")]
mod decrypt;
#[cfg(any(feature = "enabled", feature = "watch"))]
mod keys;
#[cfg(any(feature = "enabled", feature = "watch"))]
mod parameters;
#[cfg(feature = "enabled")]
mod record;
#[cfg(any(feature = "enabled", feature = "watch"))]
mod sink;
#[cfg(feature = "enabled")]
mod types;
#[cfg(feature = "watch")]
mod watch;

#[cfg(feature = "watch")]
pub use orpheus_hook::{Error, ServerKey, split, stock_key};
#[cfg(feature = "watch")]
pub use {keys::ClientKey, watch::watch};

/// What the macros expand to. Not part of the interface.
#[cfg(feature = "enabled")]
#[doc(hidden)]
pub mod internal {
    pub use crate::record::{Probe, is_open, key, note, timing};
}

/// Gives the probes a secret key, which decrypts every later ciphertext of its dimension.
///
/// Takes an `LweSecretKey`, a `GlweSecretKey`, or the `ClientKey` of `shortint`, `integer` or the
/// high-level API. A later key of the same dimension replaces it. To use several at once, name
/// them, `key!("alice", &key)`, and give the probes `key = "alice"`. A `ClientKey` also notes its
/// parameters, which is all that `orpheus probe --pattern cjp` needs for its prediction.
#[macro_export]
macro_rules! key {
    ($key:expr $(,)?) => {
        $crate::key!("", $key)
    };
    ($name:expr, $key:expr $(,)?) => {
        $crate::when_tracing!([$name, $key] $crate::internal::key(&$name, $key))
    };
}

/// Records a ciphertext under a name: `probe!("sum", &sum, expect = 3)`.
///
/// | Option | Meaning |
/// |---|---|
/// | `expect` | The right message; for a GLWE or a list, a slice of them |
/// | `slots` | Plaintexts around the torus, padding included. `core_crypto` types need it |
/// | `margin` | The noise tolerated, as a fraction of the torus. Half a slot by default |
/// | `key` | The name given to [`key!`] |
/// | `at_rotation` | A server key: record what its next blind rotation would be given |
#[macro_export]
macro_rules! probe {
    ($name:expr, $ciphertext:expr $(, $option:ident = $value:expr)* $(,)?) => {
        $crate::when_tracing!(
            [$name, $ciphertext $(, $value)*]
            $crate::internal::Probe::new(&$name)$(.$option($value))*.write($ciphertext)
        )
    };
}

/// Records how long one run of a step took: `timing!("total", start.elapsed())`.
#[macro_export]
macro_rules! timing {
    ($name:expr, $duration:expr $(,)?) => {
        $crate::when_tracing!([$name, $duration] $crate::internal::timing(&$name, $duration))
    };
}

/// Records a fact about the run: `note!("version", "1.8.2")`.
#[macro_export]
macro_rules! note {
    ($name:expr, $text:expr $(,)?) => {
        $crate::when_tracing!([$name, $text] $crate::internal::note(&$name, &$text))
    };
}

#[cfg(feature = "enabled")]
#[doc(hidden)]
#[macro_export]
macro_rules! when_tracing {
    ([$($argument:expr),*] $call:expr) => {
        if $crate::internal::is_open() {
            $call
        }
    };
}

// The dead branch keeps variables that only a probe uses from being reported as unused.
#[cfg(not(feature = "enabled"))]
#[doc(hidden)]
#[macro_export]
macro_rules! when_tracing {
    ([$($argument:expr),*] $call:expr) => {
        if false {
            $(let _ = &$argument;)*
        }
    };
}
