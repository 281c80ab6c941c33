//! Runs a long operation beside Python: on its own threads, with progress, and
//! so that Ctrl-C returns at once even from inside a call of tfhe-rs that cannot be stopped.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use orpheus_runtime::error::{Error, Fault};
use orpheus_runtime::monitor::Monitor;
use orpheus_runtime::seeded::Randomness;
use pyo3::exceptions::{PyException, PyOSError, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

const POLL: Duration = Duration::from_millis(100);
/// The most that one call passes to or from Python, so that a key is never held twice.
const CHUNK_BYTES: usize = 1 << 20;

pyo3::create_exception!(
    _native,
    FileError,
    PyException,
    "A file that the runtime cannot use."
);
pyo3::create_exception!(
    _native,
    WrongOutput,
    PyException,
    "An output that is not the cipher's."
);

pyo3::create_exception!(
    _native,
    RunError,
    PyException,
    "A fault in one part of a run: its kind, its place, and the files or the message."
);

pub type File = Py<PyAny>;
pub type Progress<'py> = Option<Bound<'py, PyAny>>;

pub fn randomness(seed: Option<u64>) -> Randomness {
    seed.map_or(Randomness::System, Randomness::InsecureSeed)
}

pub fn to_python(error: Error) -> PyErr {
    match error {
        // Whatever a Python stream raised travels inside the I/O error.
        Error::Read(error) | Error::Write(error) => error.into(),
        Error::WrongOutput => WrongOutput::new_err(error.to_string()),
        Error::InFile(place, own) => RunError::new_err(("file", place, own.to_string())),
        Error::InState(place, own) => RunError::new_err(("state", place, own.to_string())),
        Error::Input(place, Fault::Missing) => RunError::new_err(("missing", place, ())),
        Error::Input(place, Fault::Doubled(a, b)) => RunError::new_err(("doubled", place, (a, b))),
        _ => FileError::new_err(error.to_string()),
    }
}

#[derive(Default)]
pub struct Job {
    steps: AtomicUsize,
    cancelled: AtomicBool,
}

impl Monitor for Job {
    fn advance(&self, steps: usize) {
        self.steps.fetch_add(steps, Relaxed);
    }

    fn cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

impl Job {
    pub fn stream(&self, file: File) -> Stream<'_> {
        Stream { file, job: self }
    }
}

/// `threads` is 0 for all cores. `progress` gets the steps done so far.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    threads: usize,
    progress: Progress<'_>,
    work: impl FnOnce(&Job) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| PyOSError::new_err(error.to_string()))?;
    let (job, (sender, mut receiver)) = (Arc::new(Job::default()), channel());
    let worker = Arc::clone(&job);
    std::thread::Builder::new().spawn(move || drop(sender.send(pool.install(|| work(&worker)))))?;
    let mut shown = 0;
    loop {
        let receiver = &mut receiver;
        let outcome = py.detach(move || receiver.recv_timeout(POLL));
        let steps = job.steps.load(Relaxed);
        let reported = py.check_signals().and_then(|()| match &progress {
            Some(progress) if steps > shown => progress.call1((steps,)).map(drop),
            _ => Ok(()),
        });
        shown = steps;
        reported.inspect_err(|_| job.cancelled.store(true, Relaxed))?;
        match outcome {
            Ok(result) => return result.map_err(to_python),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the engine panicked"));
            }
        }
    }
}

/// A Python object with `read` or `write`, used from the job's threads.
pub struct Stream<'a> {
    file: File,
    job: &'a Job,
}

impl Stream<'_> {
    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> io::Result<T> {
        // A cancelled job may outlive the interpreter.
        if self.job.cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        Python::attach(|py| call(self.file.bind(py))).map_err(io::Error::other)
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.call(|file| {
            let data = file.call_method1("read", (buffer.len().min(CHUNK_BYTES),))?;
            Ok(data.cast::<PyBytes>()?.as_bytes().read(buffer)?)
        })
    }
}

impl Write for Stream<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let chunk = &data[..data.len().min(CHUNK_BYTES)];
        self.call(|file| {
            file.call_method1("write", (PyBytes::new(file.py(), chunk),))
                .map(drop)
        })?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
