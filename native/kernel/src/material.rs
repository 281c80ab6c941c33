//! What evaluation keys are made of: gadgets, noise, seeded randomness and torus words.

use crate::ensure;
use crate::error::Error;
use rayon::prelude::*;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

pub type Generator = EncryptionRandomGenerator<DefaultRandomGenerator>;

/// A decomposition into `level` signed digits of `base_log` bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gadget {
    pub base_log: DecompositionBaseLog,
    pub level: DecompositionLevelCount,
}

impl Gadget {
    /// A gadget that keeps at most `most_bits` bits.
    pub fn new(base_log: usize, level: usize, most_bits: usize) -> Result<Self, Error> {
        ensure!(
            (1..=most_bits).contains(&base_log.saturating_mul(level)),
            "base_log × level = {base_log} × {level} must be between 1 and {most_bits}"
        );
        Ok(Self {
            base_log: DecompositionBaseLog(base_log),
            level: DecompositionLevelCount(level),
        })
    }
}

/// The noise that a key is encrypted with.
#[derive(Clone, Copy, Debug)]
pub enum Noise {
    /// Its standard deviation on the torus.
    Gaussian(f64),
    /// log2 of its bound, out of the key's modulus.
    TUniform(u32),
}

impl Noise {
    pub fn check(self, log2_q: usize) -> Result<Self, Error> {
        let fits = match self {
            Self::Gaussian(sigma) => (0.0..1.0).contains(&sigma),
            Self::TUniform(bound) => bound as usize + 2 <= log2_q,
        };
        ensure!(fits, "{self:?} does not fit the modulus 2^{log2_q}");
        Ok(self)
    }

    pub fn distribution<W: Word>(self) -> DynamicDistribution<W> {
        match self {
            Self::Gaussian(sigma) => {
                DynamicDistribution::new_gaussian_from_std_dev(StandardDev(sigma))
            }
            Self::TUniform(bound) => DynamicDistribution::new_t_uniform(bound),
        }
    }
}

/// What a real key encrypts, and under what. A key made without one is blank: random words of
/// the right shape, which take the same time to use and next to none to make.
pub struct Recipe<'a> {
    pub source: &'a [u64],
    pub target: &'a [u64],
    pub noise: Noise,
    pub seed: u64,
}

impl Recipe<'_> {
    pub fn check(&self, source: usize, target: usize, log2_q: usize) -> Result<(), Error> {
        ensure!(
            (self.source.len(), self.target.len()) == (source, target),
            "secrets of {} and {} bits for a key from {source} to {target}",
            self.source.len(),
            self.target.len()
        );
        self.noise.check(log2_q).map(drop)
    }
}

/// A torus element of 32 or 64 bits.
pub trait Word: UnsignedTorus + CastFrom<u64> + CastInto<u64> + CastFrom<usize> {
    fn from_high_bits(word: u64) -> Self {
        Self::cast_from(word >> (64 - Self::BITS))
    }

    fn to_high_bits(self) -> u64 {
        CastInto::<u64>::cast_into(self) << (64 - Self::BITS)
    }
}

impl Word for u32 {}
impl Word for u64 {}

pub fn secret_words<W: Word>(bits: &[u64]) -> Vec<W> {
    bits.iter().map(|&bit| W::cast_from(bit)).collect()
}

/// An independent generator for each `stream` of a seed.
pub fn generator(seed: u64, stream: usize) -> Generator {
    let root = Seed(u128::from(seed) << 64 | stream as u128);
    let mut seeder = DeterministicSeeder::<DefaultRandomGenerator>::new(root);
    Generator::new(seeder.seed(), &mut seeder)
}

/// A cheap scrambling of `index`, to fill blank keys.
pub fn scrambled(index: usize) -> u64 {
    let word = (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (word ^ word >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// Fills a key piece by piece on all cores, asking between rounds whether to go on.
pub fn fill_in_pieces<T: Send>(
    data: &mut [T],
    piece_len: usize,
    go_on: &mut dyn FnMut() -> bool,
    fill: impl Fn(usize, &mut [T]) + Sync,
) -> Result<(), Error> {
    let pieces = rayon::current_num_threads() * ((1 << 17) / piece_len).max(1);
    for (round, part) in data.chunks_mut(pieces * piece_len).enumerate() {
        if !go_on() {
            return Err(Error::Interrupted);
        }
        part.par_chunks_mut(piece_len)
            .enumerate()
            .for_each(|(index, piece)| fill(round * pieces + index, piece));
    }
    Ok(())
}
