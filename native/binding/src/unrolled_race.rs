//! Whole bootstraps under an unrolled key, which tfhe-rs cannot make or hold.

use orpheus_kernel::error::Error;
use orpheus_kernel::keyswitch::KeyswitchKey;
use orpheus_kernel::material::{Noise, Recipe, generator};
use orpheus_kernel::modulus_switch;
use orpheus_kernel::multi_bit::{MultiBitKey, MultiBitShape};
use orpheus_kernel::ring::Folded;
use orpheus_stock::keyswitch::{self, KeyswitchShape};
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

/// Keys from a fixed seed, and the table that takes m to p − 1 − m.
pub struct UnrolledKeys {
    keyswitch: KeyswitchKey,
    rotation: MultiBitKey,
    is_centered: bool,
    secret: LweSecretKeyOwned<u64>,
    noise: Noise,
    table: Folded,
    /// Of a message on the torus.
    step: u64,
}

impl UnrolledKeys {
    pub fn new(
        (switching, short_noise): (KeyswitchShape, Noise),
        (shape, noise): (MultiBitShape, Noise),
        is_centered: bool,
        p: u64,
    ) -> Result<Self, Error> {
        let mut random = SecretRandomGenerator::<DefaultRandomGenerator>::new(Seed(0));
        let mut secret = |n| LweSecretKeyOwned::generate_new_binary(LweDimension(n), &mut random);
        let (long, short) = (secret(switching.source), secret(switching.target));
        let recipe = |source, target, noise, seed| Recipe {
            source,
            target,
            noise,
            seed,
        };
        let down = recipe(long.as_ref(), short.as_ref(), short_noise, 1);
        let up = recipe(short.as_ref(), long.as_ref(), noise, 2);

        let (ring, step) = (shape.extended(), (1 << 63) / p);
        let window = ring.degree() as u64 / p;
        let entry = |place| match (place + window / 2) / window {
            message if message < p => (p - 1 - message) * step,
            _ => ((p - 1) * step).wrapping_neg(),
        };
        let mut table = vec![0; ring.dimension()];
        table.extend((0..ring.degree() as u64).map(entry));
        let go_on = &mut || true;
        Ok(Self {
            keyswitch: keyswitch::KeyswitchKey::new(switching, Some(&down), go_on)?.for_kernel(),
            rotation: MultiBitKey::new(shape, Some(&up), go_on)?,
            is_centered,
            secret: long,
            noise,
            table: ring.fold(&table),
            step,
        })
    }

    pub fn bytes(&self) -> usize {
        self.keyswitch.bytes() + self.rotation.shape().bytes()
    }

    pub fn encrypt(&self, message: u64, turn: usize) -> Vec<u64> {
        let (plaintext, native) = (
            Plaintext(message * self.step),
            CiphertextModulus::new_native(),
        );
        let (noise, random) = (self.noise.distribution::<u64>(), &mut generator(3, turn));
        allocate_and_encrypt_new_lwe_ciphertext(&self.secret, plaintext, noise, native, random)
            .into_container()
    }

    pub fn decrypt(&self, lwe: &[u64]) -> u64 {
        let phase = decrypt_lwe_ciphertext(&self.secret, &modulus_switch::native(lwe)).0;
        phase.wrapping_add(self.step / 2) / self.step
    }

    pub fn bootstrap(&self, lwes: &mut [Vec<u64>]) -> Result<(), Error> {
        let shape = self.rotation.shape();
        let (source, bits) = (
            shape.source(),
            shape.extended().degree().ilog2() as usize + 1,
        );
        let short = self.keyswitch.switch_each(&lwes.concat());
        let switched = modulus_switch::switch(&short, source, bits, self.is_centered)?;
        let switched = shape.switch_each(&switched);
        let mut glwes = vec![self.table.clone(); lwes.len()];
        self.rotation.rotate_each(&switched, &mut glwes);
        for (lwe, glwe) in lwes.iter_mut().zip(&glwes) {
            *lwe = shape
                .extended()
                .extract(glwe)
                .into_iter()
                .step_by(shape.extension())
                .collect();
        }
        Ok(())
    }
}
