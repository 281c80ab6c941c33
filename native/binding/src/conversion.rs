//! The conversion to `FheUint8`, with tfhe-rs's own files at both ends. `orpheus.aes` is the front.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::Arc;

use orpheus_aes::{ClientKey, ConversionKey, Error};
use orpheus_shortint::{FILE_BYTES_LIMIT, Set, other_keys, read_client_key, uint8_bytes};
use orpheus_uint8::{Place, client_key_bytes, decrypt, read_next, server_key_bytes};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tfhe::core_crypto::prelude::DynamicDistribution;
use tfhe::shortint::{AtomicPatternParameters, PBSParameters};

use crate::job::{File, FileError, Progress, randomness, run};
use crate::runtime::Client;

#[pyclass(frozen)]
struct TfheClientKey(Arc<tfhe::ClientKey>);

impl TfheClientKey {
    fn parameters(&self) -> AtomicPatternParameters {
        self.0.computation_parameters()
    }
}

#[pymethods]
impl TfheClientKey {
    #[new]
    fn read(py: Python<'_>, source: File) -> PyResult<Self> {
        let bytes = run(py, 1, None, |job| {
            let mut bytes = Vec::new();
            let read = job
                .stream(source)
                .take(FILE_BYTES_LIMIT)
                .read_to_end(&mut bytes);
            read.map(|_| bytes).map_err(Error::Read)
        })?;
        let key = read_client_key(&bytes).ok_or_else(|| {
            FileError::new_err(
                "this is not a tfhe::ClientKey, or it is damaged: save it with \
                 tfhe::safe_serialization::safe_serialize",
            )
        })?;
        let key = Self(Arc::new(key));
        if let AtomicPatternParameters::Standard(PBSParameters::MultiBitPBS(_)) = key.parameters() {
            return Err(FileError::new_err(
                "a multi-bit key cannot be converted to: use a classic or a KS32 parameter set",
            ));
        }
        Ok(key)
    }

    #[staticmethod]
    fn generate() -> Self {
        Self(Arc::new(orpheus_uint8::generate()))
    }

    fn client_key_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &client_key_bytes(&self.0))
    }

    fn server_key_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let key = Arc::clone(&self.0);
        let bytes = run(py, 0, None, move |_| Ok(server_key_bytes(&key)))?;
        Ok(PyBytes::new(py, &bytes))
    }

    /// Decrypts one `FheUint8` after another. Returns their count, and whether they are the start
    /// of a conversion's output without its end.
    fn decrypt(&self, py: Python<'_>, source: File, sink: File) -> PyResult<(u64, bool)> {
        let key = Arc::clone(&self.0);
        let outcome = run(py, 1, None, move |job| {
            let (mut source, mut sink) = (BufReader::new(job.stream(source)), job.stream(sink));
            // The index that comes next, while all values stand where a conversion put them.
            let (mut count, mut next) = (0, Some(0));
            while !source.fill_buf().map_err(Error::Read)?.is_empty() {
                count += 1;
                let byte = read_next(&mut source).and_then(|value| {
                    let place = Place::of(&value).filter(|place| Some(place.index) == next);
                    next = place.map(|place| if place.is_last { 0 } else { place.index + 1 });
                    decrypt(&key, value)
                });
                match byte {
                    Ok(byte) => sink.write_all(&[byte]).map_err(Error::Write)?,
                    Err(refusal) => return Ok(Err(format!("value {count} {refusal}"))),
                }
            }
            Ok(Ok((count, next.is_some_and(|index| index > 0))))
        })?;
        outcome.map_err(FileError::new_err)
    }

    /// The message modulus and the carry modulus.
    #[getter]
    fn moduli(&self) -> (u64, u64) {
        let set = self.parameters();
        (set.message_modulus().0, set.carry_modulus().0)
    }

    /// n, k, N, base_log and level of its bootstrap key, and that key's variance on the torus.
    #[getter]
    fn bootstrap(&self) -> (usize, usize, usize, usize, usize, f64) {
        let set = self.parameters();
        let variance = match set.glwe_noise_distribution() {
            DynamicDistribution::Gaussian(noise) => noise.std.powi(2),
            DynamicDistribution::TUniform(noise) => noise.variance(64f64.exp2()).0,
        };
        (
            set.lwe_dimension().0,
            set.glwe_dimension().0,
            set.polynomial_size().0,
            set.pbs_base_log().0,
            set.pbs_level().0,
            variance,
        )
    }

    /// Its compute parameters, as tfhe-rs serialises them.
    #[getter]
    fn parameters_json(&self) -> String {
        Set::from(self.parameters()).to_json()
    }

    /// The further keys that its configuration asks for.
    #[getter]
    fn other_keys(&self) -> Vec<&'static str> {
        other_keys(&self.0)
    }

    fn write_conversion_key(
        &self,
        py: Python<'_>,
        parameters: String,
        engine: &Client,
        sink: File,
        seed: Option<u64>,
    ) -> PyResult<()> {
        let (engine, target) = (ClientKey(Arc::clone(&engine.0)), Arc::clone(&self.0));
        run(py, 0, None, move |job| {
            ConversionKey::write(
                &parameters,
                &engine,
                &target,
                randomness(seed),
                &mut job.stream(sink),
            )
        })
    }
}

#[pyclass(frozen)]
struct AesConverter {
    key: Arc<ConversionKey>,
    threads: usize,
}

#[pymethods]
impl AesConverter {
    #[new]
    fn read(py: Python<'_>, source: File, threads: usize) -> PyResult<Self> {
        let key = run(py, threads, None, |job| {
            ConversionKey::read(&mut job.stream(source)).map(Arc::new)
        })?;
        Ok(Self { key, threads })
    }

    #[getter]
    fn key_set(&self) -> String {
        self.key.key_set()
    }

    fn count_bytes(&self, py: Python<'_>, source: File) -> PyResult<u64> {
        let key = Arc::clone(&self.key);
        run(py, 1, None, move |job| {
            key.count_bytes(&mut job.stream(source))
        })
    }

    fn convert(
        &self,
        py: Python<'_>,
        source: File,
        sink: File,
        progress: Progress<'_>,
    ) -> PyResult<u64> {
        let key = Arc::clone(&self.key);
        run(py, self.threads, progress, move |job| {
            let mut sink = job.stream(sink);
            let mut index = 0;
            let mut write = |mut value, is_last| {
                Place { index, is_last }.mark(&mut value);
                index += 1;
                uint8_bytes(&value)
                    .and_then(|bytes| sink.write_all(&bytes))
                    .map_err(Error::Write)
            };
            // A value waits until it is known whether another follows.
            let mut held = None;
            let mut hold = |value| held.replace(value).map_or(Ok(()), |v| write(v, false));
            let count = key.convert(&mut job.stream(source), &mut hold, job)?;
            held.map_or(Ok(()), |value| write(value, true))?;
            Ok(count)
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<TfheClientKey>()?;
    module.add_class::<AesConverter>()
}
