//! tfhe-rs's shipped sets, and runs of a set in its own JSON through `shortint` or `boolean`.

use orpheus_shortint::{Set, Stopwatch};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;

fn refused(error: orpheus_shortint::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Each shipped set's name and JSON.
#[pyfunction]
fn shipped_sets() -> Vec<(&'static str, String)> {
    orpheus_shortint::shipped_sets()
        .into_iter()
        .map(|(name, set)| (name, set.to_json()))
        .collect()
}

/// The same for whole configurations and their side keys.
#[pyfunction]
fn shipped_parts() -> Vec<(&'static str, String)> {
    orpheus_shortint::shipped_parts()
}

/// The number of results decrypted and the number of wrong ones.
#[pyfunction]
fn check_every_message(py: Python<'_>, tfhe_json: &str) -> PyResult<(u64, u64)> {
    let set = Set::from_json(tfhe_json).map_err(refused)?;
    let tally = py.detach(|| orpheus_shortint::check_every_message(set));
    Ok((tally.checked, tally.wrong))
}

#[pyclass]
struct ShortintStopwatch(Stopwatch);

#[pymethods]
impl ShortintStopwatch {
    #[new]
    fn new(tfhe_jsons: Vec<String>) -> PyResult<Self> {
        let sets: Result<Vec<_>, _> = tfhe_jsons.iter().map(|text| Set::from_json(text)).collect();
        Stopwatch::new(&sets.map_err(refused)?)
            .map(Self)
            .map_err(refused)
    }

    fn bootstrap_ms(&mut self, index: usize) -> PyResult<f64> {
        let time = self.0.time_bootstrap(index);
        Ok(time.ok_or(PyIndexError::new_err(index))?.as_secs_f64() * 1e3)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(shipped_sets, module)?)?;
    module.add_function(wrap_pyfunction!(shipped_parts, module)?)?;
    module.add_function(wrap_pyfunction!(check_every_message, module)?)?;
    module.add_class::<ShortintStopwatch>()
}
