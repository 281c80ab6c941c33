//! The inner loop: decompose, transform, multiply by a matrix, transform back.

use std::sync::Arc;

use pulp::{Arch, Simd, WithSimd, c64};

use crate::material::Gadget;
use crate::ring::{Folded, Ring, zeros};
use crate::transform::{Scratch, Transform};

/// A digit times the key must stay far below 2^51, where the rounding by addition ends.
pub const MOST_BASE_LOG: usize = 32;

/// Frequencies that lie together in a matrix, so that a product reads it once from end to end.
const TILE: usize = 16;
/// Adding and then subtracting this many units rounds an `f64` to whole units.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The gadget's element of level 0, 1, ...: 1/B, 1/B², ...
pub fn unit(gadget: Gadget, level: usize) -> f64 {
    1.0 / (1u64 << (gadget.base_log.0 * (level + 1))) as f64
}

/// What a CMux does with the part of its input that lies below the gadget's last digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissedDigits {
    /// It is lost, as in tfhe-rs: the error is that part where the bit is 1, and 0 elsewhere.
    Dropped,
    /// Half of it is added back. The error is then ±1/2 of it: half the variance on average, and
    /// the same whatever the bit.
    HalfAddedBack,
}

/// GLWE rows in the Fourier domain: for each input polynomial, one row a level. A GGSW is one.
pub struct Matrix {
    gadget: Gadget,
    rows: usize,
    /// By tile, then column, then row. Each row is divided by its gadget element and by N/2.
    spectra: Folded,
}

/// One thread's buffers for products in one ring.
pub struct Multiplier {
    ring: Ring,
    transform: Arc<Transform>,
    /// What the next product decomposes. It is left holding what the digits missed.
    input: Folded,
    /// A spare tile after each spectrum keeps them from sharing the cache's sets.
    digits: Folded,
    sums: Folded,
    scratch: Scratch,
}

impl Multiplier {
    pub fn new(ring: Ring) -> Self {
        let transform = Transform::of(ring.degree());
        let scratch = transform.scratch();
        Self {
            ring,
            transform,
            input: zeros(0),
            digits: zeros(0),
            sums: zeros((ring.rank() + 1) * (ring.half() + TILE)),
            scratch,
        }
    }

    pub fn matrix(&mut self, gadget: Gadget, glwes: &[c64]) -> Matrix {
        let (half, columns) = (self.ring.half(), self.ring.rank() + 1);
        let rows = glwes.len() / self.ring.glwe_len();
        let (mut spectra, spectrum) = (zeros(glwes.len()), &mut self.sums[..half]);
        for (index, polynomial) in glwes.chunks(half).enumerate() {
            let (row, column) = (index / columns, index % columns);
            let scale = 1.0 / (unit(gadget, row % gadget.level.0) * half as f64);
            let twisted = polynomial.iter().zip(self.transform.twist());
            for (value, (coefficient, twist)) in spectrum.iter_mut().zip(twisted) {
                *value = coefficient * twist * scale;
            }
            self.transform.forward(spectrum, &mut self.scratch);
            for (tile, values) in spectrum.chunks(TILE).enumerate() {
                let place = (tile * columns + column) * rows + row;
                spectra[place * TILE..][..TILE].copy_from_slice(values);
            }
        }
        Matrix {
            gadget,
            rows,
            spectra,
        }
    }

    /// Adds to `glwe` the product of the digits of `polynomials` with the matrix.
    pub fn add_product(&mut self, glwe: &mut [c64], matrix: &Matrix, polynomials: &[c64]) {
        self.run(
            glwe,
            matrix,
            Operand::Given(polynomials),
            MissedDigits::Dropped,
        );
    }

    /// The CMux: `glwe` becomes `other` if the GGSW holds 1, and stays if it holds 0.
    pub fn select(&mut self, glwe: &mut [c64], ggsw: &Matrix, other: &[c64], missed: MissedDigits) {
        self.run(glwe, ggsw, Operand::Other(other), missed);
    }

    /// The CMux between `glwe` and X^exponent · `glwe`.
    pub fn select_turn(
        &mut self,
        glwe: &mut [c64],
        ggsw: &Matrix,
        exponent: usize,
        missed: MissedDigits,
    ) {
        self.run(glwe, ggsw, Operand::Turned(exponent), missed);
    }

    fn run(
        &mut self,
        glwe: &mut [c64],
        matrix: &Matrix,
        operand: Operand<'_>,
        missed: MissedDigits,
    ) {
        let half = self.ring.half();
        assert_eq!(glwe.len(), self.ring.glwe_len());
        let inputs = matrix.rows / matrix.gadget.level.0;
        self.input.resize(inputs * half, c64::default());
        self.digits
            .resize(matrix.rows * (half + TILE), c64::default());
        Arch::new().dispatch(Product {
            multiplier: self,
            glwe,
            matrix,
            operand,
            missed,
        });
    }
}

