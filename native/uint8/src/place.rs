//! Where a value stands in a converted file, so that a file cut between two values is noticed.
//!
//! The file must stay a plain row of values, which any tfhe-rs program reads. So each value carries
//! its place in its re-randomization metadata: `ORPHEUS\0`, its blocks' bodies XORed together, its
//! index, and 1 if it is the last. Each is a little-endian word of 64 bits.

use tfhe::FheUint8;
use tfhe::integer::IntegerCiphertext;

const MAGIC: u64 = u64::from_le_bytes(*b"ORPHEUS\0");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub index: u64,
    pub is_last: bool,
}

impl Place {
    pub fn mark(self, value: &mut FheUint8) {
        let words = [MAGIC, bodies(value), self.index, self.is_last.into()];
        let bytes = words.map(u64::to_le_bytes);
        value
            .re_randomization_metadata_mut()
            .set_data(bytes.as_flattened());
    }

    /// A value that was computed on in place keeps its metadata, but has other bodies and no place.
    pub fn of(value: &FheUint8) -> Option<Self> {
        let (words, _) = value.re_randomization_metadata().data().as_chunks();
        let words: [[u8; 8]; 4] = words.try_into().ok()?;
        let [magic, marked, index, last] = words.map(u64::from_le_bytes);
        (magic == MAGIC && marked == bodies(value)).then_some(Self {
            index,
            is_last: last == 1,
        })
    }
}

fn bodies(value: &FheUint8) -> u64 {
    let (radix, ..) = value.clone().into_raw_parts();
    let bodies = radix
        .blocks()
        .iter()
        .filter_map(|block| block.ct.as_ref().last());
    bodies.fold(0, |sum, body| sum ^ body)
}
