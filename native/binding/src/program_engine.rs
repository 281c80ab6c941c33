//! Programs under encryption. Files are Python streams; `orpheus.program` opens them.

use std::io::{self, Read};
use std::sync::Arc;

use orpheus_engine::files::{KeySets, Run, Runs};
use orpheus_engine::{Client, Executable, Protocol, Server, measure};
use orpheus_keyset::error::Error;
use orpheus_program::Id;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::aes::{AesClient, File, Progress, randomness};
use crate::aes_job::{Job, run, to_python};
use crate::program::{ProgramInterface, ProgramMapping};

#[pyclass(frozen)]
struct ProgramExecutable(Arc<Executable>);

#[pyclass(frozen)]
struct ProgramProtocol(Arc<Protocol>);

#[pyclass(frozen)]
struct ProgramKeySets(KeySets);

#[pyclass(frozen)]
struct ProgramClient(Arc<Protocol>, Arc<Client>);

#[pyclass(frozen)]
struct ProgramServer(Arc<Executable>, Arc<Server>);

fn words(bytes: &[u8], count: usize) -> PyResult<Vec<u64>> {
    if bytes.len() != 8 * count {
        return Err(PyValueError::new_err(
            "these ciphertexts are another program's",
        ));
    }
    Ok(bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u64::from_le_bytes(word))
        .collect())
}

