//! The dynamic atomic pattern.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tfhe::core_crypto::prelude::*;
use tfhe::shortint::atomic_pattern::{
    AtomicPattern, AtomicPatternKind, AtomicPatternMut, AtomicPatternServerKey,
};
use tfhe::shortint::ciphertext::CompressedModulusSwitchedCiphertext;
use tfhe::shortint::server_key::{LookupTableOwned, LookupTableSize, ManyLookupTableOwned};
use tfhe::shortint::{Ciphertext, CiphertextModulus};

use crate::batches::Queue;
use crate::engine::{Engine, Job};
use crate::stock;

/// A ciphertext on its way into a rotation.
pub struct Request<'a> {
    pub input: &'a Ciphertext,
    /// `None` for a ciphertext that is switched and stored, to be rotated later.
    pub accumulator: Option<&'a GlweCiphertextOwned<u64>>,
    /// The largest value that a many-table look-up has room for.
    pub max_input: Option<u64>,
}

/// What came of a request.
pub struct Seen {
    pub rotation_input: Vec<u64>,
    pub by_engine: bool,
    /// Of the batch that it ran in.
    pub width: usize,
    pub start: Instant,
    pub time: Duration,
}

pub trait Observer: Send + Sync {
    /// Calls `run` once.
    fn observe(&self, request: &Request, run: &mut dyn FnMut() -> Seen);
}

/// Clones share their keys.
#[derive(Clone)]
pub struct Hook {
    stock: Arc<AtomicPatternServerKey>,
    engine: Option<Arc<dyn Engine>>,
    observer: Option<Arc<dyn Observer>>,
    queue: Arc<Queue>,
    is_high_level: bool,
}

impl Hook {
    pub(crate) fn new(stock: AtomicPatternServerKey, is_high_level: bool) -> Self {
        Self {
            stock: Arc::new(stock),
            engine: None,
            observer: None,
            queue: Arc::new(Queue::new()),
            is_high_level,
        }
    }

    pub(crate) fn stock(&self) -> &AtomicPatternServerKey {
        &self.stock
    }

    pub(crate) fn into_stock(self) -> AtomicPatternServerKey {
        Arc::unwrap_or_clone(self.stock)
    }

    pub fn has_engine(&self) -> bool {
        self.engine.is_some()
    }

    pub fn set_engine(&mut self, engine: Arc<dyn Engine>) {
        self.engine = Some(engine);
        // Any caller may run a queue's jobs, so all of its callers must compute alike.
        self.queue = Arc::new(Queue::new());
    }

    pub fn set_observer(&mut self, observer: Arc<dyn Observer>) {
        self.observer = Some(observer);
    }

    /// Whether this thread's queued rayon tasks can run inside a look-up.
    ///
    /// A task of the user's could not: it may want a lock that the look-up's caller holds, or
    /// replace the key that is in use. A thread with no high-level key runs no such caller.
    fn may_nest(&self) -> bool {
        self.is_high_level
            && rayon::current_thread_index().is_some()
            && tfhe::ServerKey::current_server_key_re_randomization_support().is_err()
    }

    /// Anything else goes to tfhe-rs, whose answer or panic is then the caller's alone.
    fn takes(&self, input: &Ciphertext, accumulator: &GlweCiphertextOwned<u64>) -> bool {
        let (size, modulus) = (self.lookup_table_size(), self.ciphertext_modulus());
        (self.engine.is_some() || self.observer.is_some())
            && input.ct.lwe_size() == self.ciphertext_lwe_dimension().to_lwe_size()
            && (
                input.ct.ciphertext_modulus(),
                accumulator.ciphertext_modulus(),
            ) == (modulus, modulus)
            && accumulator.glwe_size() == size.glwe_size()
            && accumulator.polynomial_size() == size.polynomial_size()
    }

    fn bootstrap(
        &self,
        request: &Request,
        accumulator: &[u64],
        coefficients: &[usize],
    ) -> Vec<Vec<u64>> {
        let mut outputs = Vec::new();
        let mut run = || {
            let job = Job {
                input: request.input.ct.as_ref().to_vec(),
                accumulator: accumulator.to_vec(),
                coefficients: coefficients.to_vec(),
            };
            let (outcome, batch) =
                self.queue
                    .run(job, self.may_nest(), |jobs| match &self.engine {
                        Some(engine) => engine.bootstrap(jobs),
                        None => Vec::from_iter(
                            jobs.iter().map(|job| stock::bootstrap(&self.stock, job)),
                        ),
                    });
            outputs = outcome.outputs;
            Seen {
                rotation_input: outcome.rotation_input,
                by_engine: self.engine.is_some(),
                width: batch.width,
                start: batch.start,
                time: batch.time,
            }
        };
        match &self.observer {
            Some(observer) => observer.observe(request, &mut run),
            None => drop(run()),
        }
        outputs
    }
}

