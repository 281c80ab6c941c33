//! One step of a multi-bit rotation.
//!
//! A step replaces the accumulator, so its coefficients are never stored: one pass ends the inverse
//! transform, takes the digits, and starts the next transform.

use std::array::from_fn;
use std::cell::Cell;
use std::ops::Range;

use bytemuck::cast_slice;
use pulp::c64;

use super::MultiBitKey;
use crate::butterflies::{Butterflies, Complex};
use crate::decomposition::ROUNDER;
use crate::memory::ReadAhead;
use crate::transform::{Leaf, Walk, splat, splat_roots};
use crate::vectors::Vectors;

/// One thread's buffers. A *state* is several accumulators, interleaved, and short of the inverse
/// transform's top butterflies.
pub struct Stepper<'a, const W: usize, V: Vectors<W>> {
    v: V,
    key: &'a MultiBitKey,
    /// The rows of each polynomial, and what rounds a value to each row's digit.
    inputs: Vec<Range<usize>>,
    rounders: Vec<f64>,
    digits: Vec<Complex<V::Reals>>,
    spectra: Vec<Leaf<V::Reals, W>>,
    products: Vec<Leaf<V::Reals, W>>,
    /// X^(angle/2) at the first leaf's frequencies, and what each further leaf multiplies that by.
    monomials: Vec<Leaf<V::Reals, W>>,
    leaf_factors: Vec<c64>,
    /// The same for X^(1/2).
    root: Leaf<V::Reals, W>,
    root_factors: Vec<c64>,
    /// A leaf's key, where its lanes repeat.
    widened: Vec<Complex<V::Reals>>,
}

impl<'a, const W: usize, V: Vectors<W>> Stepper<'a, W, V> {
    #[inline(always)]
    pub fn new(v: V, key: &'a MultiBitKey, abreast: usize) -> Self {
        let (shape, leaves, zero) = (key.shape, key.tree.leaves(), [v.splat(0.0); 2]);
        let units = Vec::from_iter(shape.classic.row_units());
        let (rows, columns) = (units.len(), shape.ring().rank() + 1);
        let first_row = |input| units.partition_point(|row| row.0 < input);
        let mut root_factors = vec![c64::default(); leaves];
        Self {
            v,
            key,
            inputs: (0..columns)
                .map(|i| first_row(i)..first_row(i + 1))
                .collect(),
            rounders: units.iter().map(|row| ROUNDER * row.1).collect(),
            digits: vec![zero; usize::from(rows > columns) * abreast * rows * leaves * W],
            spectra: vec![[zero; W]; abreast * rows],
            products: vec![[zero; W]; abreast * columns],
            monomials: vec![[zero; W]; abreast * shape.angles()],
            leaf_factors: vec![c64::default(); abreast * shape.angles() * leaves],
            root: monomial(v, key, 1, root_factors.iter_mut()),
            root_factors,
            widened: vec![zero; rows * columns * shape.terms()],
        }
    }

    /// `angles` are twice each d, for each accumulator. The first step's state is coefficients.
    #[inline(always)]
    pub fn step(
        &mut self,
        state: &mut [Complex<V::Reals>],
        is_first: bool,
        values: &[f64],
        angles: &[usize],
        upcoming: &[f64],
    ) {
        let (v, key, tree) = (self.v, self.key, &*self.key.tree);
        let (count, leaves) = (angles.len() / key.shape.angles(), tree.leaves());
        let (rows, columns) = (count * self.rounders.len(), count * self.inputs.len());
        let passes = (rows + columns) * leaves;
        let short_steps = passes * tree.levels.len().saturating_sub(1) * W / 4;
        let long_steps = 2 * passes + (rows * W / 4 + count * W) * leaves;
        let mut ahead = ReadAhead::over(upcoming, short_steps, long_steps);
        for (index, &angle) in angles.iter().enumerate() {
            let factors = self.leaf_factors[index..].iter_mut().step_by(angles.len());
            self.monomials[index] = monomial(v, key, angle, factors);
        }
        self.turn(state, is_first, &mut ahead);

        let (down, up) = (
            Walk::new(v, tree, rows).below_top(),
            Walk::new(v, tree, columns).below_top(),
        );
        for (leaf, values) in values.chunks_exact(values.len() / leaves).enumerate() {
            // With as many sums as digits, each takes the other's place.
            let digits = if rows == columns {
                &mut *state
            } else {
                &mut self.digits
            };
            down.descend(digits, leaf, &mut ahead);
            down.read_leaf(digits, leaf, &mut self.spectra[..rows], &mut ahead);
            match (key.shape.terms(), self.rounders.len(), self.inputs.len()) {
                // Sizes that the compiler knows unroll the loops.
                (3, 2, 2) => self.multiply::<3>((2, 2), leaf, values, angles, &mut ahead),
                (3, r, c) => self.multiply::<3>((r, c), leaf, values, angles, &mut ahead),
                (4, r, c) => self.multiply::<4>((r, c), leaf, values, angles, &mut ahead),
                (7, r, c) => self.multiply::<7>((r, c), leaf, values, angles, &mut ahead),
                (8, r, c) => self.multiply::<8>((r, c), leaf, values, angles, &mut ahead),
                (_, r, c) => self.multiply::<16>((r, c), leaf, values, angles, &mut ahead),
            }
            let products = &self.products;
            up.write_leaf(
                state,
                leaf,
                &mut self.spectra[..columns],
                &mut ahead,
                #[inline(always)]
                |column| products[column],
            );
            up.ascend(state, leaf, &mut ahead);
        }
    }

