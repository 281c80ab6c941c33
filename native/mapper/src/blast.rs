//! Bit-blasting. Each value becomes the bits of that value minus its lower bound, lowest first.
//! Sums are left as heaps, for [`crate::lowering`].

use std::mem::replace;

use orpheus_ir::emit::place_in;
use orpheus_ir::graph::MAX_SELECTORS;
use orpheus_ir::source::{Operation, Range, Source, offset};
use orpheus_ir::{Id, MAX_NODES};

use crate::heaps::{add, add_within};
use crate::logic::{Bit, Gate, Logic, Place};
use crate::quadratic;

/// `None` if a table has too many bits, or the logic too many gates. With `merges_tables`, one that
/// only sums read becomes a sum too, if it is [`quadratic`].
pub fn blast(source: &Source, merges_tables: bool) -> Option<Logic> {
    let mut is_merged = vec![merges_tables; source.operations().len()];
    let others = source
        .operations()
        .iter()
        .filter(|own| !matches!(own, Operation::Sum { .. }));
    others
        .flat_map(Operation::operands)
        .for_each(|x| is_merged[x as usize] = false);
    let mut is_shifted = vec![false; source.operations().len()];
    for operation in source.operations() {
        if let Operation::Shift { operand, .. } = *operation {
            is_shifted[operand as usize] = true;
        }
    }
    let mut blast = Blast {
        is_shifted,
        is_merged,
        source,
        logic: Logic::new(),
        words: vec![],
    };
    for (id, is_needed) in (0..).zip(source.needed()) {
        blast.logic.origin = id;
        let word = if is_needed { blast.word(id)? } else { vec![] };
        blast.words.push(word);
        (blast.logic.gates.len() <= MAX_NODES).then_some(())?;
    }
    for (element, &id) in (0..).zip(source.outputs()) {
        let bits = (0..).zip(&blast.words[id as usize]);
        (blast.logic.outputs).extend(bits.map(|(shift, &bit)| (bit, Place { element, shift })));
    }
    blast.logic.replied = source.replied() as u32;
    Some(blast.logic)
}

struct Blast<'a> {
    source: &'a Source,
    is_merged: Vec<bool>,
    is_shifted: Vec<bool>,
    logic: Logic,
    words: Vec<Vec<Bit>>,
}

fn weighted(word: &[Bit], weight: i64) -> impl Iterator<Item = (Bit, u64)> {
    (0..)
        .zip(word)
        .map(move |(place, &bit)| (bit, (weight as u64) << place))
}

