//! The keys of a stream cipher, under the names that `patterns/kreyvium.py` and
//! `patterns/transistor_bits.py` give them, and the one bootstrap that both ciphers are made of.

use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::prelude::Seeder;

use super::StreamCipher;
use crate::byte::{HALF, Lwe};
use crate::container::{Reader, Writer};
use crate::error::{Result, refuse};
use crate::keys::{Secret, write_rotation_key};
use crate::keyswitch::{Keyswitch, KeyswitchDesign};
use crate::monitor::{Monitor, Probe, proceed};
use crate::parameter_file::{File, StatedKey, check_key_bytes};
use crate::rotation::{Glwe, RotationKey, read_rotation_key};

/// The places of the secrets in the client's key.
pub const DATA: usize = 0;
const SHORT: usize = 1;

#[derive(Clone)]
pub struct Design {
    pub cipher: StreamCipher,
    pub ring: Ring,
    pub pbs: StatedKey,
    pub centered_switch: bool,
    ks: KeyswitchDesign,
}

pub struct Keys {
    pub design: Design,
    pub pbs: RotationKey,
    ks: Keyswitch,
}

/// Where ciphertexts enter a rotation. Their messages are multiples of 1/`modulus`.
pub struct Entry {
    /// The pattern's probes, before the keyswitch and after the modulus switch.
    pub probes: [&'static str; 2],
    pub modulus: u64,
    pub shift: u64,
}

impl Design {
    pub fn new(file: &File, cipher: StreamCipher) -> Result<Self> {
        let rank = file.integer("k", 1..=16)?;
        let ring = Ring::new(rank, file.power_of_two("N", 128..=16384)?).map_err(refuse)?;
        let (pbs, centered_switch) = (file.key("pbs", &[64])?, file.centered_switch()?);
        let ks = KeyswitchDesign::new(file, "ks", ring, ("n", ""), false)?;
        let ggsw = 8 * pbs.gadget.level.0 * (rank + 1).pow(2) * ring.degree();
        check_key_bytes(ks.bytes() + ks.target() * ggsw)?;
        Ok(Self {
            cipher,
            ring,
            pbs,
            centered_switch,
            ks,
        })
    }

    pub fn secret_dimensions(&self) -> Vec<usize> {
        vec![self.ring.dimension(), self.ks.target()]
    }

    pub fn write_keys(
        &self,
        secrets: &[Secret],
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let (data, short) = (&secrets[DATA], &secrets[SHORT]);
        self.ks.write((data, short), seeder, writer, monitor)?;
        proceed(monitor)?;
        write_rotation_key(self.pbs, (short, data), self.ring, seeder, writer)
    }

    pub fn read_keys(&self, reader: &mut Reader<'_>) -> Result<Keys> {
        Ok(Keys {
            ks: self.ks.read(reader)?,
            pbs: read_rotation_key(self.pbs, self.ks.target(), self.ring, reader)?,
            design: self.clone(),
        })
    }
}

impl Keys {
    /// The accumulator, rotated by each input.
    pub fn rotate(
        &self,
        inputs: &[Lwe],
        entry: &Entry,
        accumulator: &Glwe,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Glwe>> {
        let centered = self.design.centered_switch;
        // The centered switch sits half a step low by design.
        let half_step = u64::from(centered) * (HALF >> self.pbs.log2_modulus());
        let probe = |name, secret, words: &[u64], offset| {
            monitor.probe(Probe {
                name,
                secret,
                words,
                modulus: entry.modulus,
                offset,
            })
        };
        let pair = |(input, short): (&Lwe, Vec<u64>)| {
            let switched = self.pbs.switch_modulus(short, entry.shift, centered);
            probe(entry.probes[0], DATA, input.as_ref(), 0);
            probe(
                entry.probes[1],
                SHORT,
                &switched,
                entry.shift.wrapping_sub(half_step),
            );
            (switched, accumulator.clone())
        };
        let shorts = self.ks.switch_each(inputs);
        let pairs: Vec<_> = inputs.iter().zip(shorts).map(pair).collect();
        let rotated = self.pbs.rotate(&pairs, monitor)?;
        monitor.advance(inputs.len());
        Ok(rotated)
    }

    /// Σ weight · ciphertext + constant.
    pub fn sum<'a>(&self, terms: impl IntoIterator<Item = (i64, &'a Lwe)>, constant: u64) -> Lwe {
        let mut words = vec![0; self.design.ring.dimension()];
        words.push(constant);
        for (weight, term) in terms {
            for (word, other) in words.iter_mut().zip(term.as_ref()) {
                *word = word.wrapping_add(other.wrapping_mul(weight as u64));
            }
        }
        Lwe::from_container(
            words,
            tfhe::core_crypto::prelude::CiphertextModulus::new_native(),
        )
    }
}
