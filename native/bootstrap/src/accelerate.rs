//! The kernel under a server key.

use std::sync::Arc;

use orpheus_hook::{Hook, ServerKey, hook_of, hooked};
use orpheus_kernel::error::Error;
use orpheus_kernel::vectors::InstructionSet;

use crate::claim::Allowance;
use crate::steps::Steps;

/// The same key, with its look-ups on the kernel. It takes and gives the server key of `shortint`,
/// of `integer` or of the high-level API.
///
/// A key that the kernel cannot run as well as tfhe-rs does comes back as it was, and a line on
/// standard error says why.
///
/// # Errors
/// If the program also casts, generates random numbers or squashes noise, which need the stock key:
/// see [`split`](crate::split). Or if `ORPHEUS_INSTRUCTIONS` names no instruction set of this
/// processor.
pub fn accelerate<Key: ServerKey>(server_key: Key) -> Result<Key, Error> {
    InstructionSet::chosen()?;
    if is_accelerated(&server_key) {
        return Ok(server_key);
    }
    match Steps::new(server_key.shortint(), Allowance::Fit) {
        Ok(steps) => hooked(server_key, |hook| hook.set_engine(Arc::new(steps)))
            .map_err(|refusal| Error::Invalid(refusal.0)),
        Err(reason) => {
            eprintln!("orpheus-bootstrap: this key stays on tfhe-rs, since {reason}");
            Ok(server_key)
        }
    }
}

/// Whether the key's look-ups run on the kernel.
pub fn is_accelerated(server_key: &impl ServerKey) -> bool {
    hook_of(server_key).is_some_and(Hook::has_engine)
}
