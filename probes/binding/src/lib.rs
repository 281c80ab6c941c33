//! The Python module `orpheus._native`; `orpheus/_native.pyi` lists what it holds.

use pyo3::prelude::*;

mod convert;
mod knapsack;
mod operators;
mod shortint;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // The workspace pins this exact version.
    module.add("TFHE_VERSION", "1.8.2")?;
    knapsack::register(module)?;
    operators::register(module)?;
    shortint::register(module)?;
    Ok(())
}
