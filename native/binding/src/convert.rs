//! Between Python's buffers and errors and Rust's.

use orpheus_kernel::batch::{batch_len, map_batch};
use orpheus_kernel::error::Error;
use orpheus_kernel::material::Noise;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// A NumPy array of `uint64`.
pub type Words = PyBuffer<u64>;

/// Words on their way back to NumPy.
pub type Batch<'py> = PyResult<Bound<'py, PyBytes>>;

/// A distribution's name, with its σ on the torus or its `bound_log2`.
pub type NamedNoise = (String, f64);

pub fn noise((name, parameter): NamedNoise) -> PyResult<Noise> {
    match name.as_str() {
        "gaussian" => Ok(Noise::Gaussian(parameter)),
        "tuniform" => Ok(Noise::TUniform(parameter as u32)),
        _ => Err(PyValueError::new_err(format!("unknown noise {name}"))),
    }
}

/// Runs `work` without the interpreter's lock. It may ask whether to go on: no after Ctrl-C.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&mut dyn FnMut() -> bool) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let mut signal = None;
    let result = py.detach(|| {
        work(&mut || {
            signal = Python::attach(|py| py.check_signals()).err();
            signal.is_none()
        })
    });
    result.map_err(|error| match error {
        Error::Interrupted => signal.unwrap_or_else(|| PyKeyboardInterrupt::new_err(())),
        Error::Invalid(message) => PyValueError::new_err(message),
    })
}

/// Runs `work` without the interpreter's lock, and returns its words for `numpy.frombuffer`.
pub fn computed_words<'py>(
    py: Python<'py>,
    work: impl FnOnce() -> Result<Vec<u64>, Error> + Send,
) -> Batch<'py> {
    let words = interruptible(py, |_| work())?;
    Ok(PyBytes::new(py, bytemuck::cast_slice(&words)))
}

/// Applies `step` to each input of `sizes.0` words, for an output of `sizes.1` words.
pub fn each(
    inputs: &[u64],
    sizes: (usize, usize),
    parallel: bool,
    step: &(dyn Fn(&[u64]) -> Vec<u64> + Sync),
) -> Result<Vec<u64>, Error> {
    let count = batch_len(inputs, sizes.0)?;
    Ok(map_batch(count, sizes.1, parallel, |index, output| {
        output.copy_from_slice(&step(&inputs[index * sizes.0..][..sizes.0]));
    }))
}
