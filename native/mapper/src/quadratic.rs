//! A table as a sum of its index's bits and of their products in pairs. A small product is one, and
//! so are a square and a choice between two values. In that form it merges with the sums that read it.

use crate::heaps::add_within;
use crate::logic::{Bit, Logic};

/// The bits of the entry, if the table has that form. `entries` are from 0 to `most`, and `None`
/// where no input leads.
pub fn word(
    logic: &mut Logic,
    leaves: &[Bit],
    entries: &[Option<i64>],
    most: i64,
) -> Option<Vec<Bit>> {
    // The Möbius transform, where a free entry takes the value that leaves its term out.
    let mut terms = Vec::<(usize, i128)>::new();
    for (row, entry) in entries.iter().enumerate() {
        let earlier = terms.iter().filter(|term| term.0 & !row == 0);
        let rest = entry.map(|entry| i128::from(entry) - earlier.map(|term| term.1).sum::<i128>());
        if let Some(weight) = rest.filter(|&rest| rest != 0) {
            (row.count_ones() <= 2).then_some(())?;
            terms.push((row, weight));
        }
    }
    let mut product = |row: usize| {
        let factors = leaves
            .iter()
            .enumerate()
            .filter(|leaf| row >> leaf.0 & 1 == 1);
        factors.fold(!Bit::ZERO, |all, (_, &leaf)| logic.and(all, leaf))
    };
    let terms = Vec::from_iter(terms.iter().map(|term| (product(term.0), term.1 as u64)));
    let (width, bounds) = (i64::BITS - most.leading_zeros(), [0, most.into()]);
    Some(add_within(logic, terms.into_iter(), 0, width, Some(bounds)))
}
