//! The steps of circuit bootstrapping over batches of ciphertexts.

use orpheus_kernel::batch::batch_len;
use orpheus_kernel::dense_packing::{Packer, place};
use orpheus_kernel::error::Error;
use orpheus_kernel::key::{Key, KeyShape, Purpose};
use orpheus_kernel::material::Gadget;
use orpheus_kernel::ring::Ring;
use orpheus_kernel::{ensure, lookup, steps};
use pyo3::prelude::*;

use crate::convert::{Batch, Words, computed_words, each, interruptible};
use crate::operators::{Ingredients, make_key};
use crate::tree::{Layout, windows};

/// The gadget of the GGSW ciphertexts that a circuit bootstrap makes.
fn selector_gadget(ring: Ring, (base_log, level): (usize, usize)) -> Result<Gadget, Error> {
    let gadget = Gadget::new(base_log, level, 63)?;
    ensure!(
        2 * steps::slots(gadget) <= ring.degree(),
        "{level} levels do not fit {ring:?}"
    );
    Ok(gadget)
}

#[pyclass(frozen)]
struct RingKey(Key);

#[pymethods]
impl RingKey {
    #[new]
    fn new(
        py: Python<'_>,
        purpose: &str,
        dimensions: (usize, usize, usize),
        gadget: (usize, usize),
        recipe: Option<Ingredients>,
    ) -> PyResult<Self> {
        let (source, rank, degree) = dimensions;
        make_key(py, recipe, |recipe, go_on| {
            let purpose = match purpose {
                "keyswitch" => Purpose::Keyswitch { source },
                "rotation" => Purpose::Rotation { source },
                "trace" => Purpose::Trace,
                "scheme_switch" => Purpose::SchemeSwitch,
                _ => return Err(Error::Invalid(format!("unknown purpose {purpose}"))),
            };
            let gadget = Gadget::new(gadget.0, gadget.1, 63)?;
            let shape = KeyShape::new(purpose, Ring::new(rank, degree)?, gadget)?;
            Key::new(shape, recipe, go_on)
        })
        .map(Self)
    }

    /// The key's own step, toward GGSW ciphertexts of the gadget `selector`. A rotation takes
    /// `together` inputs at a time, and `zero` is a GLWE that is added to its accumulator.
    #[pyo3(signature = (inputs, parallel, selector=(1, 1), together=1, zero=None))]
    fn apply<'py>(
        &self,
        py: Python<'py>,
        inputs: Words,
        parallel: bool,
        selector: (usize, usize),
        together: usize,
        zero: Option<Words>,
    ) -> Batch<'py> {
        let (key, inputs) = (&self.0, &inputs.to_vec(py)?);
        let zero = zero.map(|zero| zero.to_vec(py)).transpose()?;
        let ring = key.shape().ring();
        computed_words(py, || {
            let gadget = selector_gadget(ring, selector)?;
            let (glwe, levels) = (ring.glwe_words(), gadget.level.0 * ring.glwe_words());
            match key.shape().purpose() {
                Purpose::Keyswitch { source } => {
                    let sizes = (source + 1, ring.dimension() + 1);
                    each(inputs, sizes, parallel, &|lwe| key.keyswitch(lwe))
                }
                Purpose::Rotation { source } => {
                    ensure!((1..=64).contains(&together), "1 to 64 rotate together");
                    let mut accumulator = steps::accumulator(ring, gadget);
                    if let Some(zero) = zero {
                        ensure!(zero.len() == glwe, "a GLWE has {glwe} words");
                        let terms = accumulator.iter_mut().zip(ring.fold(&zero).to_vec());
                        terms.for_each(|(value, term)| *value += term);
                    }
                    let sizes = (together * (source + 1), together * glwe);
                    each(inputs, sizes, parallel, &|group| {
                        let rotated = key.rotate(group, &accumulator);
                        rotated.iter().flat_map(|one| ring.unfold(one)).collect()
                    })
                }
                Purpose::Trace => each(inputs, (glwe, levels), parallel, &|rotated| {
                    ring.unfold(&key.trace(&ring.fold(rotated), gadget))
                }),
                Purpose::SchemeSwitch => {
                    let sizes = (levels, (ring.rank() + 1) * levels);
                    each(inputs, sizes, parallel, &|levels| {
                        ring.unfold(&key.switch_scheme(&ring.fold(levels)))
                    })
                }
            }
        })
    }

    /// As `PackingKey.pack`, by a trace's automorphisms.
    fn pack<'py>(
        &self,
        py: Python<'py>,
        layout: Layout,
        inputs: Words,
        tables: usize,
        entries: usize,
        parallel: bool,
    ) -> Batch<'py> {
        let (windows, inputs, shape) = (windows(layout)?, inputs.to_vec(py)?, self.0.shape());
        let (ring, lwe) = (shape.ring(), shape.ring().dimension() + 1);
        computed_words(py, || {
            ensure!(
                shape.purpose() == Purpose::Trace
                    && layout.1 == ring.degree()
                    && entries <= layout.0,
                "{entries} entries in the windows {layout:?} do not suit {shape:?}"
            );
            let sizes = (tables * entries * lwe, tables * ring.glwe_words());
            each(&inputs, sizes, parallel, &|item| {
                let item: Vec<_> = item.chunks(lwe).collect();
                let pack = |table| self.0.pack(&windows, table);
                item.chunks(entries).flat_map(pack).collect()
            })
        })
    }

    /// A GLWE for each N inputs, with input i in coefficient i.
    fn pack_densely<'py>(&self, py: Python<'py>, inputs: Words, parallel: bool) -> Batch<'py> {
        let (inputs, shape) = (inputs.to_vec(py)?, self.0.shape());
        let (ring, lwe) = (shape.ring(), shape.ring().dimension() + 1);
        computed_words(py, || {
            ensure!(shape.purpose() == Purpose::Trace, "{shape:?} cannot pack");
            each(
                &inputs,
                (ring.degree() * lwe, ring.glwe_words()),
                parallel,
                &|lwes| {
                    let mut packer = Packer::new(&self.0);
                    for index in 0..ring.degree() {
                        // Reversing an index's bits twice restores it.
                        packer.push(&lwes[place(ring, index) * lwe..][..lwe]);
                    }
                    packer.take()
                },
            )
        })
    }
}

