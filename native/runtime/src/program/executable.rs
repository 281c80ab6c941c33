//! A compiled function with parameters that can run it.

use std::io::Read;
use std::sync::Arc;

use orpheus_ir::compiled::Compiled;
use orpheus_ir::graph::{Graph, HALF, Node};
use orpheus_ir::layout::Layout;
use orpheus_ir::schedule::SHARE;
use rayon::prelude::*;

use super::protocol::{Ports, Protocol};
use super::replies::{Outputs, compressed};
use super::runs::Run;
use super::state::StateShape;
use crate::error::{Kind, Result, refuse};
use crate::executor::Inputs;
use crate::files::container::{KeySet, Reader};
use crate::plan::KeyPlan;
use crate::server::Server;
use crate::value::Value;

/// Runs go side by side only while their ciphertexts fit in this.
const MAX_LIVE_BYTES: usize = 1 << 30;

pub struct Executable {
    pub compiled: Arc<Compiled>,
    pub protocol: Arc<Protocol>,
    /// In the order of the source, whose updates are in that order too.
    pub(super) states: Vec<StateShape>,
    /// As each reply carries it.
    pub(super) layout: Vec<u8>,
    pub(super) outputs: Outputs,
}

/// What a server key's first sections say: its own key set, and a cipher's that it imports.
#[derive(Clone, Copy, Default)]
pub struct KeySets {
    pub(super) own: KeySet,
    pub(super) aes: KeySet,
}

/// Runs that go side by side.
pub struct Wave {
    pub plan: Arc<KeyPlan>,
    pub runs: Vec<Run>,
}

/// What one run leaves.
pub struct Outcome {
    /// For its reply.
    pub outputs: Vec<u8>,
    /// Each value of the state that it updates.
    pub updates: Vec<Vec<u8>>,
}

impl KeySets {
    /// Leaves the reader before the keys.
    pub fn read<'a>(
        protocol: &Protocol,
        server_key: &'a mut dyn Read,
    ) -> Result<(Self, Reader<'a>)> {
        let mut reader = protocol.open_key(server_key, Kind::ProgramServerKey)?;
        let (own, aes) = (reader.key_set, KeySet(reader.one()?));
        reader.end_section()?;
        Ok((Self { own, aes }, reader))
    }

    /// The name that all files of this key generation share.
    pub fn name(self) -> String {
        self.own.short()
    }
}

impl Inputs for Wave {
    fn value(&self, node: &Node, run: usize) -> Value {
        self.runs[run].value(&self.plan, node)
    }

    fn excesses(&self, run: usize) -> &[i64] {
        &self.runs[run].known.excesses
    }
}

impl Executable {
    /// `version` is that of the program's file.
    pub fn new(
        compiled: Arc<Compiled>,
        parameters: &str,
        (ports, states): (&Ports, Vec<StateShape>),
        version: u32,
    ) -> Result<Self> {
        let mut protocol = Protocol::new(Arc::clone(compiled.interface()), parameters, ports)?;
        let (plan, source, graph) = (&protocol.plan, compiled.source(), compiled.graph());
        let runs = |(id, node): (u32, &Node)| {
            let has_keys = match node {
                Node::CircuitBootstrap { .. } => plan.circuit_bootstrap.is_some(),
                Node::Fraction { bits, .. } => plan.circuit_bootstrap.is_some_and(|own| {
                    *bits as usize <= own.gadget.base_log.0 * own.gadget.level.0
                }),
                Node::Pack { .. } => plan.packing.is_some(),
                Node::Transciphered(_) => plan.import.is_some(),
                _ => node.rotates_by().is_none() || plan.circuit_bootstrap.is_none(),
            };
            has_keys && 2 * graph.windows(id) as usize <= plan.ring.degree()
        };
        let roles = &source.written().roles;
        let updated = states.iter().filter(|own| own.is_updated);
        if !((0..).zip(&graph.nodes).all(runs)
            && states.iter().map(|own| own.bits).sum::<usize>() == roles.stored.len()
            && updated.map(|own| own.bits).sum::<usize>() == roles.updates)
        {
            return Err(refuse("they are not for this program: compile it again"));
        }
        let layout = Layout::of_reply(source, graph);
        let (outputs, carried) = (Outputs::of(plan, &layout), compressed(&layout));
        if version < 3 {
            protocol =
                protocol.with_earlier(layout, ports, Some((&compiled.to_bytes(version), version)));
        }
        Ok(Self {
            compiled,
            protocol: Arc::new(protocol),
            states,
            layout: carried,
            outputs,
        })
    }

    pub fn read_server(&self, source: &mut dyn Read) -> Result<Server> {
        let plan = Arc::clone(&self.protocol.plan);
        Server::read(plan, KeySets::read(&self.protocol, source)?.1)
    }

    /// The bytes of a cipher's output that one run takes.
    pub fn transciphered_bytes(&self) -> usize {
        let bits = self.compiled.source().foreign()[0].len();
        self.protocol.plan.import.map_or(0, |_| bits / 8)
    }

    /// How many runs it takes to give each of so many threads a whole batch.
    pub fn runs_at_once(&self, threads: usize) -> usize {
        let (graph, batch) = (self.compiled.graph(), SHARE * threads);
        let steps = graph.schedule(batch);
        let rotating = steps
            .iter()
            .filter(|step| graph.node(step[0]).rotates_by().is_some());
        (batch * rotating.count())
            .div_ceil(graph.rotations().max(1))
            .clamp(1, batch)
            .min(self.runs_that_fit(graph, batch))
    }

    pub(super) fn runs_that_fit(&self, graph: &Graph, batch: usize) -> usize {
        let bytes = 8 * self.protocol.plan.lwe_words() * graph.peak_values(batch);
        (MAX_LIVE_BYTES / bytes).max(1)
    }

    /// Packs the values of each run's outputs.
    pub fn outcomes(&self, server: &Server, runs: &[Vec<Value>]) -> Result<Vec<Outcome>> {
        runs.par_iter()
            .map(|own| self.outcome(server, own))
            .collect()
    }

    fn outcome(&self, server: &Server, values: &[Value]) -> Result<Outcome> {
        let (source, graph) = (self.compiled.source(), self.compiled.graph());
        let words = Vec::from_iter(values.iter().map(Value::words));
        // A bit that is constant may have no node.
        let low = |&id: &u32| server.plan.trivial(source.range(id).low as u64 * HALF);
        let mut bits = Vec::from_iter(source.outputs()[source.replied()..].iter().map(low));
        for (output, value) in graph.outputs.iter().zip(values).skip(graph.replied()) {
            if source
                .range(source.outputs()[output.1.element as usize])
                .count()
                > 1
            {
                bits[output.1.element as usize - source.replied()] = value.clone();
            }
        }
        let mut bits = bits.iter().map(Value::words);
        let updated = self.states.iter().filter(|own| own.is_updated);
        let written =
            |own: &StateShape| own.written(server, &Vec::from_iter(bits.by_ref().take(own.bits)));
        Ok(Outcome {
            updates: updated.map(written).collect::<Result<_>>()?,
            outputs: self.outputs.pack(server, &words[..graph.replied()]),
        })
    }
}
