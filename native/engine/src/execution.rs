//! Follows a program's schedule on all threads, and frees each value after its last reader.

use orpheus_kernel::lookup::{Selector, read};
use orpheus_keyset::error::Result;
use orpheus_keyset::monitor::{Monitor, proceed};
use orpheus_program::Id;
use orpheus_program::graph::{HALF, Node, Program};
use orpheus_program::schedule::SHARE;
use rayon::prelude::*;
use tfhe::core_crypto::algorithms::slice_algorithms::slice_wrapping_add_scalar_mul_assign;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::*;

use crate::executable::Executable;
use crate::files::{Run, SEEDED_WORDS};
use crate::rotations::{Request, Value};
use crate::server::Server;

/// Runs go side by side only while their ciphertexts fit in this.
const MAX_LIVE_BYTES: usize = 1 << 30;

/// Several runs of one program, side by side, so that a narrow one still fills its batches.
struct Execution<'a> {
    server: &'a Server,
    program: &'a Program,
    runs: &'a [Run],
    /// For each node, its value in each run; none unless it is live.
    values: Vec<Vec<Value>>,
}

impl Executable {
    /// How many runs it takes to give each of so many threads a whole batch.
    pub fn runs_at_once(&self, threads: usize) -> usize {
        let (program, batch) = (self.compiled.program(), SHARE * threads);
        let steps = program.schedule(batch);
        let rotating = steps
            .iter()
            .filter(|step| program.node(step[0]).rotates_by().is_some());
        (batch * rotating.count())
            .div_ceil(program.rotations().max(1))
            .clamp(1, batch)
            .min(self.runs_that_fit(program, batch))
    }

    pub(crate) fn runs_that_fit(&self, program: &Program, batch: usize) -> usize {
        let bytes = 8 * self.protocol.design.lwe_words() * program.peak_values(batch);
        (MAX_LIVE_BYTES / bytes).max(1)
    }
}

impl Server {
    /// Each run's output ciphertexts. The monitor hears of each rotation.
    ///
    /// # Panics
    /// If a run has not [`Executable::run_words`] words.
    pub fn evaluate(
        &self,
        executable: &Executable,
        runs: &[Run],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<u64>>> {
        assert!(runs.iter().all(|run| run.len() == executable.run_words()));
        self.execute(executable.compiled.program(), runs, monitor)
    }

    pub(crate) fn execute(
        &self,
        program: &Program,
        runs: &[Run],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<u64>>> {
        let mut execution = Execution {
            server: self,
            program,
            runs,
            values: program.nodes.iter().map(|_| vec![]).collect(),
        };
        let mut readers = program.readers();
        for step in program.schedule(SHARE * rayon::current_num_threads()) {
            let jobs = step
                .iter()
                .flat_map(|&id| (0..runs.len()).map(move |run| (id, run)));
            let jobs: Vec<_> = jobs.collect();
            for (&(id, _), value) in jobs.iter().zip(execution.compute(&jobs, monitor)?) {
                execution.values[id as usize].push(value);
            }
            for operand in step.iter().flat_map(|&id| program.node(id).operands()) {
                readers[operand as usize] -= 1;
                if readers[operand as usize] == 0 {
                    execution.values[operand as usize] = vec![];
                }
            }
        }
        let outputs = |run| {
            program
                .outputs
                .iter()
                .map(|o| execution.words(o.0, run))
                .collect::<Vec<_>>()
                .concat()
        };
        Ok((0..runs.len()).map(outputs).collect())
    }
}

impl Execution<'_> {
    fn compute(&self, jobs: &[(Id, usize)], monitor: &dyn Monitor) -> Result<Vec<Value>> {
        proceed(monitor)?;
        if jobs
            .first()
            .is_none_or(|job| self.program.node(job.0).rotates_by().is_none())
        {
            return Ok(jobs
                .par_iter()
                .map(|&(id, run)| Value::Words(self.cheap(id, run)))
                .collect());
        }
        let shares = jobs
            .len()
            .div_ceil(SHARE)
            .next_multiple_of(rayon::current_num_threads());
        let shares = jobs
            .par_chunks(jobs.len().div_ceil(shares))
            .with_max_len(1)
            .map(|share| {
                proceed(monitor)?;
                let requests: Vec<_> = share
                    .iter()
                    .filter_map(|&(id, run)| self.request(id, run))
                    .collect();
                let values = self.server.rotate(self.program, &requests);
                monitor.advance(values.len());
                Ok(values)
            });
        Ok(shares
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    fn words(&self, id: Id, run: usize) -> &[u64] {
        match &self.values[id as usize][run] {
            Value::Words(words) => words,
            Value::Selector(_) => unreachable!("the program is well formed"),
        }
    }

    fn selector(&self, id: Id, run: usize) -> &Selector {
        match &self.values[id as usize][run] {
            Value::Selector(selector) => selector,
            Value::Words(_) => unreachable!("the program is well formed"),
        }
    }

    fn request(&self, id: Id, run: usize) -> Option<Request<'_>> {
        let (node, input) = (self.program.node(id), self.program.node(id).rotates_by()?);
        Some(Request {
            id,
            input: self.words(input, run),
            is_imported: matches!(self.program.node(input), Node::Transciphered(_)),
            pack: match node {
                Node::PackedLookup { pack, .. } => Some(self.words(*pack, run)),
                _ => None,
            },
        })
    }

    /// A node that takes no rotation.
    fn cheap(&self, id: Id, run: usize) -> Vec<u64> {
        let (design, words) = (&self.server.design, |id: &Id| self.words(*id, run));
        let (seeded, imported) = self.runs[run].split_at(SEEDED_WORDS * self.program.inputs.len());
        match self.program.node(id) {
            Node::Input(place) => {
                let own = &seeded[SEEDED_WORDS * *place as usize..];
                let (seed, size) = (
                    Seed(u128::from(own[1]) << 64 | u128::from(own[0])),
                    design.lwe_words(),
                );
                SeededLweCiphertext::from_scalar(
                    own[2],
                    LweSize(size),
                    seed.into(),
                    CiphertextModulus::new_native(),
                )
                .decompress_into_lwe_ciphertext()
                .into_container()
            }
            Node::Transciphered(place) => {
                let size = design.import.map_or(0, |import| import.1 + 1);
                imported[size * *place as usize..][..size].to_vec()
            }
            Node::Sum { terms, constant } => {
                let mut sum = vec![0; design.lwe_words()];
                sum[design.lwe_words() - 1] = *constant;
                for (term, weight) in terms {
                    slice_wrapping_add_scalar_mul_assign(&mut sum, words(term), *weight as u64);
                }
                sum
            }
            Node::Edge { rotation, edge } => self.server.edge(
                words(rotation),
                *edge as usize,
                self.program.windows(*rotation) as usize,
            ),
            Node::Pack { entries } => self
                .server
                .pack(&entries.iter().map(words).collect::<Vec<_>>()),
            Node::Select {
                selector,
                zero,
                one,
            } => self
                .selector(*selector, run)
                .select(words(zero), words(one)),
            Node::Read { selectors, bits } => {
                let index: Vec<_> = selectors.iter().map(|&id| self.selector(id, run)).collect();
                let bits = self.program.bit_tables[*bits as usize].iter();
                read(
                    design.ring(),
                    &index,
                    &bits.map(|&bit| u64::from(bit) * HALF).collect::<Vec<_>>(),
                )
            }
            _ => unreachable!("a step has only rotations, or none"),
        }
    }
}
