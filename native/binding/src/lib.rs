//! The Python module `orpheus._native`; `orpheus/_native.pyi` lists what it holds.

use pyo3::prelude::*;

mod aes;
mod conversion;
mod convert;
mod job;
mod kernel_backend;
mod kernel_race;
mod knapsack;
mod operators;
mod program;
mod program_client;
mod program_evaluation;
mod program_server;
mod ring;
mod runtime;
mod shortint;
mod side_keys;
mod stream;
mod tree;
mod unrolled_race;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("TFHE_VERSION", env!("TFHE_VERSION"))?;
    module.add("BUILD", env!("BUILD"))?;
    module.add("KERNEL_REVISION", orpheus_kernel::KERNEL_REVISION)?;
    aes::register(module)?;
    conversion::register(module)?;
    kernel_race::register(module)?;
    knapsack::register(module)?;
    operators::register(module)?;
    program::register(module)?;
    program_client::register(module)?;
    program_evaluation::register(module)?;
    program_server::register(module)?;
    ring::register(module)?;
    runtime::register(module)?;
    shortint::register(module)?;
    side_keys::register(module)?;
    stream::register(module)?;
    tree::register(module)?;
    Ok(())
}
