//! The file of a sender's inputs, read and written a run at a time.
//!
//! Its first section is 1 under the public key and else 0, and then a bit for each input: whether
//! this sender gives it. Each run is a section: the count 1, and then the ciphertexts of the digits
//! that those inputs decide. The count 0 ends the file. Versions 1 and 2 lack the first section.

use std::io::{Read, Write};

use super::encryption::{Encryptor, Masks};
use super::executable::{Executable, KeySets};
use super::protocol::Protocol;
use crate::error::{Kind, Result};
use crate::files::bits::{from_high_bits, high_bits};
use crate::files::container::{KeySet, Reader, Writer};
use crate::monitor::{Monitor, proceed};
use crate::seeded::Randomness;

const KIND: Kind = Kind::ProgramInputs;

pub(super) struct RequestReader<'a> {
    reader: Reader<'a>,
    pub masks: Masks,
    pub is_given: Vec<bool>,
    /// The places of its digits among the interface's.
    pub carried: Vec<usize>,
    words: usize,
}

impl Protocol {
    /// Each run has a value for every input of the interface, even those that are not given.
    ///
    /// # Panics
    /// Unless its source takes each run.
    pub fn encrypt(
        &self,
        key: Encryptor<'_>,
        (is_given, runs): (&[bool], &[Vec<i64>]),
        randomness: Randomness,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        assert_eq!(is_given.len(), self.interface.source().inputs().len());
        let mut writer = Writer::of_version(3, sink, KIND, key.key_set(), self.label(KIND))?;
        let flags = Vec::from_iter(is_given.iter().map(|&flag| u64::from(flag) << 63));
        writer.write(&[u32::from(key.masks() == Masks::Whole)])?;
        writer.write(&high_bits(&flags, 1))?;
        writer.end_section()?;
        let (carried, mut seeder) = (
            self.interface.carried(is_given),
            randomness.seeder("program inputs"),
        );
        for values in runs {
            proceed(monitor)?;
            let all = self.interface.encode(values);
            let phases = Vec::from_iter(carried.iter().map(|&place| all[place]));
            writer.item(&key.encrypt(self.plan.ring, &phases, seeder.as_mut()))?;
        }
        writer.end_items()
    }
}

impl Executable {
    /// Whether a request gives each of the interface's inputs.
    pub fn given(&self, keys: KeySets, mut request: &[u8]) -> Result<Vec<bool>> {
        RequestReader::new(&self.protocol, &mut request, keys.own).map(|own| own.is_given)
    }
}

impl<'a> RequestReader<'a> {
    pub fn new(protocol: &Protocol, source: &'a mut dyn Read, set: KeySet) -> Result<Self> {
        let (mut reader, interface) = (protocol.open(source, KIND, set)?, &protocol.interface);
        let (mut masks, mut is_given) = (
            Masks::SeedEach,
            vec![true; interface.source().inputs().len()],
        );
        if reader.version >= 3 {
            masks = [Masks::Seeded, Masks::Whole][reader.count(1)?];
            let flags = from_high_bits(&reader.read(is_given.len().div_ceil(8))?, 1);
            reader.end_section()?;
            is_given
                .iter_mut()
                .zip(flags)
                .for_each(|own| *own.0 = own.1 != 0);
        }
        let carried = interface.carried(&is_given);
        Ok(Self {
            words: masks.words(protocol.plan.ring, carried.len()),
            reader,
            masks,
            is_given,
            carried,
        })
    }

    pub fn next(&mut self) -> Result<Option<Vec<u64>>> {
        self.reader.item(self.words)
    }
}
