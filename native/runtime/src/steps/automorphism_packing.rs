//! Packing by automorphisms, whose key is the trace's.

use orpheus_kernel::key::{self, Purpose};
use orpheus_kernel::ring::Ring;
use orpheus_kernel::windows::Windows;

use super::ring_key::RingKey;
use super::{Key, Packing, PlannedKey};
use crate::error::Result;
use crate::files::parameters::File;

pub fn plan(file: &File, name: &str, ring: Ring) -> Result<Box<dyn PlannedKey>> {
    let key = RingKey::new(file, name, Purpose::Trace, ring)?;
    Ok(key.used_as(|key| Key::Packing(Box::new(key))))
}

impl Packing for key::Key {
    fn pack(&self, windows: &Windows, tables: &[Vec<Vec<u64>>]) -> Vec<Vec<u64>> {
        let pack = |table: &Vec<Vec<u64>>| {
            self.pack(windows, &Vec::from_iter(table.iter().map(Vec::as_slice)))
        };
        tables.iter().map(pack).collect()
    }
}