/// Matrices of any GLWE rows, with a row for each level of each of `inputs` polynomials.
#[pyclass(frozen)]
struct GadgetMatrices(Key);

#[pymethods]
impl GadgetMatrices {
    /// There may be several only if they are GGSW ciphertexts, with k + 1 inputs.
    #[new]
    fn new(
        py: Python<'_>,
        dimensions: (usize, usize, usize),
        gadget: (usize, usize),
        rows: Words,
    ) -> PyResult<Self> {
        let ((inputs, rank, degree), rows) = (dimensions, rows.to_vec(py)?);
        interruptible(py, |go_on| {
            let (ring, gadget) = (
                Ring::new(rank, degree)?,
                Gadget::new(gadget.0, gadget.1, 63)?,
            );
            ensure!(inputs > 0, "a matrix takes a polynomial or more");
            let size = inputs * gadget.level.0 * ring.glwe_words();
            let purpose = match batch_len(&rows, size)? {
                source if inputs == rank + 1 => Purpose::Rotation { source },
                1 => Purpose::Keyswitch {
                    source: inputs * degree,
                },
                count => return Err(Error::Invalid(format!("{count} matrices are no GGSWs"))),
            };
            let shape = KeyShape::new(purpose, ring, gadget)?;
            Key::from_rows(shape, go_on, &|index| rows[index * size..][..size].to_vec())
        })
        .map(Self)
    }

    /// A GLWE for each input: the digits of its polynomials times the matrix of this index.
    fn product<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        inputs: Words,
        parallel: bool,
    ) -> Batch<'py> {
        let (inputs, shape) = (inputs.to_vec(py)?, self.0.shape());
        let size = shape.rows() / shape.gadget().level.0 * shape.ring().degree();
        computed_words(py, || {
            ensure!(index < shape.matrices(), "there is no matrix {index}");
            let sizes = (size, shape.ring().glwe_words());
            each(&inputs, sizes, parallel, &|one| self.0.product(index, one))
        })
    }
}

/// Reads the tables once for each row of `indices`, which names a GGSW for each of its `bits`.
#[pyfunction]
fn cmux_look_up(
    py: Python<'_>,
    shape: (usize, usize, usize),
    selector: (usize, usize),
    ggsws: Words,
    indices: Words,
    tables: Words,
    parallel: bool,
) -> Batch<'_> {
    let (rank, degree, bits) = shape;
    let (ggsws, indices, tables) = (ggsws.to_vec(py)?, indices.to_vec(py)?, tables.to_vec(py)?);
    computed_words(py, || {
        let ring = Ring::new(rank, degree)?;
        let gadget = selector_gadget(ring, selector)?;
        lookup::check_look_up(gadget, bits, &tables)?;
        let size = (rank + 1) * gadget.level.0 * ring.glwe_words();
        let count = batch_len(&ggsws, size)? as u64;
        ensure!(
            indices.iter().all(|&index| index < count),
            "an index names none of the {count} GGSW ciphertexts"
        );
        let sizes = (bits, (tables.len() >> bits) * (ring.dimension() + 1));
        each(&indices, sizes, parallel, &|index| {
            let bit = |&which: &u64| ring.fold(&ggsws[which as usize * size..][..size]);
            let index: Vec<_> = index.iter().map(bit).collect();
            lookup::look_up(ring, gadget, &index, &tables)
        })
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<RingKey>()?;
    module.add_class::<GadgetMatrices>()?;
    module.add_function(wrap_pyfunction!(cmux_look_up, module)?)
}
