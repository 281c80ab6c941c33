//! Computes one step of a graph's schedule, on all threads.

use std::collections::{BTreeMap, HashMap};

use orpheus_ir::Id;
use orpheus_ir::graph::{Graph, HALF, Node};
use orpheus_kernel::lookup::read;
use orpheus_kernel::windows::{self, Windows};
use rayon::prelude::*;
use tfhe::core_crypto::algorithms::slice_algorithms::slice_wrapping_sub_scalar_mul_assign;

use crate::bootstrap::Request;
use crate::error::Result;
use crate::monitor::{Monitor, Probe, in_groups, proceed};
use crate::server::Server;
use crate::steps::Key;
use crate::value::Value;

/// How many accumulators share one reading of the packing key.
const PACKED_TOGETHER: usize = 2;

/// A node in one run.
pub(crate) type Job = (Id, usize);
pub(crate) type Values = HashMap<Job, Value>;

/// What a caller gives each run of a graph.
pub trait Inputs: Sync {
    /// Of a node that [`Node::is_input`].
    fn value(&self, node: &Node, run: usize) -> Value;

    /// How far each public element is above its least value.
    fn excesses(&self, _run: usize) -> &[i64] {
        &[]
    }
}

pub struct Executor<'a> {
    pub server: &'a Server,
    pub graph: &'a Graph,
    pub inputs: &'a dyn Inputs,
    pub monitor: &'a dyn Monitor,
}

/// An executor with the values that its step reads.
struct Execution<'a> {
    server: &'a Server,
    graph: &'a Graph,
    inputs: &'a dyn Inputs,
    monitor: &'a dyn Monitor,
    values: &'a Values,
}

impl Executor<'_> {
    /// Adds the values of jobs that do not depend on one another.
    pub(crate) fn compute(&self, mut jobs: Vec<Job>, values: &mut Values) -> Result<()> {
        let &Self {
            server,
            graph,
            inputs,
            monitor,
        } = self;
        self.make_selectors(&jobs, values);
        jobs.sort_by_key(|job| (batch_kind(graph, job.0), selector_of(graph, *job)));
        for alike in jobs.chunk_by(|a, b| batch_kind(graph, a.0) == batch_kind(graph, b.0)) {
            let new = Execution {
                server,
                graph,
                inputs,
                monitor,
                values,
            }
            .compute(alike)?;
            values.extend(alike.iter().copied().zip(new));
        }
        Ok(())
    }

    /// Those that the jobs are the first to read.
    fn make_selectors(&self, jobs: &[Job], values: &Values) {
        let mut lacking = BTreeMap::new();
        for &(id, run) in jobs
            .iter()
            .filter(|job| !matches!(self.graph.node(job.0), Node::Sum { .. }))
        {
            for operand in self.graph.node(id).operands() {
                if let Value::Ggsw(ggsw) = &values[&(operand, run)]
                    && ggsw.selector.get().is_none()
                {
                    lacking.insert((operand, run), ggsw);
                }
            }
        }
        lacking
            .par_iter()
            .for_each(|own| self.server.make_selector(own.1));
    }
}

/// Nodes of one kind share the reading of their keys.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum BatchKind {
    Rotation { bootstrap: u8, is_imported: bool },
    Packing { windows: usize },
    Keyless,
}

fn batch_kind(graph: &Graph, id: Id) -> BatchKind {
    match (graph.node(id), graph.node(id).rotates_by()) {
        (node, Some(input)) => BatchKind::Rotation {
            bootstrap: node.bootstrap(),
            is_imported: matches!(graph.node(input), Node::Transciphered(_)),
        },
        (Node::Pack { entries }, _) => BatchKind::Packing {
            windows: entries.len(),
        },
        _ => BatchKind::Keyless,
    }
}

/// A selector is large, so its CMuxes follow one another while it is in the cache.
fn selector_of(graph: &Graph, (id, run): Job) -> Option<Job> {
    match *graph.node(id) {
        Node::CMux { selector, .. } => Some((selector, run)),
        _ => None,
    }
}

