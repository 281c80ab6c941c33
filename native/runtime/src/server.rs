//! The server: it holds a plan's evaluation keys, and never a secret.

use std::io::Write;
use std::sync::Arc;

use orpheus_kernel::key;

use crate::error::{Error, Kind, Result};
use crate::files::bytes::{ByteSink, ByteWriter};
use crate::files::compressed::CompressedWriter;
use crate::files::container::{KeySet, Reader};
use crate::plan::{KeyId, KeyPlan};
use crate::steps::Key;

pub struct Server {
    pub plan: Arc<KeyPlan>,
    pub key_set: KeySet,
    pub(crate) keys: Vec<Key>,
}

impl Server {
    /// `reader` is at the first key, in a file whose parameters `plan` is for.
    pub fn read(plan: Arc<KeyPlan>, mut reader: Reader<'_>) -> Result<Self> {
        // Version 1 of a cipher's server key ends before the key that compresses replies.
        let missing = usize::from((reader.kind, reader.version) == (Kind::ServerKey, 1));
        let planned = &plan.keys[..plan.keys.len() - missing];
        let keys = planned
            .iter()
            .map(|key| key.0.read(&mut reader))
            .collect::<Result<_>>()?;
        reader.end()?;
        let key_set = reader.key_set;
        Ok(Self {
            plan,
            key_set,
            keys,
        })
    }

    /// A ciphertext file. With a modulus it is compressed, for decryption alone.
    pub fn byte_sink<'a>(
        &'a self,
        sink: &'a mut dyn Write,
        log2_modulus: Option<usize>,
    ) -> Result<Box<dyn ByteSink + 'a>> {
        let Some(log2_modulus) = log2_modulus else {
            return Ok(Box::new(ByteWriter::new(sink, self.key_set)?));
        };
        let key = (self.plan.ring, self.compression_key()?);
        Ok(Box::new(CompressedWriter::new(
            sink,
            self.key_set,
            key,
            log2_modulus,
        )?))
    }

    pub fn compression_key(&self) -> Result<&key::Key> {
        let id = self
            .plan
            .compression
            .map(|own| own.0)
            .filter(|&id| id < self.keys.len());
        Ok(self.ring_key(id.ok_or(Error::NoCompressionKey)?))
    }

    pub(crate) fn ring_key(&self, id: KeyId) -> &key::Key {
        let Key::Ring(key) = &self.keys[id] else {
            unreachable!("a plan knows its keys' kinds");
        };
        key
    }
}
