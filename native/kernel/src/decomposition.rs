//! The gadget decomposition that starts an external product, and the accumulation that ends it.
//!
//! Here a polynomial is *flat*: its N coefficients in order, then the first few again, negated. A
//! vector can so be loaded from any place, and X^e times the polynomial costs no pass of its own.
//!
//! These loops stay apart from the transform's first and last. Joined, they run out of registers on
//! AVX2, and a rotation takes a tenth longer.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::c64;

use crate::butterflies::{Butterflies, Complex};
use crate::material::Gadget;
use crate::ring::monomial;
use crate::vectors::{MAX_LANES, Vectors};

/// The coefficients that a flat polynomial repeats.
pub const OVERHANG: usize = MAX_LANES;
/// Adding and then subtracting this many units rounds an `f64` to whole units.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

/// The gadget's element of level 0, 1, ...: 1/B, 1/B², ...
#[inline(always)]
pub fn unit(gadget: Gadget, level: usize) -> f64 {
    f64::from_bits((1023 - (gadget.base_log.0 * (level + 1)) as u64) << 52)
}

pub fn flatten(flat: &mut [f64], folded: &[c64]) {
    let (low, high) = flat.split_at_mut(folded.len());
    for ((low, high), value) in low.iter_mut().zip(high).zip(folded) {
        (*low, *high) = (value.re, value.im);
    }
    renew_overhang(flat);
}

pub fn fold(folded: &mut [c64], flat: &[f64]) {
    let (low, high) = flat.split_at(folded.len());
    for ((&low, &high), value) in low.iter().zip(high).zip(folded) {
        *value = c64::new(low, high);
    }
}

#[inline(always)]
fn renew_overhang(flat: &mut [f64]) {
    let (polynomial, overhang) = flat.split_last_chunk_mut::<OVERHANG>().expect("it is flat");
    for (again, first) in overhang.iter_mut().zip(&polynomial[..OVERHANG]) {
        *again = -first;
    }
}

/// Writes the digits of flat polynomials where a transform of `width` polynomials takes them from,
/// and adds its results into flat polynomials.
#[derive(Clone, Copy)]
pub struct Decomposer<const W: usize, V: Vectors<W>> {
    pub v: V,
    pub width: usize,
}

impl<const W: usize, V: Vectors<W>> Decomposer<W, V> {
    /// Writes a polynomial times `scale` as the one numbered `row`.
    #[inline(always)]
    pub fn put_scaled(
        self,
        values: &mut [Complex<V::Reals>],
        row: usize,
        flat: &[f64],
        scale: f64,
    ) {
        let (v, (low, high), scale) = (self.v, Self::halves(flat), self.v.splat(scale));
        for ((values, &low), &high) in values.chunks_exact_mut(self.width).zip(low).zip(high) {
            values[row] = [v.mul(low, scale), v.mul(high, scale)];
        }
    }

    /// Writes the digits of a polynomial, or with `exponent` those of (X^exponent − 1) times it,
    /// from `row` on. `missed` receives what lies below the last digit.
    #[inline(always)]
    pub fn put_digits(
        self,
        values: &mut [Complex<V::Reals>],
        (row, gadget): (usize, Gadget),
        (flat, exponent): (&[f64], Option<usize>),
        mut missed: Option<&mut [Complex<V::Reals>]>,
    ) {
        let (v, (low, high), degree) = (self.v, Self::halves(flat), flat.len() - OVERHANG);
        let rows = row..row + gadget.level.0;
        let Some(exponent) = exponent else {
            for (i, values) in values.chunks_exact_mut(self.width).enumerate() {
                let rest = self.decompose(&mut values[rows.clone()], gadget, [low[i], high[i]]);
                if let Some(missed) = &mut missed {
                    missed[i] = rest;
                }
            }
            return;
        };
        // Until `wrap` vectors are done, neither half of the rotated polynomial meets X^N = −1.
        let wrap = (exponent % (degree / 2)).div_ceil(W);
        for (start, len) in [(0, wrap), (wrap, low.len() - wrap)] {
            let place = (start * W).wrapping_sub(exponent);
            let (from_low, low_sign) = self.times_monomial(flat, place, len);
            let (from_high, high_sign) =
                self.times_monomial(flat, place.wrapping_add(degree / 2), len);
            let (low, high) = (&low[start..][..len], &high[start..][..len]);
            let values = values[start * self.width..].chunks_exact_mut(self.width);
            for (i, values) in (0..len).zip(values) {
                let difference = [
                    v.mul_sub(v.load(&from_low[i]), low_sign, low[i]),
                    v.mul_sub(v.load(&from_high[i]), high_sign, high[i]),
                ];
                let rest = self.decompose(&mut values[rows.clone()], gadget, difference);
                if let Some(missed) = &mut missed {
                    missed[start + i] = rest;
                }
            }
        }
    }

