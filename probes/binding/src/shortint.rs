//! tfhe-rs's shipped sets, and runs of a set in its own JSON through `shortint` or `boolean`.

use orpheus_shortint::{Set, Stopwatch};
use pyo3::exceptions::PyValueError;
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

/// The number of results decrypted and the number of wrong ones.
#[pyfunction]
fn check_every_message(py: Python<'_>, tfhe_json: &str) -> PyResult<(u64, u64)> {
    let set = Set::from_json(tfhe_json).map_err(refused)?;
    let tally = py.detach(|| orpheus_shortint::check_every_message(set));
    Ok((tally.checked, tally.wrong))
}

#[pyclass(unsendable)]
struct ShortintStopwatch(Stopwatch);

#[pymethods]
impl ShortintStopwatch {
    #[new]
    #[pyo3(signature = (tfhe_json, *, real_keys = false))]
    fn new(tfhe_json: &str, real_keys: bool) -> PyResult<Self> {
        let set = Set::from_json(tfhe_json).map_err(refused)?;
        let stopwatch = if real_keys {
            Stopwatch::with_real_keys(set)
        } else {
            Stopwatch::with_random_keys(set)
        };
        stopwatch.map(Self).map_err(refused)
    }

    fn bootstrap_ms(&mut self) -> f64 {
        self.0.time_bootstrap().as_secs_f64() * 1e3
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(shipped_sets, module)?)?;
    module.add_function(wrap_pyfunction!(check_every_message, module)?)?;
    module.add_class::<ShortintStopwatch>()
}
