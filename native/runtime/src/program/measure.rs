//! The real noise at one node of a program, on real keys and sampled inputs.

use std::ops::Range;

use orpheus_ir::Id;
use orpheus_ir::clear::Clear;
use orpheus_ir::schedule::SHARE;

use super::executable::{Executable, execute};
use super::runs::seeded_inputs;
use crate::client::Client;
use crate::error::{Result, refuse};
use crate::monitor::{Monitor, proceed};
use crate::seeded::Randomness;
use crate::server::Server;

/// Each sample's distance from the right phase, on the torus.
#[derive(Default)]
pub struct Errors {
    pub at_node: Vec<f64>,
    /// Of the same ciphertext after the keyswitch and the modulus switch.
    pub at_rotation: Vec<f64>,
}

/// Runs only the nodes whose noise reaches `node`, on these of the source's sample inputs.
pub fn measure(
    executable: &Executable,
    (client, server): (&Client, &Server),
    node: Id,
    samples: Range<u64>,
    randomness: Randomness,
    monitor: &dyn Monitor,
) -> Result<Errors> {
    let (source, graph) = (executable.compiled.source(), executable.compiled.graph());
    let ((cone, stands_for), mut errors) = (graph.cone(node), Errors::default());
    let mut seeder = randomness.seeder("program retest");
    let distance = |found: u64, right: u64| found.wrapping_sub(right) as i64 as f64 / 64f64.exp2();
    let bootstrap = &server.plan.bootstraps[0];
    let (clear, batch) = (
        Clear::new(source, graph),
        SHARE * rayon::current_num_threads(),
    );
    let at_once = batch.div_ceil(cone.rotations().max(1));
    let at_once = at_once.min(executable.runs_that_fit(&cone, batch));
    for wave in samples.collect::<Vec<_>>().chunks(at_once) {
        let (mut runs, mut rights) = (vec![], vec![]);
        for &sample in wave {
            proceed(monitor)?;
            let phases = clear.phases(&source.sample(sample));
            let phases = phases.ok_or_else(|| refuse("the program is damaged"))?;
            let inputs: Vec<_> = stands_for.iter().map(|&id| phases[id as usize]).collect();
            runs.push(seeded_inputs(client, &inputs, seeder.as_mut()));
            rights.push(phases[node as usize]);
        }
        for (lwe, right) in execute(server, &cone, &runs, monitor)?.iter().zip(rights) {
            errors.at_node.push(distance(client.phase(0, lwe), right));
            let switched = &server.switch(bootstrap, &[(lwe, 1)], &())[0];
            let phase = client.phase(bootstrap.switch.short, switched);
            let right = right.wrapping_add(server.switch_offset(bootstrap));
            errors.at_rotation.push(distance(phase, right));
        }
    }
    Ok(errors)
}
