//! A bootstrap as plain words, in the high bits whatever their modulus.

/// A ciphertext, and the table that it rotates.
pub struct Job {
    pub input: Vec<u64>,
    pub accumulator: Vec<u64>,
    /// The coefficients to extract: 0, or one for each table of a many-table look-up.
    pub coefficients: Vec<usize>,
}

pub struct Outcome {
    pub outputs: Vec<Vec<u64>>,
    /// The switched ciphertext that drove the rotation. Under a multi-bit key, its mask has a word
    /// for each group of bits and each of its values but 0.
    pub rotation_input: Vec<u64>,
}

/// Bootstraps that take the place of tfhe-rs's.
pub trait Engine: Send + Sync {
    /// Runs on this thread alone, and waits for nothing: others wait for it.
    fn bootstrap(&self, batch: &[Job]) -> Vec<Outcome>;
}
