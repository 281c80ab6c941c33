//! The ciphertext file, read and written a block at a time so that its length costs no memory.
//!
//! Each section is a count of 1 to 16 bytes, then eight LWE ciphertexts for each byte. A count of
//! zero ends the file.

use std::io::{Read, Write};

use crate::byte::Byte;
use crate::container::{KeySet, Reader, Writer};
use crate::error::{Kind, Result};

pub struct ByteWriter<'a>(Writer<'a>);

impl<'a> ByteWriter<'a> {
    pub fn new(sink: &'a mut dyn Write, key_set: KeySet) -> Result<Self> {
        Writer::new(sink, Kind::Ciphertexts, key_set, "").map(Self)
    }

    pub fn write(&mut self, bytes: &[Byte]) -> Result<()> {
        bytes.chunks(16).try_for_each(|block| self.section(block))
    }

    pub fn finish(mut self) -> Result<()> {
        self.section(&[])
    }

    fn section(&mut self, block: &[Byte]) -> Result<()> {
        self.0.write(&[block.len() as u32])?;
        for bit in block.iter().flat_map(|byte| &byte.0) {
            self.0.write(bit.as_ref())?;
        }
        self.0.end_section()
    }
}

pub struct ByteReader<'a> {
    reader: Reader<'a>,
    byte_words: usize,
    ended: bool,
}

impl<'a> ByteReader<'a> {
    pub fn new(source: &'a mut dyn Read, key_set: KeySet, dimension: usize) -> Result<Self> {
        let reader = Reader::new(source, Kind::Ciphertexts)?;
        key_set.check(reader.key_set, Kind::Ciphertexts)?;
        Ok(Self {
            reader,
            byte_words: 8 * (dimension + 1),
            ended: false,
        })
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