    /// From the end of one step's inverse transform to the start of the next one's digits'.
    #[inline(always)]
    fn turn(
        &mut self,
        state: &mut [Complex<V::Reals>],
        is_first: bool,
        ahead: &mut ReadAhead<true>,
    ) {
        let (v, rows, columns) = (self.v, self.rounders.len(), self.inputs.len());
        let roots = self.key.tree.top().map(
            #[inline(always)]
            |w| splat_roots(v, w),
        );
        let state = Cell::from_mut(state).as_slice_of_cells();
        let digits = match rows == columns {
            true => state,
            false => {
                Cell::from_mut(&mut self.digits[..state.len() / columns * rows]).as_slice_of_cells()
            }
        };
        let (from, to) = (quarters(state), quarters(digits));
        let (mut input, mut row, mut place) = (0, 0, 0);
        for (((a, b), c), d) in from[0].iter().zip(from[1]).zip(from[2]).zip(from[3]) {
            let mut rest = [a.get(), b.get(), c.get(), d.get()];
            if let (Some(roots), false) = (roots, is_first) {
                rest = v.join_four(rest, roots);
            }
            for part in &mut rest {
                *part = [v.fraction(part[0]), v.fraction(part[1])];
            }
            let end = self.inputs[input].end;
            loop {
                ahead.long_step();
                let (rounder, mut digit) = ([v.splat(self.rounders[row]); 2], rest);
                for part in &mut digit {
                    *part = v.minus(v.plus(*part, rounder), rounder);
                }
                let split = match roots {
                    Some(roots) => v.split_in_four(digit, roots),
                    None => digit,
                };
                for (to, part) in to.iter().zip(split) {
                    to[place].set(part);
                }
                (row, place) = (row + 1, place + 1);
                if row == end {
                    break;
                }
                for (rest, digit) in rest.iter_mut().zip(digit) {
                    *rest = v.minus(*rest, digit);
                }
            }
            (input, row) = if row == rows {
                (0, 0)
            } else {
                (input + 1, row)
            };
        }
    }

