//! Keyswitch, modulus switch and blind rotation over batches of ciphertexts.

use crate::convert::{Batch, NamedNoise, Words, computed_words, interruptible, noise};
use crate::kernel_backend;
use orpheus_kernel::error::Error;
use orpheus_kernel::material::Recipe;
use orpheus_kernel::modulus_switch;
use orpheus_stock::{fft_plan, grouped_switch, keyswitch, rotation};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Source secret, target secret, noise and seed.
pub type Ingredients = (Words, Words, NamedNoise, u64);

/// Makes a real key from its ingredients, or a blank one from none.
pub fn make_key<Key: Send>(
    py: Python<'_>,
    ingredients: Option<Ingredients>,
    make: impl FnOnce(Option<&Recipe>, &mut dyn FnMut() -> bool) -> Result<Key, Error> + Send,
) -> PyResult<Key> {
    let Some((source, target, named, seed)) = ingredients else {
        return interruptible(py, |go_on| make(None, go_on));
    };
    let (source, target) = (&source.to_vec(py)?, &target.to_vec(py)?);
    let recipe = Recipe {
        source,
        target,
        noise: noise(named)?,
        seed,
    };
    interruptible(py, |go_on| make(Some(&recipe), go_on))
}

/// A key, in the form of the back end that runs it.
enum BackEnd<Stock, Kernel> {
    Stock(Stock),
    Kernel(Kernel),
}

#[pyclass(frozen)]
struct KeyswitchKey(BackEnd<keyswitch::KeyswitchKey, orpheus_kernel::keyswitch::KeyswitchKey>);

#[pymethods]
impl KeyswitchKey {
    #[new]
    #[pyo3(signature = (dimensions, gadget, log2_q, recipe, kernel=false))]
    fn new(
        py: Python<'_>,
        dimensions: (usize, usize),
        gadget: (usize, usize),
        log2_q: usize,
        recipe: Option<Ingredients>,
        kernel: bool,
    ) -> PyResult<Self> {
        let ((source, target), (base_log, level)) = (dimensions, gadget);
        let shape = keyswitch::KeyswitchShape {
            source,
            target,
            base_log,
            level,
            log2_q,
        };
        make_key(py, recipe, |recipe, go_on| {
            let key = keyswitch::KeyswitchKey::new(shape, recipe, go_on)?;
            Ok(if kernel {
                BackEnd::Kernel(key.for_kernel())
            } else {
                BackEnd::Stock(key)
            })
        })
        .map(Self)
    }

    fn apply<'py>(&self, py: Python<'py>, inputs: Words, parallel: bool) -> Batch<'py> {
        let inputs = inputs.to_vec(py)?;
        computed_words(py, || match &self.0 {
            BackEnd::Stock(key) => key.apply(&inputs, parallel),
            BackEnd::Kernel(key) => kernel_backend::keyswitch(key, &inputs, parallel),
        })
    }
}

#[pyclass(frozen)]
struct BootstrapKey(BackEnd<rotation::BootstrapKey, kernel_backend::BootstrapKey>);

#[pymethods]
impl BootstrapKey {
    #[new]
    #[pyo3(signature = (dimensions, gadget, log2_q, grouping, recipe, kernel=false, unrolling=None))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's")]
    fn new(
        py: Python<'_>,
        dimensions: (usize, usize, usize),
        gadget: (usize, usize),
        log2_q: usize,
        grouping: usize,
        recipe: Option<Ingredients>,
        kernel: bool,
        unrolling: Option<kernel_backend::Unrolling>,
    ) -> PyResult<Self> {
        let ((source, rank, degree), (base_log, level)) = (dimensions, gadget);
        let shape = rotation::RotationShape {
            source,
            rank,
            degree,
            base_log,
            level,
            log2_q,
            grouping,
        };
        make_key(py, recipe, |recipe, go_on| {
            if kernel || unrolling.is_some() {
                kernel_backend::BootstrapKey::new(shape, unrolling, recipe, go_on)
                    .map(BackEnd::Kernel)
            } else {
                rotation::BootstrapKey::new(shape, recipe, go_on).map(BackEnd::Stock)
            }
        })
        .map(Self)
    }

    fn rotate<'py>(
        &self,
        py: Python<'py>,
        inputs: Words,
        accumulators: Words,
        parallel: bool,
    ) -> Batch<'py> {
        let (inputs, accumulators) = (inputs.to_vec(py)?, accumulators.to_vec(py)?);
        computed_words(py, || match &self.0 {
            BackEnd::Stock(key) => key.rotate(&inputs, &accumulators, parallel),
            BackEnd::Kernel(key) => key.rotate(&inputs, &accumulators, parallel),
        })
    }
}

#[pyfunction]
fn switch_modulus(
    py: Python<'_>,
    inputs: Words,
    dimension: usize,
    log2_modulus: usize,
    centered: bool,
) -> Batch<'_> {
    let inputs = inputs.to_vec(py)?;
    computed_words(py, || {
        modulus_switch::switch(&inputs, dimension, log2_modulus, centered)
    })
}

#[pyfunction]
fn grouped_phases(
    py: Python<'_>,
    inputs: Words,
    secret: Words,
    log2_modulus: usize,
    grouping: usize,
) -> Batch<'_> {
    let (inputs, secret) = (inputs.to_vec(py)?, secret.to_vec(py)?);
    computed_words(py, || {
        grouped_switch::grouped_phases(&inputs, &secret, log2_modulus, grouping)
    })
}

/// How many threads a parallel batch runs on.
#[pyfunction]
fn thread_count() -> usize {
    rayon::current_num_threads()
}

fn plan_name((algorithm, base): fft_plan::Choice) -> String {
    format!("{algorithm:?}/{base}")
}

/// The name of every FFT plan that a process may pick.
#[pyfunction]
fn fft_plans() -> Vec<String> {
    fft_plan::choices().map(plan_name).collect()
}

/// Makes rounding errors repeatable. Keys that were made before no longer work.
#[pyfunction]
#[pyo3(signature = (plan=None))]
fn pin_fft_plans(plan: Option<String>) -> PyResult<()> {
    match plan {
        None => fft_plan::pin(),
        Some(name) => fft_plan::pin_to(
            fft_plan::choices()
                .find(|&choice| plan_name(choice) == name)
                .ok_or_else(|| PyValueError::new_err(format!("unknown FFT plan {name}")))?,
        ),
    }
    Ok(())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pin_fft_plans, module)?)?;
    module.add_function(wrap_pyfunction!(fft_plans, module)?)?;
    module.add_class::<KeyswitchKey>()?;
    module.add_class::<BootstrapKey>()?;
    module.add_function(wrap_pyfunction!(switch_modulus, module)?)?;
    module.add_function(wrap_pyfunction!(grouped_phases, module)?)?;
    module.add_function(wrap_pyfunction!(thread_count, module)?)
}
