//! Compiled programs: what their two sides agree on, the files of their runs, and their retest.

mod executable;
mod measure;
mod protocol;
pub mod runs;

pub use executable::Executable;
pub use measure::{Errors, measure};
pub use protocol::Protocol;
