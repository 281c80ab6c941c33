//! The packing keyswitch, from LWE ciphertexts into the ring of their own secret.

use orpheus_kernel::packing::PackingKey;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::windows::Windows;
use tfhe::core_crypto::prelude::*;

use super::{Key, Packing, PlannedKey};
use crate::error::Result;
use crate::files::container::{Reader, Writer};
use crate::files::parameters::{File, StatedKey};
use crate::monitor::Monitor;
use crate::seeded::{Secret, Seeded};

struct Planned(StatedKey, Ring);

pub fn plan(file: &File, name: &str, ring: Ring) -> Result<Box<dyn PlannedKey>> {
    Ok(Box::new(Planned(file.key(name, &[64])?, ring)))
}

impl Planned {
    fn key(&self, stored: Seeded) -> SeededLwePackingKeyswitchKeyOwned<u64> {
        let Self(stated, ring) = self;
        SeededLwePackingKeyswitchKey::from_container(
            stored.bodies,
            stated.gadget.base_log,
            stated.gadget.level,
            ring.glwe_size(),
            ring.polynomial_size(),
            stored.seed.into(),
            CiphertextModulus::new_native(),
        )
    }

    fn body_words(&self) -> usize {
        self.1.dimension() * self.0.gadget.level.0 * self.1.degree()
    }
}

impl PlannedKey for Planned {
    fn bytes(&self) -> usize {
        8 * self.body_words() * self.1.glwe_size().0
    }

    fn write(
        &self,
        (source, target): (&Secret, &Secret),
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        _: &dyn Monitor,
    ) -> Result<()> {
        let (seed, bodies) = (seeder.seed(), vec![0; self.body_words()]);
        let (mut key, noise) = (
            self.key(Seeded { seed, bodies }),
            self.0.noise.distribution(),
        );
        let target = GlweSecretKey::from_container(target.as_ref(), self.1.polynomial_size());
        generate_seeded_lwe_packing_keyswitch_key(source, &target, &mut key, noise, seeder);
        let bodies = key.into_container();
        Seeded { seed, bodies }.write(writer)
    }

    fn read(&self, reader: &mut Reader<'_>) -> Result<Key> {
        let key = self.key(Seeded::read(reader, self.body_words())?);
        let key = PackingKey::from_standard(&key.decompress_into_lwe_packing_keyswitch_key());
        Ok(Key::Packing(Box::new(key)))
    }
}

impl Packing for PackingKey {
    fn pack(&self, windows: &Windows, tables: &[Vec<Vec<u64>>]) -> Vec<Vec<u64>> {
        let lwe = |words: &Vec<u64>| {
            LweCiphertext::from_container(words.clone(), CiphertextModulus::new_native())
        };
        let tables = Vec::from_iter(
            tables
                .iter()
                .map(|table| Vec::from_iter(table.iter().map(lwe))),
        );
        let packed = self.pack(windows, &Vec::from_iter(tables.iter().map(Vec::as_slice)));
        packed
            .into_iter()
            .map(GlweCiphertext::into_container)
            .collect()
    }
}
