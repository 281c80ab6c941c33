//! What a client and a server agree on, and the label that ties their files to it.
//!
//! A label is the BLAKE3 hash of the ports and the interface. If the client holds the whole program,
//! a space and the graph's hash follow. A client that does not is never shown that hash, against
//! which it could test guesses of the server's constants. In version 1, a label is that hash alone.

use std::sync::Arc;

use orpheus_keyset::error::{Error, Kind, Result};
use orpheus_program::interface::Interface;

use crate::design::Design;

pub struct Protocol {
    pub interface: Arc<Interface>,
    pub(crate) design: Design,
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
            design: Design::from_json(parameters)?,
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

    pub(crate) fn check_key(&self, design: &Design, kind: Kind) -> Result<()> {
        let is_ours = design.json == self.design.json;
        is_ours.then_some(()).ok_or(Error::OtherProgram(kind))
    }
}
