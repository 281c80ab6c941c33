//! Whole bootstraps under real keys, timed on one thread: on the kernel, and on stock tfhe-rs.

use std::time::Instant;

use orpheus_bootstrap::Bootstrapper;
use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::limits;
use orpheus_kernel::material::Noise;
use orpheus_kernel::multi_bit::MultiBitShape;
use orpheus_kernel::vectors::InstructionSet;
use orpheus_shortint::Set;
use orpheus_stock::keyswitch::KeyswitchShape;
use orpheus_stock::rotation::RotationShape;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tfhe::core_crypto::prelude::{DynamicDistribution, UnsignedInteger};
use tfhe::shortint::parameters::ModulusSwitchType;
use tfhe::shortint::{AtomicPatternParameters, Ciphertext, PBSParameters};

use crate::convert::interruptible;
use crate::kernel_backend::{Shape, Unrolling};
use crate::unrolled_race::UnrolledKeys;

/// Lone bootstraps in a row. The first finds the caches full of the other side's keys.
const LONE_RUNS: usize = 5;

/// Each run's milliseconds of processor time a ciphertext, and the decryptions of all.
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

/// The set and its rotation key's shape, if the kernel runs it. Nothing large is made. An unrolled
/// key is in the ring that the set's own extends.
fn runnable(
    set: Set,
    unrolling: Option<Unrolling>,
) -> Result<(AtomicPatternParameters, Shape), Error> {
    let refusal = |reason: &str| Err(Error::Invalid(reason.into()));
    let (grouping, set): (_, AtomicPatternParameters) = match set {
        Set::Classic(set) => (1, set.into()),
        Set::KeySwitch32(set) => (1, set.into()),
        Set::MultiBit(set) => (set.grouping_factor.0, set.into()),
        Set::Boolean(_) => return refusal("this set is for tfhe-rs's gates: give a shortint set"),
    };
    let (p, degree) = (
        set.message_modulus().0 * set.carry_modulus().0,
        set.polynomial_size().0,
    );
    let shape = RotationShape {
        source: set.lwe_dimension().0,
        rank: set.glwe_dimension().0,
        degree: degree / unrolling.map_or(1, |own| own.1.max(1)),
        base_log: set.pbs_base_log().0,
        level: set.pbs_level().0,
        log2_q: 64,
        grouping,
    };
    let shape = Shape::new(shape, unrolling)?;
    ensure!(
        p <= degree as u64,
        "a table of N = {degree} coefficients cannot hold P = {p} messages: raise N"
    );
    Ok((set, shape))
}

fn noise_of<W: UnsignedInteger>(distribution: DynamicDistribution<W>) -> Noise {
    match distribution {
        DynamicDistribution::Gaussian(own) => Noise::Gaussian(own.std),
        DynamicDistribution::TUniform(own) => Noise::TUniform(own.bound_log2()),
    }
}

fn unrolled_keys(
    set: AtomicPatternParameters,
    shape: MultiBitShape,
) -> Result<UnrolledKeys, Error> {
    let (log2_q, short_noise, switch) = match set {
        AtomicPatternParameters::KeySwitch32(own) => (
            own.post_keyswitch_ciphertext_modulus.into_modulus_log().0,
            noise_of(own.lwe_noise_distribution),
            own.modulus_switch_noise_reduction_params,
        ),
        AtomicPatternParameters::Standard(PBSParameters::PBS(own)) => (
            64,
            noise_of(own.lwe_noise_distribution),
            own.modulus_switch_noise_reduction_params,
        ),
        _ => return Err(Error::Invalid("a multi-bit key is not unrolled".into())),
    };
    let switching = KeyswitchShape {
        source: shape.ring().dimension(),
        target: shape.source(),
        base_log: set.ks_base_log().0,
        level: set.ks_level().0,
        log2_q,
    };
    UnrolledKeys::new(
        (switching, short_noise),
        (shape, noise_of(set.glwe_noise_distribution())),
        switch == ModulusSwitchType::CenteredMeanNoiseReduction,
        set.message_modulus().0 * set.carry_modulus().0,
    )
}

/// Of all threads, since tfhe-rs starts its own for a multi-bit key.
fn processor_seconds() -> f64 {
    let read = |py: Python<'_>| py.import("time")?.call_method0("process_time")?.extract();
    Python::attach(read).expect("Python has this clock")
}

