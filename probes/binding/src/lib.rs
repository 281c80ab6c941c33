//! The Python module `orpheus._native`; `orpheus/_native.pyi` lists what it holds.

use pyo3::prelude::*;

mod aes;
mod aes_job;
mod conversion;
mod convert;
mod knapsack;
mod operators;
mod ring;
mod shortint;
mod tree;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // The workspace pins this exact version.
    module.add("TFHE_VERSION", "1.8.2")?;
    aes::register(module)?;
    conversion::register(module)?;
    knapsack::register(module)?;
    operators::register(module)?;
    ring::register(module)?;
    shortint::register(module)?;
    tree::register(module)?;
    Ok(())
}
