//! A graph on its way through its schedule, in several runs side by side. Between two steps it can
//! be saved, or hand its next steps to other machines as [`crate::tasks`].

use std::collections::VecDeque;

use orpheus_ir::Id;
use orpheus_ir::graph::Graph;
use orpheus_ir::schedule::Step;

use crate::error::Result;
use crate::executor::{Executor, Inputs, Job, Values};
use crate::monitor::Monitor;
use crate::server::Server;
use crate::value::Value;

/// Which nodes are done, and the values that are still needed.
type Saved = (Vec<bool>, Vec<(Job, Vec<u64>)>);

pub struct Evaluation {
    pub(crate) runs: usize,
    /// Those that are left.
    pub(crate) steps: VecDeque<Step>,
    /// How many of each node's readers are left. A value is freed after its last.
    pub(crate) readers: Vec<u32>,
    pub(crate) values: Values,
    is_done: Vec<bool>,
    /// In all, and so far.
    effort: [f64; 2],
}

impl Evaluation {
    /// Each run has up to `batch` rotations in a step.
    pub fn new(graph: &Graph, runs: usize, batch: usize) -> Self {
        let readers = graph.readers();
        let effort = |(id, &readers): (Id, &u32)| {
            graph.effort(id) + f64::from(readers.min(1)) * graph.deferred_effort(id)
        };
        Self {
            runs,
            steps: graph.schedule(batch).into(),
            effort: [(0..).zip(&readers).map(effort).sum(), 0.0],
            readers,
            values: Values::new(),
            is_done: vec![false; graph.nodes.len()],
        }
    }

    pub fn is_finished(&self) -> bool {
        self.steps.is_empty()
    }

    /// From 0 to 1, by the time that the nodes take.
    pub fn share_done(&self) -> f64 {
        match self.is_finished() {
            true => 1.0,
            false => self.effort[1] / self.effort[0],
        }
    }

    /// Takes the next step, if there is one.
    pub fn step(&mut self, executor: &Executor<'_>) -> Result<()> {
        if let Some(step) = self.steps.front() {
            let jobs = self.jobs(step.iter().copied());
            executor.compute(jobs, &mut self.values)?;
            self.pass_step(executor.graph);
        }
        Ok(())
    }

    /// Each run's outputs, once it is finished.
    pub fn outputs(&self, graph: &Graph) -> Vec<Vec<Value>> {
        let own = |run| (graph.outputs.iter()).map(move |o| self.values[&(o.0, run)].clone());
        (0..self.runs).map(|run| own(run).collect()).collect()
    }

    /// It depends on neither the schedule nor the processor.
    pub fn save(&self) -> Vec<u8> {
        let values = Vec::from_iter(self.values.iter().map(|(job, own)| (job, own.words())));
        bincode::serialize(&(&self.is_done, values)).expect("plain data")
    }

    /// Takes a new evaluation to where one of the same runs was saved. False if the bytes are not
    /// of that.
    pub fn restore(&mut self, graph: &Graph, saved: &[u8]) -> bool {
        let saved = bincode::deserialize::<Saved>(saved).ok();
        let Some((is_done, values)) = saved.filter(|own| own.0.len() == self.is_done.len()) else {
            return false;
        };
        let done = (0..).zip(&is_done).filter(|own| *own.1);
        done.for_each(|(id, _)| self.pass(graph, id));
        for step in &mut self.steps {
            step.retain(|&id| !is_done[id as usize]);
        }
        self.steps.retain(|step| !step.is_empty());
        self.keep(graph, values);
        true
    }

    pub(crate) fn jobs(&self, ids: impl Iterator<Item = Id>) -> Vec<Job> {
        Vec::from_iter(ids.flat_map(|id| (0..self.runs).map(move |run| (id, run))))
    }

    pub(crate) fn keep(&mut self, graph: &Graph, values: Vec<(Job, Vec<u64>)>) {
        let value = |(job, words): (Job, _)| (job, Value::of(graph.node(job.0), words));
        self.values.extend(values.into_iter().map(value));
    }

    /// Counts the next step as done.
    pub(crate) fn pass_step(&mut self, graph: &Graph) {
        let step = self.steps.pop_front().unwrap_or_default();
        step.into_iter().for_each(|id| self.pass(graph, id));
    }

    fn pass(&mut self, graph: &Graph, id: Id) {
        self.is_done[id as usize] = true;
        self.effort[1] += graph.effort(id);
        for operand in graph.node(id).operands() {
            self.readers[operand as usize] -= 1;
            if self.readers[operand as usize] == 0 {
                self.effort[1] += graph.deferred_effort(operand);
                (0..self.runs).for_each(|run| drop(self.values.remove(&(operand, run))));
            }
        }
    }
}

impl Server {
    /// The outputs of several runs. They go side by side, so that a narrow graph still fills its
    /// batches. Each run has up to `batch` rotations in one, and the monitor counts them all.
    ///
    /// # Panics
    /// If the graph is ill formed, or needs a key that the plan lacks.
    pub fn execute(
        &self,
        graph: &Graph,
        runs: usize,
        batch: usize,
        inputs: &dyn Inputs,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<Value>>> {
        let executor = Executor {
            server: self,
            graph,
            inputs,
            monitor,
        };
        let mut evaluation = Evaluation::new(graph, runs, batch);
        while !evaluation.is_finished() {
            evaluation.step(&executor)?;
        }
        Ok(evaluation.outputs(graph))
    }
}
