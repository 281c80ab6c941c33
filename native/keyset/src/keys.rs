//! Evaluation keys. Each is stored as one section: the seed of its masks, then its bodies.

use orpheus_kernel::keyswitch::KeyswitchKey;
use orpheus_kernel::material::secret_words;
use orpheus_kernel::packing::PackingKey;
use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::{CompressionSeed, Seed};
use tfhe::core_crypto::prelude::*;

use crate::container::{Reader, Writer};
use crate::error::Result;
use crate::parameter_file::StatedKey;

pub type Lwe = LweCiphertextOwned<u64>;
pub type Secret = LweSecretKeyOwned<u64>;

/// Where secrets, masks and noise come from.
#[derive(Clone, Copy, Debug)]
pub enum Randomness {
    System,
    /// For tests only: whoever guesses the seed has the secrets.
    InsecureSeed(u64),
}

impl Randomness {
    #[doc(hidden)]
    pub fn seeder(self, purpose: &str) -> Box<dyn Seeder> {
        let Self::InsecureSeed(seed) = self else {
            return new_seeder();
        };
        let derived: [u128; 2] = bytemuck::cast(blake3::derive_key(purpose, &seed.to_le_bytes()));
        Box::new(DeterministicSeeder::<DefaultRandomGenerator>::new(Seed(
            derived[0],
        )))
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
pub fn write_keyswitch_key(
    stated: StatedKey,
    (source, target): (&Secret, &Secret),
    seeder: &mut dyn Seeder,
    writer: &mut Writer<'_>,
) -> Result<()> {
    let seed = seeder.seed();
    macro_rules! write_key {
        ($word:ty) => {{
            let bits = secret_words::<$word>(target.as_ref());
            let mut key = SeededLweKeyswitchKey::new(
                0 as $word,
                stated.gadget.base_log,
                stated.gadget.level,
                source.lwe_dimension(),
                target.lwe_dimension(),
                seed.into(),
                CiphertextModulus::new_native(),
            );
            let (target, noise) = (LweSecretKey::from_container(bits), stated.noise);
            let noise = noise.distribution::<$word>();
            generate_seeded_lwe_keyswitch_key(source, &target, &mut key, noise, seeder);
            write_seeded(writer, seed, key.as_ref())
        }};
    }
    if stated.log2_q == 32 {
        write_key!(u32)
    } else {
        write_key!(u64)
    }
}

pub fn read_keyswitch_key(
    stated: StatedKey,
    (source, target): (usize, usize),
    reader: &mut Reader<'_>,
) -> Result<KeyswitchKey> {
    macro_rules! read_key {
        ($word:ty) => {{
            let (seed, bodies) = read_seeded::<$word>(reader, source * stated.gadget.level.0)?;
            SeededLweKeyswitchKey::from_container(
                bodies,
                stated.gadget.base_log,
                stated.gadget.level,
                LweSize(target + 1),
                seed,
                CiphertextModulus::new_native(),
            )
            .decompress_into_lwe_keyswitch_key()
        }};
    }
    // A set may have been judged for tfhe-rs's keyswitch, so the key is not rounded.
    Ok(match stated.log2_q {
        32 => KeyswitchKey::from_narrow(&read_key!(u32)),
        _ => KeyswitchKey::exactly_from_wide(&read_key!(u64)),
    })
}

fn ring_secret(secret: &Secret, ring: Ring) -> GlweSecretKeyView<'_, u64> {
    GlweSecretKey::from_container(secret.as_ref(), ring.polynomial_size())
}

pub fn write_rotation_key(
    stated: StatedKey,
    (source, target): (&Secret, &Secret),
    ring: Ring,
    seeder: &mut dyn Seeder,
    writer: &mut Writer<'_>,
) -> Result<()> {
    let seed = seeder.seed();
    let mut key = SeededLweBootstrapKey::new(
        0u64,
        ring.glwe_size(),
        ring.polynomial_size(),
        stated.gadget.base_log,
        stated.gadget.level,
        source.lwe_dimension(),
        seed.into(),
        CiphertextModulus::new_native(),
    );
    let (target, noise) = (ring_secret(target, ring), stated.noise.distribution());
    par_generate_seeded_lwe_bootstrap_key(source, &target, &mut key, noise, seeder);
    write_seeded(writer, seed, key.as_ref())
}

/// The key that packs LWE ciphertexts under `secret` into the ring of that same secret.
pub fn write_packing_key(
    stated: StatedKey,
    secret: &Secret,
    ring: Ring,
    seeder: &mut dyn Seeder,
    writer: &mut Writer<'_>,
) -> Result<()> {
    let seed = seeder.seed();
    let mut key = SeededLwePackingKeyswitchKey::new(
        0u64,
        stated.gadget.base_log,
        stated.gadget.level,
        secret.lwe_dimension(),
        GlweDimension(ring.rank()),
        ring.polynomial_size(),
        seed.into(),
        CiphertextModulus::new_native(),
    );
    let (target, noise) = (ring_secret(secret, ring), stated.noise.distribution());
    generate_seeded_lwe_packing_keyswitch_key(secret, &target, &mut key, noise, seeder);
    write_seeded(writer, seed, key.as_ref())
}

pub fn read_packing_key(
    stated: StatedKey,
    ring: Ring,
    reader: &mut Reader<'_>,
) -> Result<PackingKey> {
    let (seed, bodies) = read_seeded(
        reader,
        ring.dimension() * stated.gadget.level.0 * ring.degree(),
    )?;
    let key = SeededLwePackingKeyswitchKey::from_container(
        bodies,
        stated.gadget.base_log,
        stated.gadget.level,
        ring.glwe_size(),
        ring.polynomial_size(),
        seed,
        CiphertextModulus::new_native(),
    );
    Ok(PackingKey::from_standard(
        &key.decompress_into_lwe_packing_keyswitch_key(),
    ))
}
