//! Programs under encryption. Files are Python streams; `orpheus.program` opens them.

use std::io::{self, Read};
use std::sync::Arc;

use orpheus_ir::Id;
use orpheus_runtime::error::Error;
use orpheus_runtime::program::runs::{KeySets, Run, Runs};
use orpheus_runtime::program::{Executable, Protocol, measure};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::job::{File, Job, Progress, randomness, run, to_python};
use crate::program::{ProgramInterface, ProgramMapping};
use crate::runtime::{Client, KeyPlan, Server};

#[pyclass(frozen)]
pub struct ProgramExecutable(pub Arc<Executable>);

#[pyclass(frozen)]
pub struct ProgramProtocol(pub Arc<Protocol>);

#[pyclass(frozen)]
struct ProgramKeySets(KeySets);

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
    orpheus_runtime::monitor::proceed(job)?;
    Python::attach(call).map_err(|error| Error::Read(io::Error::other(error)))
}

#[pymethods]
impl ProgramProtocol {
    #[new]
    fn new(interface: &ProgramInterface, parameters: &str, ports: &str) -> PyResult<Self> {
        let protocol = Protocol::new(Arc::clone(&interface.0), parameters, ports);
        protocol.map(Arc::new).map(Self).map_err(to_python)
    }

    #[getter]
    fn plan(&self) -> KeyPlan {
        KeyPlan(Arc::clone(&self.0.plan))
    }

    fn read_client(&self, py: Python<'_>, source: File) -> PyResult<Client> {
        let protocol = Arc::clone(&self.0);
        let client = run(py, 1, None, move |job| {
            protocol.read_client(&mut job.stream(source))
        })?;
        Ok(Client(Arc::new(client)))
    }

    fn encrypt(
        &self,
        py: Python<'_>,
        client: &Client,
        runs: Vec<Vec<i64>>,
        sink: File,
        seed: Option<u64>,
    ) -> PyResult<()> {
        let (protocol, client) = (Arc::clone(&self.0), Arc::clone(&client.0));
        run(py, 1, None, move |job| {
            protocol.encrypt(&client, &runs, randomness(seed), &mut job.stream(sink), job)
        })
    }

    fn decrypt(&self, py: Python<'_>, client: &Client, source: File) -> PyResult<Vec<Vec<i64>>> {
        let (protocol, client) = (Arc::clone(&self.0), Arc::clone(&client.0));
        run(py, 1, None, move |job| {
            protocol.decrypt(&client, &mut job.stream(source))
        })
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

    fn read_server(&self, py: Python<'_>, source: File, threads: usize) -> PyResult<Server> {
        let executable = Arc::clone(&self.0);
        let keys = run(py, threads, None, move |job| {
            executable
                .read_server(&mut job.stream(source))
                .map(Arc::new)
        })?;
        Ok(Server { keys, threads })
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

    fn evaluate(
        &self,
        py: Python<'_>,
        server: &Server,
        runs: Vec<Bound<'_, PyBytes>>,
        progress: Progress<'_>,
    ) -> PyResult<Vec<Vec<u8>>> {
        let (executable, keys) = (Arc::clone(&self.0), Arc::clone(&server.keys));
        let runs = runs
            .iter()
            .map(|run| words(run.as_bytes(), executable.run_words()));
        let runs = runs.collect::<PyResult<Vec<_>>>()?;
        let results = run(py, server.threads, progress, move |job| {
            executable.evaluate(&keys, &runs, job)
        })?;
        Ok(Vec::from_iter(
            results
                .iter()
                .map(|words| bytemuck::cast_slice(words).to_vec()),
        ))
    }

    /// The errors at a node, and after its keyswitch and modulus switch.
    fn measure(
        &self,
        py: Python<'_>,
        parties: (PyRef<'_, Client>, PyRef<'_, Server>),
        node: Id,
        samples: u64,
        seed: Option<u64>,
        progress: Progress<'_>,
    ) -> PyResult<(Vec<f64>, Vec<f64>)> {
        let (client, server) = (Arc::clone(&parties.0.0), Arc::clone(&parties.1.keys));
        let executable = Arc::clone(&self.0);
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
    module.add_class::<ProgramKeySets>()
}
