//! A value as the table of a few narrow nodes that it depends on.

use orpheus_ir::Id;
use orpheus_ir::source::{Range, Source};

pub const MAX_ROWS: usize = 1 << 12;

/// A node that takes `count` values from `low` on, though its range may say more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Leaf {
    pub id: Id,
    pub low: i64,
    pub count: usize,
}

/// The leaves are in order, and the first runs fastest.
pub struct Function {
    pub leaves: Vec<Leaf>,
    pub values: Vec<i64>,
}

impl Leaf {
    pub fn place(self, value: i64) -> usize {
        (value - self.low).clamp(0, self.count as i64 - 1) as usize
    }
}

impl Function {
    /// Digits that no input gives read as the greatest value.
    pub fn of_digits(digits: &[Leaf], bits: u32, range: Range) -> Self {
        let mut values = vec![range.low];
        for (place, digit) in (0..).zip(digits) {
            let more = |own: i64| values.iter().map(move |x| x + (own << (place * bits)));
            let all = (0..digit.count as i64).flat_map(more);
            values = all.map(|value| value.min(range.high)).collect();
        }
        let leaves = digits.to_vec();
        Self { leaves, values }
    }

    /// Node `id` of the source, from the function of each of its operands. `None` past the limit.
    pub fn of(source: &Source, id: Id, operands: &[(Id, &Self)]) -> Option<Self> {
        let mut leaves: Vec<_> = operands.iter().flat_map(|x| &x.1.leaves).copied().collect();
        leaves.sort_unstable();
        leaves.dedup();
        let mut counts = leaves.iter().map(|leaf| leaf.count);
        let rows = counts.try_fold(1, |rows, count| {
            Some(rows * count).filter(|&n| n <= MAX_ROWS)
        })?;
        let columns: Vec<_> = operands.iter().map(|x| (x.0, x.1.over(&leaves))).collect();
        let value = |row: usize| {
            let column = |operand| columns.iter().find(|column| column.0 == operand);
            source.apply(id, |operand| column(operand).expect("it is given").1[row])
        };
        let values = (0..rows).map(value).collect();
        Some(Self { leaves, values }.without_idle_leaves())
    }

    /// Its value at each row of a table over more leaves.
    fn over(&self, leaves: &[Leaf]) -> Vec<i64> {
        let (mut rows, mut stride) = (vec![0], 1);
        for leaf in leaves {
            let step = if self.leaves.contains(leaf) {
                stride
            } else {
                0
            };
            let more = |own: usize| rows.iter().map(move |row| row + own * step);
            rows = (0..leaf.count).flat_map(more).collect();
            stride *= if step == 0 { 1 } else { leaf.count };
        }
        rows.into_iter().map(|row| self.values[row]).collect()
    }

    fn without_idle_leaves(mut self) -> Self {
        let mut stride = 1;
        self.leaves.retain(|leaf| {
            let blocks = || self.values.chunks(stride * leaf.count);
            if blocks().any(|block| block[stride..] != block[..block.len() - stride]) {
                stride *= leaf.count;
                return true;
            }
            self.values = blocks()
                .flat_map(|block| &block[..stride])
                .copied()
                .collect();
            false
        });
        self
    }
}
