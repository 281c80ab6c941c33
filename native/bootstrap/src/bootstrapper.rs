//! The public calls: what they check, and how a slice is shared among threads.

use std::borrow::Borrow;

use orpheus_hook::{Engine, Job};
use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::vectors::InstructionSet;
use rayon::prelude::*;
use tfhe::shortint::atomic_pattern::AtomicPattern;
use tfhe::shortint::server_key::LookupTableOwned;
use tfhe::shortint::{Ciphertext, ServerKey};

use crate::claim::Allowance;
use crate::steps::Steps;

/// A ciphertext, and the table to apply to it.
type LookUp<'a> = (&'a mut Ciphertext, &'a LookupTableOwned);

/// The most that a thread takes at once. Larger batches gain nothing, and hold more memory.
const MAX_BATCH: usize = 64;

/// A server key, with its keyswitch and bootstrap keys laid out for the kernel.
///
/// Calls run on rayon's current pool: all cores, unless they are made inside `ThreadPool::install`.
/// A call that returns an error has changed no ciphertext.
pub struct Bootstrapper<'key> {
    server_key: &'key ServerKey,
    /// The kernel's keys, or why there are none.
    steps: Result<Steps, String>,
}

impl<'key> Bootstrapper<'key> {
    /// Converts the keys. Those that the kernel cannot run as well as tfhe-rs does are left to
    /// tfhe-rs: see [`Self::why_on_tfhe_rs`].
    ///
    /// # Errors
    /// If `ORPHEUS_INSTRUCTIONS` names no instruction set of this processor.
    pub fn new(server_key: &'key ServerKey) -> Result<Self, Error> {
        Self::with(server_key, Allowance::Fit)
    }

    /// [`Self::new`] for a set that ORPHEUS has generated. Its claim allows for the worst of
    /// tfhe-rs's FFT plans, which errs more than the kernel, so the FFT's error is no obstacle.
    pub fn for_generated_set(server_key: &'key ServerKey) -> Result<Self, Error> {
        Self::with(server_key, Allowance::WorstPlan)
    }

    fn with(server_key: &'key ServerKey, allowance: Allowance) -> Result<Self, Error> {
        InstructionSet::chosen()?;
        let steps = Steps::new(server_key, allowance).map_err(|reason| reason.to_string());
        Ok(Self { server_key, steps })
    }

    /// Why tfhe-rs runs this key, at its own speed; `None` if the kernel runs it.
    pub fn why_on_tfhe_rs(&self) -> Option<&str> {
        self.steps.as_ref().err().map(String::as_str)
    }

    /// The memory that the converted keys take, beside the server key's own.
    pub fn key_bytes(&self) -> usize {
        self.steps.as_ref().map_or(0, Steps::key_bytes)
    }

    /// Applies one table to every ciphertext.
    ///
    /// # Errors
    /// If a ciphertext or the table has another size or modulus than the key's.
    pub fn apply_lookup_table(
        &self,
        ciphertexts: &[Ciphertext],
        table: &LookupTableOwned,
    ) -> Result<Vec<Ciphertext>, Error> {
        let mut results = ciphertexts.to_vec();
        self.apply_lookup_table_assign(&mut results, table)?;
        Ok(results)
    }

    /// [`Self::apply_lookup_table`], in place.
    pub fn apply_lookup_table_assign(
        &self,
        ciphertexts: &mut [Ciphertext],
        table: &LookupTableOwned,
    ) -> Result<(), Error> {
        self.apply_lookup_tables_assign(ciphertexts, &vec![table; ciphertexts.len()])
    }

    /// Applies to each ciphertext the table at its index. The tables may be references.
    ///
    /// # Errors
    /// As [`Self::apply_lookup_table`], and if the slices differ in length.
    pub fn apply_lookup_tables(
        &self,
        ciphertexts: &[Ciphertext],
        tables: &[impl Borrow<LookupTableOwned>],
    ) -> Result<Vec<Ciphertext>, Error> {
        let mut results = ciphertexts.to_vec();
        self.apply_lookup_tables_assign(&mut results, tables)?;
        Ok(results)
    }