impl AtomicPattern for Hook {
    fn apply_lookup_table_assign(&self, ct: &mut Ciphertext, table: &LookupTableOwned) {
        if !self.takes(ct, &table.acc) {
            return self.stock.apply_lookup_table_assign(ct, table);
        }
        let request = Request {
            input: ct,
            accumulator: Some(&table.acc),
            max_input: None,
        };
        let outputs = self.bootstrap(&request, table.acc.as_ref(), &[0]);
        ct.ct.as_mut().copy_from_slice(&outputs[0]);
    }

    fn apply_many_lookup_table(
        &self,
        ct: &Ciphertext,
        tables: &ManyLookupTableOwned,
    ) -> Vec<Ciphertext> {
        let stride = tables.sample_extraction_stride;
        let coefficients = Vec::from_iter((0..tables.function_count()).map(|index| index * stride));
        if !self.takes(ct, &tables.acc)
            || coefficients.last() >= Some(&tables.acc.polynomial_size().0)
        {
            return self.stock.apply_many_lookup_table(ct, tables);
        }
        let request = Request {
            input: ct,
            accumulator: Some(&tables.acc),
            max_input: Some(tables.input_max_degree.get()),
        };
        let outputs = self.bootstrap(&request, tables.acc.as_ref(), &coefficients);
        let with_degree = |(words, &degree): (Vec<u64>, _)| {
            let mut output = ct.clone();
            output.ct.as_mut().copy_from_slice(&words);
            output.degree = degree;
            output.set_noise_level_to_nominal();
            output
        };
        let outputs = outputs.into_iter().zip(&tables.per_function_output_degree);
        outputs.map(with_degree).collect()
    }

    /// The noise of the later rotation is fixed here, so this is where it is seen.
    fn switch_modulus_and_compress(&self, ct: &Ciphertext) -> CompressedModulusSwitchedCiphertext {
        let compressed = self.stock.switch_modulus_and_compress(ct);
        if let Some(observer) = self.observer.as_ref().filter(|_| !ct.is_trivial()) {
            let request = Request {
                input: ct,
                accumulator: None,
                max_input: None,
            };
            observer.observe(&request, &mut || Seen {
                rotation_input: stock::rotation_input(&self.stock, ct.ct.as_ref()),
                by_engine: false,
                width: 1,
                start: Instant::now(),
                time: Duration::ZERO,
            });
        }
        compressed
    }

    /// tfhe-rs keeps the stored words to itself, so it rotates them.
    fn decompress_and_apply_lookup_table(
        &self,
        compressed: &CompressedModulusSwitchedCiphertext,
        table: &LookupTableOwned,
    ) -> Ciphertext {
        self.stock
            .decompress_and_apply_lookup_table(compressed, table)
    }

    fn ciphertext_lwe_dimension_for_key(&self, key: EncryptionKeyChoice) -> LweDimension {
        self.stock.ciphertext_lwe_dimension_for_key(key)
    }

    fn ciphertext_modulus_for_key(&self, key: EncryptionKeyChoice) -> CiphertextModulus {
        self.stock.ciphertext_modulus_for_key(key)
    }

    fn ciphertext_decompression_method(&self) -> MsDecompressionType {
        self.stock.ciphertext_decompression_method()
    }

    fn lookup_table_size(&self) -> LookupTableSize {
        self.stock.lookup_table_size()
    }

    fn kind(&self) -> AtomicPatternKind {
        self.stock.kind()
    }

    fn deterministic_execution(&self) -> bool {
        self.stock.deterministic_execution()
    }
}

impl AtomicPatternMut for Hook {
    fn set_deterministic_execution(&mut self, deterministic: bool) {
        // No result of an engine depends on its batch or its thread.
        if self.engine.is_none() && deterministic != self.deterministic_execution() {
            Arc::make_mut(&mut self.stock).set_deterministic_execution(deterministic);
            self.queue = Arc::new(Queue::new());
        }
    }
}

impl PartialEq for Hook {
    fn eq(&self, other: &Self) -> bool {
        self.has_engine() == other.has_engine() && self.stock == other.stock
    }
}

impl std::fmt::Debug for Hook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hook")
            .field("accelerated", &self.has_engine())
            .field("watched", &self.observer.is_some())
            .finish_non_exhaustive()
    }
}

// Engines only read their keys, and the queue is whole again before a panic goes on.
impl UnwindSafe for Hook {}
impl RefUnwindSafe for Hook {}
