//! Evaluation keys. Each is stored as one section: the seed of its masks, then its bodies.

use orpheus_operators::packing::PackingKey;
use serde::Deserialize;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::{CompressionSeed, Seed};
use tfhe::core_crypto::prelude::*;

use crate::byte::Lwe;
use crate::container::{Reader, Writer};
use crate::error::Result;

pub type Secret = LweSecretKeyOwned<u64>;

/// Where secrets, masks and noise come from.
#[derive(Clone, Copy, Debug)]
pub enum Randomness {
    System,
    /// For tests only: whoever guesses the seed has the secrets.
    InsecureSeed(u64),
}

impl Randomness {
    pub(crate) fn seeder(self, purpose: &str) -> Box<dyn Seeder> {
        let Self::InsecureSeed(seed) = self else {
            return new_seeder();
        };
        let derived: [u128; 2] = bytemuck::cast(blake3::derive_key(purpose, &seed.to_le_bytes()));
        Box::new(DeterministicSeeder::<DefaultRandomGenerator>::new(Seed(
            derived[0],
        )))
    }
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(tag = "distribution", rename_all = "lowercase")]
pub enum Noise {
    Gaussian { log2_sigma: f64, log2_q: u32 },
    TUniform { bound_log2: u32, log2_q: u32 },
}

impl Noise {
    pub fn log2_q(self) -> u32 {
        let (Self::Gaussian { log2_q, .. } | Self::TUniform { log2_q, .. }) = self;
        log2_q
    }

    pub fn is_usable(self) -> bool {
        let log2_width = match self {
            Self::Gaussian { log2_sigma, .. } => log2_sigma,
            Self::TUniform { bound_log2, .. } => f64::from(bound_log2),
        };
        (0.0..=f64::from(self.log2_q()) - 2.0).contains(&log2_width)
    }

