//! A hand-made graph together with its inputs, as a cipher emits it for each piece of a file.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use orpheus_ir::Id;
use orpheus_ir::graph::{Graph, Node};

use crate::error::Result;
use crate::executor::Inputs;
use crate::monitor::{Monitor, Probe};
use crate::server::Server;
use crate::value::Value;

/// So many that a whole round takes each step together, as the ciphers' patterns declare.
const BATCH: usize = 1 << 12;

#[derive(Default)]
pub struct Circuit {
    graph: Graph,
    inputs: Vec<Value>,
    transciphered: Vec<Value>,
}

impl Circuit {
    /// An input node for each of these values.
    pub fn inputs<'a>(&mut self, values: impl IntoIterator<Item = &'a Value>) -> Vec<Id> {
        let input = |value: &Value| {
            self.inputs.push(value.clone());
            self.graph.input()
        };
        values.into_iter().map(input).collect()
    }

    /// The same for bits of another key set, which the plan imports.
    pub fn transciphered(&mut self, bits: impl IntoIterator<Item = Value>) -> Vec<Id> {
        let input = |bit| {
            self.transciphered.push(bit);
            self.graph
                .push(Node::Transciphered(self.transciphered.len() as u32 - 1), 0)
        };
        bits.into_iter().map(input).collect()
    }

    /// The values of `outputs`. The monitor advances by `steps` in all, as the rotations get done.
    pub fn run(
        mut self,
        server: &Server,
        outputs: impl IntoIterator<Item = Id>,
        steps: usize,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Value>> {
        outputs.into_iter().for_each(|id| self.graph.output(id));
        let scaled = Scaled {
            monitor,
            steps,
            rotations: self.graph.rotations(),
            done: AtomicUsize::new(0),
        };
        Ok(server
            .execute(&self.graph, 1, BATCH, &self, &scaled)?
            .remove(0))
    }
}

impl Inputs for Circuit {
    fn value(&self, node: &Node, _: usize) -> Value {
        match *node {
            Node::Input(place) => self.inputs[place as usize].clone(),
            Node::Transciphered(place) => self.transciphered[place as usize].clone(),
            _ => unreachable!("a cipher has no state"),
        }
    }
}

impl Deref for Circuit {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl DerefMut for Circuit {
    fn deref_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }
}

/// Counts progress in the caller's own steps, such as S-boxes.
struct Scaled<'a> {
    monitor: &'a dyn Monitor,
    steps: usize,
    rotations: usize,
    done: AtomicUsize,
}

impl Monitor for Scaled<'_> {
    fn advance(&self, rotations: usize) {
        let before = self.done.fetch_add(rotations, Relaxed);
        let steps = |done: usize| done * self.steps / self.rotations;
        self.monitor
            .advance(steps(before + rotations) - steps(before));
    }

    fn cancelled(&self) -> bool {
        self.monitor.cancelled()
    }

    fn batch_done(&self) {
        self.monitor.batch_done();
    }

    fn probe(&self, probe: Probe<'_>) {
        self.monitor.probe(probe);
    }
}
