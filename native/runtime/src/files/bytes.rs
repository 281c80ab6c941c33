//! The ciphertext file, read and written a block at a time so that its length costs no memory.
//!
//! Each section is a count of 1 to 16 bytes, then eight LWE ciphertexts for each byte, with the bit
//! at 1/2 and the lowest first. A count of zero ends the file.

use std::io::{Read, Write};

use super::container::{KeySet, Reader, Writer};
use crate::error::{Error, Kind, Result};

/// Where encrypted bytes go.
pub trait ByteSink {
    /// Takes whole bytes.
    fn write(&mut self, bits: &[&[u64]]) -> Result<()>;

    /// Ends the file, which is cut short until then.
    fn finish(&mut self) -> Result<()>;
}

pub struct ByteWriter<'a>(Writer<'a>);

impl<'a> ByteWriter<'a> {
    pub fn new(sink: &'a mut dyn Write, key_set: KeySet) -> Result<Self> {
        Writer::new(sink, Kind::Ciphertexts, key_set, "").map(Self)
    }

    fn section(&mut self, bits: &[&[u64]]) -> Result<()> {
        self.0.write(&[bits.len() as u32 / 8])?;
        bits.iter().try_for_each(|bit| self.0.write(bit))?;
        self.0.end_section()
    }
}

impl ByteSink for ByteWriter<'_> {
    fn write(&mut self, bits: &[&[u64]]) -> Result<()> {
        bits.chunks(128).try_for_each(|block| self.section(block))
    }

    fn finish(&mut self) -> Result<()> {
        self.section(&[])
    }
}

/// The byte whose bits have these phases.
pub fn decode(phases: impl Iterator<Item = u64>) -> u8 {
    let bits = phases.map(|phase| phase.wrapping_add(1 << 62) >> 63);
    bits.enumerate().map(|(i, bit)| (bit as u8) << i).sum()
}

/// Reads the header of a ciphertext file, compressed or not.
pub fn open(source: &mut dyn Read) -> Result<Reader<'_>> {
    Reader::of_any(source, &[Kind::Ciphertexts, Kind::CompressedCiphertexts])
}

pub struct ByteReader<'a> {
    reader: Reader<'a>,
    lwe_words: usize,
    ahead: Vec<Vec<u64>>,
    has_ended: bool,
}

impl<'a> ByteReader<'a> {
    pub fn new(source: &'a mut dyn Read, key_set: KeySet, dimension: usize) -> Result<Self> {
        let reader = open(source)?;
        if reader.kind == Kind::CompressedCiphertexts {
            return Err(Error::Compressed);
        }
        key_set.check(reader.key_set, reader.kind)?;
        Ok(Self::after_header(reader, dimension))
    }

    pub fn after_header(reader: Reader<'a>, dimension: usize) -> Self {
        Self {
            reader,
            lwe_words: dimension + 1,
            ahead: vec![],
            has_ended: false,
        }
    }

    /// The bits of the next `bytes` bytes; fewer, or none, at the end of the file.
    pub fn read(&mut self, bytes: usize) -> Result<Vec<Vec<u64>>> {
        while !self.has_ended && self.ahead.len() < 8 * bytes {
            let count = self.reader.count(16)?;
            let words: Vec<u64> = self.reader.read(8 * count * self.lwe_words)?;
            self.reader.end_section()?;
            self.ahead
                .extend(words.chunks(self.lwe_words).map(<[u64]>::to_vec));
            if count == 0 {
                self.reader.end()?;
                self.has_ended = true;
            }
        }
        Ok(self
            .ahead
            .drain(..self.ahead.len().min(8 * bytes))
            .collect())
    }

    /// Reads the file through and counts its bytes, to find a fault before minutes are spent on
    /// the bytes ahead of it.
    pub fn count(mut self) -> Result<u64> {
        let mut total = 0;
        loop {
            match self.read(16)?.len() as u64 / 8 {
                0 => return Ok(total),
                bytes => total += bytes,
            }
        }
    }
}
