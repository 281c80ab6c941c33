//! Hippogryph's S-box (Belaïd, Bon, Boudguiga, Sirdey, Trama and Ye, 2025): bits are recomposed
//! into two nibbles modulo 17, read through a tree of two rotations, and decomposed again.

use std::array::from_fn;

use orpheus_ir::Id;
use orpheus_ir::graph::{BootstrapId, Graph, Table};
use orpheus_runtime::KeyPlan;
use orpheus_runtime::error::Result;
use orpheus_runtime::plan::Bootstrap;

use super::Byte;
use super::field::SBOX;

/// The least odd modulus that holds a nibble.
const P: u64 = 17;

/// The plan's bootstraps.
const RECOMPOSER: BootstrapId = 0;
const LOW_NIBBLE: BootstrapId = 1;
const HIGH_NIBBLE: BootstrapId = 2;
const DECOMPOSER: BootstrapId = 3;

/// The keys of the pattern `hippogryph`.
pub fn declare_keys(plan: &mut KeyPlan) -> Result<()> {
    plan.file.require_p(P, "the engine works modulo 17")?;
    plan.choose_modulus_switch()?;
    let (ring, bit_ring) = (plan.ring, plan.file.subring("bit_N", plan.ring)?);
    let (bit_switch, switch) = (plan.keyswitch("bit_", "lwe")?, plan.keyswitch("", "lwe")?);
    let bit = plan.rotation("bit_pbs", bit_switch, bit_ring, "standard")?;
    let nibble = plan.rotation("pbs", switch, ring, "standard")?;
    let tree = match plan.file.states_alike("pbs", "tree_pbs")? {
        true => nibble,
        false => plan.rotation("tree_pbs", switch, ring, "standard")?,
    };
    let probed = |keys, probes| Bootstrap { probes, ..keys };
    plan.bootstraps = vec![
        probed(bit, ["mixed", "recomposer"]),
        probed(tree, ["nibble", "tree"]),
        probed(nibble, ["nibble", "tree"]),
        probed(nibble, ["substituted", "decomposer"]),
    ];
    plan.packing("packing", "keyswitch")
}

pub fn sbox(graph: &mut Graph, byte: Byte) -> Byte {
    let [low, high] = [0, 4].map(|start| {
        let weighted = |i: usize| {
            let table = Table::of_top_bit(1, 1 << i, P);
            (graph.lookup(RECOMPOSER, byte[start + i], table), 1)
        };
        let terms: [_; 4] = from_fn(weighted);
        graph.sum(terms, 0)
    });
    // The low nibble picks a column of the S-box, and the high one an entry of that column. Each
    // window of the column is thus a table of the low nibble.
    let column = |shift: u32| {
        let row = |low: u64| {
            of_nibble(P, |high| {
                u64::from(SBOX[(16 * high + low) as usize]) >> shift & 15
            })
        };
        let rows = Vec::from_iter((0..16).map(row));
        (0..P as usize).map(move |window| of_nibble(P, |low| rows[low as usize].values[window]))
    };
    let entries = graph.multi_value(LOW_NIBBLE, low, &Vec::from_iter(column(0).chain(column(4))));
    let mut bits = vec![];
    for column in entries.chunks(P as usize) {
        let nibble = graph.packed_lookup(HIGH_NIBBLE, high, column.to_vec());
        bits.extend(nibble_bits(graph, DECOMPOSER, nibble));
    }
    from_fn(|bit| bits[bit])
}

/// A nibble modulo 17 as four bits at 1/2, for one rotation.
pub fn nibble_bits(graph: &mut Graph, bootstrap: BootstrapId, nibble: Id) -> Vec<Id> {
    let tables = [0, 1, 2, 3].map(|bit| of_nibble(2, |m| m >> bit & 1));
    graph.multi_value(bootstrap, nibble, &tables)
}

/// The message 16 never comes, and gives 0.
fn of_nibble(period: u64, function: impl Fn(u64) -> u64) -> Table {
    Table::of_odd_modulus(P, period, |m| if m < 16 { function(m) } else { 0 })
}
