//! Keeps the source's integers whole: a sum is a sum, and any other operation a look-up.
//!
//! A value is needed at the period that its reader takes, so one pass from the outputs collects
//! those periods, and one from the inputs computes each value at each of them.

use std::collections::BTreeMap;

use orpheus_ir::Id;
use orpheus_ir::bias::least_biased_period;
use orpheus_ir::graph::{Digit, Graph, MAX_PERIOD, MAX_WINDOWS};
use orpheus_ir::source::{Operation, Source};

use crate::assembly::Assembly;
use crate::linear::Linear;

/// This method never bootstraps a sum, so its noise can pass what any parameters allow. Such a
/// mapping is dropped by this quick estimate, since the exact analysis would be slow.
const HOPELESS_GAIN: f64 = (1u64 << 40) as f64;

/// With the fewest windows that all of its tables fit in.
pub fn map(source: &Source, has_trees: bool) -> Option<Graph> {
    let next = |&windows: &u32| Some(windows + (1 << windows.ilog2().saturating_sub(4)));
    let mut widths = std::iter::successors(Some(1), next).take_while(|&w| w <= MAX_WINDOWS);
    let assembly = widths.find_map(|windows| {
        let mapping = Mapping {
            source,
            windows,
            has_trees,
        };
        mapping.assembly()
    })?;
    (assembly.worst_gain() < HOPELESS_GAIN).then(|| assembly.finish())
}

struct Mapping<'a> {
    source: &'a Source,
    windows: u32,
    has_trees: bool,
}

/// How a value is computed at some period.
#[derive(Clone, Copy)]
enum Lowering {
    Constant,
    /// From the client, or as a sum of its operands at the same period.
    Free,
    /// One look-up, with its operands at `period`.
    Direct {
        period: u64,
        windows: u32,
    },
    Tree,
}

