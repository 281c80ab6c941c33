//! An evaluation on several machines. Its next steps, a *stage*, are cut into tasks that do not
//! depend on one another. A task carries all that it reads, so any worker can do it, or do it again.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use orpheus_ir::Id;
use orpheus_ir::graph::{Graph, Node};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Kind, Result};
use crate::evaluation::Evaluation;
use crate::executor::{Executor, Inputs, Job, Values};
use crate::monitor::Monitor;
use crate::server::Server;
use crate::value::Value;

/// In rotations: the most effort of a task, which is a few seconds, and the wait between two stages.
const MAX_EFFORT: f64 = 1000.0;
const LATENCY: f64 = 30.0;

type Sent = Vec<(Job, Vec<u64>)>;

#[derive(Default, Serialize, Deserialize)]
struct Task {
    steps: Vec<Vec<Job>>,
    given: Sent,
    /// The public elements of the runs that read a public table.
    excesses: BTreeMap<usize, Vec<i64>>,
    wanted: Vec<Job>,
}

pub struct Stage {
    steps: usize,
    pub tasks: Vec<Vec<u8>>,
}

/// The connected parts of a stage, by union and find. Inputs connect nothing, since they are given.
#[derive(Default)]
struct Parts {
    parents: HashMap<Id, Id>,
    /// By their roots.
    efforts: HashMap<Id, f64>,
    total: f64,
    heaviest: f64,
}

impl Parts {
    fn add(&mut self, graph: &Graph, step: &[Id]) {
        for &id in step {
            let mut effort = graph.effort(id);
            self.total += effort;
            if graph.node(id).is_input() {
                continue;
            }
            self.parents.insert(id, id);
            for operand in graph.node(id).operands() {
                if let Some(root) = self.root(operand).filter(|&root| root != id) {
                    self.parents.insert(root, id);
                    effort += self.efforts.remove(&root).unwrap_or(0.0);
                }
            }
            self.efforts.insert(id, effort);
            self.heaviest = self.heaviest.max(effort);
        }
    }

    fn root(&mut self, mut id: Id) -> Option<Id> {
        loop {
            let parent = *self.parents.get(&id)?;
            if parent == id {
                return Some(id);
            }
            let grandparent = self.parents[&parent];
            self.parents.insert(id, grandparent);
            id = grandparent;
        }
    }
}

impl Evaluation {
    /// At most `workers` tasks, of about equal effort.
    pub fn stage(&self, graph: &Graph, inputs: &dyn Inputs, workers: usize) -> Stage {
        let steps = self.best_length(graph, workers);
        let (stage, mut parts) = (self.steps.range(..steps), Parts::default());
        stage.clone().for_each(|step| parts.add(graph, step));

        // The heaviest part first, each to the task with the least so far.
        let mut order = self.jobs(BTreeSet::from_iter(parts.efforts.keys().copied()).into_iter());
        order.sort_by(|a, b| parts.efforts[&b.0].total_cmp(&parts.efforts[&a.0]));
        let (mut loads, mut owners) = (vec![0.0f64; workers.min(order.len())], HashMap::new());
        for part in order {
            let least = (0..loads.len()).min_by(|&a, &b| loads[a].total_cmp(&loads[b]));
            let owner = least.expect("there is a worker");
            loads[owner] += parts.efforts[&part.0];
            owners.insert(part, owner);
        }

        let mut readers_inside = HashMap::<Id, u32>::new();
        for operand in stage
            .clone()
            .flatten()
            .flat_map(|&id| graph.node(id).operands())
        {
            *readers_inside.entry(operand).or_default() += 1;
        }
        let mut tasks = Vec::from_iter(loads.iter().map(|_| (Task::default(), BTreeSet::new())));
        for step in stage {
            tasks.iter_mut().for_each(|own| own.0.steps.push(vec![]));
            for (id, run) in self.jobs(step.iter().copied()) {
                let Some(root) = parts.root(id) else { continue };
                let (task, read) = &mut tasks[owners[&(root, run)]];
                task.steps.last_mut().expect("just pushed").push((id, run));
                if self.readers[id as usize] > readers_inside.get(&id).copied().unwrap_or(0) {
                    task.wanted.push((id, run));
                }
                if let Node::PublicPacking { .. } = graph.node(id) {
                    (task.excesses.entry(run)).or_insert_with(|| inputs.excesses(run).to_vec());
                }
                let outside = graph.node(id).operands().into_iter();
                read.extend(
                    outside
                        .filter(|x| !parts.parents.contains_key(x))
                        .map(|x| (x, run)),
                );
            }
        }
        let words = |job: Job| match self.values.get(&job) {
            Some(value) => (job, value.words().to_vec()),
            None => (job, inputs.value(graph.node(job.0), job.1).words().to_vec()),
        };
        let bytes = |(mut task, read): (Task, BTreeSet<Job>)| {
            task.given = read.into_iter().map(words).collect();
            bincode::serialize(&task).expect("plain data")
        };
        Stage {
            steps,
            tasks: tasks.into_iter().map(bytes).collect(),
        }
    }

