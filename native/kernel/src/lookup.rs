//! Reading clear tables of bits with CMuxes, at an index whose bits are GGSW ciphertexts.

use aligned_vec::{AVec, avec};
use pulp::c64;

use crate::batch::batch_len;
use crate::ensure;
use crate::error::Error;
use crate::key::check_gadget;
use crate::material::Gadget;
use crate::matrix::{Layout, Matrix};
use crate::product::MissedDigits::HalfAddedBack;
use crate::product::{Multiplier, times_monomial};
use crate::ring::{Folded, Ring};
use crate::vectors::InstructionSet;

/// A GGSW ciphertext of a bit, in the Fourier domain.
pub struct Selector {
    layout: Layout,
    values: AVec<f64>,
    /// The LWE ciphertexts of bit/B, bit/B², ... that its last rows begin with.
    levels: Vec<Vec<u64>>,
    /// An LWE ciphertext of 0 from the next coefficient. It has the noise of one automorphism,
    /// which a CMux multiplies by all of its digits and by the secret anyway.
    zero: Vec<u64>,
}

impl Selector {
    /// # Panics
    /// If the rows have another ring or gadget.
    pub fn new(ring: Ring, gadget: Gadget, rows: &[c64]) -> Self {
        let instructions = InstructionSet::chosen().expect("the rows were made with them");
        let layout = Layout::new(
            ring,
            gadget,
            (ring.rank() + 1) * gadget.level.0,
            instructions,
        );
        let mut values = avec![0.0; layout.len()];
        layout.transform(&mut values, rows);
        let last_rows = &rows[rows.len() - gadget.level.0 * ring.glwe_len()..];
        let levels = last_rows.chunks(ring.glwe_len());
        Self {
            layout,
            values,
            levels: levels.map(|row| ring.extract(row)).collect(),
            zero: ring.extract(&times_monomial(
                ring,
                &last_rows[..ring.glwe_len()],
                2 * ring.degree() - 1,
            )),
        }
    }

    /// The LWE ciphertext of bit/2^`bits`.
    ///
    /// # Panics
    /// If the gadget has fewer bits.
    pub fn fraction(&self, bits: u32) -> Vec<u64> {
        let base_log = self.layout.gadget.base_log.0 as u32;
        let level = bits.div_ceil(base_log);
        let words = self.levels[level as usize - 1].iter();
        Vec::from_iter(words.map(|word| word << (level * base_log - bits)))
    }

    /// The CMux between two LWE ciphertexts under the ring's secret.
    pub fn cmux(&self, zero: &[u64], one: &[u64]) -> Vec<u64> {
        let ring = self.layout.ring;
        let mut glwe = ring.embedded(zero, false);
        // Equal differences would be rounded alike under every selector, and so would their
        // multiples nearly. With a mask of the selector's own, the errors are independent.
        let masked = one.iter().zip(&self.zero).map(|(a, b)| a.wrapping_add(*b));
        let other = ring.embedded(&Vec::from_iter(masked), false);
        Multiplier::new(ring).cmux(&mut glwe, self.matrix(), &other, HalfAddedBack);
        ring.extract(&glwe)
    }

    fn matrix(&self) -> Matrix<'_> {
        let (layout, values) = (&self.layout, &self.values[..]);
        Matrix { layout, values }
    }
}

/// Whether [`look_up`] takes these tables with an index of this many bits.
pub fn check_look_up(gadget: Gadget, bits: usize, tables: &[u64]) -> Result<(), Error> {
    InstructionSet::chosen()?;
    check_gadget(gadget)?;
    ensure!((1..=24).contains(&bits), "an index has 1 to 24 bits");
    ensure!(batch_len(tables, 1 << bits)? > 0, "there is no table");
    Ok(())
}

/// An LWE ciphertext of each table's entry. The index's least significant bit comes first, and
/// the tables lie one after another, as words of the torus.
///
/// Every table has an accumulator of its own, so that the outputs' noises are uncorrelated.
///
/// # Panics
/// If a GGSW of the index has another ring or gadget.
pub fn look_up(ring: Ring, gadget: Gadget, index: &[Folded], tables: &[u64]) -> Vec<u64> {
    let selectors: Vec<_> = index
        .iter()
        .map(|rows| Selector::new(ring, gadget, rows))
        .collect();
    read(ring, &selectors.iter().collect::<Vec<_>>(), tables)
}

/// [`look_up`], by selectors that serve other tables too.
pub fn read(ring: Ring, index: &[&Selector], tables: &[u64]) -> Vec<u64> {
    let bits: Vec<Matrix> = index.iter().map(|selector| selector.matrix()).collect();
    let mut multiplier = Multiplier::new(ring);
    let (low, high) = bits.split_at(bits.len().min(ring.degree().ilog2() as usize));
    let mut outputs = Vec::new();
    for table in tables.chunks(1 << bits.len()) {
        let mut glwe = polynomial_at(&mut multiplier, ring, high, table);
        for (place, &bit) in low.iter().enumerate().rev() {
            multiplier.cmux_rotate(
                &mut glwe,
                bit,
                2 * ring.degree() - (1 << place),
                HalfAddedBack,
            );
        }
        outputs.extend(ring.extract(&glwe));
    }
    outputs
}

/// The polynomial of the table that the index's high bits choose, by a tree of CMuxes.
fn polynomial_at(
    multiplier: &mut Multiplier,
    ring: Ring,
    high: &[Matrix],
    table: &[u64],
) -> Folded {
    let Some((&highest, others)) = high.split_last() else {
        let mut words = vec![0; ring.glwe_words()];
        words[ring.dimension()..][..table.len()].copy_from_slice(table);
        return ring.fold(&words);
    };
    let (lower, upper) = table.split_at(table.len() / 2);
    let mut glwe = polynomial_at(multiplier, ring, others, lower);
    let other = polynomial_at(multiplier, ring, others, upper);
    multiplier.cmux(&mut glwe, highest, &other, HalfAddedBack);
    glwe
}
