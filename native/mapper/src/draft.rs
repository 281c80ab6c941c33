//! A builder for a rewritten source.

use std::collections::HashMap;

use orpheus_ir::Id;
use orpheus_ir::source::{Extent, MAX_ENTRIES, Operation, Range, Written};

#[derive(Default)]
pub struct Draft {
    pub written: Written,
    /// For each node, the original node that it was made for. New nodes get `origin`.
    pub origins: Vec<Id>,
    pub origin: Id,
    ranges: Vec<Range>,
    extents: Vec<Extent>,
    tables: HashMap<Vec<i64>, u32>,
}

/// Each call gives `None` if the node would pass a limit.
impl Draft {
    pub fn add(&mut self, operation: Operation) -> Option<Id> {
        let range = operation.range(&self.ranges, &self.extents)?;
        self.ranges.push(range);
        self.origins.push(self.origin);
        self.written.operations.push(operation);
        self.written.labels.push(0);
        Some(self.ranges.len() as Id - 1)
    }

    pub fn sum(&mut self, terms: impl IntoIterator<Item = (Id, i64)>, constant: i64) -> Option<Id> {
        let terms = terms.into_iter().filter(|term| term.1 != 0).collect();
        self.add(Operation::Sum { terms, constant })
    }

    pub fn remainder(&mut self, operand: Id, modulus: i64) -> Option<Id> {
        self.add(Operation::Remainder { operand, modulus })
    }

    pub fn table(&mut self, operands: &[Id], function: impl Fn(&[i64]) -> i64) -> Option<Id> {
        let mut cases = vec![vec![]];
        for &operand in operands {
            let range = self.ranges[operand as usize];
            (range.count().saturating_mul(cases.len() as u64) <= MAX_ENTRIES as u64)
                .then_some(())?;
            let longer = |case: Vec<i64>| range.values().map(move |x| [&case[..], &[x]].concat());
            cases = cases.into_iter().flat_map(longer).collect();
        }
        let entries: Vec<_> = cases.iter().map(|case| function(case)).collect();
        let extent = Extent::of(&entries)?;
        let table = *self.tables.entry(entries).or_insert_with_key(|entries| {
            self.written.tables.push(entries.clone());
            self.extents.push(extent);
            self.extents.len() as u32 - 1
        });
        let operands = operands.to_vec();
        self.add(Operation::Table { operands, table })
    }
}
