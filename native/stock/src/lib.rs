//! The steps of unmodified tfhe-rs: a back end to measure, the oracle of
//! the kernel's tests, and what runs the shapes that the kernel does not.
//!
//! Ciphertexts and types are those of `orpheus_kernel`. Every shape is validated here, because
//! tfhe-rs would panic or, in a release build, compute nonsense.

pub mod fft_plan;
pub mod grouped_switch;
pub mod keyswitch;
pub mod list_packing;
pub mod public_key;
pub mod rotation;
