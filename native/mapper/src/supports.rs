//! The gates that are functions of a few selectors alone, and so need no bootstrap of their own.

use std::collections::HashMap;

use orpheus_ir::Id;

use crate::logic::{Gate, Logic};

pub const MAX_LEAVES: usize = 12;

#[derive(Clone)]
pub struct Support {
    pub leaves: Vec<Id>,
    /// Its truth table, where leaf j is bit j of the index, 64 entries to a word.
    truth: Vec<u64>,
    /// The CMuxes that it takes to choose between two ciphertexts by this function.
    pub choices: usize,
}

impl Support {
    fn new(leaves: Vec<Id>, values: Vec<bool>) -> Self {
        let word = |bits: &[bool]| {
            bits.iter()
                .rev()
                .fold(0, |word, &bit| 2 * word + u64::from(bit))
        };
        let mut support = Self {
            leaves,
            truth: values.chunks(64).map(word).collect(),
            choices: 0,
        };
        let mut choices = 0;
        support.choose([(), ()], |_, (), ()| choices += 1);
        support.choices = choices;
        support
    }

    pub fn value(&self, row: usize) -> bool {
        self.truth[row / 64] >> (row % 64) & 1 == 1
    }

    /// Chooses between `sides` by this function, with one `select` for each node of its BDD.
    pub fn choose<T>(&self, sides: [T; 2], mut select: impl FnMut(Id, &T, &T) -> T) -> T {
        let mut made = Vec::from(sides);
        let mut level: Vec<usize> = (0..1 << self.leaves.len())
            .map(|row| self.value(row).into())
            .collect();
        for &leaf in &self.leaves {
            let mut known = HashMap::new();
            let join = |pair: &[usize]| match *pair {
                [zero, one] if zero != one => *known.entry((zero, one)).or_insert_with(|| {
                    made.push(select(leaf, &made[zero], &made[one]));
                    made.len() - 1
                }),
                _ => pair[0],
            };
            level = level.chunks(2).map(join).collect();
        }
        made.swap_remove(level[0])
    }

    /// Its value at each row of a table over more leaves.
    fn over(&self, leaves: &[Id]) -> impl Iterator<Item = bool> {
        let rows = leaves.iter().fold(vec![0], |mut rows, leaf| {
            let bit = self.leaves.binary_search(leaf).map_or(0, |at| 1 << at);
            rows.extend(rows.clone().iter().map(|row| row | bit));
            rows
        });
        rows.into_iter().map(|row| self.value(row))
    }
}

/// Each gate's support. A gate in `selectors` whose operands give it none is a leaf itself.
pub fn supports(logic: &Logic, readers: &[u32], selectors: &[bool]) -> Vec<Option<Support>> {
    let mut supports = Vec::<Option<Support>>::new();
    for (id, gate) in logic.gates.iter().enumerate() {
        let from_operands = || {
            let (&(Gate::And(a, b) | Gate::Xor(a, b)), 1..) = (gate, readers[id]) else {
                return None;
            };
            let [left, right] = [
                supports[a.gate as usize].as_ref()?,
                supports[b.gate as usize].as_ref()?,
            ];
            let mut leaves = [&left.leaves[..], &right.leaves].concat();
            leaves.sort_unstable();
            leaves.dedup();
            (leaves.len() <= MAX_LEAVES).then_some(())?;
            let values = left
                .over(&leaves)
                .zip(right.over(&leaves))
                .map(|(x, y)| match gate {
                    Gate::And(..) => x != a.is_negated && y != b.is_negated,
                    _ => x != y,
                });
            let values = values.collect();
            Some(Support::new(leaves, values))
        };
        let own = || selectors[id].then(|| Support::new(vec![id as Id], vec![false, true]));
        supports.push(from_operands().or_else(own));
    }
    supports
}
