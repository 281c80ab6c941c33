//! The encrypted key of a stream cipher. Its one section is the length of the IV that it is bound to,
//! that IV, a count of ciphertexts, the masks' seed, and the bodies. Kreyvium's is bound to none.

use std::io::{Read, Write};

use tfhe::core_crypto::commons::math::random::{CompressionSeed, Seed};
use tfhe::core_crypto::prelude::*;

use super::{IV_BYTES, StreamCipher, kreyvium, transistor};
use crate::byte::Lwe;
use crate::container::{KeySet, Reader, Writer};
use crate::error::{Error, Kind, Result};
use crate::keys::{read_seeded, write_seeded};

/// Kreyvium's key or Transistor's loaded registers, as the client has sent them.
pub struct StreamKey {
    pub(crate) key_set: KeySet,
    label: String,
    iv: Vec<u8>,
    seed: CompressionSeed,
    bodies: Vec<u64>,
}

impl StreamKey {
    pub(crate) fn write(
        sink: &mut dyn Write,
        key_set: KeySet,
        label: &str,
        iv: &[u8],
        (seed, bodies): (Seed, &[u64]),
    ) -> Result<()> {
        let mut writer = Writer::new(sink, Kind::StreamKey, key_set, label)?;
        writer.write(&[iv.len() as u32])?;
        writer.write(iv)?;
        writer.write(&[bodies.len() as u32])?;
        write_seeded(&mut writer, seed, bodies)
    }

    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::StreamKey)?;
        let length = reader.count(IV_BYTES)?;
        let (iv, count) = (reader.read(length)?, reader.count(kreyvium::SENT)?);
        let (seed, bodies) = read_seeded(&mut reader, count)?;
        reader.end()?;
        Ok(Self {
            key_set: reader.key_set,
            label: reader.parameters,
            iv,
            seed,
            bodies,
        })
    }

    /// JSON with the [`crate::key_check`] of the key inside, or nothing.
    pub fn label(&self) -> &str {
        &self.label
    }

    pub(super) fn ciphertexts(
        &self,
        cipher: StreamCipher,
        iv: &[u8],
        size: usize,
    ) -> Result<Vec<Lwe>> {
        let count = match cipher {
            StreamCipher::Kreyvium => kreyvium::SENT,
            StreamCipher::Transistor if iv == self.iv => transistor::SENT,
            StreamCipher::Transistor => {
                return Err(Error::Stream(
                    "the encrypted key was made for another IV: Transistor takes one for each file, \
                     from `stream encrypt-key --ciphertext FILE`",
                ));
            }
        };
        if self.bodies.len() != count {
            return Err(Error::Damaged(Kind::StreamKey));
        }
        let (bodies, native) = (self.bodies.clone(), CiphertextModulus::new_native());
        let list = SeededLweCiphertextList::from_container(
            bodies,
            LweSize(size),
            self.seed.clone(),
            native,
        )
        .decompress_into_lwe_ciphertext_list();
        let each = list.as_ref().chunks(size);
        Ok(each
            .map(|words| Lwe::from_container(words.to_vec(), native))
            .collect())
    }
}
