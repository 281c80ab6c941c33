//! Whole bootstraps under real keys, timed on one thread: on the kernel, and on stock tfhe-rs.

use std::time::Instant;

use orpheus_bootstrap::Bootstrapper;
use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::key::{KeyShape, Purpose};
use orpheus_kernel::limits;
use orpheus_kernel::material::Gadget;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::vectors::InstructionSet;
use orpheus_shortint::Set;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tfhe::shortint::server_key::LookupTableOwned;
use tfhe::shortint::{AtomicPatternParameters, Ciphertext, ClientKey, ServerKey};

use crate::convert::interruptible;
use crate::kernel_backend::check_faithful;

/// Lone bootstraps in a row. The first finds the caches full of the other side's keys.
const LONE_RUNS: usize = 5;

/// Each run's milliseconds a ciphertext, and the decryptions of all.
#[pyclass(frozen, get_all)]
#[derive(Clone, Default)]
struct KernelLaps {
    ms: Vec<f64>,
    checked: usize,
    wrong: usize,
}

#[pyclass(frozen, get_all)]
struct KernelRace {
    tfhe_rs: KernelLaps,
    single: KernelLaps,
    batch: KernelLaps,
    instruction_set: String,
    conversion_seconds: f64,
    key_bytes: usize,
    rotation_multiply_adds: f64,
    multiply_adds_a_second: f64,
    bytes_read_a_second: f64,
}

/// The set and its rotation key's shape, if the kernel runs it. Nothing large is made.
fn runnable(set: Set) -> Result<(AtomicPatternParameters, KeyShape), Error> {
    let refusal = |reason: &str| Err(Error::Invalid(reason.into()));
    let grouping = match &set {
        Set::MultiBit(set) => Some(set.grouping_factor.0),
        _ => None,
    };
    let set: AtomicPatternParameters = match set {
        Set::Classic(set) => set.into(),
        Set::KeySwitch32(set) => set.into(),
        Set::MultiBit(set) => set.into(),
        Set::Boolean(_) => return refusal("this set is for tfhe-rs's gates: give a shortint set"),
    };
    let ring = Ring::new(set.glwe_dimension().0, set.polynomial_size().0)?;
    let gadget = Gadget::new(set.pbs_base_log().0, set.pbs_level().0, 63)?;
    check_faithful(gadget)?;
    let p = set.message_modulus().0 * set.carry_modulus().0;
    ensure!(
        p <= ring.degree() as u64,
        "a table of N = {} coefficients cannot hold P = {p} messages: raise N",
        ring.degree()
    );
    let source = set.lwe_dimension().0;
    let shape = KeyShape::new(Purpose::Rotation { source }, ring, gadget)?;
    Ok((
        set,
        grouping.map_or(Ok(shape), |bits| shape.in_groups_of(bits))?,
    ))
}

/// Fresh encryptions of each message in turn, and a table that moves every message.
struct Course {
    client_key: ClientKey,
    table: LookupTableOwned,
    p: u64,
}

impl Course {
    fn new(client_key: ClientKey, server_key: &ServerKey) -> Self {
        let p = server_key.message_modulus.0 * server_key.carry_modulus.0;
        let table = server_key.generate_lookup_table(|message| p - 1 - message);
        Self {
            client_key,
            table,
            p,
        }
    }

    /// Times `bootstrap` alone, and decrypts what it gives.
    fn lap(
        &self,
        laps: &mut KernelLaps,
        count: usize,
        bootstrap: impl FnOnce(&mut [Ciphertext]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let messages = (laps.checked..laps.checked + count).map(|turn| turn as u64 % self.p);
        let encrypt = |message| self.client_key.unchecked_encrypt(message);
        let mut ciphertexts: Vec<_> = messages.clone().map(encrypt).collect();
        let start = Instant::now();
        bootstrap(&mut ciphertexts)?;
        laps.ms
            .push(start.elapsed().as_secs_f64() * 1e3 / count as f64);
        for (message, output) in messages.zip(&ciphertexts) {
            let decrypted = self.client_key.decrypt_message_and_carry(output);
            laps.wrong += usize::from(decrypted != self.p - 1 - message);
        }
        laps.checked += count;
        Ok(())
    }
}

/// The three take turns in each round, so that the machine's drift slows them alike.
fn race(
    set: Set,
    batch_size: usize,
    rounds: usize,
    go_on: &mut dyn FnMut(usize) -> bool,
) -> Result<KernelRace, Error> {
    let instruction_set = InstructionSet::chosen()?.name().to_string();
    let (set, shape) = runnable(set)?;
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let one_thread = one_thread.map_err(|error| Error::Invalid(error.to_string()))?;
    let (client_key, server_key) = tfhe::shortint::gen_keys(set);
    let course = Course::new(client_key, &server_key);

    let start = Instant::now();
    let bootstrapper = one_thread.install(|| Bootstrapper::for_generated_set(&server_key))?;
    let conversion_seconds = start.elapsed().as_secs_f64();
    if let Some(reason) = bootstrapper.why_on_tfhe_rs() {
        return Err(Error::Invalid(format!("{reason}: give another set")));
    }

    let on_kernel =
        |inputs: &mut [_]| bootstrapper.apply_lookup_table_assign(inputs, &course.table);
    let on_tfhe_rs = |inputs: &mut [_]| {
        server_key.apply_lookup_table_assign(&mut inputs[0], &course.table);
        Ok(())
    };
    let (mut tfhe_rs, mut single, mut batch) = Default::default();
    for round in 1..=rounds {
        one_thread.install(|| {
            (0..LONE_RUNS).try_for_each(|_| course.lap(&mut tfhe_rs, 1, on_tfhe_rs))?;
            (0..LONE_RUNS).try_for_each(|_| course.lap(&mut single, 1, on_kernel))?;
            course.lap(&mut batch, batch_size, on_kernel)
        })?;
        if !go_on(round) {
            return Err(Error::Interrupted);
        }
    }
    Ok(KernelRace {
        tfhe_rs,
        single,
        batch,
        instruction_set,
        conversion_seconds,
        key_bytes: bootstrapper.key_bytes(),
        rotation_multiply_adds: limits::rotation_multiply_adds(shape),
        multiply_adds_a_second: limits::multiply_adds_a_second()?,
        bytes_read_a_second: limits::bytes_read_a_second(bootstrapper.key_bytes()),
    })
}

#[pyfunction]
fn race_kernel(
    py: Python<'_>,
    tfhe_json: &str,
    batch: usize,
    rounds: usize,
    progress: Py<PyAny>,
) -> PyResult<KernelRace> {
    let set =
        Set::from_json(tfhe_json).map_err(|error| PyValueError::new_err(error.to_string()))?;
    let mut raised = None;
    let result = interruptible(py, |go_on| {
        race(set, batch, rounds, &mut |done| {
            raised = Python::attach(|py| progress.call1(py, (done, rounds)).err());
            raised.is_none() && go_on()
        })
    });
    raised.map_or(result, Err)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<KernelLaps>()?;
    module.add_class::<KernelRace>()?;
    module.add_function(wrap_pyfunction!(race_kernel, module)?)
}
