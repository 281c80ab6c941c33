//! A multi-bit key in the Fourier domain, as sums and differences, in the order of their reading.

use std::sync::Arc;

use aligned_vec::avec;
use pulp::c64;
use tfhe::core_crypto::prelude::*;

use super::MultiBitShape;
use crate::error::Error;
use crate::key::{rotation_shape, stock_row};
use crate::material::{Recipe, fill_in_pieces};
use crate::matrix::Layout;
use crate::memory::Pages;
use crate::product::unit;
use crate::stock_fft::places_of_frequencies;
use crate::tree::Tree;

/// Its values lie by step, leaf, slot, column, row and term. The terms are the sines' and then the
/// cosines'. An unrolled key lacks the first cosine's, which is the gadget matrix less the others.
pub struct MultiBitKey {
    pub(super) shape: MultiBitShape,
    /// Of the accumulator's ring.
    pub(super) tree: Arc<Tree>,
    pub(super) slots: Slots,
    pub(super) values: Pages<f64>,
}

/// A polynomial in X^ν has the same value at ν frequencies of a leaf, and the key holds it once.
pub(super) struct Slots {
    /// The stored vector that serves each vector of a leaf, and how many are stored.
    pub of_vectors: Vec<usize>,
    pub vectors: usize,
    /// The same for the lanes, which repeat only once all vectors are alike.
    pub of_lanes: Vec<usize>,
    pub lanes: usize,
}

impl Slots {
    fn new(tree: &Tree, extension: usize) -> Self {
        let (width, half) = (tree.lanes, tree.frequencies.len() / extension);
        // Frequencies are numbered as they first appear.
        let number = |stride: usize| {
            let (mut seen, own) = (vec![], tree.frequencies.iter().step_by(stride).take(width));
            let slots = Vec::from_iter(own.map(|frequency| {
                seen.iter()
                    .position(|&j| j == frequency % half)
                    .unwrap_or_else(|| {
                        seen.push(frequency % half);
                        seen.len() - 1
                    })
            }));
            (slots, seen.len())
        };
        let ((of_vectors, vectors), (of_lanes, lanes)) = (number(width), number(1));
        Self {
            of_vectors,
            vectors,
            of_lanes,
            lanes,
        }
    }

    /// The key's frequency at each place: by leaf, stored vector and stored lane.
    fn frequencies(&self, tree: &Tree, extension: usize) -> Vec<usize> {
        let (width, half) = (tree.lanes, tree.frequencies.len() / extension);
        let mut stored = vec![0; half];
        for (place, frequency) in tree.frequencies.iter().enumerate() {
            let (leaf, vector, lane) =
                (place / width / width, place / width % width, place % width);
            let vector = leaf * self.vectors + self.of_vectors[vector];
            stored[vector * self.lanes + self.of_lanes[lane]] = frequency % half;
        }
        stored
    }
}

impl MultiBitKey {
    /// A key whose GGSWs `rows` gives by index, each as GLWE ciphertexts modulo 2^64.
    ///
    /// # Panics
    /// If a GGSW has another size than the shape's.
    pub fn from_rows(
        shape: MultiBitShape,
        go_on: &mut dyn FnMut() -> bool,
        rows: &(dyn Fn(usize) -> Vec<u64> + Sync),
    ) -> Result<Self, Error> {
        let (classic, ring) = (shape.classic, shape.ring());
        // One GLWE at a time, scaled as a gadget's first row. That factor is taken out again.
        let layout = Layout::new(ring, classic.gadget, 1, classic.instructions);
        let (width, columns) = (layout.tree.lanes, layout.columns());
        let mut places = vec![0; ring.half()];
        for (place, &frequency) in layout.tree.frequencies.iter().enumerate() {
            let (leaf, vector, lane) =
                (place / width / width, place / width % width, place % width);
            places[frequency] = 2 * width * (leaf * columns * width + vector) + lane;
        }
        let unscale = unit(classic.gadget, 0) * ring.half() as f64;
        Self::filled(shape, go_on, &|ggsw, frequencies| {
            let (words, mut matrix) = (rows(ggsw), avec![0.0; layout.len()]);
            assert_eq!(words.len(), classic.rows() * ring.glwe_words());
            let mut spectra = Vec::with_capacity(words.len() / 2);
            for glwe in words.chunks(ring.glwe_words()) {
                layout.transform(&mut matrix, &ring.fold(glwe));
                for column in 0..columns {
                    let own = &matrix[2 * width * width * column..];
                    let value = |&j: &usize| c64::new(own[places[j]], own[places[j] + width]);
                    spectra.extend(frequencies.iter().map(|j| value(j) * unscale));
                }
            }
            spectra
        })
    }

