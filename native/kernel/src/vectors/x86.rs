//! AVX2 and AVX-512, through pulp's safe wrappers.

use std::arch::x86_64::{__m256d, __m512d, _MM_FROUND_NO_EXC, _MM_FROUND_TO_NEAREST_INT};

use pulp::x86::{V3, V4};

use super::{Job, Vectors};

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

pub fn on_avx512<J: Job>(job: J) -> J::Output {
    let avx512 = V4::try_new().expect("the CPU has AVX-512");
    avx512.vectorize(
        #[inline(always)]
        || job.with(avx512),
    )
}

pub fn on_avx2<J: Job>(job: J) -> J::Output {
    let avx2 = V3::try_new().expect("the CPU has AVX2");
    avx2.vectorize(
        #[inline(always)]
        || job.with(avx2),
    )
}

macro_rules! forward {
    ($($method:ident($($argument:ident),+) => $feature:ident.$intrinsic:ident;)+) => {$(
        #[inline(always)]
        fn $method(self, $($argument: Self::Reals),+) -> Self::Reals {
            self.$feature.$intrinsic($($argument),+)
        }
    )+};
}

impl Vectors<4> for V3 {
    type Reals = __m256d;

    forward! {
        add(a, b) => avx._mm256_add_pd;
        sub(a, b) => avx._mm256_sub_pd;
        mul(a, b) => avx._mm256_mul_pd;
        mul_add(a, b, c) => fma._mm256_fmadd_pd;
        mul_sub(a, b, c) => fma._mm256_fmsub_pd;
        neg_mul_add(a, b, c) => fma._mm256_fnmadd_pd;
    }

    #[inline(always)]
    fn splat(self, value: f64) -> __m256d {
        self.avx._mm256_set1_pd(value)
    }

    #[inline(always)]
    fn round(self, a: __m256d) -> __m256d {
        self.avx._mm256_round_pd::<NEAREST>(a)
    }

    #[inline(always)]
    fn transpose(self, [a, b, c, d]: [__m256d; 4]) -> [__m256d; 4] {
        let avx = self.avx;
        let low = [
            avx._mm256_permute2f128_pd::<0x20>(a, c),
            avx._mm256_permute2f128_pd::<0x20>(b, d),
        ];
        let high = [
            avx._mm256_permute2f128_pd::<0x31>(a, c),
            avx._mm256_permute2f128_pd::<0x31>(b, d),
        ];
        [
            avx._mm256_unpacklo_pd(low[0], low[1]),
            avx._mm256_unpackhi_pd(low[0], low[1]),
            avx._mm256_unpacklo_pd(high[0], high[1]),
            avx._mm256_unpackhi_pd(high[0], high[1]),
        ]
    }
}

impl Vectors<8> for V4 {
    type Reals = __m512d;

    forward! {
        add(a, b) => avx512f._mm512_add_pd;
        sub(a, b) => avx512f._mm512_sub_pd;
        mul(a, b) => avx512f._mm512_mul_pd;
        mul_add(a, b, c) => avx512f._mm512_fmadd_pd;
        mul_sub(a, b, c) => avx512f._mm512_fmsub_pd;
        neg_mul_add(a, b, c) => avx512f._mm512_fnmadd_pd;
    }

    #[inline(always)]
    fn splat(self, value: f64) -> __m512d {
        self.avx512f._mm512_set1_pd(value)
    }

    #[inline(always)]
    fn round(self, a: __m512d) -> __m512d {
        self.avx512f._mm512_roundscale_pd::<NEAREST>(a)
    }

    #[inline(always)]
    fn fraction(self, a: __m512d) -> __m512d {
        // SAFETY: a `V4` proves that the CPU has AVX-512DQ. pulp does not wrap this instruction.
        unsafe { std::arch::x86_64::_mm512_reduce_pd::<NEAREST>(a) }
    }

    #[inline(always)]
    fn transpose(self, rows: [__m512d; 8]) -> [__m512d; 8] {
        transpose_by_picking(
            rows,
            #[inline(always)]
            |a, lanes, b| {
                let lanes = bytemuck::cast(lanes);
                self.avx512f._mm512_permutex2var_pd(a, lanes, b)
            },
        )
    }
}

/// Each round exchanges one bit of the row's number with the same bit of the lane's. `pick` takes
/// the named lanes out of two rows' sixteen; it is an argument so that any CPU can test this.
#[inline(always)]
fn transpose_by_picking<R: Copy>(mut rows: [R; 8], pick: impl Fn(R, [u64; 8], R) -> R) -> [R; 8] {
    macro_rules! exchange {
        ($low:expr, $high:expr, $(($a:literal, $b:literal)),+) => {$(
            (rows[$a], rows[$b]) = (pick(rows[$a], $low, rows[$b]), pick(rows[$a], $high, rows[$b]));
        )+};
    }
    let (low, high) = ([0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]);
    exchange!(low, high, (0, 4), (1, 5), (2, 6), (3, 7));
    let (low, high) = ([0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]);
    exchange!(low, high, (0, 2), (1, 3), (4, 6), (5, 7));
    let (low, high) = ([0, 8, 2, 10, 4, 12, 6, 14], [1, 9, 3, 11, 5, 13, 7, 15]);
    exchange!(low, high, (0, 1), (2, 3), (4, 5), (6, 7));
    rows
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    #[test]
    fn three_rounds_of_picking_transpose() {
        let pick = |a: [usize; 8], lanes: [u64; 8], b| lanes.map(|i| [a, b].concat()[i as usize]);
        let rows = from_fn(|row| from_fn(|lane| 8 * row + lane));
        let columns = from_fn(|row| from_fn(|lane| 8 * lane + row));
        assert_eq!(super::transpose_by_picking(rows, pick), columns);
    }
}
