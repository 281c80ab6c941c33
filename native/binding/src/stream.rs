//! The engine's stream ciphers. `orpheus.stream` is the public front.

use std::collections::BTreeMap;
use std::sync::Arc;

use orpheus_aes::{Error, Parameters};
use pyo3::prelude::*;

use crate::aes::{AesClient, AesParameters, AesServer, File, Progress, randomness, reply};
use crate::aes_job::{run, to_python};

type Errors = BTreeMap<&'static str, Vec<f64>>;

#[pyclass(frozen)]
struct StreamCipher(orpheus_aes::StreamCipher);

#[pymethods]
impl StreamCipher {
    #[classattr]
    const KREYVIUM: Self = Self(orpheus_aes::StreamCipher::Kreyvium);
    #[classattr]
    const TRANSISTOR: Self = Self(orpheus_aes::StreamCipher::Transistor);

    /// The one that a parameter file is for.
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        let cipher = Parameters::from_json(json)
            .map_err(to_python)?
            .stream_cipher();
        cipher
            .map(Self)
            .ok_or_else(|| to_python(Error::OtherCipher("aes")))
    }

    #[getter]
    fn name(&self) -> String {
        format!("{:?}", self.0).to_lowercase()
    }

    fn rotations(&self, bytes: u64) -> u64 {
        self.0.rotations(bytes)
    }

    fn apply(
        &self,
        py: Python<'_>,
        decrypts: bool,
        key: [u8; 16],
        iv: Vec<u8>,
        files: (File, File),
    ) -> PyResult<u64> {
        let cipher = self.0;
        run(py, 1, None, move |job| {
            let (source, sink) = (&mut job.stream(files.0), &mut job.stream(files.1));
            if decrypts {
                cipher.decrypt((&key, &iv), source, sink, job)
            } else {
                cipher.encrypt((&key, &iv), source, sink, job)
            }
        })
    }
}

#[pyclass(frozen)]
struct StreamKey(Arc<orpheus_aes::StreamKey>);

#[pymethods]
impl StreamKey {
    #[new]
    fn read(py: Python<'_>, source: File) -> PyResult<Self> {
        let key = run(py, 1, None, |job| {
            orpheus_aes::StreamKey::read(&mut job.stream(source))
        })?;
        Ok(Self(Arc::new(key)))
    }

    #[staticmethod]
    fn write(
        py: Python<'_>,
        client: &AesClient,
        key: [u8; 16],
        iv: Option<Vec<u8>>,
        sink: File,
        seed: Option<u64>,
    ) -> PyResult<()> {
        let client = Arc::clone(&client.0);
        run(py, 1, None, move |job| {
            client.encrypt_stream_key(&key, iv.as_deref(), randomness(seed), &mut job.stream(sink))
        })
    }

    #[getter]
    fn label(&self) -> &str {
        self.0.label()
    }

    fn check(&self, server: &AesServer) -> PyResult<()> {
        server.key.check_stream_key(&self.0).map_err(to_python)
    }

    fn transcipher(
        &self,
        py: Python<'_>,
        server: &AesServer,
        iv: Vec<u8>,
        files: (File, File),
        log2_modulus: Option<usize>,
        progress: Progress<'_>,
    ) -> PyResult<u64> {
        let (keys, key) = (Arc::clone(&server.key), Arc::clone(&self.0));
        run(py, server.threads, progress, move |job| {
            let (source, sink) = (&mut job.stream(files.0), &mut job.stream(files.1));
            keys.transcipher_stream(reply(log2_modulus), (&key, &iv), source, sink, job)
        })
    }
}

/// The seconds of the warm-up and of the bytes, and the errors at each probe.
#[pyfunction]
fn stream_trial(
    py: Python<'_>,
    parameters: &AesParameters,
    bytes: usize,
    threads: usize,
    seed: Option<u64>,
) -> PyResult<(f64, f64, Errors)> {
    let parameters = parameters.0.clone();
    let trial = run(py, threads, None, move |job| {
        orpheus_aes::stream_trial(parameters, bytes, randomness(seed), job)
    })?;
    Ok((
        trial.warm_up.as_secs_f64(),
        trial.transciphering.as_secs_f64(),
        trial.errors,
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(stream_trial, module)?)?;
    module.add_class::<StreamCipher>()?;
    module.add_class::<StreamKey>()
}
