//! A small reply, the pattern `compressed_reply`: N bits share the mask of one GLWE, whose words are
//! then rounded to a few bits. It goes a GLWE at a time, so that its length costs no memory.
//!
//! The first section is log2 of the modulus. Each next one is a count of 1 to N/8 bytes, the mask,
//! and the body's coefficient for each bit, lowest bit first. A count of zero ends the file. Words
//! take log2 of the modulus bits each, and the first lies lowest. Bit i is in the coefficient whose
//! index is i with its bits reversed. With b bits a word, a file takes 144 bytes, 36 + k·N·b/8 for
//! each GLWE, and b for each byte.

use std::io::Write;
use std::ops::RangeInclusive;

use orpheus_kernel::dense_packing::{Packer, place};
use orpheus_kernel::key::Key;
use orpheus_kernel::modulus_switch;
use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::prelude::*;

use super::bits::{from_high_bits, high_bits};
use super::bytes::{ByteSink, decode};
use super::container::{KeySet, Reader, Writer};
use crate::error::{Kind, Result, refuse};
use crate::subring::regrouped;

/// A finer rounding would not lower the failure probability.
const LOG2_MODULI: RangeInclusive<usize> = 2..=16;

pub struct CompressedWriter<'a> {
    writer: Writer<'a>,
    /// Of the data secret, and of the packing.
    rings: (Ring, Ring),
    log2_modulus: usize,
    packer: Packer<'a>,
    bytes_in_packer: usize,
}

impl<'a> CompressedWriter<'a> {
    pub fn new(
        sink: &'a mut dyn Write,
        key_set: KeySet,
        (data, key): (Ring, &'a Key),
        log2_modulus: usize,
    ) -> Result<Self> {
        if !LOG2_MODULI.contains(&log2_modulus) {
            return Err(refuse(format!(
                "log2_modulus is {log2_modulus}, and must be in {LOG2_MODULI:?}"
            )));
        }
        let mut writer = Writer::of_version(2, sink, Kind::CompressedCiphertexts, key_set, "")?;
        writer.write(&[log2_modulus as u32])?;
        writer.end_section()?;
        Ok(Self {
            writer,
            rings: (data, key.shape().ring()),
            log2_modulus,
            packer: Packer::new(key),
            bytes_in_packer: 0,
        })
    }

    fn section(&mut self) -> Result<()> {
        let (ring, count) = (self.rings.1, std::mem::take(&mut self.bytes_in_packer));
        self.writer.write(&[count as u32])?;
        if count > 0 {
            let mut words = self.packer.take();
            let body = words.split_off(ring.dimension());
            words.extend((0..8 * count).map(|bit| body[place(ring, bit)]));
            // The standard switch rounds each word on its own, whatever the words stand for.
            let rounded = modulus_switch::switch(&words, words.len() - 1, self.log2_modulus, false);
            let rounded = rounded.expect("the modulus is in range");
            self.writer.write(&high_bits(&rounded, self.log2_modulus))?;
        }
        self.writer.end_section()
    }
}

impl ByteSink for CompressedWriter<'_> {
    fn write(&mut self, bits: &[&[u64]]) -> Result<()> {
        for byte in bits.chunks(8) {
            for bit in byte {
                self.packer
                    .push(&regrouped(bit, self.rings.0, self.rings.1));
            }
            self.bytes_in_packer += 1;
            if 8 * self.bytes_in_packer == self.rings.1.degree() {
                self.section()?;
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if self.bytes_in_packer > 0 {
            self.section()?;
        }
        self.section()
    }
}

pub struct CompressedReader<'a> {
    reader: Reader<'a>,
    ring: Ring,
    log2_modulus: usize,
    secret: LweSecretKeyOwned<u64>,
}

impl<'a> CompressedReader<'a> {
    /// `reader` has read the header.
    pub fn new(mut reader: Reader<'a>, ring: Ring, secret: LweSecretKeyOwned<u64>) -> Result<Self> {
        let log2_modulus = reader.one::<u32>()? as usize;
        reader.end_section()?;
        if !LOG2_MODULI.contains(&log2_modulus) {
            return Err(reader.damaged());
        }
        Ok(Self {
            reader,
            ring,
            log2_modulus,
            secret,
        })
    }

    /// The bytes of the next GLWE, or none at the end of the file.
    pub fn decrypt(&mut self) -> Result<Vec<u8>> {
        let ring = self.ring;
        let count = self.reader.count(ring.degree() / 8)?;
        if count == 0 {
            self.reader.end_section()?;
            return self.reader.end().map(|()| Vec::new());
        }
        let stored = self
            .reader
            .read((ring.dimension() / 8 + count) * self.log2_modulus)?;
        self.reader.end_section()?;

        let mut glwe = from_high_bits(&stored, self.log2_modulus);
        let bodies = glwe.split_off(ring.dimension());
        glwe.resize(ring.glwe_words(), 0);
        for (bit, body) in bodies.into_iter().enumerate() {
            glwe[ring.dimension() + place(ring, bit)] = body;
        }
        let (degree, mut phases) = (ring.polynomial_size(), vec![0; ring.degree()]);
        decrypt_glwe_ciphertext(
            &GlweSecretKey::from_container(self.secret.as_ref(), degree),
            &GlweCiphertext::from_container(glwe, degree, CiphertextModulus::new_native()),
            &mut PlaintextList::from_container(&mut phases[..]),
        );
        let byte = |index: usize| decode((0..8).map(|bit| phases[place(ring, 8 * index + bit)]));
        Ok((0..count).map(byte).collect())
    }
}
