//! A compiled program with parameters that can run it.

use std::io::Read;
use std::sync::Arc;

use orpheus_ir::compiled::Compiled;
use orpheus_ir::graph::{Graph, Node};
use orpheus_ir::schedule::SHARE;

use super::protocol::Protocol;
use super::runs::{KeySets, Run, input};
use crate::error::{Result, refuse};
use crate::monitor::Monitor;
use crate::server::Server;
use crate::value::Value;

/// Runs go side by side only while their ciphertexts fit in this.
const MAX_LIVE_BYTES: usize = 1 << 30;

pub struct Executable {
    pub compiled: Arc<Compiled>,
    pub protocol: Arc<Protocol>,
}

impl Executable {
    /// `ports` is as for [`Protocol::new`]. `version` is that of the program's file.
    pub fn new(
        compiled: Arc<Compiled>,
        parameters: &str,
        ports: &str,
        version: u32,
    ) -> Result<Self> {
        let protocol = Protocol::new(Arc::new(compiled.interface()), parameters, ports)?;
        let (plan, graph) = (&protocol.plan, compiled.graph());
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
        if !(0..).zip(&graph.nodes).all(runs) {
            return Err(refuse("they are not for this program: compile it again"));
        }
        let protocol = Arc::new(protocol.with_graph(&compiled.to_bytes(), version));
        Ok(Self { compiled, protocol })
    }

    pub fn read_server(&self, source: &mut dyn Read) -> Result<Server> {
        Server::read(
            Arc::clone(&self.protocol.plan),
            KeySets::read(self, source)?.1,
        )
    }

    /// The bytes of a cipher's output that one run takes.
    pub fn transciphered_bytes(&self) -> usize {
        let bits = self.compiled.source().written().transciphered.len();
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

    /// Each run's output ciphertexts. The monitor counts rotations.
    ///
    /// # Panics
    /// If a run has not [`Self::run_words`] words.
    pub fn evaluate(
        &self,
        server: &Server,
        runs: &[Run],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<u64>>> {
        assert!(runs.iter().all(|run| run.len() == self.run_words()));
        execute(server, self.compiled.graph(), runs, monitor)
    }
}

pub(super) fn execute(
    server: &Server,
    graph: &Graph,
    runs: &[Run],
    monitor: &dyn Monitor,
) -> Result<Vec<Vec<u64>>> {
    let inputs =
        |place, run: usize| input(&server.plan, &runs[run], graph.inputs.len(), place).into();
    let batch = SHARE * rayon::current_num_threads();
    let outputs = server.execute(graph, runs.len(), batch, &inputs, monitor)?;
    Ok(Vec::from_iter(outputs.iter().map(|run| {
        Vec::from_iter(run.iter().map(Value::words)).concat()
    })))
}
