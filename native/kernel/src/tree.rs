//! The transform's tree, and its roots of unity.
//!
//! A folded polynomial lives modulo X^(N/2) − i. That modulus splits into four, and each part
//! again, down to the N/2 linear factors. A node has one root for all its butterflies, so there is
//! no twist and no reordering. Every spectrum lies in the same order, which no product depends on.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use aligned_vec::AVec;
use pulp::c64;

use crate::vectors::InstructionSet;

/// The nodes of one depth.
pub struct Level {
    /// 2 or 4.
    pub radix: usize,
    /// For each node, its root with its square and its cube.
    pub roots: Vec<[c64; 3]>,
}

pub struct Tree {
    pub instructions: InstructionSet,
    pub lanes: usize,
    /// Down to the leaves, which have lanes² coefficients.
    pub levels: Vec<Level>,
    /// A leaf splits into `lanes` nodes by lanes − 1 roots. After a transposition each of those has a
    /// lane to itself, and they split to the end by lanes − 1 vectors of roots.
    pub leaf_roots: Vec<c64>,
    pub lane_roots: AVec<f64>,
    /// By leaf, vector and lane, the j for which that value is the polynomial's at ζ^(4j + 1),
    /// where ζ is exp(iπ/N).
    pub frequencies: Vec<usize>,
    circle: OnceLock<Vec<c64>>,
}

impl Tree {
    /// Made once for the whole process.
    pub fn of(degree: usize, instructions: InstructionSet) -> Arc<Self> {
        type Known = BTreeMap<(usize, InstructionSet), Arc<Tree>>;
        static KNOWN: Mutex<Known> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().expect("no holder panics");
        let new = || Arc::new(Self::new(degree / 2, instructions));
        known
            .entry((degree, instructions))
            .or_insert_with(new)
            .clone()
    }

    fn new(half: usize, instructions: InstructionSet) -> Self {
        // A polynomial must fill a leaf, so the smallest rings take narrower vectors.
        let lanes = instructions.lanes().min(1 << (half.ilog2() / 2));
        // A node is known by the angle of its c, in turns. All are exact in an `f64`.
        let mut nodes = vec![0.25];
        let mut levels = Vec::new();
        while nodes.len() < half / lanes.pow(2) {
            let halvings_left = (half / lanes.pow(2) / nodes.len()).ilog2();
            let radix = if halvings_left == 1 { 2 } else { 4 };
            let roots = nodes.iter().map(|&node| roots(node, radix)).collect();
            levels.push(Level { radix, roots });
            nodes = children(&nodes, radix);
        }
        let (mut leaf_roots, mut lane_roots) = (Vec::new(), AVec::new(0));
        let mut frequencies = Vec::new();
        for leaf in nodes {
            let (roots, nodes) = split_in_lanes(leaf, lanes);
            leaf_roots.extend(roots);
            let by_lane: Vec<_> = nodes
                .iter()
                .map(|&node| split_in_lanes(node, lanes))
                .collect();
            for i in 0..lanes - 1 {
                by_lane.iter().for_each(|(w, _)| lane_roots.push(w[i].re));
                by_lane.iter().for_each(|(w, _)| lane_roots.push(w[i].im));
            }
            for i in 0..lanes {
                let angles = by_lane.iter().map(|(_, factors)| factors[i]);
                frequencies.extend(angles.map(|angle| (angle * half as f64) as usize));
            }
        }
        Self {
            instructions,
            lanes,
            levels,
            leaf_roots,
            lane_roots,
            frequencies,
            circle: OnceLock::new(),
        }
    }

    /// The 4N powers of ζ^(1/2).
    pub fn circle(&self) -> &[c64] {
        let count = 8 * self.frequencies.len();
        self.circle.get_or_init(|| {
            Vec::from_iter((0..count).map(|power| on_circle(power as f64 / count as f64)))
        })
    }

    /// The roots of the first butterflies, if those split in four.
    pub fn top(&self) -> Option<&[c64; 3]> {
        let top = self.levels.first().filter(|level| level.radix == 4);
        top.map(|level| &level.roots[0])
    }

    pub fn leaves(&self) -> usize {
        self.frequencies.len() / self.lanes.pow(2)
    }
}

/// The roots that split a node into 4 or 8, and the nodes that result.
fn split_in_lanes(node: f64, lanes: usize) -> (Vec<c64>, Vec<f64>) {
    let (mut all, mut nodes) = (Vec::new(), vec![node]);
    if lanes == 8 {
        all.push(roots(node, 2)[0]);
        nodes = children(&nodes, 2);
    }
    all.extend(nodes.iter().flat_map(|&node| roots(node, 4)));
    (all, children(&nodes, 4))
}

fn children(nodes: &[f64], radix: usize) -> Vec<f64> {
    let of = |node: f64| (0..radix).map(move |i| (node + i as f64) / radix as f64);
    nodes.iter().copied().flat_map(of).collect()
}

fn roots(node: f64, radix: usize) -> [c64; 3] {
    [1.0, 2.0, 3.0].map(|power| on_circle(power * node / radix as f64))
}

/// exp(2πi · turns), as near as an `f64` can be. A root's error enters every butterfly of its node,
/// and the system's sine would double it, so this sums the series on 62 bits.
fn on_circle(turns: f64) -> c64 {
    const ONE: i128 = 1 << 62;
    const TAU: i128 = 0x1_921f_b544_42d1_846a;
    let quarters = (4.0 * turns).round();
    let angle = ((turns - quarters / 4.0) * ONE as f64) as i128 * TAU / ONE;
    // The sums of the terms whose power of i is 1, i, −1 and −i.
    let (mut sums, mut term) = ([0; 4], ONE);
    for power in 0..24 {
        sums[power % 4] += term;
        term = term * angle / ONE / (power as i128 + 1);
    }
    let part = |first: usize| (sums[first] - sums[first + 2]) as f64 / ONE as f64;
    c64::new(part(0), part(1)) * c64::i().powu(quarters as u32)
}