    /// Adds the polynomial numbered `column` to `flat`, with half of `missed`.
    #[inline(always)]
    pub fn add_into(
        self,
        flat: &mut [f64],
        values: &[Complex<V::Reals>],
        column: usize,
        missed: Option<&[Complex<V::Reals>]>,
    ) {
        let (v, degree) = (self.v, flat.len() - OVERHANG);
        let (low, high) = cast_slice_mut(&mut flat[..degree]).split_at_mut(degree / 2 / W);
        let own = low.iter_mut().zip(high);
        for (i, ((low, high), values)) in own.zip(values.chunks_exact(self.width)).enumerate() {
            let mut sum = [*low, *high];
            if let Some(missed) = missed {
                sum = [
                    v.mul_add(missed[i][0], v.splat(0.5), sum[0]),
                    v.mul_add(missed[i][1], v.splat(0.5), sum[1]),
                ];
            }
            [*low, *high] = self.reduced(v.plus(sum, values[column]));
        }
        renew_overhang(flat);
    }

    /// Replaces `flat` by the polynomial numbered `column`.
    #[inline(always)]
    pub fn put_back(self, flat: &mut [f64], values: &[Complex<V::Reals>], column: usize) {
        let degree = flat.len() - OVERHANG;
        let (low, high) = cast_slice_mut(&mut flat[..degree]).split_at_mut(degree / 2 / W);
        for ((low, high), values) in low
            .iter_mut()
            .zip(high)
            .zip(values.chunks_exact(self.width))
        {
            [*low, *high] = self.reduced(values[column]);
        }
        renew_overhang(flat);
    }

    #[inline(always)]
    fn halves(flat: &[f64]) -> (&[V::Reals], &[V::Reals]) {
        let vectors: &[V::Reals] = cast_slice(&flat[..flat.len() - OVERHANG]);
        vectors.split_at(vectors.len() / 2)
    }

    /// `len` vectors from a place modulo 2N, and the sign that they have there.
    #[inline(always)]
    fn times_monomial(self, flat: &[f64], place: usize, len: usize) -> (&[[f64; W]], V::Reals) {
        let (place, flips) = monomial(place, flat.len() - OVERHANG);
        let sign = self.v.splat(if flips { -1.0 } else { 1.0 });
        (&flat[place..].as_chunks().0[..len], sign)
    }

    #[inline(always)]
    fn reduced(self, value: Complex<V::Reals>) -> Complex<V::Reals> {
        [self.v.fraction(value[0]), self.v.fraction(value[1])]
    }

    /// Each digit stays a multiple of its gadget element. Returns what the digits missed.
    #[inline(always)]
    fn decompose(
        self,
        digits: &mut [Complex<V::Reals>],
        gadget: Gadget,
        value: Complex<V::Reals>,
    ) -> Complex<V::Reals> {
        let (v, mut rest) = (self.v, self.reduced(value));
        for (level, digit) in digits.iter_mut().enumerate() {
            let rounder = [v.splat(ROUNDER * unit(gadget, level)); 2];
            *digit = v.minus(v.plus(rest, rounder), rounder);
            rest = v.minus(rest, *digit);
        }
        rest
    }
}
