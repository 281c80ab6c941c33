//! The steps of a tfhe-rs configuration beside its bootstrap: public-key encryption and packing.

use orpheus_kernel::ring::Ring;
use orpheus_stock::{list_packing, public_key};
use pyo3::prelude::*;

use crate::convert::{Batch, NamedNoise, Words, computed_words, noise};
use crate::operators::{Ingredients, make_key};

#[pyfunction]
fn encrypt_with_public_key<'py>(
    py: Python<'py>,
    secret: Words,
    named: NamedNoise,
    plaintexts: Words,
    seeds: (u64, u64),
) -> Batch<'py> {
    let (secret, plaintexts, noise) = (secret.to_vec(py)?, plaintexts.to_vec(py)?, noise(named)?);
    computed_words(py, || {
        public_key::encrypt(&secret, noise, &plaintexts, seeds)
    })
}

#[pyclass(frozen)]
struct ListPackingKey(list_packing::ListPackingKey);

#[pymethods]
impl ListPackingKey {
    #[new]
    fn new(
        py: Python<'_>,
        dimensions: (usize, usize, usize),
        gadget: (usize, usize),
        recipe: Option<Ingredients>,
    ) -> PyResult<Self> {
        let (source, rank, degree) = dimensions;
        make_key(py, recipe, |recipe, _| {
            list_packing::ListPackingKey::new(source, Ring::new(rank, degree)?, gadget, recipe)
        })
        .map(Self)
    }

    fn apply<'py>(&self, py: Python<'py>, inputs: Words, parallel: bool) -> Batch<'py> {
        let inputs = inputs.to_vec(py)?;
        computed_words(py, || self.0.apply(&inputs, parallel))
    }

    fn pack<'py>(&self, py: Python<'py>, inputs: Words) -> Batch<'py> {
        let inputs = inputs.to_vec(py)?;
        computed_words(py, || Ok(self.0.pack(&inputs, false)?.into_container()))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(encrypt_with_public_key, module)?)?;
    module.add_class::<ListPackingKey>()
}