impl Mapping<'_> {
    fn assembly(&self) -> Option<Assembly> {
        let source = self.source;
        let mut lowerings = vec![BTreeMap::<u64, Lowering>::new(); source.operations().len()];
        let mut periods = BTreeMap::new();
        let mut output_period = |id: Id| match (source.operation(id), source.range(id).count()) {
            (Operation::Sum { .. }, count @ 2..) => {
                *(periods.entry(count)).or_insert_with(|| least_biased_period(count))
            }
            (_, count) => count.max(2),
        };
        for &id in source.outputs() {
            let period = Some(output_period(id)).filter(|&period| period <= MAX_PERIOD)?;
            lowerings[id as usize].insert(period, self.lowering(id, period)?);
        }
        for id in (0..lowerings.len()).rev() {
            for (own, lowering) in lowerings[id].clone() {
                let period = match lowering {
                    Lowering::Constant => continue,
                    Lowering::Free => own,
                    Lowering::Direct { period, .. } => period,
                    Lowering::Tree => self.padded(),
                };
                for operand in source.operation(id as Id).operands() {
                    lowerings[operand as usize].insert(period, self.lowering(operand, period)?);
                }
            }
        }
        let (mut assembly, mut values) = (Assembly::default(), Vec::<BTreeMap<_, _>>::new());
        for (id, lowerings) in (0..).zip(lowerings) {
            assembly.origin = id;
            let each = lowerings.into_iter().map(|(period, lowering)| {
                Some((
                    period,
                    self.value(&mut assembly, &values, id, period, lowering)?,
                ))
            });
            let own = each.collect::<Option<_>>()?;
            values.push(own);
        }
        for (element, &id) in (0..).zip(source.outputs()) {
            let (period, range) = (output_period(id), source.range(id));
            assembly.origin = id;
            let value = values[id as usize][&period].clone().plus(-range.low);
            assembly.output(&value, self.digit(element, id, period));
        }
        Some(assembly)
    }

    fn padded(&self) -> u64 {
        2 * u64::from(self.windows)
    }

    fn digit(&self, element: u32, id: Id, period: u64) -> Digit {
        Digit {
            element,
            shift: 0,
            bits: self.source.range(id).bits(),
            period,
        }
    }

    /// The modulus of a remainder that a rotation can read with no padding bit.
    fn unpadded(&self, id: Id) -> Option<Lowering> {
        let &Operation::Remainder { modulus, .. } = self.source.operation(id) else {
            return None;
        };
        let (period, is_odd) = (modulus as u64, modulus % 2 == 1);
        let windows = if is_odd { period.try_into().ok()? } else { 1 };
        (windows <= self.windows && (is_odd || period == 2))
            .then_some(Lowering::Direct { period, windows })
    }

    fn lowering(&self, id: Id, period: u64) -> Option<Lowering> {
        let (source, operation) = (self.source, self.source.operation(id));
        let unpadded = match operation {
            _ if source.range(id).count() == 1 => return Some(Lowering::Constant),
            Operation::Pick { .. } => return None,
            Operation::Input { .. } | Operation::Sent { .. } | Operation::Sum { .. } => {
                return Some(Lowering::Free);
            }
            &Operation::Remainder { modulus, .. } if (modulus as u64).is_multiple_of(period) => {
                return Some(Lowering::Free);
            }
            Operation::Remainder { .. } => self.unpadded(id),
            Operation::Table { operands, .. } if operands.len() == 1 => self.unpadded(operands[0]),
            _ => None,
        };
        let counts: Vec<_> = operation
            .operands()
            .iter()
            .map(|&x| source.range(x).count())
            .collect();
        let (entries, windows) = (counts.iter().product::<u64>(), u64::from(self.windows));
        if unpadded.is_some() {
            unpadded
        } else if self.has_trees && entries > windows && counts.len() > 1 {
            counts
                .iter()
                .all(|&count| count <= windows)
                .then_some(Lowering::Tree)
        } else {
            // Past `windows` entries, only a negacyclic table will turn out to fit.
            let (period, windows) = (self.padded(), self.windows);
            (entries <= period).then_some(Lowering::Direct { period, windows })
        }
    }

    fn value(
        &self,
        assembly: &mut Assembly,
        values: &[BTreeMap<u64, Linear>],
        id: Id,
        period: u64,
        lowering: Lowering,
    ) -> Option<Linear> {
        let (source, low) = (self.source, self.source.range(id).low);
        let at = |operand: Id, period: u64| &values[operand as usize][&period];
        let from_zero = |x: Id, period: u64| at(x, period).clone().plus(-source.range(x).low);
        Some(match (source.operation(id), lowering) {
            (Operation::Pick { .. }, _) => return None,
            (_, Lowering::Constant) => Linear::constant(low, period),
            (Operation::Input { .. } | Operation::Sent { .. }, _) => match source.transciphered(id)
            {
                Some(place) => {
                    let bit = assembly.transciphered(place);
                    assembly.look_up_bit(&bit, period)
                }
                None => assembly
                    .input(self.digit(source.element(id), id, period))
                    .plus(low),
            },
            (Operation::Sum { terms, constant }, _) => {
                let parts = terms
                    .iter()
                    .map(|&(operand, weight)| (at(operand, period), weight));
                assembly.shortened(Linear::sum(parts, period).plus(*constant))
            }
            (
                &Operation::Remainder { operand, modulus },
                Lowering::Direct {
                    period: own,
                    windows,
                },
            ) => {
                let range = source.range(if own == modulus as u64 { id } else { operand });
                let samples = range.values().map(|x| (x, x.rem_euclid(modulus)));
                assembly.look_up(at(operand, own), windows, samples, period)?
            }
            (&Operation::Remainder { operand, .. }, _) => at(operand, period).clone(),
            (&Operation::Shift { operand, by }, _) => {
                let samples = source.range(operand).values().map(|x| (x, x >> by));
                assembly.look_up(at(operand, self.padded()), self.windows, samples, period)?
            }
            (
                Operation::Table { operands, table },
                Lowering::Direct {
                    period: own,
                    windows,
                },
            ) => {
                let index = operands.iter().fold(Linear::constant(0, own), |index, &x| {
                    let count = source.range(x).count() as i64;
                    Linear::sum([(&index, count), (&from_zero(x, own), 1)], own)
                });
                let samples = (0..).zip(source.table(*table).iter().copied());
                assembly.look_up(&index, windows, samples, period)?
            }
            (Operation::Table { operands, table }, _) => {
                let digit = |x: Id| {
                    (
                        from_zero(x, self.padded()),
                        source.range(x).count() as usize,
                    )
                };
                let mut digits = operands.iter().rev().map(|&x| digit(x));
                let (index, count) = digits.next()?;
                let rows = source.table(*table).chunks(count).map(|row| {
                    assembly.look_up(&index, self.windows, (0..).zip(row.iter().copied()), period)
                });
                let mut entries: Vec<_> = rows.collect::<Option<_>>()?;
                for (index, count) in digits {
                    entries = entries
                        .chunks(count)
                        .map(|row| assembly.choose(&index, row))
                        .collect();
                }
                entries.pop()?
            }
        })
    }
}
