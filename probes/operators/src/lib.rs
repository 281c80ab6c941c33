//! ORPHEUS's operators on unmodified tfhe-rs, for timing them and measuring their noise.
//!
//! Ciphertexts cross this interface as flat `u64` slices, mask then body, in the high bits
//! whatever their modulus. Every shape is validated here, because tfhe-rs would panic or,
//! in a release build, compute nonsense. Keys are made from seeds: they serve measurements,
//! and protect nothing.

pub mod fft_plan;
pub mod keyswitch;
pub mod material;
pub mod modulus_switch;
pub mod multi_value;
pub mod packing;
pub mod ring;
pub mod rotation;
pub mod windows;

/// Why an operator did not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("interrupted")]
    Interrupted,
}

/// Fails with the message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}

/// How many whole items of `size` words a flat batch holds.
pub fn batch_len(words: &[u64], size: usize) -> Result<usize, Error> {
    ensure!(
        size > 0 && words.len().is_multiple_of(size),
        "{} words are not a batch of ciphertexts of {size} words",
        words.len()
    );
    Ok(words.len() / size)
}

/// Computes `count` outputs of `size` words each, on this thread or on all cores.
pub fn map_batch(
    count: usize,
    size: usize,
    parallel: bool,
    compute: impl Fn(usize, &mut [u64]) + Sync,
) -> Vec<u64> {
    use rayon::prelude::*;
    let mut outputs = vec![0; count * size];
    let fill = |(index, output)| compute(index, output);
    if parallel {
        outputs.par_chunks_mut(size).enumerate().for_each(fill);
    } else {
        outputs.chunks_mut(size).enumerate().for_each(fill);
    }
    outputs
}
