//! What a client and a server agree on, and the label that ties their files to it.
//!
//! A label is the BLAKE3 hash of the ports and the interface. If the client holds the whole program,
//! a space and the graph's hash follow. A client that does not is never shown that hash, against
//! which it could test guesses of the server's constants. In version 1, a label is that hash alone.

use std::io::{Read, Write};
use std::sync::Arc;

use orpheus_ir::interface::Interface;

use super::runs::{RunReader, RunWriter, seeded_inputs};
use crate::client::Client;
use crate::error::{Error, Kind, Result};
use crate::files::container::Reader;
use crate::files::parameters::File;
use crate::monitor::{Monitor, proceed};
use crate::plan::KeyPlan;
use crate::seeded::Randomness;

pub struct Protocol {
    pub interface: Arc<Interface>,
    pub plan: Arc<KeyPlan>,
    ports: String,
    graph: Option<String>,
    /// Files of version 1 name no ports, so they serve only the programs that could have made them.
    reads_version_1: bool,
}

/// The version of an input or a result file, and what its header says of the program.
#[derive(Clone)]
pub struct Label {
    pub(crate) version: u32,
    pub(crate) text: String,
}

impl Protocol {
    /// `ports` is any text that changes when the program's name or its ports do.
    pub fn new(interface: Arc<Interface>, parameters: &str, ports: &str) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(blake3::hash(ports.as_bytes()).as_bytes());
        hasher.update(&interface.to_bytes());
        Ok(Self {
            interface,
            plan: Arc::new(plan(File::from_json(parameters)?)?),
            ports: hasher.finalize().to_string(),
            graph: None,
            reads_version_1: false,
        })
    }

    pub(crate) fn with_graph(self, bytes: &[u8], version: u32) -> Self {
        Self {
            graph: Some(blake3::hash(bytes).to_string()),
            reads_version_1: version == 1,
            ..self
        }
    }

    /// With all that this side knows.
    pub(crate) fn label(&self) -> Label {
        let mut label = self.public_label();
        label
            .text
            .extend(self.graph.iter().map(|graph| format!(" {graph}")));
        label
    }

    pub(crate) fn public_label(&self) -> Label {
        Label {
            version: 2,
            text: self.ports.clone(),
        }
    }

    pub(crate) fn check_label(&self, label: &Label, kind: Kind) -> Result<()> {
        let is_ours = match (label.version, label.text.split_once(' '), &self.graph) {
            (1, _, graph) => self.reads_version_1 && graph.as_ref() == Some(&label.text),
            (_, Some(_), Some(_)) => label.text == self.label().text,
            (_, parts, _) => parts.map_or(&label.text[..], |parts| parts.0) == self.ports,
        };
        is_ours.then_some(()).ok_or(Error::OtherProgram(kind))
    }

    pub fn read_client(&self, source: &mut dyn Read) -> Result<Client> {
        Client::read(
            Arc::clone(&self.plan),
            self.open_key(source, Kind::ProgramClientKey)?,
        )
    }

    /// Reads the header of one of the program's two keys.
    pub(super) fn open_key<'a>(&self, source: &'a mut dyn Read, kind: Kind) -> Result<Reader<'a>> {
        let reader = Reader::new(source, kind)?;
        let is_ours = reader.parameters == self.plan.file.json;
        is_ours.then_some(reader).ok_or(Error::OtherProgram(kind))
    }

    /// Each run is a value for every input of the source.
    ///
    /// # Panics
    /// Unless the source takes each run.
    pub fn encrypt(
        &self,
        client: &Client,
        runs: &[Vec<i64>],
        randomness: Randomness,
        sink: &mut dyn Write,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let mut writer = RunWriter::new(&self.label(), sink, Kind::ProgramInputs, client.key_set)?;
        let mut seeder = randomness.seeder("program inputs");
        for values in runs {
            proceed(monitor)?;
            writer.write(&seeded_inputs(
                client,
                &self.interface.encode(values),
                seeder.as_mut(),
            ))?;
        }
        writer.finish()
    }

    /// For each run, the values of the source's outputs.
    pub fn decrypt(&self, client: &Client, source: &mut dyn Read) -> Result<Vec<Vec<i64>>> {
        let mut reader = RunReader::new(self, source, Kind::ProgramResults, client.key_set)?;
        let mut runs = vec![];
        while let Some(words) = reader.next()? {
            let phases = words
                .chunks(self.plan.lwe_words())
                .map(|lwe| client.phase(0, lwe));
            runs.push(self.interface.decode(&Vec::from_iter(phases)));
        }
        Ok(runs)
    }
}

/// The keys of `orpheus/program/pattern.py`. A program has those that its nodes need.
fn plan(file: File) -> Result<KeyPlan> {
    let mut plan = KeyPlan::new(
        file,
        (Kind::ProgramClientKey, Kind::ProgramServerKey),
        32..=65536,
    )?;
    let switch = plan.keyswitch("", "lwe")?;
    plan.bootstraps = vec![plan.rotation("pbs", switch, plan.ring, "kernel")?];
    if plan.file.has_key("scheme_switch") {
        plan.circuit_bootstrap()?;
    } else if plan.file.has_key("trace") {
        plan.packing("trace", "automorphisms")?;
    }
    if plan.file.has_key("import") {
        plan.import("import", "aes_n", switch.short)?;
    }
    Ok(plan)
}
