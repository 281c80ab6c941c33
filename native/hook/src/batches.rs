//! Gathers into batches the bootstraps that tfhe-rs issues one at a time.
//!
//! No thread waits for a batch to fill. A caller runs whatever is waiting as soon as a core is
//! free, and otherwise waits only for callers that are computing. So there is no deadlock, and
//! batches form just when there is more work than there are cores.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::engine::{Job, Outcome};

/// The kernel reads its key once for so many, so a wider batch would only keep callers waiting.
const MAX_WIDTH: usize = 8;
/// How many look-ups may wait on one thread's stack.
const MAX_DEPTH: usize = 2 * MAX_WIDTH;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// The batch that a job ran in.
#[derive(Clone, Copy)]
pub struct Batch {
    pub width: usize,
    pub start: Instant,
    pub time: Duration,
}

pub struct Queue {
    cores: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    next_ticket: u64,
    waiting: BTreeMap<u64, Job>,
    /// `None` if its batch panicked.
    done: HashMap<u64, Option<(Outcome, Batch)>>,
    running: usize,
}

impl Queue {
    pub fn new() -> Self {
        Self::for_cores(std::thread::available_parallelism().map_or(1, NonZero::get))
    }

    fn for_cores(cores: usize) -> Self {
        Self {
            cores,
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `bootstrap` may run this job or others', and theirs may run this one.
    ///
    /// `may_nest` says that every task in this thread's rayon deque is tfhe-rs's own.
    pub fn run(
        &self,
        job: Job,
        may_nest: bool,
        bootstrap: impl Fn(&[Job]) -> Vec<Outcome>,
    ) -> (Outcome, Batch) {
        let ticket = {
            let mut state = self.state();
            state.next_ticket += 1;
            let ticket = state.next_ticket;
            state.waiting.insert(ticket, job);
            ticket
        };
        if may_nest {
            self.gather(ticket);
        }
        let mut state = self.state();
        loop {
            if let Some(done) = state.done.remove(&ticket) {
                return done.expect("a bootstrap in the same batch panicked");
            }
            if state.running >= self.cores || !state.waiting.contains_key(&ticket) {
                state = self
                    .changed
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            // The oldest go first, so that no request starves.
            let oldest = std::iter::from_fn(|| state.waiting.pop_first());
            let (tickets, jobs): (Vec<_>, Vec<_>) = oldest.take(MAX_WIDTH).unzip();
            state.running += 1;
            drop(state);
            let start = Instant::now();
            let outcomes = catch_unwind(AssertUnwindSafe(|| bootstrap(&jobs)));
            let (width, time) = (jobs.len(), start.elapsed());
            state = self.state();
            state.running -= 1;
            self.changed.notify_all();
            match outcomes {
                Ok(outcomes) => {
                    let batch = Batch { width, start, time };
                    let done = outcomes.into_iter().map(|outcome| Some((outcome, batch)));
                    state.done.extend(tickets.into_iter().zip(done));
                }
                Err(panic) => {
                    state
                        .done
                        .extend(tickets.into_iter().map(|each| (each, None)));
                    drop(state);
                    resume_unwind(panic);
                }
            }
        }
    }

    /// Starts the tasks that rayon has queued behind this one, so that their look-ups join it.
    ///
    /// It leaves them while another thread could take them, since a core is worth more than a batch.
    fn gather(&self, ticket: u64) {
        let threads = rayon::current_num_threads().min(self.cores);
        let is_worth_it = || {
            let state = self.state();
            state.waiting.contains_key(&ticket)
                && state.waiting.len() < MAX_WIDTH
                && state.running + 1 >= threads
        };
        let depth = DEPTH.replace(DEPTH.get() + 1);
        while depth < MAX_DEPTH && is_worth_it() {
            // A task that panics is caught by rayon, and raised where it was issued.
            if rayon::yield_local() != Some(rayon::Yield::Executed) {
                break;
            }
        }
        DEPTH.set(depth);
    }
}

#[cfg(test)]
mod tests {
    use rayon::ThreadPoolBuilder;
    use rayon::prelude::*;

    use super::*;

    /// Doubles a number, and gives the width of its batch.
    fn double(queue: &Queue, number: u64, may_nest: bool, before: impl Fn()) -> usize {
        let job = Job {
            input: vec![number],
            accumulator: Vec::new(),
            coefficients: Vec::new(),
        };
        let (outcome, batch) = queue.run(job, may_nest, |jobs| {
            before();
            let doubled = |job: &Job| Outcome {
                outputs: vec![vec![2 * job.input[0]]],
                rotation_input: Vec::new(),
            };
            jobs.iter().map(doubled).collect()
        });
        assert_eq!(outcome.outputs, [[2 * number]]);
        batch.width
    }

    #[test]
    fn every_caller_gets_its_own_result_with_any_number_of_threads() {
        for (cores, threads, requests) in [(1, 1, 1), (1, 3, 4), (2, 2, 7), (3, 16, 2), (4, 1, 5)] {
            let queue = Queue::for_cores(cores);
            let pool = ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            let one = |number: u64| {
                let width = double(
                    &queue,
                    number,
                    !number.is_multiple_of(7),
                    std::thread::yield_now,
                );
                assert!((1..=MAX_WIDTH).contains(&width));
            };
            let pair = |number: u64| _ = rayon::join(|| one(2 * number), || one(2 * number + 1));
            std::thread::scope(|scope| {
                for _ in 0..requests {
                    scope.spawn(|| pool.install(|| (0..500).into_par_iter().for_each(pair)));
                    scope.spawn(|| (0..100).for_each(one));
                }
            });
            let state = queue.state();
            assert_eq!(
                (state.waiting.len(), state.done.len(), state.running),
                (0, 0, 0)
            );
        }
    }

    #[test]
    fn one_thread_takes_tasks_side_by_side_as_a_batch_if_it_may_nest() {
        let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        for (may_nest, width) in [(true, 2), (false, 1)] {
            let queue = Queue::for_cores(2);
            let one = |number| double(&queue, number, may_nest, || ());
            assert_eq!(pool.join(|| one(1), || one(2)), (width, width));
        }
    }

    /// Holds the one core until `count` more callers wait, and gives what they get.
    fn behind_a_busy_core(count: usize, before: fn()) -> Vec<std::thread::Result<usize>> {
        let queue = &Queue::for_cores(1);
        let until = |holds: &dyn Fn(&State) -> bool| {
            while !holds(&queue.state()) {
                std::thread::yield_now();
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| double(queue, 0, false, || until(&|s| s.waiting.len() == count)));
            until(&|state| state.running == 1);
            let start = |number| scope.spawn(move || double(queue, number as u64, false, before));
            let callers: Vec<_> = (0..count).map(start).collect();
            callers.into_iter().map(|caller| caller.join()).collect()
        })
    }

    #[test]
    fn requests_that_wait_for_a_core_share_a_batch() {
        let widths = behind_a_busy_core(5, || ());
        assert!(widths.iter().all(|width| matches!(width, Ok(5))));
    }

    #[test]
    fn a_panic_leaves_nobody_waiting() {
        let results = behind_a_busy_core(3, || panic!("on purpose"));
        assert!(results.iter().all(Result::is_err));
    }
}
