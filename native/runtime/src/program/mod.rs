//! Compiled programs: what their sides agree on, the files between them, and their retest.
//!
//! | Modules | Job |
//! |---|---|
//! | `protocol` | The keys, and the labels that tie files to a function's ports |
//! | `encryption`, `requests` | From a sender's inputs to ciphertexts, under either key |
//! | `packed`, `replies`, `state` | From ciphertexts to a few kilobytes, and back |
//! | `runs` | The inputs of a run, gathered from several files |
//! | `executable`, `measure` | The graph under those keys |

mod encryption;
mod executable;
mod measure;
mod packed;
mod protocol;
mod replies;
mod requests;
mod runs;
mod state;

pub use encryption::{Encryptor, PublicKey};
pub use executable::{Executable, KeySets, Outcome, Wave};
pub use measure::{Errors, measure};
pub use protocol::{Ports, Protocol};
pub use replies::ReplyWriter;
pub use runs::{Known, Run, Runs};
pub use state::StateShape;
