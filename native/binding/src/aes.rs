//! The AES engine. Files are Python streams; `orpheus.aes` opens them and is the public front.

use std::collections::BTreeMap;
use std::sync::Arc;

use orpheus_aes::{
    ClientKey, EncryptedKey, KeyExpansion, Mode, Parameters, Randomness, Reply, RoundKeys,
    ServerKey,
};
use pyo3::prelude::*;

use crate::aes_job::{AesError, AesWrongOutput, run, to_python};

pub type File = Py<PyAny>;
pub type Progress<'py> = Option<Bound<'py, PyAny>>;

pub fn randomness(seed: Option<u64>) -> Randomness {
    seed.map_or(Randomness::System, Randomness::InsecureSeed)
}

fn expansion(by_server: bool) -> KeyExpansion {
    if by_server {
        KeyExpansion::Server
    } else {
        KeyExpansion::Client
    }
}

pub fn reply(log2_modulus: Option<usize>) -> Reply {
    log2_modulus.map_or(Reply::Full, |log2_modulus| Reply::Compressed {
        log2_modulus,
    })
}

#[pyclass(frozen)]
pub struct AesParameters(pub Parameters);

#[pymethods]
impl AesParameters {
    #[classattr]
    const PATTERNS: &[&str] = Parameters::PATTERNS;
    #[classattr]
    const STREAM_PATTERNS: &[&str] = Parameters::STREAM_PATTERNS;

    #[new]
    fn new(json: &str) -> PyResult<Self> {
        Parameters::from_json(json).map(Self).map_err(to_python)
    }

    /// The rank, the degree, the base_log and the level of the key that compresses replies.
    #[getter]
    fn compression(&self) -> (usize, usize, usize, usize) {
        let shape = orpheus_aes::compression_shape(&self.0);
        let (ring, gadget) = (shape.ring(), shape.gadget());
        (
            ring.rank(),
            ring.degree(),
            gadget.base_log.0,
            gadget.level.0,
        )
    }

    /// Seconds a block, of a stock bootstrap, of key generation and of the set-up, and the server key's bytes.
    fn bench(
        &self,
        py: Python<'_>,
        ctr: bool,
        blocks: u32,
        threads: usize,
        progress: Progress<'_>,
    ) -> PyResult<(f64, f64, f64, f64, usize)> {
        let (parameters, mode) = (self.0.clone(), if ctr { Mode::Ctr } else { Mode::Block });
        let timing = run(py, threads, progress, move |job| {
            orpheus_aes::bench(parameters, mode, blocks, job)
        })?;
        let [block, stock, keys, set_up] = [
            timing.per_block,
            timing.stock_bootstrap,
            timing.key_generation,
            timing.set_up,
        ]
        .map(|time| time.as_secs_f64());
        Ok((block, stock, keys, set_up, timing.server_key_bytes))
    }

    fn probe_noise(
        &self,
        py: Python<'_>,
        by_server: bool,
        blocks: u32,
        seed: Option<u64>,
        progress: Progress<'_>,
    ) -> PyResult<BTreeMap<&'static str, Vec<f64>>> {
        let parameters = self.0.clone();
        run(py, 0, progress, move |job| {
            orpheus_aes::probe_noise(
                parameters,
                expansion(by_server),
                blocks,
                randomness(seed),
                job,
            )
        })
    }
}

#[pyclass(frozen)]
pub struct AesClient(pub Arc<ClientKey>);

#[pymethods]
impl AesClient {
    #[new]
    fn read(py: Python<'_>, source: File) -> PyResult<Self> {
        run(py, 1, None, |job| ClientKey::read(&mut job.stream(source)))
            .map(Arc::new)
            .map(Self)
    }

    #[staticmethod]
    fn generate(
        py: Python<'_>,
        parameters: &AesParameters,
        client_key: File,
        server_key: File,
        seed: Option<u64>,
    ) -> PyResult<Self> {
        let parameters = parameters.0.clone();
        run(py, 0, None, move |job| {
            let server_key = &mut job.stream(server_key);
            let client = ClientKey::generate(parameters, randomness(seed), server_key, job)?;
            client.write(&mut job.stream(client_key))?;
            Ok(Self(Arc::new(client)))
        })
    }

    #[getter]
    fn key_set(&self) -> String {
        self.0.key_set()
    }

    #[getter]
    fn parameters(&self) -> &str {
        self.0.parameters().json()
    }

    fn encrypt_key(
        &self,
        py: Python<'_>,
        key: Vec<u8>,
        derivation: Option<String>,
        by_server: bool,
        sink: File,
        seed: Option<u64>,
    ) -> PyResult<()> {
        let client = Arc::clone(&self.0);
        run(py, 1, None, move |job| {
            client.encrypt_derived_key(
                &key,
                derivation.as_deref(),
                expansion(by_server),
                randomness(seed),
                &mut job.stream(sink),
            )
        })
    }

