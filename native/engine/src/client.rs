//! The client: the only holder of secrets.

use std::io::{Read, Write};

use orpheus_keyset::container::{KeySet, Reader, Writer};
use orpheus_keyset::error::{Kind, Result, refuse};
use orpheus_keyset::keys::{Randomness, Secret, write_keyswitch_key};
use orpheus_keyset::monitor::{Monitor, proceed};
use tfhe::core_crypto::prelude::*;

use crate::design::Design;
use crate::files::{RunReader, RunWriter, SEEDED_WORDS};
use crate::protocol::Protocol;

pub struct Client {
    design: Design,
    key_set: KeySet,
    pub(crate) data: Secret,
    pub(crate) short: Secret,
}

impl Client {
    /// Draws new secrets, and writes the server key that goes with them. A program that reads the
    /// AES engine's output needs that engine's client key.
    pub fn generate(
        protocol: &Protocol,
        aes: Option<&orpheus_aes::ClientKey>,
        randomness: Randomness,
        server_key: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let (design, aes) = (protocol.design.clone(), aes.map(|key| key.data_secret()));
        if design.import.map(|import| import.1) != aes.map(|aes| aes.1.lwe_dimension().0) {
            return Err(refuse(
                "they are for another AES client key than the one given",
            ));
        }
        let mut seeder = randomness.seeder("program keys");
        let (seeder, mut generator) = {
            let generator = SecretRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
            (seeder.as_mut(), generator)
        };
        let draw = |dimension| Secret::generate_new_binary(LweDimension(dimension), &mut generator);
        let ([data, short], key_set) = (
            [design.ring().dimension(), design.n].map(draw),
            KeySet(seeder.seed().0),
        );

        let writer = &mut Writer::new(server_key, Kind::ProgramServerKey, key_set, &design.json)?;
        writer.write(&[aes.map_or(0, |aes| aes.0.0)])?;
        writer.end_section()?;
        write_keyswitch_key(design.ks, (&data, &short), seeder, writer)?;
        design.pbs.write((&short, &data), seeder, writer, monitor)?;
        for key in design.own_keys() {
            key.write((&data, &data), seeder, writer, monitor)?;
        }
        if let Some(((key, _), (_, secret))) = design.import.zip(aes) {
            write_keyswitch_key(key, (secret, &short), seeder, writer)?;
        }
        Ok(Self {
            design,
            key_set,
            data,
            short,
        })
    }

    /// One section, with a byte for each secret bit.
    pub fn write(&self, sink: &mut dyn Write) -> Result<()> {
        let mut writer = Writer::new(
            sink,
            Kind::ProgramClientKey,
            self.key_set,
            &self.design.json,
        )?;
        let bits = self.data.as_ref().iter().chain(self.short.as_ref());
        writer.write(&bits.map(|&bit| bit as u8).collect::<Vec<_>>())?;
        writer.end_section()
    }

    pub fn read(protocol: &Protocol, source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::ProgramClientKey)?;
        let design = Design::from_json(&reader.parameters)?;
        protocol.check_key(&design, reader.kind)?;
        let mut secret = |dimension| -> Result<_> {
            let bits = reader.read::<u8>(dimension)?.into_iter().map(u64::from);
            Ok(Secret::from_container(bits.collect()))
        };
        let (data, short) = (secret(design.ring().dimension())?, secret(design.n)?);
        reader.end_section()?;
        reader.end()?;
        Ok(Self {
            design,
            key_set: reader.key_set,
            data,
            short,
        })
    }

    /// The name that all files of this key generation share.
    pub fn key_set(&self) -> String {
        self.key_set.short()
    }

    /// Each run is a value for every input of the source.
    ///
    /// # Panics
    /// Unless the source takes each run.
    pub fn encrypt(
        &self,
        protocol: &Protocol,
        runs: &[Vec<i64>],
        randomness: Randomness,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let mut writer =
            RunWriter::new(&protocol.label(), sink, Kind::ProgramInputs, self.key_set)?;
        let mut seeder = randomness.seeder("program inputs");
        for values in runs {
            proceed(monitor)?;
            writer.write(&self.seeded(&protocol.interface.encode(values), seeder.as_mut()))?;
        }
        writer.finish()
    }

    /// For each run, the values of the source's outputs.
    pub fn decrypt(&self, protocol: &Protocol, source: &mut dyn Read) -> Result<Vec<Vec<i64>>> {
        let mut reader = RunReader::new(protocol, source, Kind::ProgramResults, self.key_set)?;
        let mut runs = vec![];
        while let Some(words) = reader.next()? {
            let phases = words
                .chunks(self.design.lwe_words())
                .map(|lwe| phase(&self.data, lwe));
            runs.push(protocol.interface.decode(&phases.collect::<Vec<_>>()));
        }
        Ok(runs)
    }

    /// A fresh ciphertext is as noisy as the rotation key under the same secret, and so as secure.
    pub(crate) fn seeded(&self, phases: &[u64], seeder: &mut dyn Seeder) -> Vec<u64> {
        let (size, noise) = (
            LweSize(self.design.lwe_words()),
            self.design.pbs.noise.distribution(),
        );
        let encrypt = |&phase: &u64| -> [u64; SEEDED_WORDS] {
            let seed = seeder.seed();
            let mut lwe =
                SeededLweCiphertext::new(0, size, seed.into(), CiphertextModulus::new_native());
            encrypt_seeded_lwe_ciphertext(&self.data, &mut lwe, Plaintext(phase), noise, seeder);
            [seed.0 as u64, (seed.0 >> 64) as u64, *lwe.get_body().data]
        };
        phases.iter().flat_map(encrypt).collect()
    }
}

pub(crate) fn phase(secret: &Secret, lwe: &[u64]) -> u64 {
    decrypt_lwe_ciphertext(secret, &orpheus_kernel::modulus_switch::native(lwe)).0
}
