//! Batches of ciphertexts, as flat slices of words.

use rayon::prelude::*;

use crate::ensure;
use crate::error::Error;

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
    let mut outputs = vec![0; count * size];
    let fill = |(index, output)| compute(index, output);
    if parallel {
        outputs.par_chunks_mut(size).enumerate().for_each(fill);
    } else {
        outputs.chunks_mut(size).enumerate().for_each(fill);
    }
    outputs
}
