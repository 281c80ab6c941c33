//! The files of inputs and of results, read and written a run at a time.
//!
//! The header holds the program's [`Label`]. Each run is a section: the count 1, then its ciphertexts.
//! The count 0 ends the file. An input is the seed of its mask and its body, and a result is whole.

use std::io::{Read, Write};

use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::Seeder;

use super::executable::Executable;
use super::protocol::{Label, Protocol};
use crate::client::Client;
use crate::error::{Error, Kind, Result};
use crate::files::bytes::ByteReader;
use crate::files::container::{KeySet, Reader, Writer};
use crate::plan::KeyPlan;
use crate::seeded::Seeded;

const SEEDED_WORDS: usize = 3;

/// What a server key's first sections say: its own key set, and a cipher's that it imports.
#[derive(Clone, Copy)]
pub struct KeySets {
    pub(crate) own: KeySet,
    aes: KeySet,
}

/// One run's seeded inputs, and then its bits from a cipher.
pub type Run = Vec<u64>;

/// The runs that a server is asked for.
pub struct Runs<'a> {
    inputs: Option<RunReader<'a>>,
    transciphered: Option<ByteReader<'a>>,
    bytes: usize,
    /// For the results. It is the inputs' own, so it tells the client nothing new.
    label: Label,
    key_set: KeySet,
}

pub struct RunWriter<'a>(Writer<'a>);

pub(crate) struct RunReader<'a> {
    reader: Reader<'a>,
    label: Label,
    words: usize,
    has_ended: bool,
}

/// Each with a seed of its own, so that the server grows a mask only when it needs it.
pub(super) fn seeded_inputs(client: &Client, phases: &[u64], seeder: &mut dyn Seeder) -> Run {
    let encrypt = |&phase: &u64| -> [u64; SEEDED_WORDS] {
        let Seeded { seed, bodies } = client.encrypt_phases(&[phase], seeder);
        [seed.0 as u64, (seed.0 >> 64) as u64, bodies[0]]
    };
    phases.iter().flat_map(encrypt).collect()
}

/// The ciphertext at this place of a run, which has so many seeded ones.
pub(super) fn input(plan: &KeyPlan, run: &[u64], seeded: usize, place: usize) -> Vec<u64> {
    if let Some((bit, (_, dimension))) = place.checked_sub(seeded).zip(plan.import) {
        return run[SEEDED_WORDS * seeded + bit * (dimension + 1)..][..dimension + 1].to_vec();
    }
    let own = &run[SEEDED_WORDS * place..];
    let (seed, bodies) = (
        Seed(u128::from(own[1]) << 64 | u128::from(own[0])),
        vec![own[2]],
    );
    Seeded { seed, bodies }
        .expand(plan.ring.dimension())
        .remove(0)
}

impl KeySets {
    /// Leaves the reader before the keys.
    pub fn read<'a>(
        executable: &Executable,
        server_key: &'a mut dyn Read,
    ) -> Result<(Self, Reader<'a>)> {
        let mut reader = executable
            .protocol
            .open_key(server_key, Kind::ProgramServerKey)?;
        let (own, aes) = (reader.key_set, KeySet(reader.one()?));
        reader.end_section()?;
        Ok((Self { own, aes }, reader))
    }

    /// The name that all files of this key generation share.
    pub fn name(self) -> String {
        self.own.short()
    }
}

impl Executable {
    pub fn run_words(&self) -> usize {
        let bit_words = self.protocol.plan.import.map_or(0, |import| import.1 + 1);
        SEEDED_WORDS * self.compiled.graph().inputs.len()
            + 8 * self.transciphered_bytes() * bit_words
    }

    pub fn result_words(&self) -> usize {
        self.protocol.plan.lwe_words() * self.compiled.graph().outputs.len()
    }
}

