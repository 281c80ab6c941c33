//! Programs in the clear: a source, and its mappings. `orpheus.program` is the public front.

use std::sync::Arc;

use orpheus_ir::Id;
use orpheus_ir::clear::Clear;
use orpheus_ir::compiled::Compiled;
use orpheus_ir::interface::Interface;
use orpheus_ir::layout::Layout;
use orpheus_ir::miter::{inputs_of, miter};
use orpheus_ir::noise::{KINDS, Point};
use orpheus_ir::source::{Operation, Roles, Source, Written};
use orpheus_mapper::{Kept, Method};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::job::run;

#[pyclass(frozen)]
struct ProgramSource(Arc<Source>);

#[pyclass(frozen)]
pub struct ProgramMapping(pub Arc<Compiled>);

#[pyclass(frozen)]
pub struct ProgramInterface(pub Arc<Interface>, pub Option<Layout>);

/// The kind of point and its size; the gains, the heaviest and the bias; the count, the value and
/// the origin.
type Risk = (&'static str, u64, [f64; KINDS], f64, f64, usize, Id, Id);

#[pyclass(frozen, get_all)]
struct ProgramWork {
    rotations: Vec<((usize, bool), usize)>,
    passes: usize,
    selects: usize,
    reads: Vec<(usize, usize)>,
    packs: Vec<(usize, usize)>,
}

/// The layout is in `orpheus/program/graph.py`.
fn operations(mut words: impl Iterator<Item = i64>) -> Option<Vec<Operation>> {
    let mut operations = vec![];
    while let Some(kind) = words.next() {
        let (first, second) = (words.next()?, words.next()?);
        let mut next = || words.next();
        operations.push(match kind {
            0 => Operation::Input {
                low: first,
                high: second,
            },
            1 => {
                let terms = (0..second).map(|_| Some((next()?.try_into().ok()?, next()?)));
                Operation::Sum {
                    terms: terms.collect::<Option<_>>()?,
                    constant: first,
                }
            }
            2 => Operation::Remainder {
                operand: first.try_into().ok()?,
                modulus: second,
            },
            3 => Operation::Shift {
                operand: first.try_into().ok()?,
                by: second.try_into().ok()?,
            },
            5 => Operation::Sent {
                operand: first.try_into().ok()?,
            },
            6 => Operation::Pick {
                index: first.try_into().ok()?,
                first: second.try_into().ok()?,
                stride: next()?.try_into().ok()?,
                count: next()?.try_into().ok()?,
            },
            _ => Operation::Table {
                operands: (0..second)
                    .map(|_| next()?.try_into().ok())
                    .collect::<Option<_>>()?,
                table: first.try_into().ok()?,
            },
        });
    }
    Some(operations)
}

impl ProgramSource {
    fn ranges(&self, ids: &[Id]) -> Vec<(i64, i64)> {
        ids.iter()
            .map(|&id| self.0.range(id))
            .map(|range| (range.low, range.high))
            .collect()
    }
}

#[pymethods]
impl ProgramSource {
    #[new]
    fn new(
        words: &[u8],
        labels: Vec<u32>,
        tables: Vec<Vec<i64>>,
        outputs: Vec<Id>,
        transciphered: Vec<Id>,
        roles: (Vec<Id>, Vec<Id>, usize),
    ) -> PyResult<Self> {
        let (public, stored, updates) = roles;
        let roles = Roles {
            public,
            stored,
            updates,
        };
        let words = words
            .as_chunks()
            .0
            .iter()
            .map(|&word| i64::from_ne_bytes(word));
        let source = operations(words).and_then(|operations| {
            Source::new(Written {
                operations,
                labels,
                tables,
                outputs,
                transciphered,
                roles,
            })
        });
        source
            .map(Arc::new)
            .map(Self)
            .ok_or_else(|| PyValueError::new_err("not a program"))
    }

    #[getter]
    fn nodes(&self) -> usize {
        self.0.operations().len()
    }

    #[getter]
    fn input_ranges(&self) -> Vec<(i64, i64)> {
        self.ranges(self.0.inputs())
    }

    #[getter]
    fn output_ranges(&self) -> Vec<(i64, i64)> {
        self.ranges(self.0.outputs())
    }

    /// The places among the inputs of a cipher's bits, the state's and the public ones.
    #[getter]
    fn roles(&self) -> [Vec<usize>; 3] {
        let [ciphers, stored] = self.0.foreign();
        let place = |id: &Id| self.0.inputs().partition_point(|input| input < id);
        [&ciphers, &stored, &self.0.written().roles.public]
            .map(|ids| ids.iter().map(place).collect())
    }

    fn evaluate(&self, inputs: Vec<i64>) -> PyResult<Vec<i64>> {
        if !self.0.takes(&inputs) {
            return Err(PyValueError::new_err("an input is out of its range"));
        }
        Ok(self.0.evaluate(&inputs))
    }

    fn label(&self, node: Id) -> (u32, bool) {
        self.0.label(node)
    }

    #[pyo3(signature = (method, most_bootstraps = usize::MAX, keeps_parameters = false, interface = None))]
    fn map(
        &self,
        py: Python<'_>,
        method: &str,
        most_bootstraps: usize,
        keeps_parameters: bool,
        interface: Option<&ProgramInterface>,
    ) -> PyResult<Vec<ProgramMapping>> {
        let method = match method {
            "integers" => Method::Integers,
            "trees" => Method::Trees,
            "fields" => Method::Fields,
            "gates" => Method::Gates,
            "gadgets" => Method::Gadgets,
            "selectors" => Method::Selectors,
            "mixed" => Method::Mixed,
            _ => return Err(PyValueError::new_err("no such method")),
        };
        let source = Arc::clone(&self.0);
        let interface = interface.map(|own| Arc::clone(&own.0));
        if interface.as_ref().is_some_and(|own| !own.suits(&source)) {
            return Err(PyValueError::new_err("not this source's interface"));
        }
        run(py, 1, None, move |_| {
            let kept = Kept {
                parameters: keeps_parameters,
                interface: interface.as_deref(),
            };
            let compiled = orpheus_mapper::map(&source, method, most_bootstraps, kept).into_iter();
            Ok(compiled.map(Arc::new).map(ProgramMapping).collect())
        })
    }
}

#[pymethods]
impl ProgramMapping {
    #[new]
    fn from_bytes(bytes: &[u8], version: u32) -> PyResult<Self> {
        let compiled = Compiled::from_bytes(bytes, version).map(Arc::new);
        compiled
            .map(Self)
            .ok_or_else(|| PyValueError::new_err("not a program"))
    }

    fn to_bytes(&self, version: u32) -> Vec<u8> {
        self.0.to_bytes(version)
    }

    fn __str__(&self) -> String {
        self.0.graph().to_string()
    }

    #[getter]
    fn source(&self) -> ProgramSource {
        ProgramSource(Arc::clone(self.0.source()))
    }

    #[getter]
    fn rotations(&self) -> usize {
        self.0.graph().rotations()
    }

    /// The ciphertexts that a run packs, for its reply and its state.
    #[getter]
    fn encrypted_outputs(&self) -> usize {
        let outputs = self.0.graph().outputs.iter();
        outputs
            .map(|own| own.1.period.next_power_of_two().ilog2() as usize)
            .sum()
    }

    #[getter]
    fn has_selectors(&self) -> bool {
        self.0.graph().has_selectors()
    }

    #[getter]
    fn fraction_bits(&self) -> u32 {
        self.0.graph().fraction_bits()
    }

    /// The inputs tried and whether they are all, or else an input on which the mapping is wrong.
    fn check(&self, py: Python<'_>) -> PyResult<(usize, bool, Option<Vec<i64>>)> {
        let compiled = Arc::clone(&self.0);
        run(py, 1, None, move |_| {
            Ok(
                match Clear::new(compiled.source(), compiled.graph()).check() {
                    Ok(checked) => (checked.inputs, checked.is_exhaustive, None),
                    Err(values) => (0, false, Some(values)),
                },
            )
        })
    }

    /// In the AIGER format, unless it would be too large.
    fn miter(&self, py: Python<'_>) -> PyResult<Option<Vec<u8>>> {
        let compiled = Arc::clone(&self.0);
        run(py, 1, None, move |_| {
            Ok(miter(compiled.source(), compiled.graph()))
        })
    }

    /// The source's inputs for these of the miter, if the mapping is indeed wrong on them.
    fn counterexample(&self, bits: Vec<bool>) -> Option<Vec<i64>> {
        let (source, program) = (self.0.source(), self.0.graph());
        Some(inputs_of(source, &bits)).filter(|values| !Clear::new(source, program).agrees(values))
    }

    #[getter]
    fn interface(&self) -> ProgramInterface {
        ProgramInterface(Arc::clone(self.0.interface()), None)
    }

    fn risks(&self, py: Python<'_>) -> PyResult<Vec<Risk>> {
        let compiled = Arc::clone(&self.0);
        let risks = run(py, 1, None, move |_| Ok(compiled.graph().risks()))?;
        let rows = risks.into_iter().map(|risk| {
            let (kind, size) = match risk.point {
                Point::Rotation(windows) => ("rotation", windows.into()),
                Point::Transciphered => ("transciphered", 1),
                Point::Decryption(period) => ("decryption", period),
                Point::State => ("state", 1),
            };
            (
                kind,
                size,
                risk.gains,
                risk.heaviest,
                risk.bias,
                risk.count,
                risk.value,
                risk.origin,
            )
        });
        Ok(rows.collect())
    }

    fn work(&self, py: Python<'_>, threads: usize) -> PyResult<ProgramWork> {
        let compiled = Arc::clone(&self.0);
        let work = run(py, 1, None, move |_| {
            Ok(compiled.graph().work(threads.max(1)))
        })?;
        Ok(ProgramWork {
            rotations: work.rotations.into_iter().collect(),
            passes: work.passes,
            selects: work.selects,
            reads: work.reads.into_iter().collect(),
            packs: work.packs.into_iter().collect(),
        })
    }

    /// The rotations and the encryptions that one measurement of this node's noise takes.
    fn cone_size(&self, node: Id) -> (usize, usize) {
        let cone = self.0.graph().cone(node).0;
        (cone.rotations(), cone.inputs.len())
    }
}

#[pymethods]
impl ProgramInterface {
    #[new]
    fn from_bytes(bytes: &[u8], version: u32) -> PyResult<Self> {
        let found = match version {
            1 => Interface::from_version_1(bytes).map(|own| (own.0, Some(own.1))),
            _ => Interface::from_bytes(bytes).map(|own| (own, None)),
        };
        found
            .map(|(interface, layout)| Self(Arc::new(interface), layout))
            .ok_or_else(|| PyValueError::new_err("not a program's interface"))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    #[getter]
    fn source(&self) -> ProgramSource {
        ProgramSource(Arc::clone(self.0.source()))
    }

    fn suits(&self, source: &ProgramSource) -> bool {
        self.0.suits(&source.0)
    }
}

/// Whether the search ended within so many steps, and the weights if there are any.
#[pyfunction]
fn gadget_weights(
    py: Python<'_>,
    values: Vec<bool>,
    modulus: u64,
    mut steps: u64,
) -> PyResult<(bool, Option<Vec<i64>>)> {
    if !values.len().is_power_of_two() || modulus < 2 {
        return Err(PyValueError::new_err("not a truth table and a modulus"));
    }
    run(py, 1, None, move |job| {
        let found = orpheus_mapper::gadget::search_all(&values, modulus, || {
            steps = steps.saturating_sub(1);
            steps > 0 && orpheus_runtime::monitor::proceed(job).is_ok()
        });
        Ok((found.is_some(), found.flatten()))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(gadget_weights, module)?)?;
    module.add_class::<ProgramSource>()?;
    module.add_class::<ProgramMapping>()?;
    module.add_class::<ProgramInterface>()?;
    module.add_class::<ProgramWork>()
}