    /// The digits of each accumulator times its own combination of the `T` terms, at one leaf.
    #[inline(always)]
    fn multiply<const T: usize>(
        &mut self,
        (rows, columns): (usize, usize),
        leaf: usize,
        values: &[f64],
        angles: &[usize],
        ahead: &mut ReadAhead<true>,
    ) {
        let (v, slots, sines, is_unrolled) = (self.v, &self.key.slots, T.div_ceil(2), T % 2 == 1);
        let entries: &[Complex<V::Reals>] = if slots.lanes == W {
            cast_slice(values)
        } else {
            let wide = self.widened.as_flattened_mut().iter_mut();
            let lanes: [usize; W] = from_fn(|lane| slots.of_lanes[lane]);
            for (wide, stored) in wide.zip(values.chunks_exact(slots.lanes)) {
                *wide = v.load(&lanes.map(|lane| stored[lane]));
            }
            &self.widened
        };
        let entries = entries.as_chunks::<T>().0;
        let factors = &self.leaf_factors[leaf * angles.len()..][..angles.len()];
        let scale = v.splat(1.0 / self.key.shape.extended.half() as f64);
        let root_factor = splat(v, self.root_factors[leaf]);
        for (i, &slot) in slots.of_vectors[..W].iter().enumerate() {
            let entries = &entries[slot * rows * columns..][..rows * columns];
            for index in 0..angles.len() / sines {
                ahead.long_step();
                let (factors, monomials) = (
                    &factors[index * sines..][..sines],
                    &self.monomials[index * sines..][..sines],
                );
                let (mut weights, mut first_cosine) = ([scale; T], scale);
                for angle in 0..sines {
                    let [cosine, sine] = v.times(monomials[angle][i], splat(v, factors[angle]));
                    weights[angle] = sine;
                    match (is_unrolled, angle) {
                        (true, 0) => first_cosine = cosine,
                        (true, _) => weights[sines + angle - 1] = v.sub(cosine, first_cosine),
                        (false, _) => weights[sines + angle] = cosine,
                    }
                }
                let identity = v.mul(first_cosine, scale);
                let digits = &self.spectra[index * rows..][..rows];
                let products = &mut self.products[index * columns..][..columns];
                for (column, product) in products.iter_mut().enumerate() {
                    let mut sum = [v.splat(0.0); 2];
                    if is_unrolled {
                        let own = if rows == columns {
                            column..column + 1
                        } else {
                            self.inputs[column].clone()
                        };
                        for digit in &digits[own] {
                            sum = scaled_plus(v, digit[i], identity, sum);
                        }
                    }
                    // Two sums, so that a row need not wait for the one before.
                    let mut of_imaginary = [v.splat(0.0); 2];
                    for (digit, terms) in digits.iter().zip(&entries[column * rows..][..rows]) {
                        let mut entry = [
                            v.mul(terms[0][0], weights[0]),
                            v.mul(terms[0][1], weights[0]),
                        ];
                        for term in 1..T {
                            entry = scaled_plus(v, terms[term], weights[term], entry);
                        }
                        sum = scaled_plus(v, entry, digit[i][0], sum);
                        of_imaginary = scaled_plus(v, entry, digit[i][1], of_imaginary);
                    }
                    [sum, _] = v.plus_minus_i(sum, of_imaginary);
                    // The start took only the whole part of the centre's exponent.
                    if angles[index * sines] % 2 == 1 {
                        sum = v.times(sum, v.times(self.root[i], root_factor));
                    }
                    product[i] = sum;
                }
            }
        }
    }
}

#[inline(always)]
fn scaled_plus<const W: usize, V: Vectors<W>>(
    v: V,
    value: Complex<V::Reals>,
    weight: V::Reals,
    sum: Complex<V::Reals>,
) -> Complex<V::Reals> {
    [
        v.mul_add(value[0], weight, sum[0]),
        v.mul_add(value[1], weight, sum[1]),
    ]
}

/// X^(angle/2) at the first leaf. A frequency is the sum of its leaf's, its vector's and its lane's.
#[inline(always)]
fn monomial<'a, const W: usize, V: Vectors<W>>(
    v: V,
    key: &MultiBitKey,
    angle: usize,
    leaf_factors: impl Iterator<Item = &'a mut c64>,
) -> Leaf<V::Reals, W> {
    let (circle, frequencies) = (key.tree.circle(), &key.tree.frequencies);
    let power = |turn: usize| circle[angle.wrapping_mul(turn) & (circle.len() - 1)];
    for (frequency, factor) in frequencies.iter().step_by(W * W).zip(leaf_factors) {
        *factor = power(4 * frequency + 1);
    }
    let lanes: [c64; W] = from_fn(|lane| power(4 * frequencies[lane]));
    let lanes = [
        v.load(&lanes.map(|value| value.re)),
        v.load(&lanes.map(|value| value.im)),
    ];
    let mut leaf = [lanes; W];
    for (i, vector) in leaf.iter_mut().enumerate().skip(1) {
        *vector = v.times(lanes, splat(v, power(4 * frequencies[i * W])));
    }
    leaf
}

#[inline(always)]
fn quarters<T>(items: &[T]) -> [&[T]; 4] {
    let len = items.len() / 4;
    [
        &items[..len],
        &items[len..][..len],
        &items[2 * len..][..len],
        &items[3 * len..][..len],
    ]
}