impl<'a> Runs<'a> {
    /// A single run of inputs serves every record of a cipher's file.
    ///
    /// # Panics
    /// Unless there is a file for each kind of input that the program has, and at least one.
    pub fn new(
        executable: &Executable,
        keys: KeySets,
        inputs: Option<&'a mut dyn Read>,
        transciphered: Option<&'a mut dyn Read>,
    ) -> Result<Self> {
        let bytes = executable.transciphered_bytes();
        assert_eq!(transciphered.is_some(), bytes > 0);
        assert!(inputs.is_some() || bytes > 0 && executable.compiled.graph().inputs.is_empty());
        let dimension = executable.protocol.plan.import.map_or(0, |import| import.1);
        let protocol = &executable.protocol;
        let inputs =
            inputs.map(|file| RunReader::new(protocol, file, Kind::ProgramInputs, keys.own));
        let inputs = inputs.transpose()?;
        let transciphered = transciphered.map(|file| ByteReader::new(file, keys.aes, dimension));
        Ok(Self {
            label: (inputs.as_ref()).map_or(protocol.public_label(), |file| file.label.clone()),
            key_set: keys.own,
            inputs,
            transciphered: transciphered.transpose()?,
            bytes,
        })
    }

    pub fn results<'b>(&self, sink: &'b mut dyn Write) -> Result<RunWriter<'b>> {
        RunWriter::new(&self.label, sink, Kind::ProgramResults, self.key_set)
    }

    pub fn each(mut self, mut take: impl FnMut(Run) -> Result<()>) -> Result<()> {
        let mut next_inputs = || self.inputs.as_mut().map_or(Ok(None), RunReader::next);
        let Some(bits) = &mut self.transciphered else {
            while let Some(run) = next_inputs()? {
                take(run)?;
            }
            return Ok(());
        };
        let (mut own, mut next) = (next_inputs()?.unwrap_or_default(), next_inputs()?);
        let is_shared = next.is_none();
        let mut has_inputs = true;
        loop {
            let (record, bytes) = (bits.read(self.bytes)?, self.bytes);
            match record.len() / 8 {
                0 => break,
                left if left < bytes => {
                    return Err(Error::PartialRecord {
                        left,
                        record: bytes,
                    });
                }
                _ => {}
            }
            if !has_inputs {
                return Err(Error::UnevenRuns);
            }
            take([own.clone(), record.concat()].concat())?;
            if !is_shared {
                has_inputs = next.is_some();
                own = std::mem::replace(&mut next, next_inputs()?).unwrap_or_default();
            }
        }
        if has_inputs && !is_shared {
            Err(Error::UnevenRuns)
        } else {
            Ok(())
        }
    }
}

impl<'a> RunWriter<'a> {
    pub(crate) fn new(
        label: &Label,
        sink: &'a mut dyn Write,
        kind: Kind,
        set: KeySet,
    ) -> Result<Self> {
        Writer::of_version(label.version, sink, kind, set, &label.text).map(Self)
    }

    pub fn write(&mut self, words: &[u64]) -> Result<()> {
        self.0.write(&[1u32])?;
        self.0.write(words)?;
        self.0.end_section()
    }

    /// The file is cut short until then.
    pub fn finish(mut self) -> Result<()> {
        self.0.write(&[0u32])?;
        self.0.end_section()
    }
}

impl<'a> RunReader<'a> {
    pub fn new(
        protocol: &Protocol,
        source: &'a mut dyn Read,
        kind: Kind,
        set: KeySet,
    ) -> Result<Self> {
        let reader = Reader::new(source, kind)?;
        let label = Label {
            version: reader.version,
            text: reader.parameters.clone(),
        };
        protocol.check_label(&label, kind)?;
        set.check(reader.key_set, kind)?;
        let words = match kind {
            Kind::ProgramInputs => SEEDED_WORDS * protocol.interface.inputs().len(),
            _ => protocol.plan.lwe_words() * protocol.interface.outputs().len(),
        };
        Ok(Self {
            reader,
            label,
            words,
            has_ended: false,
        })
    }

    pub fn next(&mut self) -> Result<Option<Vec<u64>>> {
        if self.has_ended {
            return Ok(None);
        }
        self.has_ended = self.reader.count(1)? == 0;
        let words = (!self.has_ended)
            .then(|| self.reader.read(self.words))
            .transpose()?;
        self.reader.end_section()?;
        if self.has_ended {
            self.reader.end()?;
        }
        Ok(words)
    }
}
