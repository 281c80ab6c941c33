//! The S-box by circuit bootstrapping: each bit becomes a GGSW ciphertext, and CMuxes read a table.

use std::array::from_fn;

use orpheus_ir::graph::Graph;
use orpheus_runtime::KeyPlan;
use orpheus_runtime::error::Result;

use super::Byte;
use super::field::SBOX;

/// The keys of the pattern `aes_cbs`.
pub fn declare_keys(plan: &mut KeyPlan) -> Result<()> {
    plan.file
        .require_p(2, "circuit bootstrapping works on bits")?;
    let switch = plan.keyswitch("", "ring")?;
    plan.bootstraps = vec![plan.rotation("pbs", switch, plan.ring, "kernel")?];
    plan.circuit_bootstrap()
}

pub fn selectors(graph: &mut Graph, byte: Byte) -> Byte {
    byte.map(|bit| graph.circuit_bootstrap(bit))
}

/// S(byte ⊕ mask). It takes no bootstrap, so one byte's selectors serve every public mask.
pub fn look_up(graph: &mut Graph, selectors: Byte, mask: u8) -> Byte {
    from_fn(|bit| {
        let table = (0..256).map(|x| SBOX[x ^ usize::from(mask)] >> bit & 1 == 1);
        graph.vertical_packing(&selectors, table.collect())
    })
}
