//! The ciphertext file, read and written a block at a time so that its length costs no memory.
//!
//! Each section is a count of 1 to 16 bytes, then eight LWE ciphertexts for each byte. A count of
//! zero ends the file.

use std::io::{Read, Write};

use crate::byte::Byte;
use crate::container::{KeySet, Reader, Writer};
use crate::error::{Error, Kind, Result};

/// Where the server's results go.
pub trait ByteSink {
    fn write(&mut self, bytes: &[Byte]) -> Result<()>;

    /// Ends the file, which is cut short until then.
    fn finish(&mut self) -> Result<()>;
}

pub struct ByteWriter<'a>(Writer<'a>);

impl<'a> ByteWriter<'a> {
    pub fn new(sink: &'a mut dyn Write, key_set: KeySet) -> Result<Self> {
        Writer::new(sink, Kind::Ciphertexts, key_set, "").map(Self)
    }

    fn section(&mut self, block: &[Byte]) -> Result<()> {
        self.0.write(&[block.len() as u32])?;
        for bit in block.iter().flat_map(|byte| &byte.0) {
            self.0.write(bit.as_ref())?;
        }
        self.0.end_section()
    }
}

impl ByteSink for ByteWriter<'_> {
    fn write(&mut self, bytes: &[Byte]) -> Result<()> {
        bytes.chunks(16).try_for_each(|block| self.section(block))
    }

    fn finish(&mut self) -> Result<()> {
        self.section(&[])
    }
}

/// Reads the header of a ciphertext file, compressed or not.
pub fn open(source: &mut dyn Read) -> Result<Reader<'_>> {
    Reader::of_any(source, &[Kind::Ciphertexts, Kind::CompressedCiphertexts])
}

pub struct ByteReader<'a> {
    reader: Reader<'a>,
    byte_words: usize,
    ended: bool,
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
            byte_words: 8 * (dimension + 1),
            ended: false,
        }
    }

    /// The next `blocks` blocks; fewer bytes, or none, at the end of the file.
    pub fn read(&mut self, blocks: usize) -> Result<Vec<Byte>> {
        let mut bytes = Vec::new();
        while !self.ended && bytes.len() < 16 * blocks {
            let count = self.reader.count(16)?;
            let words: Vec<u64> = self.reader.read(count * self.byte_words)?;
            self.reader.end_section()?;
            bytes.extend(words.chunks(self.byte_words).map(Byte::from_words));
            if count == 0 {
                self.reader.end()?;
                self.ended = true;
            }
        }
        Ok(bytes)
    }
}

/// The same file in records of any length, for a program that takes it as its input.
pub struct BitReader<'a> {
    reader: ByteReader<'a>,
    ahead: Vec<Byte>,
}

impl<'a> BitReader<'a> {
    pub fn new(source: &'a mut dyn Read, key_set: KeySet, dimension: usize) -> Result<Self> {
        let reader = ByteReader::new(source, key_set, dimension)?;
        Ok(Self {
            reader,
            ahead: vec![],
        })
    }

    /// The ciphertexts of the next `record` bytes, one after another.
    pub fn read(&mut self, record: usize) -> Result<Option<Vec<u64>>> {
        let missing = record.saturating_sub(self.ahead.len());
        self.ahead.extend(self.reader.read(missing.div_ceil(16))?);
        match self.ahead.len() {
            0 => Ok(None),
            left if left < record => Err(Error::PartialRecord { left, record }),
            _ => {
                let bits = self.ahead.drain(..record).flat_map(|byte| byte.0);
                Ok(Some(bits.flat_map(|bit| bit.into_container()).collect()))
            }
        }
    }
}