/// Calls Python from a job's thread.
fn call<T>(job: &Job, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, Error> {
    // A cancelled job may outlive the interpreter.
    orpheus_keyset::monitor::proceed(job)?;
    Python::attach(call).map_err(|error| Error::Read(io::Error::other(error)))
}

#[pymethods]
impl ProgramProtocol {
    #[new]
    fn new(interface: &ProgramInterface, parameters: &str, ports: &str) -> PyResult<Self> {
        let protocol = Protocol::new(Arc::clone(&interface.0), parameters, ports);
        protocol.map(Arc::new).map(Self).map_err(to_python)
    }
}

#[pymethods]
impl ProgramKeySets {
    #[getter]
    fn name(&self) -> String {
        self.0.name()
    }
}

#[pymethods]
impl ProgramExecutable {
    #[new]
    fn new(
        mapping: &ProgramMapping,
        parameters: &str,
        ports: &str,
        version: u32,
    ) -> PyResult<Self> {
        let executable = Executable::new(Arc::clone(&mapping.0), parameters, ports, version);
        executable.map(Arc::new).map(Self).map_err(to_python)
    }

    #[getter]
    fn protocol(&self) -> ProgramProtocol {
        ProgramProtocol(Arc::clone(&self.0.protocol))
    }

    fn runs_at_once(&self, threads: usize) -> usize {
        self.0.runs_at_once(threads.max(1))
    }

    /// Reads only the start of a server key.
    fn key_sets(&self, py: Python<'_>, server_key: File) -> PyResult<ProgramKeySets> {
        let executable = Arc::clone(&self.0);
        run(py, 1, None, move |job| {
            Ok(ProgramKeySets(
                KeySets::read(&executable, &mut job.stream(server_key))?.0,
            ))
        })
    }

    /// Hands the runs of these files to `evaluate`, so many at a time, and writes what it returns.
    /// Without an output it only counts them.
    fn relay(
        &self,
        py: Python<'_>,
        keys: &ProgramKeySets,
        files: (Option<File>, Option<File>),
        output: Option<(File, Py<PyAny>, usize)>,
    ) -> PyResult<usize> {
        let (executable, keys) = (Arc::clone(&self.0), keys.0);
        run(py, 1, None, move |job| {
            let [mut inputs, mut bits] = [files.0, files.1].map(|file| file.map(|f| job.stream(f)));
            let [inputs, bits] =
                [&mut inputs, &mut bits].map(|s| s.as_mut().map(|s| s as &mut dyn Read));
            let (runs, mut count) = (Runs::new(&executable, keys, inputs, bits)?, 0);
            let Some((sink, evaluate, at_once)) = output else {
                runs.each(|_| {
                    count += 1;
                    Ok(())
                })?;
                return Ok(count);
            };
            let (sink, mut wave) = (&mut job.stream(sink), Vec::<Run>::new());
            let mut writer = runs.results(sink)?;
            let mut flush = |wave: &mut Vec<Run>| {
                let results = call(job, |py| {
                    let runs: Vec<_> = wave
                        .drain(..)
                        .map(|run| PyBytes::new(py, bytemuck::cast_slice(&run)))
                        .collect();
                    let results: Vec<Bound<'_, PyBytes>> =
                        evaluate.bind(py).call1((runs,))?.extract()?;
                    let each = results
                        .iter()
                        .map(|result| words(result.as_bytes(), executable.result_words()));
                    each.collect::<PyResult<Vec<_>>>()
                })?;
                count += results.len();
                results.iter().try_for_each(|result| writer.write(result))
            };
            runs.each(|run| {
                wave.push(run);
                if wave.len() < at_once {
                    Ok(())
                } else {
                    flush(&mut wave)
                }
            })?;
            if !wave.is_empty() {
                flush(&mut wave)?;
            }
            writer.finish().map(|()| count)
        })
    }
}

#[pymethods]
impl ProgramClient {
    #[new]
    fn read(py: Python<'_>, protocol: &ProgramProtocol, source: File) -> PyResult<Self> {
        let protocol = Arc::clone(&protocol.0);
        run(py, 1, None, move |job| {
            let client = Client::read(&protocol, &mut job.stream(source))?;
            Ok(Self(protocol, Arc::new(client)))
        })
    }

    #[staticmethod]
    fn generate(
        py: Python<'_>,
        protocol: &ProgramProtocol,
        aes: Option<&AesClient>,
        keys: (File, File),
        seed: Option<u64>,
    ) -> PyResult<Self> {
        let (protocol, aes) = (Arc::clone(&protocol.0), aes.map(|aes| Arc::clone(&aes.0)));
        run(py, 0, None, move |job| {
            let server_key = &mut job.stream(keys.1);
            let client =
                Client::generate(&protocol, aes.as_deref(), randomness(seed), server_key, job)?;
            client.write(&mut job.stream(keys.0))?;
            Ok(Self(protocol, Arc::new(client)))
        })
    }

    #[getter]
    fn key_set(&self) -> String {
        self.1.key_set()
    }

    fn encrypt(
        &self,
        py: Python<'_>,
        runs: Vec<Vec<i64>>,
        sink: File,
        seed: Option<u64>,
    ) -> PyResult<()> {
        let (protocol, client) = (Arc::clone(&self.0), Arc::clone(&self.1));
        run(py, 1, None, move |job| {
            client.encrypt(
                &protocol,
                &runs,
                randomness(seed),
                &mut job.stream(sink),
                job,
            )
        })
    }

    fn decrypt(&self, py: Python<'_>, source: File) -> PyResult<Vec<Vec<i64>>> {
        let (protocol, client) = (Arc::clone(&self.0), Arc::clone(&self.1));
        run(py, 1, None, move |job| {
            client.decrypt(&protocol, &mut job.stream(source))
        })
    }
}

#[pymethods]
impl ProgramServer {
    #[new]
    fn read(
        py: Python<'_>,
        executable: &ProgramExecutable,
        source: File,
        threads: usize,
    ) -> PyResult<Self> {
        let executable = Arc::clone(&executable.0);
        run(py, threads, None, move |job| {
            let server = Server::read(&executable, &mut job.stream(source))?;
            Ok(Self(executable, Arc::new(server)))
        })
    }

    fn evaluate(
        &self,
        py: Python<'_>,
        runs: Vec<Bound<'_, PyBytes>>,
        threads: usize,
        progress: Progress<'_>,
    ) -> PyResult<Vec<Vec<u8>>> {
        let (executable, server) = (Arc::clone(&self.0), Arc::clone(&self.1));
        let runs = runs
            .iter()
            .map(|run| words(run.as_bytes(), executable.run_words()));
        let runs = runs.collect::<PyResult<Vec<_>>>()?;
        let results = run(py, threads, progress, move |job| {
            server.evaluate(&executable, &runs, job)
        })?;
        Ok(results
            .iter()
            .map(|words| bytemuck::cast_slice(words).to_vec())
            .collect())
    }

    /// The errors at a node, and after its keyswitch and modulus switch.
    fn measure(
        &self,
        py: Python<'_>,
        client: &ProgramClient,
        node: Id,
        samples: u64,
        seed: Option<u64>,
        progress: Progress<'_>,
    ) -> PyResult<(Vec<f64>, Vec<f64>)> {
        let (executable, client, server) = (
            Arc::clone(&self.0),
            Arc::clone(&client.1),
            Arc::clone(&self.1),
        );
        let errors = run(py, 0, progress, move |job| {
            measure(
                &executable,
                (&client, &server),
                node,
                0..samples,
                randomness(seed),
                job,
            )
        })?;
        Ok((errors.at_node, errors.at_rotation))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ProgramExecutable>()?;
    module.add_class::<ProgramProtocol>()?;
    module.add_class::<ProgramKeySets>()?;
    module.add_class::<ProgramClient>()?;
    module.add_class::<ProgramServer>()
}