    fn encrypt(
        &self,
        py: Python<'_>,
        source: File,
        sink: File,
        seed: Option<u64>,
    ) -> PyResult<u64> {
        let client = Arc::clone(&self.0);
        run(py, 1, None, move |job| {
            client.encrypt(
                &mut job.stream(source),
                &mut job.stream(sink),
                randomness(seed),
                job,
            )
        })
    }

    fn decrypt(&self, py: Python<'_>, source: File, sink: File) -> PyResult<u64> {
        let client = Arc::clone(&self.0);
        run(py, 1, None, move |job| {
            client.decrypt(&mut job.stream(source), &mut job.stream(sink), job)
        })
    }
}

#[pyclass(frozen)]
struct AesEncryptedKey(Arc<EncryptedKey>);

#[pymethods]
impl AesEncryptedKey {
    #[new]
    fn read(py: Python<'_>, source: File) -> PyResult<Self> {
        run(py, 1, None, |job| {
            EncryptedKey::read(&mut job.stream(source))
        })
        .map(Arc::new)
        .map(Self)
    }

    #[getter]
    fn label(&self) -> &str {
        self.0.label()
    }

    #[getter]
    fn rounds(&self) -> usize {
        self.0.rounds()
    }
}

#[pyclass(frozen)]
struct AesRoundKeys(Arc<RoundKeys>);

#[pyclass(frozen)]
pub struct AesServer {
    pub key: Arc<ServerKey>,
    pub threads: usize,
}

#[pymethods]
impl AesServer {
    #[new]
    fn read(py: Python<'_>, source: File, threads: usize) -> PyResult<Self> {
        let key = run(py, threads, None, |job| {
            ServerKey::read(&mut job.stream(source))
        })?;
        Ok(Self {
            key: Arc::new(key),
            threads,
        })
    }

    #[getter]
    fn key_set(&self) -> String {
        self.key.key_set()
    }

    #[getter]
    fn parameters(&self) -> &str {
        self.key.parameters().json()
    }

    fn check_compression(&self) -> PyResult<()> {
        self.key.check_compression().map_err(to_python)
    }

    fn round_keys(
        &self,
        py: Python<'_>,
        key: &AesEncryptedKey,
        progress: Progress<'_>,
    ) -> PyResult<AesRoundKeys> {
        let (server, key) = (Arc::clone(&self.key), Arc::clone(&key.0));
        run(py, self.threads, progress, move |job| {
            server.expand(&key, job)
        })
        .map(|keys| AesRoundKeys(Arc::new(keys)))
    }

    fn count_blocks(&self, py: Python<'_>, source: File) -> PyResult<u64> {
        let server = Arc::clone(&self.key);
        run(py, 1, None, move |job| {
            server.count_blocks(&mut job.stream(source))
        })
    }

    fn transcipher(
        &self,
        py: Python<'_>,
        keys: &AesRoundKeys,
        counter: u128,
        files: (File, File),
        log2_modulus: Option<usize>,
        progress: Progress<'_>,
    ) -> PyResult<u64> {
        let (server, keys) = (Arc::clone(&self.key), Arc::clone(&keys.0));
        run(py, self.threads, progress, move |job| {
            let (source, sink) = (&mut job.stream(files.0), &mut job.stream(files.1));
            server.transcipher_as(reply(log2_modulus), &keys, counter, source, sink, job)
        })
    }

    fn encrypt_blocks(
        &self,
        py: Python<'_>,
        keys: &AesRoundKeys,
        files: (File, File),
        log2_modulus: Option<usize>,
        progress: Progress<'_>,
    ) -> PyResult<u64> {
        let (server, keys) = (Arc::clone(&self.key), Arc::clone(&keys.0));
        run(py, self.threads, progress, move |job| {
            let (source, sink) = (&mut job.stream(files.0), &mut job.stream(files.1));
            server.encrypt_blocks_as(reply(log2_modulus), &keys, source, sink, job)
        })
    }
}

#[pyfunction]
fn aes_ctr(py: Python<'_>, key: Vec<u8>, counter: u128, files: (File, File)) -> PyResult<u64> {
    run(py, 1, None, move |job| {
        let (source, sink) = (&mut job.stream(files.0), &mut job.stream(files.1));
        orpheus_aes::aes_ctr(&key, counter, source, sink, job)
    })
}

#[pyfunction]
fn key_check(key: &[u8]) -> Vec<u8> {
    orpheus_aes::key_check(key).to_vec()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(aes_ctr, module)?)?;
    module.add_function(wrap_pyfunction!(key_check, module)?)?;
    module.add("AesError", module.py().get_type::<AesError>())?;
    module.add("AesWrongOutput", module.py().get_type::<AesWrongOutput>())?;
    module.add_class::<AesParameters>()?;
    module.add_class::<AesClient>()?;
    module.add_class::<AesEncryptedKey>()?;
    module.add_class::<AesRoundKeys>()?;
    module.add_class::<AesServer>()
}
