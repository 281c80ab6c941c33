//! Runs of a program on their way. Python takes them forward a little at a time, here or on a
//! cluster, and saves them in between.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use orpheus_ir::schedule::SHARE;
use orpheus_runtime::program::{Executable, Wave};
use orpheus_runtime::tasks::Stage;
use orpheus_runtime::{Evaluation, Executor};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::job::{run, to_python};
use crate::program_server::{ProgramExecutable, ProgramRun};
use crate::runtime::Server;

struct Shared {
    executable: Arc<Executable>,
    wave: Wave,
    evaluation: Mutex<Evaluation>,
}

#[pyclass(frozen)]
struct ProgramEvaluation(Arc<Shared>);

#[pyclass(frozen)]
struct ProgramStage(Stage);

impl Shared {
    fn evaluation(&self) -> MutexGuard<'_, Evaluation> {
        self.evaluation.lock().expect("a panic ends the evaluation")
    }
}

#[pymethods]
impl ProgramStage {
    #[getter]
    fn tasks<'py>(&self, py: Python<'py>) -> Vec<Bound<'py, PyBytes>> {
        Vec::from_iter(self.0.tasks.iter().map(|task| PyBytes::new(py, task)))
    }
}

#[pymethods]
impl ProgramEvaluation {
    /// Each step has rotations for so many threads.
    #[new]
    fn new(
        executable: &ProgramExecutable,
        runs: Vec<PyRef<'_, ProgramRun>>,
        threads: usize,
    ) -> Self {
        let (executable, plan) = (
            Arc::clone(&executable.0),
            Arc::clone(&executable.0.protocol.plan),
        );
        let evaluation = Evaluation::new(
            executable.compiled.graph(),
            runs.len(),
            SHARE * threads.max(1),
        );
        let runs = runs.iter().map(|run| run.0.clone()).collect();
        Self(Arc::new(Shared {
            executable,
            wave: Wave { plan, runs },
            evaluation: evaluation.into(),
        }))
    }

    #[getter]
    fn is_finished(&self) -> bool {
        self.0.evaluation().is_finished()
    }

    #[getter]
    fn share_done(&self) -> f64 {
        self.0.evaluation().share_done()
    }

    /// Takes steps until so many seconds have passed, or none is left.
    fn advance(&self, py: Python<'_>, server: &Server, seconds: f64) -> PyResult<()> {
        let (own, keys, start) = (
            Arc::clone(&self.0),
            Arc::clone(&server.keys),
            Instant::now(),
        );
        run(py, server.threads, None, move |job| {
            let graph = own.executable.compiled.graph();
            let executor = Executor {
                server: &keys,
                graph,
                inputs: &own.wave,
                monitor: job,
            };
            let mut evaluation = own.evaluation();
            loop {
                evaluation.step(&executor)?;
                if evaluation.is_finished() || start.elapsed().as_secs_f64() >= seconds {
                    return Ok(());
                }
            }
        })
    }

    fn stage(&self, workers: usize) -> ProgramStage {
        let graph = self.0.executable.compiled.graph();
        ProgramStage(
            self.0
                .evaluation()
                .stage(graph, &self.0.wave, workers.max(1)),
        )
    }

    fn absorb(&self, stage: &ProgramStage, results: Vec<PyBackedBytes>) -> PyResult<()> {
        let (graph, results) = (
            self.0.executable.compiled.graph(),
            Vec::from_iter(results.iter().map(|own| &own[..])),
        );
        (self
            .0
            .evaluation()
            .absorb(graph, &self.0.wave, &stage.0, &results))
        .map_err(to_python)
    }

    fn save(&self) -> Vec<u8> {
        self.0.evaluation().save()
    }

    fn restore(&self, saved: &[u8]) -> bool {
        self.0
            .evaluation()
            .restore(self.0.executable.compiled.graph(), saved)
    }

    /// For each run, its outputs and then each value of the state that it updates.
    fn outcomes(&self, py: Python<'_>, server: &Server) -> PyResult<Vec<Vec<Vec<u8>>>> {
        let (own, keys) = (Arc::clone(&self.0), Arc::clone(&server.keys));
        run(py, server.threads, None, move |_| {
            let runs = own.evaluation().outputs(own.executable.compiled.graph());
            let outcomes = own.executable.outcomes(&keys, &runs)?.into_iter();
            Ok(Vec::from_iter(
                outcomes.map(|each| [vec![each.outputs], each.updates].concat()),
            ))
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<ProgramEvaluation>()?;
    module.add_class::<ProgramStage>()
}