    /// Takes the result of each of the stage's tasks.
    pub fn absorb(
        &mut self,
        graph: &Graph,
        inputs: &dyn Inputs,
        stage: &Stage,
        results: &[&[u8]],
    ) -> Result<()> {
        let results = results.iter().map(|bytes| bincode::deserialize(bytes).ok());
        let results =
            Option::<Vec<Sent>>::from_iter(results).filter(|all| all.len() == stage.tasks.len());
        for result in results.ok_or(Error::Damaged(Kind::ProgramResults))? {
            self.keep(graph, result);
        }
        let nodes = self.steps.range(..stage.steps).flatten().copied();
        let given = Vec::from_iter(nodes.filter(|&id| graph.node(id).is_input()));
        (0..stage.steps).for_each(|_| self.pass_step(graph));
        for job in self.jobs(
            given
                .into_iter()
                .filter(|&id| self.readers[id as usize] > 0),
        ) {
            self.values
                .insert(job, inputs.value(graph.node(job.0), job.1));
        }
        Ok(())
    }

    /// The count of steps that gets the most done in a second. More steps wait less often, but
    /// their parts grow together.
    fn best_length(&self, graph: &Graph, workers: usize) -> usize {
        let (mut parts, mut best) = (Parts::default(), (0.0, 0));
        for (count, step) in (1..).zip(&self.steps) {
            parts.add(graph, step);
            let total = parts.total * self.runs as f64;
            let longest = parts.heaviest.max(total / workers as f64);
            if total / (longest + LATENCY) >= best.0 {
                best = (total / (longest + LATENCY), count);
            }
            if longest >= MAX_EFFORT {
                break;
            }
        }
        best.1
    }
}

impl Inputs for Task {
    fn value(&self, _: &Node, _: usize) -> Value {
        unreachable!("a task is given its inputs")
    }

    fn excesses(&self, run: usize) -> &[i64] {
        self.excesses.get(&run).map_or(&[], Vec::as_slice)
    }
}

impl Server {
    /// The result of a task of a stage of this graph.
    pub fn perform(&self, graph: &Graph, task: &[u8], monitor: &dyn Monitor) -> Result<Vec<u8>> {
        let task = bincode::deserialize::<Task>(task);
        let mut task = task.map_err(|_| Error::Damaged(Kind::ProgramInputs))?;
        let value = |(job, words): (Job, _)| (job, Value::of(graph.node(job.0), words));
        let mut values: Values = task.given.drain(..).map(value).collect();
        let operands =
            |&(id, run): &Job| graph.node(id).operands().into_iter().map(move |x| (x, run));
        let mut readers = HashMap::<Job, usize>::new();
        let read = task.steps.iter().flatten().flat_map(operands);
        for job in read.chain(task.wanted.iter().copied()) {
            *readers.entry(job).or_default() += 1;
        }
        let executor = Executor {
            server: self,
            graph,
            inputs: &task,
            monitor,
        };
        for step in &task.steps {
            executor.compute(step.clone(), &mut values)?;
            for job in step.iter().flat_map(operands) {
                if *readers
                    .entry(job)
                    .and_modify(|left| *left -= 1)
                    .or_default()
                    == 0
                {
                    values.remove(&job);
                }
            }
        }
        let wanted = Vec::from_iter(task.wanted.iter().map(|job| (job, values[job].words())));
        Ok(bincode::serialize(&wanted).expect("plain data"))
    }
}
