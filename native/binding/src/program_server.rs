//! A program's server: from files to runs, and from their outcomes to a reply.

use std::io::{self, Read};
use std::sync::Arc;

use orpheus_ir::Id;
use orpheus_ir::noise::Point;
use orpheus_runtime::error::Error;
use orpheus_runtime::program::{
    Executable, KeySets, Known, ReplyWriter, Run, Runs, StateShape, measure,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::job::{File, Job, Progress, randomness, run, to_python};
use crate::program::ProgramMapping;
use crate::program_client::{ProgramProtocol, ports};
use crate::runtime::{Client, Server};

#[pyclass(frozen)]
pub struct ProgramExecutable(pub Arc<Executable>);

#[pyclass(frozen)]
struct ProgramKeySets(KeySets);

#[pyclass(frozen)]
struct ProgramKnown(Arc<Known>);

#[pyclass(frozen)]
pub struct ProgramRun(pub Run);

/// Calls Python from a job's thread.
fn call<T>(job: &Job, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, Error> {
    // A cancelled job may outlive the interpreter.
    orpheus_runtime::monitor::proceed(job)?;
    Python::attach(call).map_err(|error| Error::Read(io::Error::other(error)))
}

fn readers<T: Read>(files: &mut [T]) -> Vec<&mut dyn Read> {
    Vec::from_iter(files.iter_mut().map(|file| file as &mut dyn Read))
}

#[pymethods]
impl ProgramKeySets {
    #[getter]
    fn name(&self) -> String {
        self.0.name()
    }
}

#[pymethods]
impl ProgramRun {
    #[getter]
    fn digest(&self) -> Vec<u8> {
        self.0.digest().into()
    }
}

#[pymethods]
impl ProgramExecutable {
    #[new]
    fn new(
        mapping: &ProgramMapping,
        parameters: &str,
        texts: [String; 3],
        states: Vec<(String, usize, bool)>,
        version: u32,
    ) -> PyResult<Self> {
        let shape = |(text, bits, is_updated)| StateShape {
            text,
            bits,
            is_updated,
        };
        let ends = (&ports(texts), states.into_iter().map(shape).collect());
        let executable = Executable::new(Arc::clone(&mapping.0), parameters, ends, version);
        executable.map(Arc::new).map(Self).map_err(to_python)
    }

    #[getter]
    fn protocol(&self) -> ProgramProtocol {
        ProgramProtocol(Arc::clone(&self.0.protocol))
    }

    #[getter]
    fn reply_bytes(&self) -> PyResult<usize> {
        self.0.reply_bytes().map_err(to_python)
    }

    #[getter]
    fn transciphered_bytes(&self) -> usize {
        self.0.transciphered_bytes()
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
        let protocol = Arc::clone(&self.0.protocol);
        run(py, 1, None, move |job| {
            Ok(ProgramKeySets(
                KeySets::read(&protocol, &mut job.stream(server_key))?.0,
            ))
        })
    }

    /// `values` has a 64-bit integer for each input.
    fn known(&self, values: &[u8], has_default: Vec<bool>) -> PyResult<ProgramKnown> {
        let values = Vec::from_iter(
            values
                .as_chunks()
                .0
                .iter()
                .map(|&own| i64::from_ne_bytes(own)),
        );
        if !self.0.compiled.source().takes(&values) {
            return Err(PyValueError::new_err("an input is out of its range"));
        }
        Ok(ProgramKnown(Arc::new(Known::new(
            &self.0,
            &values,
            has_default,
        ))))
    }

    fn given(&self, keys: &ProgramKeySets, request: &[u8]) -> PyResult<Vec<bool>> {
        self.0.given(keys.0, request).map_err(to_python)
    }

    /// The runs of requests that are in memory.
    fn runs(
        &self,
        keys: &ProgramKeySets,
        known: &ProgramKnown,
        requests: Vec<PyBackedBytes>,
    ) -> PyResult<Vec<ProgramRun>> {
        let (mut files, mut all) = (Vec::from_iter(requests.iter().map(|own| &own[..])), vec![]);
        let runs = Runs::new(
            &self.0,
            keys.0,
            Arc::clone(&known.0),
            readers(&mut files),
            None,
        );
        let keep = |run| {
            all.push(ProgramRun(run));
            Ok(())
        };
        runs.and_then(|runs| runs.each(keep))
            .map(|()| all)
            .map_err(to_python)
    }

    fn with_state(
        &self,
        keys: &ProgramKeySets,
        run: &ProgramRun,
        state: Vec<Option<PyBackedBytes>>,
    ) -> PyResult<ProgramRun> {
        let state = Vec::from_iter(state.iter().map(Option::as_deref));
        run.0
            .with_state(&self.0, keys.0, &state)
            .map(ProgramRun)
            .map_err(to_python)
    }

    /// The reply with these runs' outputs.
    fn reply(&self, keys: &ProgramKeySets, outputs: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
        let mut bytes = vec![];
        let written = ReplyWriter::new(&self.0, keys.0, &mut bytes).and_then(|mut writer| {
            outputs.iter().try_for_each(|own| writer.write(own))?;
            writer.finish()
        });
        written.map(|()| bytes).map_err(to_python)
    }

    /// Hands the runs of these files to `evaluate`, so many at a time, and writes the outputs that it
    /// returns. Without an output it only counts them.
    fn relay(
        &self,
        py: Python<'_>,
        keys: &ProgramKeySets,
        known: &ProgramKnown,
        files: (Vec<File>, Option<File>),
        output: Option<(File, Py<PyAny>, usize)>,
    ) -> PyResult<usize> {
        let (executable, keys, known) = (Arc::clone(&self.0), keys.0, Arc::clone(&known.0));
        run(py, 1, None, move |job| {
            let mut requests = Vec::from_iter(files.0.into_iter().map(|file| job.stream(file)));
            let mut bits = files.1.map(|file| job.stream(file));
            let bits = bits.as_mut().map(|own| own as &mut dyn Read);
            let (runs, mut count) = (
                Runs::new(&executable, keys, known, readers(&mut requests), bits)?,
                0,
            );
            let Some((sink, evaluate, at_once)) = output else {
                runs.each(|_| {
                    count += 1;
                    Ok(())
                })?;
                return Ok(count);
            };
            let (sink, mut wave) = (&mut job.stream(sink), vec![]);
            let mut writer = ReplyWriter::new(&executable, keys, sink)?;
            let mut flush = |wave: &mut Vec<ProgramRun>| {
                let runs = std::mem::take(wave);
                let outputs: Vec<PyBackedBytes> =
                    call(job, |py| evaluate.bind(py).call1((runs,))?.extract())?;
                count += outputs.len();
                outputs.iter().try_for_each(|own| writer.write(own))
            };
            runs.each(|run| {
                wave.push(ProgramRun(run));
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

    /// The result of a task of [`crate::program_evaluation`], on so many threads.
    fn perform(
        &self,
        py: Python<'_>,
        server: &Server,
        task: PyBackedBytes,
        threads: usize,
    ) -> PyResult<Vec<u8>> {
        let (compiled, keys) = (Arc::clone(&self.0.compiled), Arc::clone(&server.keys));
        run(py, threads, None, move |job| {
            keys.perform(compiled.graph(), &task, job)
        })
    }

    /// The errors at a node, and where the margin of a point of this kind and size applies.
    fn measure(
        &self,
        py: Python<'_>,
        parties: (PyRef<'_, Client>, PyRef<'_, Server>),
        point: (Id, String, u64),
        samples: u64,
        seed: Option<u64>,
        progress: Progress<'_>,
    ) -> PyResult<(Vec<f64>, Vec<f64>)> {
        let (client, server) = (Arc::clone(&parties.0.0), Arc::clone(&parties.1.keys));
        let executable = Arc::clone(&self.0);
        let (node, kind, size) = point;
        let point = match &kind[..] {
            "decryption" => Point::Decryption(size),
            "state" => Point::State,
            _ => Point::Rotation(size as u32),
        };
        let errors = run(py, 0, progress, move |job| {
            measure(
                &executable,
                (&client, &server),
                (node, point),
                0..samples,
                randomness(seed),
                job,
            )
        })?;
        Ok((errors.at_node, errors.at_margin))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ProgramExecutable>()?;
    module.add_class::<ProgramKeySets>()?;
    module.add_class::<ProgramKnown>()?;
    module.add_class::<ProgramRun>()
}
