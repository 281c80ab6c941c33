//! The FFT, as a walk through the tree: forward to each leaf, and inverse from it.
//!
//! Several polynomials are transformed as one, their vectors interleaved, so that even the lowest
//! nodes have a long loop under one root. The walk is depth first: what it works on shrinks until
//! it fits the first-level cache, and stays there until the inverse transform has passed it.

use bytemuck::cast_slice;
use pulp::c64;

use crate::butterflies::{Butterflies, Complex};
use crate::memory::ReadAhead;
use crate::tree::{Level, Tree};
use crate::vectors::Vectors;

#[inline(always)]
pub fn splat_roots<const W: usize, V: Vectors<W>>(v: V, w: &[c64; 3]) -> [Complex<V::Reals>; 3] {
    [splat(v, w[0]), splat(v, w[1]), splat(v, w[2])]
}

#[inline(always)]
pub fn splat<const W: usize, V: Vectors<W>>(v: V, value: c64) -> Complex<V::Reals> {
    [v.splat(value.re), v.splat(value.im)]
}

#[inline(always)]
fn quarters<T>(items: &mut [T]) -> [&mut [T]; 4] {
    let len = items.len() / 4;
    let (a, rest) = items.split_at_mut(len);
    let (b, rest) = rest.split_at_mut(len);
    let (c, rest) = rest.split_at_mut(len);
    [a, b, c, &mut rest[..len]]
}

/// One polynomial's values at one leaf.
pub type Leaf<R, const W: usize> = [Complex<R>; W];

/// The transform of `width` interleaved polynomials, in place.
pub struct Walk<'a, const W: usize, V: Vectors<W>> {
    v: V,
    width: usize,
    leaves: usize,
    levels: &'a [Level],
    leaf_roots: &'a [c64],
    lane_roots: &'a [Complex<V::Reals>],
}

impl<'a, const W: usize, V: Vectors<W>> Walk<'a, W, V> {
    #[inline(always)]
    pub fn new(v: V, tree: &'a Tree, width: usize) -> Self {
        Self {
            v,
            width,
            leaves: tree.leaves(),
            levels: &tree.levels,
            leaf_roots: &tree.leaf_roots,
            lane_roots: cast_slice(&tree.lane_roots),
        }
    }

    /// The same, less the butterflies of [`Tree::top`], which are left to the caller.
    #[inline(always)]
    pub fn below_top(self) -> Self {
        let levels = &self.levels[self.top().len()..];
        Self { levels, ..self }
    }

    /// Ends an inverse transform that stayed below the top.
    #[inline(always)]
    pub fn join_top(&self, values: &mut [Complex<V::Reals>]) {
        let mut idle = ReadAhead::over(&values[..0], 1, 0);
        for level in self.top() {
            self.node::<false, false>(values, level, 0, self.leaves, &mut idle);
        }
    }

