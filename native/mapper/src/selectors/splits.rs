//! Shannon expansions of a small function whose cofactors are XORs of its leaves.

use std::rc::Rc;

use orpheus_ir::Id;

use crate::cuts::Cut;

pub const MAX_LEAVES: usize = 4;

/// A function as a choice among XORs. Each mask has a bit for each leaf.
pub struct Split {
    /// Each is a leaf, or the XOR of two.
    pub controls: Vec<usize>,
    /// For each value of the controls: the leaves to add, and a constant.
    pub cases: Vec<(usize, bool)>,
}

pub fn masked(leaves: &[Id], mask: usize) -> impl Iterator<Item = Id> {
    leaves
        .iter()
        .enumerate()
        .filter(move |(place, _)| mask >> place & 1 == 1)
        .map(|(_, &x)| x)
}

fn parity(mask: usize) -> bool {
    mask.count_ones() % 2 == 1
}

/// The splits of a function that have no redundant control.
pub fn splits(cut: &Cut) -> Vec<Rc<Split>> {
    let rows = 1usize << cut.leaves().len();
    let mut masks: Vec<usize> = (0..rows).collect();
    masks.sort_by_key(|mask| mask.count_ones());
    let singles = |mask: usize| {
        (0..MAX_LEAVES)
            .map(|place| 1 << place)
            .filter(move |bit| mask & bit != 0)
    };
    let pairs = masks
        .iter()
        .filter(|mask| mask.count_ones() == 2)
        .map(|&mask| vec![mask]);
    let mut found = Vec::<Rc<Split>>::new();
    for controls in masks
        .iter()
        .map(|&mask| singles(mask).collect::<Vec<_>>())
        .chain(pairs)
    {
        if found
            .iter()
            .any(|split| split.controls.iter().all(|c| controls.contains(c)))
        {
            continue;
        }
        let case = |values: usize| {
            let is_in = |row: &usize| {
                controls
                    .iter()
                    .enumerate()
                    .all(|(place, c)| parity(row & c) == (values >> place & 1 == 1))
            };
            let mut xors = masks.iter().flat_map(|&mask| [(mask, false), (mask, true)]);
            xors.find(|&(mask, constant)| {
                (0..rows)
                    .filter(is_in)
                    .all(|row| cut.value(row) == (parity(row & mask) != constant))
            })
        };
        if let Some(cases) = (0..1 << controls.len()).map(case).collect() {
            found.push(Rc::new(Split { controls, cases }));
        }
    }
    found
}