    /// [`Self::apply_lookup_tables`], in place.
    pub fn apply_lookup_tables_assign(
        &self,
        ciphertexts: &mut [Ciphertext],
        tables: &[impl Borrow<LookupTableOwned>],
    ) -> Result<(), Error> {
        ensure!(
            tables.len() == ciphertexts.len(),
            "{} tables for {} ciphertexts: give one for each, or call apply_lookup_table",
            tables.len(),
            ciphertexts.len()
        );
        let tables = tables.iter().map(Borrow::borrow);
        let jobs: Vec<LookUp> = ciphertexts.iter_mut().zip(tables).collect();
        for (index, (ciphertext, table)) in jobs.iter().enumerate() {
            self.check_ciphertext(index, ciphertext)?;
            self.check_table(index, table)?;
        }
        self.run(jobs);
        Ok(())
    }

    fn run(&self, jobs: Vec<LookUp>) {
        let on_tfhe_rs = |(ciphertext, table): LookUp| {
            self.server_key.apply_lookup_table_assign(ciphertext, table);
        };
        let Ok(steps) = &self.steps else {
            return jobs.into_par_iter().for_each(on_tfhe_rs);
        };
        // tfhe-rs reads the table in the clear for these, and they stay trivial.
        let (trivial, mut encrypted): (Vec<_>, Vec<_>) =
            jobs.into_iter().partition(|job| job.0.is_trivial());
        trivial.into_iter().for_each(on_tfhe_rs);
        let size = batch_size(encrypted.len(), rayon::current_num_threads());
        let batches = encrypted.par_chunks_mut(size).with_max_len(1);
        batches.for_each(|batch| bootstrap(steps, batch));
    }

    fn check_ciphertext(&self, index: usize, ciphertext: &Ciphertext) -> Result<(), Error> {
        let (key, lwe) = (self.server_key, &ciphertext.ct);
        let expected = (
            key.ciphertext_lwe_dimension().to_lwe_size(),
            key.ciphertext_modulus,
        );
        let found = (lwe.lwe_size(), lwe.ciphertext_modulus());
        ensure!(
            found == expected,
            "ciphertext {index} has {found:?}, and the key takes {expected:?}: \
             encrypt it under this server key's client key"
        );
        Ok(())
    }

    fn check_table(&self, index: usize, table: &LookupTableOwned) -> Result<(), Error> {
        let (key, glwe) = (self.server_key, &table.acc);
        let size = key.atomic_pattern.lookup_table_size();
        let expected = (
            size.glwe_size(),
            size.polynomial_size(),
            key.ciphertext_modulus,
        );
        let found = (
            glwe.glwe_size(),
            glwe.polynomial_size(),
            glwe.ciphertext_modulus(),
        );
        ensure!(
            found == expected,
            "the table of ciphertext {index} has {found:?}, and the key takes {expected:?}: \
             make it with this server key's generate_lookup_table"
        );
        Ok(())
    }
}

/// As in tfhe-rs, a result keeps its input's message moduli and atomic pattern.
fn bootstrap(steps: &Steps, batch: &mut [LookUp]) {
    let job = |(ciphertext, table): &LookUp| Job {
        input: ciphertext.ct.as_ref().to_vec(),
        accumulator: table.acc.as_ref().to_vec(),
        coefficients: vec![0],
    };
    let outcomes = steps.bootstrap(&Vec::from_iter(batch.iter().map(job)));
    for ((ciphertext, table), outcome) in batch.iter_mut().zip(outcomes) {
        ciphertext.ct.as_mut().copy_from_slice(&outcome.outputs[0]);
        ciphertext.degree = table.degree;
        ciphertext.set_noise_level_to_nominal();
    }
}

/// Batches as large as may be, and as many for one thread as for another.
fn batch_size(count: usize, threads: usize) -> usize {
    let count = count.max(1);
    count.div_ceil(threads * count.div_ceil(threads * MAX_BATCH))
}
