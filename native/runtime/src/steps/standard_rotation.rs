//! The blind rotation under a key in tfhe-rs's layout. It has at most tfhe-rs's noise, since the
//! gadgets that the kernel would refuse, or run with more noise, go to tfhe-rs.

use orpheus_kernel::key;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::{MissedDigits, is_faithful};
use orpheus_stock::rotation::BootstrapKey;
use tfhe::core_crypto::prelude::*;

use super::{BlindRotation, Key, PlannedKey};
use crate::error::{Result, refuse};
use crate::files::container::{Reader, Writer};
use crate::files::parameters::{File, StatedKey};
use crate::monitor::Monitor;
use crate::seeded::{Secret, Seeded};

struct Planned {
    stated: StatedKey,
    source: usize,
    ring: Ring,
}

pub fn plan(file: &File, name: &str, (source, ring): (usize, Ring)) -> Result<Box<dyn PlannedKey>> {
    let stated = file.key(name, &[64])?;
    Ok(Box::new(Planned {
        stated,
        source,
        ring,
    }))
}

impl Planned {
    fn key(&self, stored: Seeded) -> SeededLweBootstrapKeyOwned<u64> {
        SeededLweBootstrapKey::from_container(
            stored.bodies,
            self.ring.glwe_size(),
            self.ring.polynomial_size(),
            self.stated.gadget.base_log,
            self.stated.gadget.level,
            stored.seed.into(),
            CiphertextModulus::new_native(),
        )
    }

    fn body_words(&self) -> usize {
        self.source * self.stated.gadget.level.0 * self.ring.glwe_words()
    }

    fn load(&self, key: &LweBootstrapKeyOwned<u64>) -> Result<Box<dyn BlindRotation>> {
        Ok(if is_faithful(self.stated.gadget) {
            Box::new(key::Key::from_bootstrap_key(key).map_err(refuse)?)
        } else {
            Box::new(BootstrapKey::from_standard(key).map_err(refuse)?)
        })
    }
}

impl PlannedKey for Planned {
    fn bytes(&self) -> usize {
        8 * self.body_words() * self.ring.glwe_size().0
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
            self.stated.noise.distribution(),
        );
        let target = GlweSecretKey::from_container(target.as_ref(), self.ring.polynomial_size());
        par_generate_seeded_lwe_bootstrap_key(source, &target, &mut key, noise, seeder);
        let bodies = key.into_container();
        Seeded { seed, bodies }.write(writer)
    }

    fn read(&self, reader: &mut Reader<'_>) -> Result<Key> {
        let key = self.key(Seeded::read(reader, self.body_words())?);
        self.load(&key.decompress_into_lwe_bootstrap_key())
            .map(Key::Rotation)
    }
}

impl BlindRotation for BootstrapKey {
    fn rotate(&self, switched: &[&[u64]], accumulators: &mut [Vec<u64>], _: MissedDigits) {
        for (lwe, glwe) in switched.iter().zip(accumulators) {
            let rotated = self.rotate(lwe, glwe, false);
            *glwe = rotated.expect("one plan gives the key and its inputs their sizes");
        }
    }
}

#[cfg(test)]
mod tests {
    use orpheus_kernel::material::{Gadget, Noise, generator, scrambled};
    use orpheus_kernel::modulus_switch;

    use super::*;

    const STEPS: usize = 4;

    /// Whether the loaded key's rotation is tfhe-rs's, to the bit.
    fn runs_on_tfhe_rs(base_log: usize, level: usize) -> bool {
        let (gadget, ring) = (
            Gadget::new(base_log, level, 63).unwrap(),
            Ring::new(1, 64).unwrap(),
        );
        let (noise, native) = (Noise::TUniform(1), CiphertextModulus::new_native());
        let bits = |count| Vec::from_iter((1..=count).map(|i| scrambled(i) >> 63));
        let standard = allocate_and_generate_new_lwe_bootstrap_key(
            &LweSecretKey::from_container(bits(STEPS)),
            &GlweSecretKey::from_container(bits(64), ring.polynomial_size()),
            gadget.base_log,
            gadget.level,
            noise.distribution::<u64>(),
            native,
            &mut generator(0, 0),
        );
        let (size, degree) = (ring.glwe_size(), ring.polynomial_size());
        let mut fourier = FourierLweBootstrapKey::new(
            LweDimension(STEPS),
            size,
            degree,
            gadget.base_log,
            gadget.level,
        );
        convert_standard_lwe_bootstrap_key_to_fourier(&standard, &mut fourier);

        let lwe = Vec::from_iter((1..=STEPS + 1).map(|i| scrambled(i) >> 57 << 57));
        let mut glwes = [Vec::from_iter((0..ring.glwe_words()).map(scrambled))];
        let mut expected = GlweCiphertext::from_container(glwes[0].clone(), degree, native);
        let switched =
            lwe_ciphertext_modulus_switch(modulus_switch::native(&lwe), CiphertextModulusLog(7));
        blind_rotate_assign(&switched, &mut expected, &fourier);

        let stated = StatedKey {
            gadget,
            noise,
            log2_q: 64,
        };
        let planned = Planned {
            stated,
            source: STEPS,
            ring,
        };
        planned
            .load(&standard)
            .unwrap()
            .rotate(&[&lwe], &mut glwes, MissedDigits::Dropped);
        glwes[0] == expected.as_ref()
    }

    #[test]
    fn the_kernel_takes_every_gadget_that_it_runs_faithfully() {
        for (base_log, level) in [(23, 1), (16, 2), (32, 1), (26, 2), (4, 13)] {
            assert!(!runs_on_tfhe_rs(base_log, level));
        }
    }

    #[test]
    fn the_other_gadgets_run_on_tfhe_rs_to_the_bit() {
        for (base_log, level) in [(33, 1), (63, 1), (27, 2), (9, 7), (3, 8)] {
            assert!(runs_on_tfhe_rs(base_log, level));
        }
    }
}
