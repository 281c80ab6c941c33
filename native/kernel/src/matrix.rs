//! GLWE rows in the Fourier domain, laid out in the order in which a product reads them.

use std::sync::Arc;

use aligned_vec::avec;
use bytemuck::cast_slice_mut;
use pulp::c64;

use crate::butterflies::Complex;
use crate::decomposition::{Decomposer, OVERHANG, flatten, unit};
use crate::material::Gadget;
use crate::memory::{Pages, ReadAhead};
use crate::ring::Ring;
use crate::transform::Walk;
use crate::tree::Tree;
use crate::vectors::{InstructionSet, Job, Vectors};

/// A matrix has one row a level for each input polynomial, and a GLWE in each row. A GGSW is one.
///
/// Its values lie by leaf, then column, then row. Each row is divided by its gadget element and by
/// N/2, which saves the digits and the inverse transform their scaling.
#[derive(Clone)]
pub struct Layout {
    pub ring: Ring,
    pub gadget: Gadget,
    pub rows: usize,
    pub tree: Arc<Tree>,
}

/// Matrices of one layout, one after another.
pub struct Matrices {
    pub layout: Layout,
    pub values: Pages<f64>,
}

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub layout: &'a Layout,
    pub values: &'a [f64],
}

impl Matrices {
    pub fn zeroed(layout: Layout, count: usize) -> Self {
        let values = Pages::zeroed(count * layout.len());
        Self { layout, values }
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.layout.len()
    }

    pub fn get(&self, index: usize) -> Matrix<'_> {
        let (layout, len) = (&self.layout, self.layout.len());
        let values = &self.values[index * len..][..len];
        Matrix { layout, values }
    }
}

impl Layout {
    pub fn new(ring: Ring, gadget: Gadget, rows: usize, instructions: InstructionSet) -> Self {
        let tree = Tree::of(ring.degree(), instructions);
        Self {
            ring,
            gadget,
            rows,
            tree,
        }
    }

    /// The `f64` values of one matrix.
    pub fn len(&self) -> usize {
        self.rows * self.ring.glwe_words()
    }

    pub fn columns(&self) -> usize {
        self.ring.rank() + 1
    }

    /// Fills a matrix with the transforms of these GLWE rows.
    pub fn transform(&self, matrix: &mut [f64], glwes: &[c64]) {
        assert_eq!((matrix.len(), 2 * glwes.len()), (self.len(), self.len()));
        let job = Transforming(self, matrix, glwes);
        self.tree.instructions.dispatch(self.tree.lanes, job);
    }

    /// Fills a matrix from another transform's results, with no rounding. `value(row, column, j)`
    /// is that polynomial of the torus at ζ^(4j + 1), where ζ is exp(iπ/N).
    pub fn reorder(&self, matrix: &mut [f64], value: impl Fn(usize, usize, usize) -> c64) {
        let lanes = self.tree.lanes;
        for (place, leaf) in matrix.chunks_mut(2 * lanes * lanes).enumerate() {
            let (row, column) = (place % self.rows, place / self.rows % self.columns());
            let first = place / self.rows / self.columns() * lanes * lanes;
            let (scale, frequencies) = (self.scale(row), &self.tree.frequencies[first..]);
            for (vector, frequencies) in leaf.chunks_mut(2 * lanes).zip(frequencies.chunks(lanes)) {
                for (lane, &frequency) in frequencies.iter().enumerate() {
                    let value = value(row, column, frequency) * scale;
                    (vector[lane], vector[lanes + lane]) = (value.re, value.im);
                }
            }
        }
    }

    fn scale(&self, row: usize) -> f64 {
        1.0 / (unit(self.gadget, row % self.gadget.level.0) * self.ring.half() as f64)
    }
}

struct Transforming<'a>(&'a Layout, &'a mut [f64], &'a [c64]);

impl Job for Transforming<'_> {
    type Output = ();

    #[inline(always)]
    fn with<const W: usize, V: Vectors<W>>(self, v: V) {
        let Self(layout, matrix, glwes) = self;
        let (ring, tree, width) = (layout.ring, &*layout.tree, layout.columns());
        let (decomposer, walk) = (Decomposer { v, width }, Walk::new(v, tree, width));
        let mut spectra = vec![[[v.splat(0.0); 2]; W]; width];
        let (mut flat, mut buffer) = (
            avec![0.0; ring.degree() + OVERHANG],
            avec![0.0; ring.glwe_words()],
        );
        let matrix = cast_slice_mut::<_, Complex<V::Reals>>(matrix)
            .as_chunks_mut::<W>()
            .0;
        let (values, mut idle) = (
            cast_slice_mut(&mut buffer),
            <ReadAhead>::over(&glwes[..0], 1, 0),
        );
        for (row, glwe) in glwes.chunks(ring.glwe_len()).enumerate() {
            let scale = layout.scale(row);
            for (column, polynomial) in glwe.chunks(ring.half()).enumerate() {
                flatten(&mut flat, polynomial);
                decomposer.put_scaled(values, column, &flat, scale);
            }
            for leaf in 0..tree.leaves() {
                walk.descend(values, leaf, &mut idle);
                walk.read_leaf(values, leaf, &mut spectra, &mut idle);
                for (column, spectrum) in spectra.iter().enumerate() {
                    matrix[(leaf * width + column) * layout.rows + row] = *spectrum;
                }
            }
        }
    }
}
