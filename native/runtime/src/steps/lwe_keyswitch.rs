//! The plain LWE keyswitch, on 32-bit or 64-bit words.

use orpheus_kernel::keyswitch::KeyswitchKey;
use orpheus_kernel::material::secret_words;
use tfhe::core_crypto::prelude::*;

use super::{Dimensions, Key, Keyswitch, PlannedKey};
use crate::error::Result;
use crate::files::container::{Reader, Writer};
use crate::files::parameters::{File, StatedKey};
use crate::monitor::Monitor;
use crate::seeded::{Secret, Seeded};

struct Planned(StatedKey, Dimensions);

pub fn plan(file: &File, name: &str, dimensions: Dimensions) -> Result<Box<dyn PlannedKey>> {
    Ok(Box::new(Planned(file.key(name, &[32, 64])?, dimensions)))
}

impl PlannedKey for Planned {
    fn bytes(&self) -> usize {
        let Self(key, dimensions) = self;
        key.log2_q as usize / 8 * dimensions.source * key.gadget.level.0 * dimensions.target
    }

    fn write(
        &self,
        (source, target): (&Secret, &Secret),
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        _: &dyn Monitor,
    ) -> Result<()> {
        let (stated, seed) = (self.0, seeder.seed());
        macro_rules! write_key {
            ($word:ty) => {{
                let mut key = SeededLweKeyswitchKey::new(
                    0 as $word,
                    stated.gadget.base_log,
                    stated.gadget.level,
                    source.lwe_dimension(),
                    target.lwe_dimension(),
                    seed.into(),
                    CiphertextModulus::new_native(),
                );
                let target = LweSecretKey::from_container(secret_words::<$word>(target.as_ref()));
                let noise = stated.noise.distribution::<$word>();
                generate_seeded_lwe_keyswitch_key(source, &target, &mut key, noise, seeder);
                let bodies = key.into_container();
                Seeded { seed, bodies }.write(writer)
            }};
        }
        match stated.log2_q {
            32 => write_key!(u32),
            _ => write_key!(u64),
        }
    }

    fn read(&self, reader: &mut Reader<'_>) -> Result<Key> {
        let Self(stated, dimensions) = self;
        macro_rules! read_key {
            ($word:ty) => {{
                let stored =
                    Seeded::<$word>::read(reader, dimensions.source * stated.gadget.level.0)?;
                SeededLweKeyswitchKey::from_container(
                    stored.bodies,
                    stated.gadget.base_log,
                    stated.gadget.level,
                    LweSize(dimensions.target + 1),
                    stored.seed.into(),
                    CiphertextModulus::new_native(),
                )
                .decompress_into_lwe_keyswitch_key()
            }};
        }
        // A set may have been judged for tfhe-rs's keyswitch, so the key is not rounded.
        Ok(Key::Keyswitch(Box::new(match stated.log2_q {
            32 => KeyswitchKey::from_narrow(&read_key!(u32)),
            _ => KeyswitchKey::exactly_from_wide(&read_key!(u64)),
        })))
    }
}

impl Keyswitch for KeyswitchKey {
    fn switch(&self, inputs: &[&[u64]]) -> Vec<Vec<u64>> {
        let switched = self.switch_each(&inputs.concat());
        switched
            .chunks(self.sizes().1)
            .map(<[u64]>::to_vec)
            .collect()
    }
}
