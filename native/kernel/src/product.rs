//! The inner loop: decompose, transform, multiply by a matrix, transform back.

use aligned_vec::{AVec, avec};
use bytemuck::{cast_slice, cast_slice_mut};
use pulp::c64;
use tfhe::core_crypto::prelude::DecompositionLevelCount;

use crate::butterflies::{Butterflies, Complex};
use crate::decomposition::{Decomposer, OVERHANG, flatten, fold};
use crate::material::Gadget;
use crate::matrix::Matrix;
use crate::memory::ReadAhead;
use crate::ring::{Folded, Ring, zeros};
use crate::transform::{Leaf, Walk};
use crate::vectors::{Job, MAX_LANES, Vectors};

pub use crate::decomposition::unit;

/// A digit times the key must stay far below 2^51, where the rounding by addition ends.
pub const MAX_BASE_LOG: usize = 32;

/// What a CMux does with the part of its input that lies below the gadget's last digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissedDigits {
    /// It is lost, as in tfhe-rs: the error is that part where the bit is 1, and 0 elsewhere.
    Dropped,
    /// Half of it is added back. The error is then ±1/2 of it: half the variance on average, and
    /// the same whatever the bit.
    HalfAddedBack,
}

/// One thread's buffers for products in one ring.
pub struct Multiplier {
    ring: Ring,
    scratch: AVec<f64>,
    /// The flat forms of a GLWE, and of the polynomials that are decomposed.
    glwe: AVec<f64>,
    given: AVec<f64>,
}

impl Multiplier {
    pub fn new(ring: Ring) -> Self {
        Self {
            ring,
            scratch: avec![],
            glwe: avec![],
            given: avec![],
        }
    }

    /// Adds to `glwe` the product of the digits of `polynomials` with the matrix.
    pub fn add_product(&mut self, glwe: &mut [c64], matrix: Matrix<'_>, polynomials: &[c64]) {
        flatten_each(self.ring, &mut self.given, polynomials);
        self.on_folded(glwe, matrix, None, MissedDigits::Dropped);
    }

    /// The CMux: `glwe` becomes `other` if the GGSW holds 1, and stays if it holds 0.
    pub fn cmux(
        &mut self,
        glwe: &mut [c64],
        ggsw: Matrix<'_>,
        other: &[c64],
        missed: MissedDigits,
    ) {
        let difference: Vec<c64> = other.iter().zip(&*glwe).map(|(a, b)| a - b).collect();
        flatten_each(self.ring, &mut self.given, &difference);
        self.on_folded(glwe, ggsw, None, missed);
    }

    /// The CMux between `glwe` and X^exponent · `glwe`.
    pub fn cmux_rotate(
        &mut self,
        glwe: &mut [c64],
        ggsw: Matrix<'_>,
        exponent: usize,
        missed: MissedDigits,
    ) {
        self.on_folded(glwe, ggsw, Some(exponent), missed);
    }

    /// [`Self::cmux_rotate`] on a flat GLWE, while `upcoming` is fetched from memory.
    pub fn cmux_rotate_flat(
        &mut self,
        glwe: &mut [f64],
        ggsw: Matrix<'_>,
        (exponent, missed): (usize, MissedDigits),
        upcoming: &[f64],
    ) {
        Product {
            glwe,
            matrix: ggsw,
            given: &[],
            exponent: Some(exponent),
            missed,
            scratch: &mut self.scratch,
            upcoming,
        }
        .run();
    }

    fn on_folded(
        &mut self,
        glwe: &mut [c64],
        matrix: Matrix<'_>,
        exponent: Option<usize>,
        missed: MissedDigits,
    ) {
        flatten_each(self.ring, &mut self.glwe, glwe);
        Product {
            glwe: &mut self.glwe,
            matrix,
            given: &self.given,
            exponent,
            missed,
            scratch: &mut self.scratch,
            // Empty, but at a real address: a prefetch from none is slow.
            upcoming: &matrix.values[..0],
        }
        .run();
        fold_each(self.ring, glwe, &self.glwe);
    }
}

pub fn flatten_each(ring: Ring, flat: &mut AVec<f64>, folded: &[c64]) {
    let stride = ring.degree() + OVERHANG;
    flat.resize(folded.len() / ring.half() * stride, 0.0);
    for (flat, folded) in flat.chunks_mut(stride).zip(folded.chunks(ring.half())) {
        flatten(flat, folded);
    }
}

pub fn fold_each(ring: Ring, folded: &mut [c64], flat: &[f64]) {
    let flat = flat.chunks(ring.degree() + OVERHANG);
    for (folded, flat) in folded.chunks_mut(ring.half()).zip(flat) {
        fold(folded, flat);
    }
}

/// Adds to `glwe` the matrix times the digits of `given`, or of (X^exponent − 1) · `glwe`.
struct Product<'a> {
    glwe: &'a mut [f64],
    matrix: Matrix<'a>,
    given: &'a [f64],
    exponent: Option<usize>,
    missed: MissedDigits,
    scratch: &'a mut AVec<f64>,
    upcoming: &'a [f64],
}

impl Product<'_> {
    fn run(self) {
        let layout = self.matrix.layout;
        let (degree, inputs) = (layout.ring.degree(), layout.rows / layout.gadget.level.0);
        let decomposed = self.exponent.map_or(self.given.len(), |_| self.glwe.len());
        assert_eq!(self.glwe.len(), layout.columns() * (degree + OVERHANG));
        assert_eq!(decomposed, inputs * (degree + OVERHANG));
        let one_leaf = 2 * MAX_LANES * MAX_LANES * (layout.rows + layout.columns());
        let len = one_leaf + (layout.rows + 2 * layout.columns()) * degree;
        if self.scratch.len() < len {
            self.scratch.resize(len, 0.0);
        }
        layout.tree.instructions.dispatch(layout.tree.lanes, self);
    }
}