    #[inline(always)]
    fn top(&self) -> &'a [Level] {
        &self.levels[..usize::from(self.levels.first().is_some_and(|top| top.radix == 4))]
    }

    /// Splits every node that begins with this leaf.
    #[inline(always)]
    pub fn descend<const SOON: bool>(
        &self,
        values: &mut [Complex<V::Reals>],
        leaf: usize,
        ahead: &mut ReadAhead<SOON>,
    ) {
        if !leaf.is_multiple_of(2) {
            return;
        }
        for level in self.levels {
            let span = self.span(level);
            if leaf & (span - 1) == 0 {
                self.node::<true, SOON>(values, level, leaf, span, ahead);
            }
        }
    }

    /// Joins every node that ends with this leaf.
    #[inline(always)]
    pub fn ascend<const SOON: bool>(
        &self,
        values: &mut [Complex<V::Reals>],
        leaf: usize,
        ahead: &mut ReadAhead<SOON>,
    ) {
        for level in self.levels.iter().rev() {
            let span = self.span(level);
            if (leaf + 1) & (span - 1) != 0 {
                return;
            }
            self.node::<false, SOON>(values, level, leaf + 1 - span, span, ahead);
        }
    }

    /// How many leaves a node of this level has.
    #[inline(always)]
    fn span(&self, level: &Level) -> usize {
        self.leaves >> level.roots.len().trailing_zeros()
    }

    /// The spectrum of each polynomial, at a leaf that has been descended to.
    ///
    /// Each half of the work has a loop of its own: the CPU overlaps short bodies far better.
    #[inline(always)]
    pub fn read_leaf<const SOON: bool>(
        &self,
        values: &[Complex<V::Reals>],
        leaf: usize,
        spectra: &mut [Leaf<V::Reals, W>],
        ahead: &mut ReadAhead<SOON>,
    ) {
        let (v, (shared, own), width) = (self.v, self.leaf_roots(leaf), spectra.len());
        let (values, mut parts) = (&values[leaf * W * width..][..W * width], [values; W]);
        for (i, part) in parts.iter_mut().enumerate() {
            *part = &values[i * width..][..width];
        }
        for (polynomial, spectrum) in spectra.iter_mut().enumerate() {
            ahead.long_step();
            let mut nodes = *spectrum;
            for (node, part) in nodes.iter_mut().zip(parts) {
                *node = part[polynomial];
            }
            *spectrum = v.transposed(v.split_in_lanes(nodes, &shared));
        }
        for spectrum in spectra {
            ahead.long_step();
            *spectrum = v.split_in_lanes(*spectrum, own);
        }
    }

    /// The inverse transform, from each polynomial's `spectrum`. `spectra` is room for the halfway results.
    #[inline(always)]
    pub fn write_leaf<const SOON: bool>(
        &self,
        values: &mut [Complex<V::Reals>],
        leaf: usize,
        spectra: &mut [Leaf<V::Reals, W>],
        ahead: &mut ReadAhead<SOON>,
        spectrum: impl Fn(usize) -> Leaf<V::Reals, W>,
    ) {
        let (v, (shared, own), width) = (self.v, self.leaf_roots(leaf), spectra.len());
        for (polynomial, halfway) in spectra.iter_mut().enumerate() {
            ahead.long_step();
            *halfway = v.join_lanes(spectrum(polynomial), own);
        }
        let values = &mut values[leaf * W * width..][..W * width];
        for (polynomial, spectrum) in spectra.iter().enumerate() {
            ahead.long_step();
            let nodes = v.join_lanes(v.transposed(*spectrum), &shared);
            for (i, node) in nodes.iter().enumerate() {
                values[i * width + polynomial] = *node;
            }
        }
    }

    #[inline(always)]
    fn leaf_roots(&self, leaf: usize) -> (Leaf<V::Reals, W>, &[Complex<V::Reals>]) {
        let (first, mut shared) = (leaf * (W - 1), [[self.v.splat(0.0); 2]; W]);
        for (shared, &root) in shared.iter_mut().zip(&self.leaf_roots[first..][..W - 1]) {
            *shared = splat(self.v, root);
        }
        (shared, &self.lane_roots[first..][..W - 1])
    }

    #[inline(always)]
    fn node<const FORWARD: bool, const SOON: bool>(
        &self,
        values: &mut [Complex<V::Reals>],
        level: &Level,
        first_leaf: usize,
        span: usize,
        ahead: &mut ReadAhead<SOON>,
    ) {
        let (v, leaf_len) = (self.v, W * self.width);
        let w = splat_roots(v, &level.roots[first_leaf >> span.trailing_zeros()]);
        let [a, b, c, d] = quarters(&mut values[first_leaf * leaf_len..][..span * leaf_len]);
        if level.radix == 4 {
            for i in 0..a.len() {
                ahead.short_step();
                let parts = [a[i], b[i], c[i], d[i]];
                [a[i], b[i], c[i], d[i]] = match FORWARD {
                    true => v.split_in_four(parts, w),
                    false => v.join_four(parts, w),
                };
            }
        } else {
            for i in 0..a.len() {
                ahead.short_step();
                let (low, high) = ([a[i], c[i]], [b[i], d[i]]);
                [[a[i], c[i]], [b[i], d[i]]] = match FORWARD {
                    true => [v.split_in_two(low, w[0]), v.split_in_two(high, w[0])],
                    false => [v.join_two(low, w[0]), v.join_two(high, w[0])],
                };
            }
        }
    }
}
