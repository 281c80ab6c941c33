//! Hippogryph's S-box (Belaïd, Bon, Boudguiga, Sirdey, Trama and Ye, 2025): bits are recomposed
//! into two nibbles modulo 17, read through a tree of two rotations, and decomposed again.

mod design;
mod steps;

use orpheus_operators::multi_value::MultiValue;
use orpheus_operators::windows::{Windows, torus};
use rayon::prelude::*;
use tfhe::core_crypto::prelude::*;

pub use design::Design;
use design::{BIT, DATA, NIBBLE};
use steps::{Keyswitch, Packing};

use crate::byte::{Byte, Lwe, QUARTER};
use crate::container::Reader;
use crate::error::Result;
use crate::field::sbox;
use crate::keys::read_rotation_key;
use crate::method::{Method, Monitor, Probe};
use crate::rotation::{Glwe, Switched, rotate_constant, sample};

/// The least odd modulus that holds a nibble.
const P: u64 = 17;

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
    bit_pbs: FourierLweBootstrapKeyOwned,
    pbs: FourierLweBootstrapKeyOwned,
    tree_pbs: Option<FourierLweBootstrapKeyOwned>,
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
        let windows = Windows::new(P as usize, ring.degree, design.centered_switch)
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

    /// Four bits at 1/2 become one nibble modulo 17.
    fn recompose(&self, bits: &[Lwe], monitor: &dyn Monitor) -> Lwe {
        // A constant accumulator gives ∓2^i/2 for bit i; the halves add up to 15/2.
        let weighted = |(i, bit): (usize, &Lwe)| {
            let switched = self.enter(bit, Entry::Bit, monitor);
            sample(&rotate_constant(
                &self.bit_pbs,
                &switched,
                torus(-(1 << i), 2 * P),
            ))
        };
        let terms: Vec<Lwe> = bits.par_iter().enumerate().map(weighted).collect();
        let mut nibble = Lwe::new(0, terms[0].lwe_size(), CiphertextModulus::new_native());
        *nibble.get_mut_body().data = torus(15, 2 * P);
        for term in &terms {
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

    /// The low nibble picks a column of the S-box, which is packed into one accumulator for each
    /// output nibble.
    fn columns(&self, low: &Switched) -> Vec<Glwe> {
        let key = self.tree_pbs.as_ref().unwrap_or(&self.pbs);
        let rotated = rotate_constant(key, low, self.sbox_rows.accumulator_constant());
        let entries = self.sbox_rows.extract(rotated.as_view());
        self.packing
            .pack(&self.windows, &[&entries[..16], &entries[16..]])
    }

    /// The high nibble picks an entry of the column, which is split into four bits at 1/2.
    fn decompose(&self, mut column: Glwe, high: &Switched, monitor: &dyn Monitor) -> Vec<Lwe> {
        blind_rotate_assign(high, &mut column, &self.pbs);
        let switched = self.enter(&sample(&column), Entry::Decomposer, monitor);
        let constant = self.nibble_bits.accumulator_constant();
        self.nibble_bits
            .extract(rotate_constant(&self.pbs, &switched, constant).as_view())
    }

    /// Keyswitch and modulus switch.
    fn enter(&self, input: &Lwe, entry: Entry, monitor: &dyn Monitor) -> Switched {
        let (before, name) = match entry {
            Entry::Bit => ("mixed", "recomposer"),
            Entry::Tree => ("nibble", "tree"),
            Entry::Decomposer => ("substituted", "decomposer"),
        };
        // A bit moves by 1/4, to the middle of the half turn that a constant accumulator holds.
        let (key, secret, ring, modulus, shift) = match entry {
            Entry::Bit => (&self.bit_ks, BIT, self.design.bit_ring, 2, QUARTER),
            _ => (&self.ks, NIBBLE, self.design.ring, P, 0),
        };
        monitor.probe(Probe {
            name: before,
            secret: DATA,
            words: input.as_ref(),
            modulus,
            offset: 0,
        });
        let mut short = key.switch(input);
        lwe_ciphertext_plaintext_add_assign(&mut short, Plaintext(shift));

        let log = ring.size().to_blind_rotation_input_modulus_log();
        let (switched, mean): (Switched, u64) = if self.design.centered_switch {
            let half_step = 1u64 << (63 - log.0);
            (
                lwe_ciphertext_centered_binary_modulus_switch(short, log),
                half_step.wrapping_neg(),
            )
        } else {
            (lwe_ciphertext_modulus_switch(short, log), 0)
        };
        let words = switched
            .mask()
            .chain([switched.body()])
            .map(|w| (w as u64) << (64 - log.0));
        let (words, offset) = (&words.collect::<Vec<_>>(), shift.wrapping_add(mean));
        monitor.probe(Probe {
            name,
            secret,
            words,
            modulus,
            offset,
        });
        switched
    }
}

impl Method for Hippogryph {
    fn substitute(&self, byte: &Byte, monitor: &dyn Monitor) -> Byte {
        let nibble = |bits| self.enter(&self.recompose(bits, monitor), Entry::Tree, monitor);
        let (columns, high) = rayon::join(
            || self.columns(&nibble(&byte.0[..4])),
            || nibble(&byte.0[4..]),
        );
        let bits = columns
            .into_par_iter()
            .map(|column| self.decompose(column, &high, monitor));
        Byte(bits.collect::<Vec<_>>().concat())
    }
}
