//! Cut enumeration: for each gate, small sets of earlier gates that it is a function of.

use orpheus_ir::Id;

use crate::logic::{Bit, Gate, Logic};

pub const MAX_LEAVES: usize = 5;
const MAX_CUTS: usize = 20;

/// A function of a few gates, each of which it depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cut {
    leaves: [Id; MAX_LEAVES],
    len: u8,
    /// Bit i is its value where leaf j is bit j of i.
    pub truth: u32,
}

pub struct Cuts {
    /// Empty for an input, a wide table, and a gate that nothing reads.
    pub of_gate: Vec<Vec<Cut>>,
    pub readers: Vec<u32>,
}

impl Cut {
    fn new(leaves: &[Id], value: impl Fn(usize) -> bool) -> Self {
        let mut cut = Self {
            leaves: [0; MAX_LEAVES],
            len: leaves.len() as u8,
            truth: (0..1 << leaves.len())
                .map(|row| u32::from(value(row)) << row)
                .sum(),
        };
        cut.leaves[..leaves.len()].copy_from_slice(leaves);
        cut
    }

    pub fn leaves(&self) -> &[Id] {
        &self.leaves[..self.len.into()]
    }

    pub fn value(&self, row: usize) -> bool {
        self.truth >> row & 1 == 1
    }

    pub fn values(&self) -> Vec<bool> {
        (0..1 << self.len).map(|row| self.value(row)).collect()
    }

    fn joined(&self, other: &Self, join: impl Fn(bool, bool) -> bool) -> Option<Self> {
        let (mut leaves, mut len) = (self.leaves, usize::from(self.len));
        for leaf in other
            .leaves()
            .iter()
            .filter(|leaf| !self.leaves().contains(leaf))
        {
            *leaves.get_mut(len)? = *leaf;
            len += 1;
        }
        leaves[..len].sort_unstable();
        let [own, others] = [self, other].map(|cut| {
            let mut rows = [0; 1 << MAX_LEAVES];
            for (place, leaf) in leaves[..len].iter().enumerate() {
                let bit = cut.leaves().binary_search(leaf).map_or(0, |at| 1 << at);
                (0..1 << place).for_each(|row| rows[row | 1 << place] = rows[row] | bit);
            }
            rows
        });
        let value = |row: usize| join(self.value(own[row]), other.value(others[row]));
        Some(Self::new(&leaves[..len], value).without_idle_leaves())
    }

    fn without_idle_leaves(self) -> Self {
        let is_idle = |place: &usize| {
            (0..1 << self.len).all(|row| self.value(row) == self.value(row ^ 1 << place))
        };
        let Some(idle) = (0..self.len.into()).find(is_idle) else {
            return self;
        };
        let leaves = [&self.leaves()[..idle], &self.leaves()[idle + 1..]].concat();
        let value = |row: usize| self.value(row + (row >> idle << idle));
        Self::new(&leaves, value).without_idle_leaves()
    }
}

impl Cuts {
    pub fn of(logic: &Logic) -> Self {
        let (readers, mut of_gate) = (logic.readers(), Vec::<Vec<Cut>>::new());
        for (gate, &own_readers) in logic.gates.iter().zip(&readers) {
            let (&(Gate::And(a, b) | Gate::Xor(a, b)), 1..) = (gate, own_readers) else {
                of_gate.push(vec![]);
                continue;
            };
            let join = |x: bool, y: bool| match gate {
                Gate::And(..) => x != a.is_negated && y != b.is_negated,
                _ => x != y,
            };
            let [left, right] = [a, b].map(|Bit { gate, .. }| {
                [
                    &[Cut::new(&[gate], |row| row == 1)][..],
                    &of_gate[gate as usize],
                ]
                .concat()
            });
            let pairs = left.iter().flat_map(|x| right.iter().map(move |y| (x, y)));
            let mut all: Vec<_> = pairs.filter_map(|(x, y)| x.joined(y, join)).collect();
            // A leaf that many gates read is likely to be computed anyway.
            let inverse_fanout = |cut: &Cut| {
                cut.leaves()
                    .iter()
                    .map(|&x| 720 / readers[x as usize])
                    .sum::<u32>()
            };
            all.sort_by_cached_key(|cut| (cut.len, inverse_fanout(cut)));
            let mut kept = Vec::<Cut>::new();
            for cut in all {
                let is_within =
                    |small: &Cut| small.leaves().iter().all(|x| cut.leaves().contains(x));
                if kept.len() < MAX_CUTS && !kept.iter().any(is_within) {
                    kept.push(cut);
                }
            }
            of_gate.push(kept);
        }
        Self { of_gate, readers }
    }
}
