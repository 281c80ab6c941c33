//! One node of the transform's tree, on vectors.
//!
//! A polynomial modulo X^(rm) − c is r parts of m coefficients. A butterfly evaluates them, as a
//! polynomial in X^m, at the r roots of c: w, then w times each further r-th root of unity. The
//! inverse gives r times the parts.

use crate::vectors::Vectors;

/// Real parts, then imaginary parts, so that no product shuffles lanes.
pub type Complex<R> = [R; 2];

/// Shorthand for a vector of complex numbers.
type C<V, const W: usize> = Complex<<V as Vectors<W>>::Reals>;

pub trait Butterflies<const W: usize>: Vectors<W> {
    #[inline(always)]
    fn plus(self, a: C<Self, W>, b: C<Self, W>) -> C<Self, W> {
        [self.add(a[0], b[0]), self.add(a[1], b[1])]
    }

    #[inline(always)]
    fn minus(self, a: C<Self, W>, b: C<Self, W>) -> C<Self, W> {
        [self.sub(a[0], b[0]), self.sub(a[1], b[1])]
    }

    /// a + i·b and a − i·b
    #[inline(always)]
    fn plus_minus_i(self, a: C<Self, W>, b: C<Self, W>) -> [C<Self, W>; 2] {
        [
            [self.sub(a[0], b[1]), self.add(a[1], b[0])],
            [self.add(a[0], b[1]), self.sub(a[1], b[0])],
        ]
    }

    #[inline(always)]
    fn times(self, a: C<Self, W>, w: C<Self, W>) -> C<Self, W> {
        [
            self.neg_mul_add(a[1], w[1], self.mul(a[0], w[0])),
            self.mul_add(a[0], w[1], self.mul(a[1], w[0])),
        ]
    }

    /// a / w, for w on the unit circle.
    #[inline(always)]
    fn over(self, a: C<Self, W>, w: C<Self, W>) -> C<Self, W> {
        [
            self.mul_add(a[1], w[1], self.mul(a[0], w[0])),
            self.neg_mul_add(a[0], w[1], self.mul(a[1], w[0])),
        ]
    }

    /// sum + a·w
    #[inline(always)]
    fn plus_times(self, sum: C<Self, W>, a: C<Self, W>, w: C<Self, W>) -> C<Self, W> {
        [
            self.neg_mul_add(a[1], w[1], self.mul_add(a[0], w[0], sum[0])),
            self.mul_add(a[1], w[0], self.mul_add(a[0], w[1], sum[1])),
        ]
    }

    /// Taking a − w·b as 2a − (a + w·b) would save two operations, and add a tenth to the error.
    #[inline(always)]
    fn split_in_two(self, [a, b]: [C<Self, W>; 2], w: C<Self, W>) -> [C<Self, W>; 2] {
        let product = self.times(b, w);
        [self.plus(a, product), self.minus(a, product)]
    }

    #[inline(always)]
    fn join_two(self, [a, b]: [C<Self, W>; 2], w: C<Self, W>) -> [C<Self, W>; 2] {
        [self.plus(a, b), self.over(self.minus(a, b), w)]
    }

    /// `w` is a root with its square and its cube.
    #[inline(always)]
    fn split_in_four(self, [a, b, c, d]: [C<Self, W>; 4], w: [C<Self, W>; 3]) -> [C<Self, W>; 4] {
        let (b, d) = (self.times(b, w[0]), self.times(d, w[2]));
        let (odd_sum, odd_difference) = (self.plus(b, d), self.minus(b, d));
        let [sum, difference] = self.split_in_two([a, c], w[1]);
        let [second, fourth] = self.plus_minus_i(difference, odd_difference);
        [
            self.plus(sum, odd_sum),
            second,
            self.minus(sum, odd_sum),
            fourth,
        ]
    }

    #[inline(always)]
    fn join_four(self, [a, b, c, d]: [C<Self, W>; 4], w: [C<Self, W>; 3]) -> [C<Self, W>; 4] {
        let (sum, odd_sum) = (self.plus(a, c), self.plus(b, d));
        let [fourth, second] = self.plus_minus_i(self.minus(a, c), self.minus(b, d));
        [
            self.plus(sum, odd_sum),
            self.over(second, w[0]),
            self.over(self.minus(sum, odd_sum), w[1]),
            self.over(fourth, w[2]),
        ]
    }

    /// A split into W, by the W − 1 roots that `w` gives.
    #[inline(always)]
    fn split_in_lanes(self, mut parts: [C<Self, W>; W], w: &[C<Self, W>]) -> [C<Self, W>; W] {
        if W == 8 {
            for i in 0..W / 2 {
                [parts[i], parts[i + W / 2]] =
                    self.split_in_two([parts[i], parts[i + W / 2]], w[0]);
            }
        }
        for (i, four) in parts.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let first = W / 8 + 3 * i;
            *four = self.split_in_four(*four, [w[first], w[first + 1], w[first + 2]]);
        }
        parts
    }

    #[inline(always)]
    fn join_lanes(self, mut parts: [C<Self, W>; W], w: &[C<Self, W>]) -> [C<Self, W>; W] {
        for (i, four) in parts.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let first = W / 8 + 3 * i;
            *four = self.join_four(*four, [w[first], w[first + 1], w[first + 2]]);
        }
        if W == 8 {
            for i in 0..W / 2 {
                [parts[i], parts[i + W / 2]] = self.join_two([parts[i], parts[i + W / 2]], w[0]);
            }
        }
        parts
    }

    #[inline(always)]
    fn transposed(self, mut square: [C<Self, W>; W]) -> [C<Self, W>; W] {
        let (mut re, mut im) = ([square[0][0]; W], [square[0][1]; W]);
        for i in 0..W {
            [re[i], im[i]] = square[i];
        }
        let (re, im) = (self.transpose(re), self.transpose(im));
        for i in 0..W {
            square[i] = [re[i], im[i]];
        }
        square
    }
}

impl<const W: usize, V: Vectors<W>> Butterflies<W> for V {}
