//! AES. Files are Python streams; `orpheus.aes` opens them and is the public front.

use std::collections::BTreeMap;
use std::sync::Arc;

use orpheus_aes::{
    ClientKey, EncryptedKey, KeyExpansion, Mode, Parameters, Reply, RoundKeys, ServerKey,
};
use pyo3::prelude::*;

use crate::job::{File, Progress, randomness, run, to_python};
use crate::runtime::{Client, KeyPlan, Server};

fn expansion(by_server: bool) -> KeyExpansion {
    if by_server {
        KeyExpansion::Server
    } else {
        KeyExpansion::Client
    }
}

/// With a modulus, its replies are compressed.
pub fn server_key(server: &Server, log2_modulus: Option<usize>) -> ServerKey {
    ServerKey {
        server: Arc::clone(&server.keys),
        reply: log2_modulus.map_or(Reply::Full, |log2_modulus| Reply::Compressed {
            log2_modulus,
        }),
    }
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

    #[getter]
    fn plan(&self) -> KeyPlan {
        KeyPlan(Arc::clone(&self.0.plan))
    }

    /// The rank, the degree, the base_log and the level of the key that compresses replies.
    #[getter]
    fn compression(&self) -> Option<(usize, usize, usize, usize)> {
        let shape = self.0.plan.compression?.1;
        let (ring, gadget) = (shape.ring(), shape.gadget());
        Some((
            ring.rank(),
            ring.degree(),
            gadget.base_log.0,
            gadget.level.0,
        ))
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
        let times = [
            timing.per_block,
            timing.stock_bootstrap,
            timing.key_generation,
            timing.set_up,
        ];
        let [block, stock, keys, set_up] = times.map(|time| time.as_secs_f64());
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
        let (parameters, by) = (self.0.clone(), expansion(by_server));
        run(py, 0, progress, move |job| {
            orpheus_aes::probe_noise(parameters, by, blocks, randomness(seed), job)
        })
    }
}

#[pyclass(frozen)]
struct AesEncryptedKey(Arc<EncryptedKey>);

#[pymethods]
impl AesEncryptedKey {
    #[new]
    fn read(py: Python<'_>, source: File) -> PyResult<Self> {
        let key = run(py, 1, None, |job| {
            EncryptedKey::read(&mut job.stream(source))
        })?;
        Ok(Self(Arc::new(key)))
    }

    #[staticmethod]
    fn write(
        py: Python<'_>,
        client: &Client,
        key: Vec<u8>,
        derivation: Option<String>,
        by_server: bool,
        sink: File,
        seed: Option<u64>,
    ) -> PyResult<()> {
        let (client, by) = (ClientKey(Arc::clone(&client.0)), expansion(by_server));
        run(py, 1, None, move |job| {
            let sink = &mut job.stream(sink);
            client.encrypt_derived_key(&key, derivation.as_deref(), by, randomness(seed), sink)
        })
    }

    #[getter]
    fn label(&self) -> &str {
        self.0.label()
    }

    #[getter]
    fn rounds(&self) -> usize {
        self.0.rounds()
    }

    #[getter]
    fn sboxes(&self) -> usize {
        self.0.sboxes()
    }
}

/// With the server that uses them.
#[pyclass(frozen)]
struct AesRoundKeys(ServerKey, Arc<RoundKeys>, usize);

#[pymethods]
impl AesRoundKeys {
    #[new]
    fn expand(
        py: Python<'_>,
        server: &Server,
        key: &AesEncryptedKey,
        log2_modulus: Option<usize>,
        progress: Progress<'_>,
    ) -> PyResult<Self> {
        let (threads, server, key) = (
            server.threads,
            server_key(server, log2_modulus),
            Arc::clone(&key.0),
        );
        run(py, threads, progress, move |job| {
            let keys = server.expand(&key, job)?;
            Ok(Self(server, Arc::new(keys), threads))
        })
    }

    fn count_blocks(&self, py: Python<'_>, source: File) -> PyResult<u64> {
        let server = self.0.clone();
        run(py, 1, None, move |job| {
            server.count_blocks(&mut job.stream(source))
        })
    }

    fn transcipher(
        &self,
        py: Python<'_>,
        counter: u128,
        files: (File, File),
        progress: Progress<'_>,
    ) -> PyResult<u64> {
        let (server, keys) = (self.0.clone(), Arc::clone(&self.1));
        run(py, self.2, progress, move |job| {
            server.transcipher(
                &keys,
                counter,
                &mut job.stream(files.0),
                &mut job.stream(files.1),
                job,
            )
        })
    }

    fn encrypt_blocks(
        &self,
        py: Python<'_>,
        files: (File, File),
        progress: Progress<'_>,
    ) -> PyResult<u64> {
        let (server, keys) = (self.0.clone(), Arc::clone(&self.1));
        run(py, self.2, progress, move |job| {
            server.encrypt_blocks(
                &keys,
                &mut job.stream(files.0),
                &mut job.stream(files.1),
                job,
            )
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

type LinearForms = Vec<BTreeMap<u32, i64>>;

/// For a cipher's graph, the linear forms of its rotations' inputs and of its outputs.
#[pyfunction]
fn cipher_sums(name: &str) -> Option<(LinearForms, LinearForms)> {
    let graph = orpheus_aes::priced_graph(name)?;
    let rotated = graph.nodes.iter().filter_map(|node| node.rotates_by());
    let outputs = graph.outputs.iter().map(|output| output.0);
    let form = |id| graph.linear_form(id);
    Some((rotated.map(form).collect(), outputs.map(form).collect()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(aes_ctr, module)?)?;
    module.add_function(wrap_pyfunction!(cipher_sums, module)?)?;
    module.add_function(wrap_pyfunction!(key_check, module)?)?;
    module.add_class::<AesParameters>()?;
    module.add_class::<AesEncryptedKey>()?;
    module.add_class::<AesRoundKeys>()
}