    pub fn distribution<T: UnsignedInteger>(self) -> DynamicDistribution<T> {
        match self {
            Self::Gaussian { log2_sigma, log2_q } => {
                let sigma = (log2_sigma - f64::from(log2_q)).exp2();
                DynamicDistribution::new_gaussian_from_std_dev(StandardDev(sigma))
            }
            Self::TUniform { bound_log2, .. } => DynamicDistribution::new_t_uniform(bound_log2),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct KeyShape {
    pub base_log: DecompositionBaseLog,
    pub level: DecompositionLevelCount,
    pub noise: Noise,
}

#[derive(Clone, Copy)]
pub struct Ring {
    pub rank: usize,
    pub degree: usize,
}

impl Ring {
    pub fn dimension(self) -> usize {
        self.rank * self.degree
    }

    pub fn glwe_size(self) -> GlweSize {
        GlweSize(self.rank + 1)
    }

    pub fn size(self) -> PolynomialSize {
        PolynomialSize(self.degree)
    }

    /// Where each coefficient of the same secret over the ring of degree `small` lies in this one.
    pub fn subring_places(self, small: usize) -> impl Iterator<Item = usize> {
        let degree = self.degree;
        (0..self.dimension()).map(move |i| {
            let (start, within) = (i / degree * degree, i % degree);
            start + within / small + within % small * (degree / small)
        })
    }
}

pub fn write_seeded<T: bytemuck::Pod>(writer: &mut Writer<'_>, seed: Seed, b: &[T]) -> Result<()> {
    writer.write(&[seed.0])?;
    writer.write(b)?;
    writer.end_section()
}

pub fn read_seeded<T: bytemuck::Pod>(
    reader: &mut Reader<'_>,
    words: usize,
) -> Result<(CompressionSeed, Vec<T>)> {
    let seed = Seed(reader.one()?);
    let bodies = reader.read(words)?;
    reader.end_section()?;
    Ok((seed.into(), bodies))
}

/// An LWE keyswitch key on 32-bit or 64-bit words.
pub enum KeyswitchKey {
    Narrow(LweKeyswitchKeyOwned<u32>),
    Wide(LweKeyswitchKeyOwned<u64>),
}

impl KeyswitchKey {
    pub fn write(
        shape: KeyShape,
        (source, target): (&Secret, &Secret),
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
    ) -> Result<()> {
        let seed = seeder.seed();
        macro_rules! write_key {
            ($word:ty) => {{
                let bits: Vec<$word> = target.as_ref().iter().map(|&bit| bit as $word).collect();
                let mut key = SeededLweKeyswitchKey::new(
                    0 as $word,
                    shape.base_log,
                    shape.level,
                    source.lwe_dimension(),
                    target.lwe_dimension(),
                    seed.into(),
                    CiphertextModulus::new_native(),
                );
                let (target, noise) = (LweSecretKey::from_container(bits), shape.noise);
                let noise = noise.distribution::<$word>();
                generate_seeded_lwe_keyswitch_key(source, &target, &mut key, noise, seeder);
                write_seeded(writer, seed, key.as_ref())
            }};
        }
        if shape.noise.log2_q() == 32 {
            write_key!(u32)
        } else {
            write_key!(u64)
        }
    }

    pub fn read(
        shape: KeyShape,
        (source, target): (usize, usize),
        reader: &mut Reader<'_>,
    ) -> Result<Self> {
        macro_rules! read_key {
            ($word:ty) => {{
                let (seed, bodies) = read_seeded::<$word>(reader, source * shape.level.0)?;
                SeededLweKeyswitchKey::from_container(
                    bodies,
                    shape.base_log,
                    shape.level,
                    LweSize(target + 1),
                    seed,
                    CiphertextModulus::new_native(),
                )
                .decompress_into_lwe_keyswitch_key()
            }};
        }
        Ok(match shape.noise.log2_q() {
            32 => Self::Narrow(read_key!(u32)),
            _ => Self::Wide(read_key!(u64)),
        })
    }

    /// The result is on the 64-bit torus whatever the key's width.
    pub fn switch(&self, input: &Lwe) -> Lwe {
        let native = CiphertextModulus::new_native();
        match self {
            Self::Narrow(key) => {
                let mut output =
                    LweCiphertext::new(0, key.output_lwe_size(), key.ciphertext_modulus());
                keyswitch_lwe_ciphertext_with_scalar_change(key, input, &mut output);
                let widened = output.as_ref().iter().map(|&word| u64::from(word) << 32);
                Lwe::from_container(widened.collect(), native)
            }
            Self::Wide(key) => {
                let mut output = Lwe::new(0, key.output_lwe_size(), native);
                keyswitch_lwe_ciphertext(key, input, &mut output);
                output
            }
        }
    }
}

fn ring_secret(secret: &Secret, ring: Ring) -> GlweSecretKeyView<'_, u64> {
    GlweSecretKey::from_container(secret.as_ref(), ring.size())
}

pub fn write_rotation_key(
    shape: KeyShape,
    (source, target): (&Secret, &Secret),
    ring: Ring,
    seeder: &mut dyn Seeder,
    writer: &mut Writer<'_>,
) -> Result<()> {
    let seed = seeder.seed();
    let mut key = SeededLweBootstrapKey::new(
        0u64,
        ring.glwe_size(),
        ring.size(),
        shape.base_log,
        shape.level,
        source.lwe_dimension(),
        seed.into(),
        CiphertextModulus::new_native(),
    );
    let (target, noise) = (ring_secret(target, ring), shape.noise.distribution());
    par_generate_seeded_lwe_bootstrap_key(source, &target, &mut key, noise, seeder);
    write_seeded(writer, seed, key.as_ref())
}

pub fn read_rotation_key(
    shape: KeyShape,
    source: usize,
    ring: Ring,
    reader: &mut Reader<'_>,
) -> Result<FourierLweBootstrapKeyOwned> {
    let (
        glwe_size,
        KeyShape {
            base_log, level, ..
        },
    ) = (ring.glwe_size(), shape);
    let (seed, bodies) = read_seeded::<u64>(reader, source * level.0 * glwe_size.0 * ring.degree)?;
    let native = CiphertextModulus::new_native();
    let size = ring.size();
    let key = SeededLweBootstrapKey::from_container(
        bodies, glwe_size, size, base_log, level, seed, native,
    )
    .decompress_into_lwe_bootstrap_key();
    let mut fourier =
        FourierLweBootstrapKey::new(LweDimension(source), glwe_size, size, base_log, level);
    convert_standard_lwe_bootstrap_key_to_fourier(&key, &mut fourier);
    Ok(fourier)
}

/// The key that packs LWE ciphertexts under `secret` into the ring of that same secret.
pub fn write_packing_key(
    shape: KeyShape,
    secret: &Secret,
    ring: Ring,
    seeder: &mut dyn Seeder,
    writer: &mut Writer<'_>,
) -> Result<()> {
    let seed = seeder.seed();
    let mut key = SeededLwePackingKeyswitchKey::new(
        0u64,
        shape.base_log,
        shape.level,
        secret.lwe_dimension(),
        GlweDimension(ring.rank),
        ring.size(),
        seed.into(),
        CiphertextModulus::new_native(),
    );
    let (target, noise) = (ring_secret(secret, ring), shape.noise.distribution());
    generate_seeded_lwe_packing_keyswitch_key(secret, &target, &mut key, noise, seeder);
    write_seeded(writer, seed, key.as_ref())
}

pub fn read_packing_key(
    shape: KeyShape,
    ring: Ring,
    reader: &mut Reader<'_>,
) -> Result<PackingKey> {
    let (seed, bodies) = read_seeded(reader, ring.dimension() * shape.level.0 * ring.degree)?;
    let key = SeededLwePackingKeyswitchKey::from_container(
        bodies,
        shape.base_log,
        shape.level,
        ring.glwe_size(),
        ring.size(),
        seed,
        CiphertextModulus::new_native(),
    );
    Ok(PackingKey::from_standard(
        &key.decompress_into_lwe_packing_keyswitch_key(),
    ))
}
