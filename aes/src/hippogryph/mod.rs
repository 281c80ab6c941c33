//! Hippogryph's S-box (Belaïd, Bon, Boudguiga, Sirdey, Trama and Ye, 2025): bits are recomposed
//! into two nibbles modulo 17, read through a tree of two rotations, and decomposed again.

mod design;
mod packing;

use orpheus_kernel::multi_value::MultiValue;
use orpheus_kernel::windows::{Windows, torus};
use rayon::prelude::*;
use tfhe::core_crypto::prelude::*;

pub use design::Design;
use design::{BIT, DATA, NIBBLE, P};
use packing::Packing;

use crate::byte::{Byte, HALF, Lwe, QUARTER};
use crate::container::Reader;
use crate::error::Result;
use crate::field::sbox;
use crate::keyswitch::Keyswitch;
use crate::method::Method;
use crate::monitor::{Monitor, Probe};
use crate::rotation::{Glwe, RotationKey, Switched, read_rotation_key, sample};

/// A point where a ciphertext enters a rotation, and so where a bootstrap can fail.
#[derive(Clone, Copy)]
enum Entry {
    Bit,
    Tree,
    Decomposer,
}

pub struct Hippogryph {
    design: Design,
    bit_ks: Keyswitch,
    ks: Keyswitch,
    bit_pbs: RotationKey,
    pbs: RotationKey,
    tree_pbs: Option<RotationKey>,
    packing: Packing,
    windows: Windows,
    /// For each output nibble and each value of the high nibble, a table of the low nibble.
    sbox_rows: MultiValue,
    nibble_bits: MultiValue,
}

impl Hippogryph {
    pub fn read(design: &Design, reader: &mut Reader<'_>) -> Result<Self> {
        let Design {
            ring,
            bit_ring,
            bit_n,
            n,
            ..
        } = *design;
        let windows = Windows::new(P as usize, ring.degree(), design.centered_switch)
            .expect("the design's least degree holds 17 windows");
        let row = |row: u8| {
            let entry = |low| sbox(row % 16 * 16 + low) >> (row / 16 * 4) & 15;
            (0..16).map(|low| u64::from(entry(low))).collect()
        };
        let rows: Vec<Vec<u64>> = (0..32).map(row).collect();
        let bits: Vec<Vec<u64>> = (0..4)
            .map(|i| (0..16).map(|m| m >> i & 1).collect())
            .collect();
        Ok(Self {
            bit_ks: design.bit_ks.read(reader)?,
            ks: design.ks.read(reader)?,
            bit_pbs: read_rotation_key(design.bit_pbs, bit_n, bit_ring, reader)?,
            pbs: read_rotation_key(design.pbs, n, ring, reader)?,
            tree_pbs: design
                .has_tree_key()
                .then(|| read_rotation_key(design.tree_pbs, n, ring, reader))
                .transpose()?,
            packing: design.packing.read(reader)?,
            sbox_rows: MultiValue::new(&windows, &rows, P),
            nibble_bits: MultiValue::new(&windows, &bits, 2),
            windows,
            design: design.clone(),
        })
    }

    /// Each byte's bits at 1/2 become its two nibbles modulo 17, the low one first.
    fn recompose(&self, bits: &[Lwe], monitor: &dyn Monitor) -> Result<Vec<Lwe>> {
        // A constant accumulator gives ∓2^i/2 for bit i of a nibble.
        let weight = |i: usize| self.bit_pbs.constant(torus(-(1 << (i % 4)), 2 * P));
        let switched = self.enter(bits, Entry::Bit, monitor).into_iter();
        let pairs: Vec<_> = switched.zip((0..).map(weight)).collect();
        let rotated = self.bit_pbs.rotate(&pairs, monitor)?;
        let terms: Vec<Lwe> = rotated.par_iter().map(sample).collect();
        Ok(terms
            .par_chunks(4)
            .map(|terms| self.nibble(terms))
            .collect())
    }

    /// The sum of four weighted bits, under the data secret. Their halves add up to 15/2.
    fn nibble(&self, terms: &[Lwe]) -> Lwe {
        let mut nibble = Lwe::new(0, terms[0].lwe_size(), CiphertextModulus::new_native());
        *nibble.get_mut_body().data = torus(15, 2 * P);
        for term in terms {
            let places = self
                .design
                .bit_ring_places()
                .chain([self.design.ring.dimension()]);
            for (place, &word) in places.zip(term.as_ref()) {
                nibble.as_mut()[place] = nibble.as_ref()[place].wrapping_add(word);
            }
        }
        nibble
    }

