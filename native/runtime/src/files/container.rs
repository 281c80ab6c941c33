//! The frame of every file: a header, then sections that each end in a running BLAKE3 checksum.
//!
//! The header is `ORPHEUS-AES\0`, the version and the kind (32 bits each), the key set's
//! 16-byte name, and the parameter file with its 32-bit length (a label in a cipher's encrypted key,
//! and empty in ciphertexts). Numbers are little-endian. The checksums catch accidents, not forgeries.

use std::io::{Cursor, ErrorKind, Read, Write};

use bytemuck::Pod;

use crate::error::{Error, Kind, Result};

pub const MAGIC: &[u8; 12] = b"ORPHEUS-AES\0";
pub const PARAMETER_BYTES_LIMIT: usize = 1 << 20;

const _: () = assert!(
    cfg!(target_endian = "little"),
    "words are stored as they lie in memory"
);

/// The random name that all files of one key generation share.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct KeySet(pub u128);

impl KeySet {
    pub fn short(self) -> String {
        format!("{:016x}", self.0 as u64)
    }

    pub fn check(self, found: Self, kind: Kind) -> Result<()> {
        if found == self {
            return Ok(());
        }
        Err(Error::OtherKeys {
            kind,
            found: found.short(),
            expected: self.short(),
        })
    }
}

pub struct Writer<'a> {
    sink: &'a mut dyn Write,
    hasher: blake3::Hasher,
}

impl<'a> Writer<'a> {
    pub fn new(sink: &'a mut dyn Write, kind: Kind, set: KeySet, parameters: &str) -> Result<Self> {
        Self::of_version(1, sink, kind, set, parameters)
    }

    pub fn of_version(
        version: u32,
        sink: &'a mut dyn Write,
        kind: Kind,
        set: KeySet,
        parameters: &str,
    ) -> Result<Self> {
        let mut writer = Self {
            sink,
            hasher: blake3::Hasher::new(),
        };
        writer.write(MAGIC)?;
        writer.write(&[version, kind as u32])?;
        writer.write(&[set.0])?;
        writer.write(&[parameters.len() as u32])?;
        writer.write(parameters.as_bytes())?;
        writer.end_section()?;
        Ok(writer)
    }

    pub fn write<T: Pod>(&mut self, values: &[T]) -> Result<()> {
        let bytes = bytemuck::cast_slice(values);
        self.hasher.update(bytes);
        self.sink.write_all(bytes).map_err(Error::Write)
    }

    pub fn end_section(&mut self) -> Result<()> {
        let checksum = self.hasher.finalize();
        self.write(checksum.as_bytes())?;
        self.sink.flush().map_err(Error::Write)
    }

    /// One of a list whose length is not known ahead: a section with the count 1, and the values.
    pub fn item<T: Pod>(&mut self, values: &[T]) -> Result<()> {
        self.write(&[1u32])?;
        self.write(values)?;
        self.end_section()
    }

    /// A section with the count 0 ends the list, and the file.
    pub fn end_items(&mut self) -> Result<()> {
        self.write(&[0u32])?;
        self.end_section()
    }
}

pub struct Reader<'a> {
    source: &'a mut dyn Read,
    hasher: blake3::Hasher,
    has_ended: bool,
    pub kind: Kind,
    pub version: u32,
    pub key_set: KeySet,
    pub parameters: String,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a mut dyn Read, kind: Kind) -> Result<Self> {
        Self::of_any(source, &[kind])
    }

    /// Takes a file of any of these kinds. Until the header tells which, errors name the first.
    pub fn of_any(source: &'a mut dyn Read, kinds: &[Kind]) -> Result<Self> {
        let kind = kinds[0];
        let magic = read_up_to(source, MAGIC.len())?;
        if !MAGIC.starts_with(&magic) {
            return Err(Error::Foreign(kind));
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update(&magic);
        let mut reader = Self {
            source,
            hasher,
            has_ended: false,
            kind,
            version: 0,
            key_set: KeySet(0),
            parameters: "".into(),
        };
        let version: u32 = reader.one()?;
        let found = Kind::from_tag(reader.one()?);
        if version > found.map_or(1, Kind::version) {
            return Err(Error::Version { kind, version });
        }
        let found = found.ok_or(Error::Foreign(kind))?;
        reader.key_set = KeySet(reader.one()?);
        let length = reader.count(PARAMETER_BYTES_LIMIT)?;
        let parameters = reader.read(length)?;
        reader.end_section()?;
        reader.parameters = String::from_utf8(parameters).map_err(|_| Error::Damaged(kind))?;
        if !kinds.contains(&found) {
            return Err(Error::WrongKind {
                expected: kind,
                found,
            });
        }
        Ok(Self {
            kind: found,
            version,
            ..reader
        })
    }

    pub fn read<T: Pod>(&mut self, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); count];
        let bytes = bytemuck::cast_slice_mut(&mut values);
        self.source
            .read_exact(bytes)
            .map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => Error::CutShort(self.kind),
                _ => Error::Read(error),
            })?;
        self.hasher.update(bytes);
        Ok(values)
    }

    pub fn one<T: Pod>(&mut self) -> Result<T> {
        Ok(self.read(1)?[0])
    }

    /// A 32-bit count, checked before anything is allocated for it.
    pub fn count(&mut self, limit: usize) -> Result<usize> {
        let count = self.one::<u32>()? as usize;
        if count > limit {
            Err(self.damaged())
        } else {
            Ok(count)
        }
    }

    pub fn end_section(&mut self) -> Result<()> {
        let expected = self.hasher.finalize();
        if self.read::<u8>(32)? == expected.as_bytes() {
            Ok(())
        } else {
            Err(self.damaged())
        }
    }

    /// The next that [`Writer::item`] wrote, which has `count` values.
    pub fn item<T: Pod>(&mut self, count: usize) -> Result<Option<Vec<T>>> {
        if self.has_ended {
            return Ok(None);
        }
        self.has_ended = self.count(1)? == 0;
        let values = (!self.has_ended).then(|| self.read(count)).transpose()?;
        self.end_section()?;
        if self.has_ended {
            self.end()?;
        }
        Ok(values)
    }

    /// Refuses anything after the last section, such as a second file appended to this one.
    pub fn end(&mut self) -> Result<()> {
        if read_up_to(self.source, 1)?.is_empty() {
            Ok(())
        } else {
            Err(self.damaged())
        }
    }

    pub fn damaged(&self) -> Error {
        Error::Damaged(self.kind)
    }
}

/// A cipher's raw ciphertext. One of our own files would be taken for it, and give wrong bytes.
pub fn raw(source: &mut dyn Read) -> Result<impl Read> {
    let start = read_up_to(source, MAGIC.len())?;
    if start == MAGIC {
        return Err(Error::Stream(
            "this file has a header of ORPHEUS, and this call takes raw ciphertext: \
             use `orpheus aes` or `orpheus stream` on it",
        ));
    }
    Ok(Cursor::new(start).chain(source))
}

/// Fewer than `count` bytes only at the end of the source.
pub fn read_up_to(source: &mut dyn Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count);
    source
        .take(count as u64)
        .read_to_end(&mut bytes)
        .map_err(Error::Read)?;
    Ok(bytes)
}
