//! The two ends of a product. The tree's top split also turns, subtracts and decomposes its input,
//! and the last join adds into the accumulator, so neither costs a pass of its own.
//!
//! Here a polynomial is *flat*: its N coefficients in order, then the first few again, negated. A
//! vector can so be loaded from any place, as X^e times the polynomial needs. The top butterfly
//! takes one vector from each eighth of it: four real parts, then four imaginary ones.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::c64;

use crate::butterflies::{Butterflies, Complex};
use crate::material::Gadget;
use crate::memory::ReadAhead;
use crate::transform::{quarters, splat_roots};
use crate::vectors::{MOST_LANES, Vectors};

/// The coefficients that a flat polynomial repeats.
pub const OVERHANG: usize = MOST_LANES;
/// Adding and then subtracting this many units rounds an `f64` to whole units.
const ROUNDER: f64 = (3u64 << 51) as f64;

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

/// Eight slices of the same length, one for each eighth.
macro_rules! eighths {
    ($t:ident => $value:expr) => {
        eighths!(@ $t => $value; 0 1 2 3 4 5 6 7)
    };
    (@ $t:ident => $value:expr; $($each:literal)+) => {
        [$({ let $t: usize = $each; $value }),+]
    };
}

/// The top of the tree, for `width` interleaved polynomials.
pub struct Top<const W: usize, V: Vectors<W>> {
    v: V,
    roots: [Complex<V::Reals>; 3],
    width: usize,
}

impl<const W: usize, V: Vectors<W>> Top<W, V> {
    #[inline(always)]
    pub fn new(v: V, roots: &[c64; 3], width: usize) -> Self {
        let roots = splat_roots(v, roots);
        Self { v, roots, width }
    }

    /// Splits a polynomial as it is, into the place `row` of `values`.
    #[inline(always)]
    pub fn split(&self, values: &mut [Complex<V::Reals>], row: usize, flat: &[f64]) {
        let (own, count) = Self::vectors(flat);
        let mut parts = quarters(values);
        for i in 0..count {
            self.put(
                &mut parts,
                i * self.width + row,
                eighths!(t => own[t * count + i]),
            );
        }
    }

    /// Splits the digits of a polynomial, or with `turn` those of (X^turn − 1) times it, into the
    /// places from `row` on. `missed` receives what lies below the last digit.
    #[inline(always)]
    pub fn split_digits(
        &self,
        values: &mut [Complex<V::Reals>],
        (row, gadget): (usize, Gadget),
        (flat, turn): (&[f64], Option<usize>),
        mut missed: Option<&mut [[V::Reals; 8]]>,
        ahead: &mut ReadAhead,
    ) {
        let (v, (own, count), degree) = (self.v, Self::vectors(flat), flat.len() - OVERHANG);
        let mut parts = quarters(values);
        let Some(turn) = turn else {
            for i in 0..count {
                let rest = eighths!(t => own[t * count + i]);
                let rest = self.put_digits(&mut parts, i * self.width + row, gadget, rest);
                if let Some(missed) = &mut missed {
                    missed[i] = rest;
                }
            }
            return;
        };
        // Until `wrap` vectors are done, no eighth of the turned polynomial meets X^N = −1.
        let wrap = (turn % (degree / 8)).div_ceil(W);
        for (start, len) in [(0, wrap), (wrap, count - wrap)] {
            let places = eighths!(t => ((t * count + start) * W).wrapping_sub(turn));
            let signs = eighths!(t => v.splat(if places[t] & degree == 0 { 1.0 } else { -1.0 }));
            let turned = eighths!(t => &flat[places[t] & (degree - 1)..].as_chunks::<W>().0[..len]);
            let own = eighths!(t => &own[t * count + start..][..len]);
            for i in 0..len {
                ahead.step();
                let rest = eighths!(t => v.mul_sub(v.load(&turned[t][i]), signs[t], own[t][i]));
                let place = (start + i) * self.width + row;
                let rest = self.put_digits(&mut parts, place, gadget, rest);
                if let Some(missed) = &mut missed {
                    missed[start + i] = rest;
                }
            }
        }
    }

    /// Adds the polynomial at the place `column` to `flat`, with half of `missed`.
    #[inline(always)]
    pub fn join_into(
        &self,
        flat: &mut [f64],
        values: &mut [Complex<V::Reals>],
        column: usize,
        missed: Option<&[[V::Reals; 8]]>,
        ahead: &mut ReadAhead,
    ) {
        let (v, degree) = (self.v, flat.len() - OVERHANG);
        let own: &mut [V::Reals] = cast_slice_mut(&mut flat[..degree]);
        let (count, [a, b, c, d]) = (own.len() / 8, quarters(values));
        let mut own = own.chunks_exact_mut(count);
        let own = eighths!(_t => own.next().expect("there are eight"));
        for i in 0..count {
            ahead.step();
            let place = i * self.width + column;
            let joined = v.join_four([a[place], b[place], c[place], d[place]], self.roots);
            let mut sums = eighths!(t => own[t][i]);
            if let Some(missed) = missed {
                sums = eighths!(t => v.mul_add(missed[i][t], v.splat(0.5), sums[t]));
            }
            eighths!(t => own[t][i] = self.reduced(v.add(sums[t], joined[t % 4][t / 4])));
        }
        renew_overhang(flat);
    }

    /// A flat polynomial's vectors, and how many make an eighth.
    #[inline(always)]
    fn vectors(flat: &[f64]) -> (&[V::Reals], usize) {
        let own: &[V::Reals] = cast_slice(&flat[..flat.len() - OVERHANG]);
        (own, own.len() / 8)
    }

    #[inline(always)]
    fn reduced(&self, value: V::Reals) -> V::Reals {
        self.v.sub(value, self.v.round(value))
    }

    /// Each digit stays a multiple of its gadget element. Returns what the digits missed.
    #[inline(always)]
    fn put_digits(
        &self,
        parts: &mut [&mut [Complex<V::Reals>]; 4],
        place: usize,
        gadget: Gadget,
        values: [V::Reals; 8],
    ) -> [V::Reals; 8] {
        let (v, mut rest) = (self.v, eighths!(t => self.reduced(values[t])));
        for level in 0..gadget.level.0 {
            let rounder = v.splat(ROUNDER * unit(gadget, level));
            let digits = eighths!(t => v.sub(v.add(rest[t], rounder), rounder));
            rest = eighths!(t => v.sub(rest[t], digits[t]));
            self.put(parts, place + level, digits);
        }
        rest
    }

    #[inline(always)]
    fn put(&self, parts: &mut [&mut [Complex<V::Reals>]; 4], place: usize, x: [V::Reals; 8]) {
        let folded = [[x[0], x[4]], [x[1], x[5]], [x[2], x[6]], [x[3], x[7]]];
        let [a, b, c, d] = parts;
        [a[place], b[place], c[place], d[place]] = self.v.split_in_four(folded, self.roots);
    }
}