impl Job for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with<const W: usize, V: Vectors<W>>(self, v: V) {
        let layout = self.matrix.layout;
        let (tree, rows, columns) = (&*layout.tree, layout.rows, layout.columns());
        let (degree, leaves) = (layout.ring.degree(), tree.leaves());
        let scratch: &mut [Complex<V::Reals>] = cast_slice_mut(self.scratch);
        let (spectra, scratch) = scratch.split_at_mut(W * (rows + columns));
        let (missed, scratch) = scratch.split_at_mut(W * leaves * columns);
        let (spectra, products) = spectra.as_chunks_mut::<W>().0.split_at_mut(rows);
        let keeps_missed = self.missed == MissedDigits::HalfAddedBack;
        // With as many sums as digits, each leaf's sums take the place of its digits.
        let (digits, sums) = (0..W * leaves * rows, W * leaves * columns);
        let sums = if rows == columns {
            0..sums
        } else {
            digits.end..digits.end + sums
        };
        // The key is fetched where there is most arithmetic: in the leaves, and never at the ends,
        // which wait for the second-level cache themselves.
        let passes = (rows + columns) * leaves;
        let mut ahead = <ReadAhead>::over(
            self.upcoming,
            passes * tree.levels.len() * W / 4,
            2 * passes,
        );

        let (decomposer, vectors) = (Decomposer { v, width: rows }, W * leaves);
        let input = if self.exponent.is_some() {
            &*self.glwe
        } else {
            self.given
        };
        for (index, flat) in input.chunks(degree + OVERHANG).enumerate() {
            let missed = keeps_missed.then(|| &mut missed[index * vectors..][..vectors]);
            let (values, gadget) = (&mut scratch[digits.clone()], layout.gadget);
            let (row, input) = (index * gadget.level.0, (flat, self.exponent));
            // A count of levels that the compiler knows unrolls their loop.
            let with = |level| {
                (
                    row,
                    Gadget {
                        level: DecompositionLevelCount(level),
                        ..gadget
                    },
                )
            };
            match (gadget.level.0, missed) {
                (1, None) => decomposer.put_digits(values, with(1), input, None),
                (1, missed) => decomposer.put_digits(values, with(1), input, missed),
                (2, missed) => decomposer.put_digits(values, with(2), input, missed),
                (_, missed) => decomposer.put_digits(values, (row, gadget), input, missed),
            }
        }

        let (down, up) = (Walk::new(v, tree, rows), Walk::new(v, tree, columns));
        let entries = cast_slice::<_, Complex<V::Reals>>(self.matrix.values)
            .as_chunks::<W>()
            .0;
        for (leaf, entries) in entries.chunks_exact(rows * columns).enumerate() {
            let values = &mut scratch[digits.clone()];
            down.descend(values, leaf, &mut ahead);
            down.read_leaf(values, leaf, spectra, &mut ahead);
            let values = &mut scratch[sums.clone()];
            up.write_leaf(
                values,
                leaf,
                products,
                &mut ahead,
                #[inline(always)]
                |column| dot_product(v, spectra, &entries[column * rows..][..rows]),
            );
            up.ascend(values, leaf, &mut ahead);
        }

        let decomposer = Decomposer { v, width: columns };
        for (column, flat) in self.glwe.chunks_mut(degree + OVERHANG).enumerate() {
            let missed = keeps_missed.then(|| &missed[column * vectors..][..vectors]);
            decomposer.add_into(flat, &scratch[sums.clone()], column, missed);
        }
    }
}

#[inline(always)]
fn dot_product<const W: usize, V: Vectors<W>>(
    v: V,
    digits: &[Leaf<V::Reals, W>],
    entries: &[Leaf<V::Reals, W>],
) -> Leaf<V::Reals, W> {
    let mut sum = digits[0];
    for i in 0..W {
        sum[i] = v.times(sum[i], entries[0][i]);
    }
    for (digit, entry) in digits[1..].iter().zip(&entries[1..]) {
        for i in 0..W {
            sum[i] = v.plus_times(sum[i], digit[i], entry[i]);
        }
    }
    sum
}

/// X^exponent moves a folded polynomial by this shift. The part that wraps around gets the first
/// factor, and the rest the second.
#[inline(always)]
fn turn_of(exponent: usize, half: usize) -> (usize, [c64; 2]) {
    let powers_of_i = [(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)];
    let factors = [1, 0].map(|wraps| {
        let (re, im) = powers_of_i[(exponent / half + wraps) % 4];
        c64::new(re, im)
    });
    (exponent % half, factors)
}

/// X^exponent times each polynomial.
pub fn times_monomial(ring: Ring, polynomials: &[c64], exponent: usize) -> Folded {
    let (half, mut result) = (ring.half(), zeros(polynomials.len()));
    let (shift, [wrapped, straight]) = turn_of(exponent, half);
    for (to, from) in result.chunks_mut(half).zip(polynomials.chunks(half)) {
        let (low, high) = from.split_at(half - shift);
        let moved = high.iter().map(|value| value * wrapped);
        let moved = moved.chain(low.iter().map(|value| value * straight));
        to.iter_mut().zip(moved).for_each(|(to, from)| *to = from);
    }
    result
}
