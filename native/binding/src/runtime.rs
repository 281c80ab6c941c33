//! The one client and the one server. Files are Python streams, which `orpheus.runtime` opens.

use std::sync::Arc;

use orpheus_aes::{ClientKey, ServerKey};
use orpheus_runtime as runtime;
use orpheus_runtime::files::container::MAGIC;
use pyo3::prelude::*;

use crate::job::{File, FileError, RunError, WrongOutput, randomness, run, to_python};

#[pyclass(frozen)]
pub struct KeyPlan(pub Arc<runtime::KeyPlan>);

#[pyclass(frozen)]
pub struct Client(pub Arc<runtime::Client>);

#[pyclass(frozen)]
pub struct Server {
    pub keys: Arc<runtime::Server>,
    pub threads: usize,
}

#[pymethods]
impl Client {
    /// A cipher's key. A program reads its own.
    #[new]
    fn read(py: Python<'_>, source: File) -> PyResult<Self> {
        run(py, 1, None, |job| {
            ClientKey::read(&mut job.stream(source)).map(|key| Self(key.0))
        })
    }

    #[staticmethod]
    fn generate(
        py: Python<'_>,
        plan: &KeyPlan,
        imported: Option<&Self>,
        keys: (File, File),
        seed: Option<u64>,
    ) -> PyResult<Self> {
        let (plan, imported) = (Arc::clone(&plan.0), imported.map(|own| Arc::clone(&own.0)));
        run(py, 0, None, move |job| {
            let (imported, server_key) = (imported.as_deref(), &mut job.stream(keys.1));
            let client =
                runtime::Client::generate(plan, imported, randomness(seed), server_key, job)?;
            client.write(&mut job.stream(keys.0))?;
            Ok(Self(Arc::new(client)))
        })
    }

    #[getter]
    fn key_set(&self) -> String {
        self.0.key_set.short()
    }

    #[getter]
    fn parameters(&self) -> &str {
        &self.0.plan.file.json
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

#[pymethods]
impl Server {
    /// A cipher's key. `threads` is 0 for all cores.
    #[new]
    fn read(py: Python<'_>, source: File, threads: usize) -> PyResult<Self> {
        let keys = run(py, threads, None, |job| {
            ServerKey::read(&mut job.stream(source))
        })?
        .server;
        Ok(Self { keys, threads })
    }

    #[getter]
    fn key_set(&self) -> String {
        self.keys.key_set.short()
    }

    #[getter]
    fn parameters(&self) -> &str {
        &self.keys.plan.file.json
    }

    fn check_compression(&self) -> PyResult<()> {
        self.keys.compression_key().map(drop).map_err(to_python)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("FileError", module.py().get_type::<FileError>())?;
    module.add("WrongOutput", module.py().get_type::<WrongOutput>())?;
    module.add("RunError", module.py().get_type::<RunError>())?;
    module.add("MAGIC", MAGIC)?;
    module.add_class::<KeyPlan>()?;
    module.add_class::<Client>()?;
    module.add_class::<Server>()
}