    /// Each low nibble picks a column of the S-box, which is packed into one accumulator for each
    /// output nibble.
    fn columns(&self, nibbles: &[Switched], monitor: &dyn Monitor) -> Result<Vec<Glwe>> {
        let key = self.tree_pbs.as_ref().unwrap_or(&self.pbs);
        let accumulator = key.constant(self.sbox_rows.accumulator_constant());
        let lows = nibbles.iter().step_by(2);
        let pairs: Vec<_> = lows.map(|low| (low.clone(), accumulator.clone())).collect();
        let pack = |rotated: &Glwe| {
            let entries = self.sbox_rows.extract(rotated.as_view());
            self.packing
                .pack(&self.windows, &[&entries[..16], &entries[16..]])
        };
        Ok(key
            .rotate(&pairs, monitor)?
            .par_iter()
            .flat_map_iter(pack)
            .collect())
    }

    /// Each high nibble picks an entry of its byte's two columns.
    fn pick(
        &self,
        columns: Vec<Glwe>,
        nibbles: &[Switched],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Lwe>> {
        let highs = (0..nibbles.len()).map(|i| nibbles[i | 1].clone());
        let pairs: Vec<_> = highs.zip(columns).collect();
        Ok(self
            .pbs
            .rotate(&pairs, monitor)?
            .iter()
            .map(sample)
            .collect())
    }

    /// Each nibble is split into four bits at 1/2.
    fn decompose(&self, nibbles: &[Lwe], monitor: &dyn Monitor) -> Result<Vec<Byte>> {
        let accumulator = self.pbs.constant(self.nibble_bits.accumulator_constant());
        let switched = self.enter(nibbles, Entry::Decomposer, monitor).into_iter();
        let pairs: Vec<_> = switched.map(|lwe| (lwe, accumulator.clone())).collect();
        let bits = |rotated: &Glwe| self.nibble_bits.extract(rotated.as_view());
        let byte = |halves: &[Glwe]| Byte(halves.iter().flat_map(bits).collect());
        Ok(self
            .pbs
            .rotate(&pairs, monitor)?
            .par_chunks(2)
            .map(byte)
            .collect())
    }

    /// Keyswitch and modulus switch.
    fn enter(&self, inputs: &[Lwe], entry: Entry, monitor: &dyn Monitor) -> Vec<Switched> {
        let (before, name) = match entry {
            Entry::Bit => ("mixed", "recomposer"),
            Entry::Tree => ("nibble", "tree"),
            Entry::Decomposer => ("substituted", "decomposer"),
        };
        // A bit moves by 1/4, to the middle of the half turn that a constant accumulator holds.
        let (ks, secret, pbs, modulus, shift) = match entry {
            Entry::Bit => (&self.bit_ks, BIT, &self.bit_pbs, 2, QUARTER),
            _ => (&self.ks, NIBBLE, &self.pbs, P, 0),
        };
        let centered = self.design.centered_switch;
        // The centered switch sits half a step low by design.
        let half_step = if centered {
            HALF >> pbs.log2_modulus()
        } else {
            0
        };
        let switch = |(input, short): (&Lwe, Vec<u64>)| {
            monitor.probe(Probe {
                name: before,
                secret: DATA,
                words: input.as_ref(),
                modulus,
                offset: 0,
            });
            let switched = pbs.switch_modulus(short, shift, centered);
            monitor.probe(Probe {
                name,
                secret,
                words: &switched,
                modulus,
                offset: shift.wrapping_sub(half_step),
            });
            switched
        };
        inputs
            .iter()
            .zip(ks.switch_each(inputs))
            .map(switch)
            .collect()
    }
}

impl Method for Hippogryph {
    fn substitute(&self, bits: &[Lwe], monitor: &dyn Monitor) -> Result<Vec<Byte>> {
        let nibbles = self.enter(&self.recompose(bits, monitor)?, Entry::Tree, monitor);
        let columns = self.columns(&nibbles, monitor)?;
        self.decompose(&self.pick(columns, &nibbles, monitor)?, monitor)
    }
}