impl Blast<'_> {
    fn word(&mut self, id: Id) -> Option<Vec<Bit>> {
        let (source, range) = (self.source, self.source.range(id));
        Some(match *source.operation(id) {
            Operation::Input { .. } | Operation::Sent { .. } => {
                let element = source.element(id);
                let gate = |shift| match source.transciphered(id) {
                    Some(place) => Gate::Transciphered(place),
                    None => Gate::Input(Place { element, shift }),
                };
                (0..range.bits())
                    .map(|shift| self.logic.add(gate(shift)))
                    .collect()
            }
            Operation::Pick {
                index,
                first,
                stride,
                count,
            } => {
                let (leaves, low) = (self.words[index as usize].clone(), source.range(index).low);
                (leaves.len() <= MAX_SELECTORS).then_some(())?;
                let rows = (0..1 << leaves.len()).map(|row| offset(low + row, stride, count));
                let offsets = place_in(&mut self.logic.offsets, rows.collect());
                let bit = |shift| {
                    let (leaves, element) = (leaves.clone(), source.element(first));
                    let place = Place { element, shift };
                    self.logic.add(Gate::Pick {
                        leaves,
                        offsets,
                        place,
                    })
                };
                (0..range.bits()).map(bit).collect()
            }
            Operation::Sum { .. } => self.excess(id, range.low, range.bits()),
            Operation::Shift { operand, by } => self
                .excess(operand, range.low << by, by + range.bits())
                .split_off(by as usize),
            Operation::Remainder { operand, modulus } => self.remainder(operand, modulus),
            Operation::Table {
                ref operands,
                table,
            } => {
                let words = operands.iter().rev().map(|&x| &self.words[x as usize]);
                let leaves: Vec<_> = words.flatten().copied().collect();
                (leaves.len() <= MAX_SELECTORS).then_some(())?;
                // No input gives a word past its range. It reads as the greatest value.
                let entries = operands.iter().fold(vec![0], |entries, &x| {
                    let (count, all) = (source.range(x).count(), 1 << source.range(x).bits());
                    let row =
                        |entry: u64| (0..all).map(move |i: u64| entry * count + i.min(count - 1));
                    entries.into_iter().flat_map(row).collect()
                });
                let excess = |entry: &u64| source.table(table)[*entry as usize] - range.low;
                if self.is_merged[id as usize] && range.bits() > 1 {
                    // The first row with each entry is the one within the ranges.
                    let mut is_seen = vec![false; source.table(table).len()];
                    let first =
                        |e: &u64| (!replace(&mut is_seen[*e as usize], true)).then(|| excess(e));
                    let (rows, most) = (
                        Vec::from_iter(entries.iter().map(first)),
                        range.high - range.low,
                    );
                    if let Some(word) = quadratic::word(&mut self.logic, &leaves, &rows, most) {
                        return Some(word);
                    }
                }
                let column = |place| {
                    entries
                        .iter()
                        .map(|e| excess(e) >> place & 1 == 1)
                        .collect::<Vec<_>>()
                };
                (0..range.bits())
                    .map(|place| self.logic.table(&leaves, &column(place)))
                    .collect()
            }
        })
    }

    /// The lowest bits of the node's value less `offset`. A sum is added up anew for this offset,
    /// which saves a second adder.
    fn excess(&mut self, id: Id, offset: i64, width: u32) -> Vec<Bit> {
        let alone = [(id, 1)];
        let (terms, constant) = match self.source.operation(id) {
            Operation::Sum { terms, constant } => (&terms[..], *constant),
            _ => (&alone[..], 0),
        };
        let lows = terms
            .iter()
            .map(|&(x, weight)| self.source.range(x).low.wrapping_mul(weight));
        let constant = lows.fold(constant.wrapping_sub(offset), i64::wrapping_add);
        let bits = terms
            .iter()
            .flat_map(|&(x, weight)| weighted(&self.words[x as usize], weight));
        let Range { low, high } = self.source.range(id);
        let bounds = [low, high].map(|end| i128::from(end) - i128::from(offset));
        add_within(&mut self.logic, bits, constant as u64, width, Some(bounds))
    }

    /// By restoring division, which a power of two does not need.
    fn remainder(&mut self, operand: Id, modulus: i64) -> Vec<Bit> {
        let (range, width) = (
            self.source.range(operand),
            Range {
                low: 1,
                high: modulus,
            }
            .bits(),
        );
        if modulus.count_ones() == 1 {
            // One bit alone is a XOR. If the higher ones are read too, it stays in their heap.
            let least = 1 + u32::from(self.is_shifted[operand as usize]);
            return self.excess(operand, 0, width.max(least))[..width as usize].to_vec();
        }
        let low = range.low.div_euclid(modulus) * modulus;
        let span = Range { low, ..range };
        let mut word = self.excess(operand, low, span.bits().max(width));
        for shift in (0..=word.len() as u32 - width).rev() {
            let (less, len) = (((modulus as u64) << shift).wrapping_neg(), word.len());
            let reduced = add(&mut self.logic, weighted(&word, 1), less, len as u32 + 1);
            let kept = word.iter().zip(&reduced).take((width + shift) as usize);
            word = kept
                .map(|(&old, &new)| self.logic.select(reduced[len], new, old))
                .collect();
        }
        word
    }
}
