//! The blind rotation under tfhe-rs's multi-bit keys (Zhou et al., 2018; Joye and Paillier, 2022).
//!
//! A group of g secret bits has 2^g GGSWs, of which the one for its value holds 1. A step multiplies
//! the accumulator by their sum, each times the monomial of its value. That sum is taken leaf by
//! leaf in the Fourier domain, so one pair of transforms serves the whole group.

use aligned_vec::{AVec, avec};
use bytemuck::{cast_slice, cast_slice_mut};
use pulp::c64;
use tfhe::core_crypto::prelude::DecompositionLevelCount;

use crate::butterflies::{Butterflies, Complex};
use crate::decomposition::{Decomposer, OVERHANG};
use crate::material::Gadget;
use crate::matrix::Matrix;
use crate::memory::ReadAhead;
use crate::transform::{Leaf, Walk};
use crate::vectors::{Job, MAX_LANES, Vectors};

/// tfhe-rs has groups of two to four bits.
pub const MAX_GROUPING: usize = 4;

/// One thread's buffer for the steps.
pub struct GroupMultiplier(AVec<f64>);

impl GroupMultiplier {
    pub fn new() -> Self {
        Self(avec![])
    }

    /// Replaces the flat `glwe` by its product with the group's GGSW, while `upcoming` is fetched.
    /// The first GGSW's monomial is 1, and `exponents` are the others'.
    pub fn step(
        &mut self,
        glwe: &mut [f64],
        group: Matrix<'_>,
        exponents: &[usize],
        upcoming: &[f64],
    ) {
        let layout = group.layout;
        let (degree, polynomials) = (layout.ring.degree(), layout.rows + layout.columns());
        assert_eq!(glwe.len(), layout.columns() * (degree + OVERHANG));
        assert_eq!(exponents.len() + 1, layout.terms);
        let leaves = polynomials + 2 * layout.terms;
        self.0.resize(
            2 * MAX_LANES * MAX_LANES * leaves + polynomials * degree,
            0.0,
        );
        let step = Step {
            glwe,
            group,
            exponents,
            scratch: &mut self.0,
            upcoming,
        };
        layout.tree.instructions.dispatch(layout.tree.lanes, step);
    }
}

struct Step<'a> {
    glwe: &'a mut [f64],
    group: Matrix<'a>,
    exponents: &'a [usize],
    scratch: &'a mut [f64],
    upcoming: &'a [f64],
}

impl Job for Step<'_> {
    type Output = ();

    #[inline(always)]
    fn with<const W: usize, V: Vectors<W>>(self, v: V) {
        let layout = self.group.layout;
        let (tree, rows, columns, terms) =
            (&*layout.tree, layout.rows, layout.columns(), layout.terms);
        let (degree, leaves, circle) = (layout.ring.degree(), tree.leaves(), tree.circle());
        let scratch: &mut [Complex<V::Reals>] = cast_slice_mut(self.scratch);
        let (lane_parts, scratch) = scratch.split_at_mut(terms - 1);
        let (spectra, scratch) = scratch.split_at_mut(W * (rows + columns + terms - 1));
        let (spectra, products) = spectra.as_chunks_mut::<W>().0.split_at_mut(rows);
        let (products, monomials) = products.split_at_mut(columns);
        // With as many sums as digits, each leaf's sums take the place of its digits.
        let digits = 0..W * leaves * rows;
        let first_sum = if rows == columns { 0 } else { digits.end };
        let sums = first_sum..first_sum + W * leaves * columns;
        let passes = (rows + columns) * leaves;
        let long_steps = 2 * passes + leaves * rows * columns * terms / 2;
        let mut ahead = ReadAhead::over(
            self.upcoming,
            passes * tree.levels.len() * W / 4,
            long_steps,
        );

        // X^e at ζ^(4j + 1), where j is a vector's part plus a lane's.
        let power =
            |exponent: usize, turn: usize| circle[exponent.wrapping_mul(turn) & (2 * degree - 1)];
        for (part, &exponent) in lane_parts.iter_mut().zip(self.exponents) {
            let lanes: [c64; W] =
                std::array::from_fn(|lane| power(exponent, 4 * tree.frequencies[lane]));
            *part = [
                v.load(&lanes.map(|value| value.re)),
                v.load(&lanes.map(|value| value.im)),
            ];
        }

        let decomposer = Decomposer { v, width: rows };
        for (index, flat) in self.glwe.chunks(degree + OVERHANG).enumerate() {
            let (values, gadget) = (&mut scratch[digits.clone()], layout.gadget);
            let level = DecompositionLevelCount(1);
            // A count of levels that the compiler knows unrolls their loop.
            match gadget.level.0 {
                1 => decomposer.put_digits(
                    values,
                    (index, Gadget { level, ..gadget }),
                    (flat, None),
                    None,
                ),
                levels => {
                    decomposer.put_digits(values, (index * levels, gadget), (flat, None), None)
                }
            }
        }

        let (down, up) = (Walk::new(v, tree, rows), Walk::new(v, tree, columns));
        let entries = cast_slice::<_, Complex<V::Reals>>(self.group.values)
            .as_chunks::<W>()
            .0;
        for (leaf, entries) in entries.chunks_exact(rows * columns * terms).enumerate() {
            let values = &mut scratch[digits.clone()];
            down.descend(values, leaf, &mut ahead);
            down.read_leaf(values, leaf, spectra, &mut ahead);
            let turns: [usize; W] =
                std::array::from_fn(|i| 4 * tree.frequencies[(leaf * W + i) * W] + 1);
            for ((monomial, &exponent), &lanes) in
                monomials.iter_mut().zip(self.exponents).zip(&*lane_parts)
            {
                for i in 0..W {
                    let own = power(exponent, turns[i]);
                    monomial[i] = v.times(lanes, [v.splat(own.re), v.splat(own.im)]);
                }
            }
            for (product, entries) in products.iter_mut().zip(entries.chunks_exact(rows * terms)) {
                *product = [[v.splat(0.0); 2]; W];
                for (digit, entries) in spectra.iter().zip(entries.chunks_exact(terms)) {
                    let entry = combined(v, entries, monomials, &mut ahead);
                    for i in 0..W {
                        product[i] = v.plus_times(product[i], digit[i], entry[i]);
                    }
                }
            }
            let values = &mut scratch[sums.clone()];
            up.write_leaf(
                values,
                leaf,
                &mut spectra[..columns],
                &mut ahead,
                #[inline(always)]
                |column| products[column],
            );
            up.ascend(values, leaf, &mut ahead);
        }

        let decomposer = Decomposer { v, width: columns };
        for (column, flat) in self.glwe.chunks_mut(degree + OVERHANG).enumerate() {
            decomposer.put_back(flat, &scratch[sums.clone()], column);
        }
    }
}

/// One entry of the group's GGSW, at one leaf.
#[inline(always)]
fn combined<const W: usize, V: Vectors<W>>(
    v: V,
    entries: &[Leaf<V::Reals, W>],
    monomials: &[Leaf<V::Reals, W>],
    ahead: &mut ReadAhead,
) -> Leaf<V::Reals, W> {
    let mut sum = entries[0];
    for (index, (entry, monomial)) in entries[1..].iter().zip(monomials).enumerate() {
        if index % 2 == 0 {
            ahead.long_step();
        }
        for i in 0..W {
            sum[i] = v.plus_times(sum[i], entry[i], monomial[i]);
        }
    }
    sum
}