#[derive(Clone, Copy)]
enum Operand<'a> {
    Given(&'a [c64]),
    Other(&'a [c64]),
    Turned(usize),
}

struct Product<'a> {
    multiplier: &'a mut Multiplier,
    glwe: &'a mut [c64],
    matrix: &'a Matrix,
    operand: Operand<'a>,
    missed: MissedDigits,
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Multiplier {
            ring,
            transform,
            input,
            digits,
            sums,
            scratch,
        } = self.multiplier;
        let (half, gadget, twist) = (ring.half(), self.matrix.gadget, transform.twist());
        let mut spectra = digits.chunks_exact_mut(half + TILE);
        for (index, rest) in input.chunks_exact_mut(half).enumerate() {
            let span = index * half..(index + 1) * half;
            match self.operand {
                Operand::Given(given) => rest.copy_from_slice(&given[span]),
                Operand::Other(other) => {
                    let own = &self.glwe[span.clone()];
                    difference(simd, rest, c64::new(1.0, 0.0), &other[span], own);
                }
                Operand::Turned(exponent) => {
                    let own = &self.glwe[span];
                    let (shift, [wrapped, straight]) = turn_of(exponent, half);
                    let ((head, tail), (low, high)) =
                        (rest.split_at_mut(shift), own.split_at(half - shift));
                    difference(simd, head, wrapped, high, &own[..shift]);
                    difference(simd, tail, straight, low, &own[shift..]);
                }
            }
            for (level, spectrum) in spectra.by_ref().take(gadget.level.0).enumerate() {
                let spectrum = &mut spectrum[..half];
                take_digit(simd, spectrum, rest, twist, unit(gadget, level));
                transform.forward(spectrum, scratch);
            }
        }
        multiply(simd, sums, digits, self.matrix, half);
        let outputs = self.glwe.chunks_exact_mut(half);
        for (index, (output, sum)) in outputs.zip(sums.chunks_exact_mut(half + TILE)).enumerate() {
            transform.inverse(&mut sum[..half], scratch);
            let (missed, share) = match self.missed {
                // Any polynomial will do at a share of 0, and the twist is read anyway.
                MissedDigits::Dropped => (twist, 0.0),
                MissedDigits::HalfAddedBack => (&input[index * half..][..half], 0.5),
            };
            accumulate(simd, output, &sum[..half], twist, missed, share);
        }
    }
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
pub fn turned(ring: Ring, polynomials: &[c64], exponent: usize) -> Folded {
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

#[inline(always)]
fn rounded<S: Simd>(simd: S, value: S::c64s, unit: f64) -> S::c64s {
    let rounder = simd.splat_c64s(c64::new(ROUNDER * unit, ROUNDER * unit));
    simd.sub_c64s(simd.add_c64s(value, rounder), rounder)
}

#[inline(always)]
fn reduced<S: Simd>(simd: S, value: S::c64s) -> S::c64s {
    simd.sub_c64s(value, rounded(simd, value, 1.0))
}

/// `result = factor · a − b` on the torus, for any length.
#[inline(always)]
fn difference<S: Simd>(simd: S, result: &mut [c64], factor: c64, a: &[c64], b: &[c64]) {
    let (result, result_end) = S::as_mut_simd_c64s(result);
    let ((a, a_end), (b, b_end)) = (S::as_simd_c64s(a), S::as_simd_c64s(b));
    let factors = simd.splat_c64s(factor);
    for ((result, &a), &b) in result.iter_mut().zip(a).zip(b) {
        *result = reduced(simd, simd.sub_c64s(simd.mul_c64s(factors, a), b));
    }
    for ((result, a), b) in result_end.iter_mut().zip(a_end).zip(b_end) {
        let value = factor * a - b;
        *result = value - c64::new(value.re.round(), value.im.round());
    }
}

/// Moves the nearest multiple of `unit` from `rest` into `digit`, twisted for the transform.
#[inline(always)]
fn take_digit<S: Simd>(simd: S, digit: &mut [c64], rest: &mut [c64], twist: &[c64], unit: f64) {
    let (digit, rest) = (S::as_mut_simd_c64s(digit).0, S::as_mut_simd_c64s(rest).0);
    for ((digit, rest), &twist) in digit.iter_mut().zip(rest).zip(S::as_simd_c64s(twist).0) {
        let taken = rounded(simd, *rest, unit);
        *rest = simd.sub_c64s(*rest, taken);
        *digit = simd.mul_c64s(twist, taken);
    }
}

/// Each column's sum over the rows, four registers at a time.
#[inline(always)]
fn multiply<S: Simd>(simd: S, sums: &mut [c64], digits: &[c64], matrix: &Matrix, half: usize) {
    let (sums, digits) = (S::as_mut_simd_c64s(sums).0, S::as_simd_c64s(digits).0);
    let (sums, digits) = (sums.as_chunks_mut::<4>().0, digits.as_chunks::<4>().0);
    let spectra = S::as_simd_c64s(&matrix.spectra).0.as_chunks::<4>().0;
    let parts = TILE / (4 * S::C64_LANES);
    let stride = (half / TILE + 1) * parts;
    let mut columns = spectra.chunks_exact(matrix.rows * parts);
    for tile in 0..half / TILE {
        for (sum, column) in sums.chunks_exact_mut(stride).zip(columns.by_ref()) {
            for part in 0..parts {
                let place = tile * parts + part;
                let mut total = [simd.splat_c64s(c64::default()); 4];
                for (row, entries) in column.chunks_exact(parts).enumerate() {
                    let (digit, entry) = (&digits[row * stride + place], &entries[part]);
                    for i in 0..4 {
                        total[i] = simd.mul_add_c64s(digit[i], entry[i], total[i]);
                    }
                }
                sum[place] = total;
            }
        }
    }
}

/// `output += sum / twist + share · missed` on the torus.
#[inline(always)]
fn accumulate<S: Simd>(
    simd: S,
    output: &mut [c64],
    sum: &[c64],
    twist: &[c64],
    missed: &[c64],
    share: f64,
) {
    let share = simd.splat_c64s(c64::new(share, 0.0));
    let terms = S::as_simd_c64s(sum).0.iter().zip(S::as_simd_c64s(twist).0);
    let outputs = S::as_mut_simd_c64s(output).0.iter_mut();
    for ((output, (&sum, &twist)), &missed) in outputs.zip(terms).zip(S::as_simd_c64s(missed).0) {
        let carried = simd.mul_add_c64s(share, missed, *output);
        *output = reduced(simd, simd.conj_mul_add_c64s(twist, sum, carried));
    }
}
