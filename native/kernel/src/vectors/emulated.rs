//! Vectors as plain arrays: the portable path, and the definition of what the others compute.

use bytemuck::Pod;

use super::{PORTABLE_FUSES, Vectors};

/// Adding and then subtracting it rounds an `f64` to an integer.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// `FUSED` says whether a multiply-add rounds once or twice.
#[derive(Clone, Copy)]
pub struct Emulated<const FUSED: bool>;

/// Only the portable path is inlined. The others serve tests, and would take minutes to compile.
macro_rules! by_lane {
    ($lane:ident => $value:expr) => {
        if FUSED == PORTABLE_FUSES {
            let mut result = [0.0; W];
            for ($lane, slot) in result.iter_mut().enumerate() {
                *slot = $value;
            }
            result
        } else {
            out_of_line(|$lane| $value)
        }
    };
}

#[inline(never)]
fn out_of_line<const W: usize>(value: impl Fn(usize) -> f64) -> [f64; W] {
    std::array::from_fn(value)
}

impl<const FUSED: bool> Emulated<FUSED> {
    #[inline(always)]
    fn scalar_mul_add(a: f64, b: f64, c: f64) -> f64 {
        if FUSED { a.mul_add(b, c) } else { a * b + c }
    }
}

impl<const W: usize, const FUSED: bool> Vectors<W> for Emulated<FUSED>
where
    [f64; W]: Pod,
{
    type Reals = [f64; W];

    #[inline(always)]
    fn splat(self, value: f64) -> [f64; W] {
        [value; W]
    }

    #[inline(always)]
    fn add(self, a: [f64; W], b: [f64; W]) -> [f64; W] {
        by_lane!(i => a[i] + b[i])
    }

    #[inline(always)]
    fn sub(self, a: [f64; W], b: [f64; W]) -> [f64; W] {
        by_lane!(i => a[i] - b[i])
    }

    #[inline(always)]
    fn mul(self, a: [f64; W], b: [f64; W]) -> [f64; W] {
        by_lane!(i => a[i] * b[i])
    }

    #[inline(always)]
    fn mul_add(self, a: [f64; W], b: [f64; W], c: [f64; W]) -> [f64; W] {
        by_lane!(i => Self::scalar_mul_add(a[i], b[i], c[i]))
    }

    #[inline(always)]
    fn mul_sub(self, a: [f64; W], b: [f64; W], c: [f64; W]) -> [f64; W] {
        by_lane!(i => Self::scalar_mul_add(a[i], b[i], -c[i]))
    }

    #[inline(always)]
    fn neg_mul_add(self, a: [f64; W], b: [f64; W], c: [f64; W]) -> [f64; W] {
        by_lane!(i => Self::scalar_mul_add(-a[i], b[i], c[i]))
    }

    #[inline(always)]
    fn round(self, a: [f64; W]) -> [f64; W] {
        by_lane!(i => a[i] + ROUNDER - ROUNDER)
    }

    #[inline(always)]
    fn transpose(self, rows: [[f64; W]; W]) -> [[f64; W]; W] {
        let mut columns = rows;
        for (j, column) in columns.iter_mut().enumerate() {
            *column = by_lane!(i => rows[i][j]);
        }
        columns
    }
}
