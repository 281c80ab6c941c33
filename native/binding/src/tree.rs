//! The multi-value extraction and the packing keyswitch over batches of ciphertexts.

use crate::convert::{Batch, Words, computed_words, each};
use crate::operators::{Ingredients, make_key};
use orpheus_kernel::batch::{batch_len, map_batch};
use orpheus_kernel::error::Error;
use orpheus_kernel::windows::{Window, Windows};
use orpheus_kernel::{ensure, multi_value, packing};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tfhe::core_crypto::prelude::*;

/// The table's modulus, the degree, and whether the modulus switch is the centered one.
pub type Layout = (usize, usize, bool);

pub fn windows((modulus, degree, centered): Layout) -> PyResult<Windows> {
    Windows::new(modulus, degree, centered).ok_or_else(|| {
        PyValueError::new_err(format!(
            "{degree} coefficients cannot hold {modulus} windows"
        ))
    })
}

/// Each window's message, first coefficient and width.
#[pyfunction]
fn whole_windows(layout: Layout) -> PyResult<Vec<(usize, usize, usize)>> {
    let plain = |w: Window| (w.message, w.coefficients.start, w.coefficients.len());
    Ok(windows(layout)?.whole().map(plain).collect())
}

#[pyclass(frozen)]
struct MultiValue {
    tables: multi_value::MultiValue,
    degree: usize,
}

#[pymethods]
impl MultiValue {
    #[new]
    fn new(layout: Layout, tables: Vec<Vec<u64>>, output_modulus: u32) -> PyResult<Self> {
        if tables.is_empty() || output_modulus < 2 {
            return Err(PyValueError::new_err(
                "a table and a modulus of 2 or more are needed",
            ));
        }
        let windows = windows(layout)?;
        let tables = multi_value::MultiValue::new(&windows, &tables, output_modulus.into());
        Ok(Self {
            tables,
            degree: layout.1,
        })
    }

    #[getter]
    fn accumulator_constant(&self) -> u64 {
        self.tables.accumulator_constant()
    }

    #[getter]
    fn factors(&self) -> Vec<Vec<i64>> {
        self.tables.factors().to_vec()
    }

    /// For each rotated accumulator of `rank` mask polynomials, one ciphertext a table.
    fn extract<'py>(&self, py: Python<'py>, rotated: Words, rank: usize) -> Batch<'py> {
        let rotated = rotated.to_vec(py)?;
        computed_words(py, || {
            ensure!(rank > 0, "an accumulator needs a mask");
            let size = (rank + 1) * self.degree;
            let outputs = self.tables.factors().len() * (rank * self.degree + 1);
            Ok(map_batch(
                batch_len(&rotated, size)?,
                outputs,
                false,
                |index, output| {
                    let glwe = GlweCiphertext::from_container(
                        &rotated[index * size..][..size],
                        PolynomialSize(self.degree),
                        CiphertextModulus::new_native(),
                    );
                    concatenate(&self.tables.extract(glwe), output);
                },
            ))
        })
    }
}

#[pyclass(frozen)]
struct PackingKey(packing::PackingKey);

#[pymethods]
impl PackingKey {
    #[new]
    fn new(
        py: Python<'_>,
        dimensions: (usize, usize, usize),
        gadget: (usize, usize),
        recipe: Option<Ingredients>,
    ) -> PyResult<Self> {
        let ((source, rank, degree), (base_log, level)) = (dimensions, gadget);
        let shape = packing::PackingShape {
            source,
            rank,
            degree,
            base_log,
            level,
        };
        make_key(py, recipe, |recipe, go_on| {
            packing::PackingKey::new(shape, recipe, go_on)
        })
        .map(Self)
    }

    /// Each item of the batch is `tables` times `entries` ciphertexts, and gives `tables` GLWEs.
    fn pack<'py>(
        &self,
        py: Python<'py>,
        layout: Layout,
        inputs: Words,
        tables: usize,
        entries: usize,
        parallel: bool,
    ) -> Batch<'py> {
        let (windows, inputs, shape) = (windows(layout)?, inputs.to_vec(py)?, self.0.shape());
        computed_words(py, || -> Result<_, Error> {
            ensure!(
                layout.1 == shape.degree && entries <= layout.0,
                "{entries} entries in the windows {layout:?} do not suit {shape:?}"
            );
            let size = tables * entries * (shape.source + 1);
            let outputs = tables * (shape.rank + 1) * shape.degree;
            each(&inputs, (size, outputs), parallel, &|item| {
                let native = CiphertextModulus::new_native();
                let item: Vec<_> = item
                    .chunks(shape.source + 1)
                    .map(|words| LweCiphertext::from_container(words.to_vec(), native))
                    .collect();
                let item: Vec<_> = item.chunks(entries).collect();
                let packed = self.0.pack(&windows, &item).into_iter();
                packed.flat_map(GlweCiphertext::into_container).collect()
            })
        })
    }
}

fn concatenate(parts: &[impl AsRef<[u64]>], output: &mut [u64]) {
    let size = output.len() / parts.len();
    for (part, place) in parts.iter().zip(output.chunks_mut(size)) {
        place.copy_from_slice(part.as_ref());
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(whole_windows, module)?)?;
    module.add_class::<MultiValue>()?;
    module.add_class::<PackingKey>()
}