impl Execution<'_> {
    fn value(&self, id: Id, run: usize) -> &Value {
        &self.values[&(id, run)]
    }

    fn compute(&self, jobs: &[Job]) -> Result<Vec<Value>> {
        proceed(self.monitor)?;
        match batch_kind(self.graph, jobs[0].0) {
            BatchKind::Rotation {
                bootstrap,
                is_imported,
            } => {
                let plan = &self.server.plan;
                let mut bootstrap = plan.bootstraps[bootstrap as usize];
                if let Some((key, _)) = plan.import.filter(|_| is_imported) {
                    bootstrap.switch.key = key;
                }
                let requests: Vec<_> = jobs.iter().map(|&job| self.request(job)).collect();
                let values = self
                    .server
                    .bootstrap(&bootstrap, self.graph, &requests, self.monitor);
                self.monitor.batch_done();
                values
            }
            BatchKind::Packing { windows } => {
                in_groups(jobs, PACKED_TOGETHER, self.monitor, |group| {
                    self.pack(windows, group)
                })
            }
            BatchKind::Keyless => Ok(jobs.par_iter().map(|&job| self.keyless(job)).collect()),
        }
    }

    fn request(&self, (id, run): Job) -> Request<'_> {
        let node = self.graph.node(id);
        let input = node.rotates_by().expect("a batch has one kind");
        let pack = match node {
            Node::PackedLookup { pack, .. } => Some(self.value(*pack, run).words()),
            _ => None,
        };
        Request {
            id,
            source: (input, run),
            input: self.value(input, run).words(),
            pack,
        }
    }

    fn pack(&self, windows: usize, jobs: &[Job]) -> Vec<Value> {
        let plan = &self.server.plan;
        let windows = Windows::new(windows, plan.ring.degree(), plan.is_centered);
        let (Some(windows), Some(Key::Packing(key))) =
            (windows, plan.packing.map(|id| &self.server.keys[id]))
        else {
            panic!("the plan cannot pack this graph's tables");
        };
        // The kernel takes entries by message, and the graph has them by window.
        let by_message = |&(id, run): &Job| {
            let mut table = vec![vec![]; windows.modulus()];
            for (entry, window) in self
                .graph
                .node(id)
                .operands()
                .into_iter()
                .zip(windows.iter())
            {
                let sign = if window.negated { u64::MAX } else { 1 };
                let words = self.value(entry, run).words().iter();
                table[window.message] = words.map(|word| word.wrapping_mul(sign)).collect();
            }
            while table.len() > 1 && table[table.len() - 1].iter().all(|&word| word == 0) {
                table.pop();
            }
            table
        };
        let packed = key.pack(&windows, &Vec::from_iter(jobs.iter().map(by_message)));
        packed.into_iter().map(Value::from).collect()
    }

    fn keyless(&self, (id, run): Job) -> Value {
        let (plan, of) = (&self.server.plan, |id: &Id| self.value(*id, run));
        Value::from(match self.graph.node(id) {
            node if node.is_input() => return self.inputs.value(node, run),
            Node::Sum { terms, constant } => {
                let mut sum = vec![0; plan.lwe_words()];
                sum[plan.ring.dimension()] = *constant;
                for (term, weight) in terms {
                    // tfhe-rs vectorises the subtraction alone.
                    let opposite = weight.wrapping_neg() as u64;
                    slice_wrapping_sub_scalar_mul_assign(&mut sum, of(term).words(), opposite);
                }
                sum
            }
            Node::SampleExtract { rotation, edge } => {
                let bootstrap = &plan.bootstraps[self.graph.node(*rotation).bootstrap() as usize];
                let (windows, degree) =
                    (self.graph.windows(*rotation), bootstrap.extended.degree());
                let end = windows::edge(*edge as usize, windows as usize, degree, plan.is_centered);
                // X^end · X^(N − end) = −1.
                let opposite = bootstrap.sample(of(rotation).words(), degree - end);
                opposite.into_iter().map(u64::wrapping_neg).collect()
            }
            Node::CMux {
                selector,
                zero,
                one,
            } => of(selector)
                .selector()
                .cmux(of(zero).words(), of(one).words()),
            Node::VerticalPacking { selectors, .. } | Node::PublicPacking { selectors, .. } => {
                let index = Vec::from_iter(selectors.iter().map(|id| of(id).selector()));
                let excesses = self.inputs.excesses(run);
                let table = (0..1 << index.len()).map(|row| self.graph.entry(id, row, excesses));
                let bit = read(
                    plan.ring,
                    &index,
                    &Vec::from_iter(table.map(|bit| u64::from(bit) * HALF)),
                );
                self.monitor.probe(Probe::of_bit("after_lookup", &bit));
                bit
            }
            Node::Fraction { selector, bits } => of(selector).selector().fraction(*bits),
            Node::Rough { input, .. } => return of(input).clone(),
            _ => unreachable!("a batch has one kind"),
        })
    }
}