impl KernelLaps {
    /// Times `bootstrap` on fresh encryptions of each message in turn. It takes m to p − 1 − m.
    fn lap<Lwe>(
        &mut self,
        (count, p): (usize, u64),
        encrypt: impl Fn(u64, usize) -> Lwe,
        bootstrap: impl FnOnce(&mut [Lwe]) -> Result<(), Error>,
        decrypt: impl Fn(&Lwe) -> u64,
    ) -> Result<(), Error> {
        let turns = self.checked..self.checked + count;
        let mut lwes = Vec::from_iter(turns.clone().map(|turn| encrypt(turn as u64 % p, turn)));
        let start = processor_seconds();
        bootstrap(&mut lwes)?;
        self.ms
            .push((processor_seconds() - start) * 1e3 / count as f64);
        for (turn, output) in turns.zip(&lwes) {
            self.wrong += usize::from(decrypt(output) != p - 1 - turn as u64 % p);
        }
        self.checked += count;
        Ok(())
    }
}

type Lap<'a> = Box<dyn Fn(&mut KernelLaps, usize) -> Result<(), Error> + Sync + 'a>;

/// The three take turns in each round, so that the machine's drift slows them alike.
fn race(
    (set, unrolling): (Set, Option<Unrolling>),
    batch_size: usize,
    rounds: usize,
    go_on: &mut dyn FnMut(usize) -> bool,
) -> Result<KernelRace, Error> {
    let instruction_set = InstructionSet::chosen()?.name().to_string();
    let (set, shape) = runnable(set, unrolling)?;
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let one_thread = one_thread.map_err(|error| Error::Invalid(error.to_string()))?;
    let (client_key, server_key) = tfhe::shortint::gen_keys(set);
    let p = server_key.message_modulus.0 * server_key.carry_modulus.0;
    let table = &server_key.generate_lookup_table(|message| p - 1 - message);
    let encrypt = |message, _| client_key.unchecked_encrypt(message);
    let decrypt = |lwe: &Ciphertext| client_key.decrypt_message_and_carry(lwe);

    let (key_bytes, conversion_seconds, on_kernel): (_, _, Lap) = match (shape, unrolling) {
        (Shape::MultiBit(shape), Some(_)) => {
            let keys = unrolled_keys(set, shape)?;
            let bytes = keys.bytes();
            let lap = move |laps: &mut KernelLaps, count| {
                let (encrypt, decrypt) = (
                    |m, turn| keys.encrypt(m, turn),
                    |lwe: &Vec<_>| keys.decrypt(lwe),
                );
                laps.lap((count, p), encrypt, |lwes| keys.bootstrap(lwes), decrypt)
            };
            (bytes, 0.0, Box::new(lap))
        }
        _ => {
            let start = Instant::now();
            let keys = one_thread.install(|| Bootstrapper::for_generated_set(&server_key))?;
            if let Some(reason) = keys.why_on_tfhe_rs() {
                return Err(Error::Invalid(format!("{reason}: give another set")));
            }
            let (bytes, seconds) = (keys.key_bytes(), start.elapsed().as_secs_f64());
            let lap = move |laps: &mut KernelLaps, count| {
                let bootstrap = |lwes: &mut [_]| keys.apply_lookup_table_assign(lwes, table);
                laps.lap((count, p), encrypt, bootstrap, decrypt)
            };
            (bytes, seconds, Box::new(lap))
        }
    };
    let on_tfhe_rs = |lwes: &mut [_]| {
        server_key.apply_lookup_table_assign(&mut lwes[0], table);
        Ok(())
    };
    let (mut tfhe_rs, mut single, mut batch): (KernelLaps, _, _) = Default::default();
    for round in 1..=rounds {
        one_thread.install(|| {
            (0..LONE_RUNS).try_for_each(|_| tfhe_rs.lap((1, p), encrypt, on_tfhe_rs, decrypt))?;
            (0..LONE_RUNS).try_for_each(|_| on_kernel(&mut single, 1))?;
            on_kernel(&mut batch, batch_size)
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
        key_bytes,
        rotation_multiply_adds: match shape {
            Shape::Classic(shape) => limits::rotation_multiply_adds(shape),
            Shape::MultiBit(shape) => limits::multi_bit_multiply_adds(shape),
        },
        multiply_adds_a_second: limits::multiply_adds_a_second()?,
        bytes_read_a_second: limits::bytes_read_a_second(key_bytes),
    })
}

#[pyfunction]
#[pyo3(signature = (tfhe_json, batch, rounds, progress, unrolling=None))]
fn race_kernel(
    py: Python<'_>,
    tfhe_json: &str,
    batch: usize,
    rounds: usize,
    progress: Py<PyAny>,
    unrolling: Option<Unrolling>,
) -> PyResult<KernelRace> {
    let set =
        Set::from_json(tfhe_json).map_err(|error| PyValueError::new_err(error.to_string()))?;
    let mut raised = None;
    let result = interruptible(py, |go_on| {
        race((set, unrolling), batch, rounds, &mut |done| {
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