    /// A key for measurements, made from a seed or blank.
    pub fn new(
        shape: MultiBitShape,
        recipe: Option<&Recipe>,
        go_on: &mut dyn FnMut() -> bool,
    ) -> Result<Self, Error> {
        let Some(recipe) = recipe else {
            return Self::from_rows(shape, go_on, &|ggsw| shape.classic.blank_rows(ggsw));
        };
        recipe.check(shape.source(), shape.ring().dimension(), 64)?;
        let source = &shape.indicators(recipe.source);
        let recipe = Recipe { source, ..*recipe };
        Self::from_rows(shape, go_on, &|ggsw| {
            shape.ggsws().seeded_rows(&recipe, ggsw)
        })
    }

    /// From tfhe-rs's Fourier form, which is all that a server key holds.
    pub fn from_tfhe_rs(key: &FourierLweMultiBitBootstrapKeyOwned) -> Result<Self, Error> {
        let sizes = (
            key.input_lwe_dimension(),
            key.glwe_size(),
            key.polynomial_size(),
        );
        let classic = rotation_shape(
            sizes,
            key.decomposition_base_log(),
            key.decomposition_level_count(),
        )?;
        let shape = MultiBitShape::of_tfhe_rs(classic, key.grouping_factor().0)?;
        let (ring, rows, stock) = (shape.ring(), classic.rows(), key.as_view().data());
        let places = places_of_frequencies(ring.polynomial_size());
        Self::filled(shape, &mut || true, &|ggsw, frequencies| {
            let mut spectra = Vec::with_capacity(rows * ring.glwe_len());
            for row in 0..rows {
                let glwe = &stock[(ggsw * rows + stock_row(classic, row)) * ring.glwe_len()..];
                for polynomial in glwe[..ring.glwe_len()].chunks(ring.half()) {
                    spectra.extend(frequencies.iter().map(|&j| polynomial[places[j]]));
                }
            }
            spectra
        })
    }

    pub fn shape(&self) -> MultiBitShape {
        self.shape
    }

    /// `spectra` gives a GGSW's polynomials, by row and column, at the frequencies that it is told.
    fn filled(
        shape: MultiBitShape,
        go_on: &mut dyn FnMut() -> bool,
        spectra: &(dyn Fn(usize, &[usize]) -> Vec<c64> + Sync),
    ) -> Result<Self, Error> {
        let tree = Tree::of(shape.extended.degree(), shape.classic.instructions);
        let slots = Slots::new(&tree, shape.extension());
        let frequencies = slots.frequencies(&tree, shape.extension());
        let mut values = Pages::zeroed(shape.steps() * shape.step_len());
        fill_in_pieces(&mut values, shape.step_len(), go_on, |step, values| {
            let ggsws = step * shape.terms()..(step + 1) * shape.terms();
            let ggsws = ggsws.map(|ggsw| spectra(ggsw, &frequencies)).collect();
            lay_out(shape, slots.lanes, values, ggsws);
        })?;
        Ok(Self {
            shape,
            tree,
            slots,
            values,
        })
    }
}

/// Writes one step. Each row is divided by its gadget element and by the inverse transform's factor.
fn lay_out(shape: MultiBitShape, lanes: usize, values: &mut [f64], mut ggsws: Vec<Vec<c64>>) {
    let (half, columns) = (shape.ring().half(), shape.ring().rank() + 1);
    let rows = Vec::from_iter(shape.classic.row_units());
    if !shape.has_zero {
        let mut zero = vec![c64::default(); ggsws[0].len()];
        for (row, &(input, unit)) in rows.iter().enumerate() {
            zero[(row * columns + input) * half..][..half].fill(unit.into());
        }
        for ggsw in &ggsws {
            zero.iter_mut()
                .zip(ggsw)
                .for_each(|(zero, value)| *zero -= value);
        }
        ggsws.insert(0, zero);
    }
    let sines = (0..shape.angles()).map(|angle| (angle, true));
    let cosines = (usize::from(!shape.has_zero)..shape.angles()).map(|angle| (angle, false));
    let terms = Vec::from_iter(sines.chain(cosines));
    let mut vectors = values.chunks_exact_mut(2 * lanes);
    for first in (0..half).step_by(lanes) {
        for column in 0..columns {
            for (row, &(_, unit)) in rows.iter().enumerate() {
                let scale = 1.0 / (unit * shape.extended.half() as f64);
                let start = (row * columns + column) * half + first;
                for (&(angle, is_sine), vector) in terms.iter().zip(&mut vectors) {
                    let (low, high) = (&ggsws[angle], &ggsws[ggsws.len() - 1 - angle]);
                    let pairs = low[start..][..lanes].iter().zip(&high[start..][..lanes]);
                    for (lane, (low, high)) in pairs.enumerate() {
                        let value = match is_sine {
                            true => c64::new(high.im - low.im, low.re - high.re),
                            false => low + high,
                        } * scale;
                        (vector[lane], vector[lanes + lane]) = (value.re, value.im);
                    }
                }
            }
        }
    }
}
