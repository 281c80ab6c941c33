//! What the sides of one function agree on, and the labels that tie their files to it.
//!
//! A label is in a file's header. In version 3, that of a request is a hash of the senders' ports and
//! the interface, and that of a reply a hash of the outputs' ports. Neither depends on the graph.
//!
//! In version 2, both are a hash of all ports, the interface and the layout. If the client held the
//! whole program, a space and the graph's hash follow. In version 1, a label is that hash alone.

use std::io::Read;
use std::sync::Arc;

use orpheus_ir::interface::Interface;
use orpheus_ir::layout::Layout;

use crate::client::Client;
use crate::error::{Error, Kind, Result};
use crate::files::container::{KeySet, Reader};
use crate::files::parameters::File;
use crate::plan::KeyPlan;

/// Texts that change when the function's name or these ports do.
#[derive(Clone)]
pub struct Ports {
    pub inputs: String,
    pub outputs: String,
    /// All of them, for the labels of version 2.
    pub both: String,
}

pub struct Protocol {
    pub interface: Arc<Interface>,
    pub plan: Arc<KeyPlan>,
    request_label: String,
    reply_label: String,
    /// Only for a program from before version 3, which alone can have made such files.
    pub(super) earlier: Option<Earlier>,
}

pub(super) struct Earlier {
    pub layout: Layout,
    ports: String,
    /// Its hash and its file's version, if this side has the graph.
    graph: Option<(String, u32)>,
}

/// 128 bits, in hexadecimal.
pub(super) fn label(text: &str, more: &[u8]) -> String {
    hash(text, more)[..32].into()
}

fn hash(text: &str, more: &[u8]) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(blake3::hash(text.as_bytes()).as_bytes());
    hasher.update(more).finalize().to_string()
}

impl Protocol {
    pub fn new(interface: Arc<Interface>, parameters: &str, ports: &Ports) -> Result<Self> {
        Ok(Self {
            plan: Arc::new(plan(File::from_json(parameters)?)?),
            request_label: label(&ports.inputs, &interface.to_bytes()),
            reply_label: label(&ports.outputs, &[]),
            interface,
            earlier: None,
        })
    }

    /// It then reads the files of versions 1 and 2 as well. `graph` is the bytes of a whole program,
    /// with the version of its file.
    pub fn with_earlier(self, layout: Layout, ports: &Ports, graph: Option<(&[u8], u32)>) -> Self {
        let earlier = Earlier {
            ports: hash(&ports.both, &self.interface.to_version_1(&layout)),
            graph: graph.map(|(bytes, version)| (blake3::hash(bytes).to_string(), version)),
            layout,
        };
        Self {
            earlier: Some(earlier),
            ..self
        }
    }

    pub(super) fn label(&self, kind: Kind) -> &str {
        match kind {
            Kind::ProgramInputs => &self.request_label,
            _ => &self.reply_label,
        }
    }

    /// Reads the header of a request or a reply.
    pub(super) fn open<'a>(
        &self,
        source: &'a mut dyn Read,
        kind: Kind,
        set: KeySet,
    ) -> Result<Reader<'a>> {
        let reader = Reader::new(source, kind)?;
        let found = &reader.parameters[..];
        let is_ours = match (reader.version, &self.earlier) {
            (3, _) => found == self.label(kind),
            (_, None) => false,
            (1, Some(earlier)) => earlier.graph == Some((found.into(), 1)),
            (_, Some(earlier)) => match (found.split_once(' '), &earlier.graph) {
                (Some(parts), Some(graph)) => parts == (&earlier.ports, &graph.0),
                (parts, _) => parts.map_or(found, |parts| parts.0) == earlier.ports,
            },
        };
        is_ours.then_some(()).ok_or(Error::OtherProgram(kind))?;
        set.check(reader.key_set, kind).map(|()| reader)
    }

    pub fn read_client(&self, source: &mut dyn Read) -> Result<Client> {
        Client::read(
            Arc::clone(&self.plan),
            self.open_key(source, Kind::ProgramClientKey)?,
        )
    }

    /// Reads the header of one of the program's keys.
    pub(super) fn open_key<'a>(&self, source: &'a mut dyn Read, kind: Kind) -> Result<Reader<'a>> {
        let reader = Reader::new(source, kind)?;
        let is_ours = reader.parameters == self.plan.file.json;
        is_ours
            .then_some(reader)
            .ok_or(Error::OtherParameters(kind))
    }
}

/// The keys of `orpheus/program/pattern.py`. A program has those that its parameters state.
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
    if plan.file.has_key("reply") {
        plan.reply()?;
    }
    Ok(plan)
}
