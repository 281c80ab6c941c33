//! A program's client and its senders. Files are Python streams, which `orpheus.program` opens.

use std::sync::Arc;

use orpheus_runtime::program::{Encryptor, Ports, Protocol, PublicKey, StateShape};
use pyo3::prelude::*;

use crate::job::{File, randomness, run, to_python};
use crate::program::ProgramInterface;
use crate::runtime::{Client, KeyPlan};

#[pyclass(frozen)]
pub struct ProgramProtocol(pub Arc<Protocol>);

#[pyclass(frozen)]
struct ProgramPublicKey(Arc<PublicKey>);

#[derive(FromPyObject)]
enum Key<'py> {
    Secret(PyRef<'py, Client>),
    Public(PyRef<'py, ProgramPublicKey>),
}

pub fn ports([inputs, outputs, both]: [String; 3]) -> Ports {
    Ports {
        inputs,
        outputs,
        both,
    }
}

#[pymethods]
impl ProgramPublicKey {
    #[new]
    fn generate(client: &Client, seed: Option<u64>) -> PyResult<Self> {
        let key = PublicKey::generate(&client.0, randomness(seed));
        key.map(Arc::new).map(Self).map_err(to_python)
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        let mut bytes = vec![];
        self.0.write(&mut bytes).map(|()| bytes).map_err(to_python)
    }

    #[getter]
    fn key_set(&self) -> String {
        self.0.key_set.short()
    }
}

#[pymethods]
impl ProgramProtocol {
    #[new]
    fn new(interface: &ProgramInterface, parameters: &str, texts: [String; 3]) -> PyResult<Self> {
        let ports = ports(texts);
        let mut protocol =
            Protocol::new(Arc::clone(&interface.0), parameters, &ports).map_err(to_python)?;
        if let Some(layout) = &interface.1 {
            protocol = protocol.with_earlier(layout.clone(), &ports, None);
        }
        Ok(Self(Arc::new(protocol)))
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

    fn read_public_key(&self, py: Python<'_>, source: File) -> PyResult<ProgramPublicKey> {
        let protocol = Arc::clone(&self.0);
        let key = run(py, 1, None, move |job| {
            PublicKey::read(&protocol, &mut job.stream(source))
        })?;
        Ok(ProgramPublicKey(Arc::new(key)))
    }

    fn encrypt(
        &self,
        py: Python<'_>,
        key: Key<'_>,
        is_given: Vec<bool>,
        runs: Vec<Vec<i64>>,
        sink: File,
        seed: Option<u64>,
    ) -> PyResult<()> {
        let protocol = Arc::clone(&self.0);
        let key = match key {
            Key::Secret(client) => Ok(Arc::clone(&client.0)),
            Key::Public(key) => Err(Arc::clone(&key.0)),
        };
        run(py, 1, None, move |job| {
            let key = match &key {
                Ok(client) => Encryptor::Secret(client),
                Err(key) => Encryptor::Public(key),
            };
            protocol.encrypt(
                key,
                (&is_given, &runs),
                randomness(seed),
                &mut job.stream(sink),
                job,
            )
        })
    }

    /// The bits of a value of the state, which has this text and so many.
    fn decrypt_state(
        &self,
        client: &Client,
        bytes: &[u8],
        text: String,
        bits: usize,
    ) -> PyResult<Vec<bool>> {
        let shape = StateShape {
            text,
            bits,
            is_updated: false,
        };
        shape.decrypt(&client.0, bytes).map_err(to_python)
    }

    fn decrypt(
        &self,
        py: Python<'_>,
        client: &Client,
        source: File,
        outputs: usize,
    ) -> PyResult<Vec<Vec<i64>>> {
        let (protocol, client) = (Arc::clone(&self.0), Arc::clone(&client.0));
        run(py, 1, None, move |job| {
            protocol.decrypt(&client, &mut job.stream(source), outputs)
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ProgramProtocol>()?;
    module.add_class::<ProgramPublicKey>()
}
