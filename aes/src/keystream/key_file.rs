//! The encrypted key of a stream cipher. Its one section is the length of the IV that it is bound to,
//! that IV, a count of ciphertexts, the masks' seed, and the bodies. Kreyvium's is bound to none.

use std::io::{Read, Write};

use orpheus_runtime::Value;
use orpheus_runtime::error::{Error, Kind, Result};
use orpheus_runtime::files::container::{KeySet, Reader, Writer};
use orpheus_runtime::seeded::Seeded;

use super::{IV_BYTES, StreamCipher, kreyvium, transistor};

/// Kreyvium's key or Transistor's loaded registers, as the client has sent them.
pub struct StreamKey {
    pub(crate) key_set: KeySet,
    label: String,
    iv: Vec<u8>,
    sent: Seeded,
}

impl StreamKey {
    pub(crate) fn write(
        sink: &mut dyn Write,
        key_set: KeySet,
        label: &str,
        iv: &[u8],
        sent: &Seeded,
    ) -> Result<()> {
        let mut writer = Writer::new(sink, Kind::StreamKey, key_set, label)?;
        writer.write(&[iv.len() as u32])?;
        writer.write(iv)?;
        writer.write(&[sent.bodies.len() as u32])?;
        sent.write(&mut writer)
    }

    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::StreamKey)?;
        let length = reader.count(IV_BYTES)?;
        let (iv, count) = (reader.read(length)?, reader.count(kreyvium::SENT)?);
        let sent = Seeded::read(&mut reader, count)?;
        reader.end()?;
        Ok(Self {
            key_set: reader.key_set,
            label: reader.parameters,
            iv,
            sent,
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
        dimension: usize,
    ) -> Result<Vec<Value>> {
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
        if self.sent.bodies.len() != count {
            return Err(Error::Damaged(Kind::StreamKey));
        }
        Ok(Vec::from_iter(
            self.sent.expand(dimension).into_iter().map(Value::from),
        ))
    }
}
