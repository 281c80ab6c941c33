//! The two ways to pack a column of the S-box into an accumulator.

use orpheus_kernel::key::{Key, Purpose};
use orpheus_kernel::packing::PackingKey;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::windows::Windows;
use tfhe::core_crypto::prelude::*;

use crate::byte::Lwe;
use crate::container::{Reader, Writer};
use crate::error::Result;
use crate::keys::{Secret, read_packing_key, write_packing_key};
use crate::monitor::Monitor;
use crate::parameter_file::{File, StatedKey};
use crate::ring_key::RingKey;
use crate::rotation::Glwe;

#[derive(Clone, Copy)]
pub enum PackingDesign {
    Keyswitch(StatedKey, Ring),
    Automorphisms(RingKey),
}

pub enum Packing {
    Keyswitch(PackingKey),
    Automorphisms(Key),
}

impl PackingDesign {
    pub fn new(file: &File, ring: Ring) -> Result<Self> {
        if file.chooses("packing", ["keyswitch", "automorphisms"])? {
            return RingKey::new(file, "packing", Purpose::Trace, ring).map(Self::Automorphisms);
        }
        Ok(Self::Keyswitch(file.key("packing", &[64])?, ring))
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Keyswitch(stated, ring) => {
                8 * ring.dimension() * stated.gadget.level.0 * ring.glwe_words()
            }
            Self::Automorphisms(key) => key.bytes(),
        }
    }

    pub fn write(
        self,
        secret: &Secret,
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        match self {
            Self::Keyswitch(stated, ring) => {
                write_packing_key(stated, secret, ring, seeder, writer)
            }
            Self::Automorphisms(key) => key.write((secret, secret), seeder, writer, monitor),
        }
    }

    pub fn read(self, reader: &mut Reader<'_>) -> Result<Packing> {
        match self {
            Self::Keyswitch(stated, ring) => {
                read_packing_key(stated, ring, reader).map(Packing::Keyswitch)
            }
            Self::Automorphisms(key) => key.read(reader).map(Packing::Automorphisms),
        }
    }
}

impl Packing {
    /// One accumulator a table, with `table[m]` in the window of message m.
    pub fn pack(&self, windows: &Windows, tables: &[&[Lwe]]) -> Vec<Glwe> {
        match self {
            Self::Keyswitch(key) => key.pack(windows, tables),
            Self::Automorphisms(key) => {
                let size = PolynomialSize(windows.polynomial_size());
                let pack = |table: &&[Lwe]| {
                    let entries: Vec<&[u64]> = table.iter().map(AsRef::as_ref).collect();
                    let words = key.pack(windows, &entries);
                    Glwe::from_container(words, size, CiphertextModulus::new_native())
                };
                tables.iter().map(pack).collect()
            }
        }
    }
}
