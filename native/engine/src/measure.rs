//! The real noise at one node of a program, on real keys and sampled inputs.

use std::ops::Range;

use orpheus_keyset::error::Result;
use orpheus_keyset::keys::Randomness;
use orpheus_keyset::monitor::{Monitor, proceed};
use orpheus_program::Id;
use orpheus_program::clear::Clear;
use orpheus_program::graph::HALF;
use orpheus_program::schedule::SHARE;

use crate::client::{Client, phase};
use crate::executable::Executable;
use crate::rotations::Request;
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
    let (source, program) = (executable.compiled.source(), executable.compiled.program());
    let ((cone, stands_for), mut errors) = (program.cone(node), Errors::default());
    let mut seeder = randomness.seeder("program retest");
    let distance = |found: u64, right: u64| found.wrapping_sub(right) as i64 as f64 / 64f64.exp2();
    // The centered switch sits half a step low by design.
    let half_step = HALF >> server.log2_switched_modulus();
    let (clear, batch) = (
        Clear::new(source, program),
        SHARE * rayon::current_num_threads(),
    );
    let at_once = batch.div_ceil(cone.rotations().max(1));
    let at_once = at_once.min(executable.runs_that_fit(&cone, batch));
    for wave in samples.collect::<Vec<_>>().chunks(at_once) {
        let (mut runs, mut rights) = (vec![], vec![]);
        for &sample in wave {
            proceed(monitor)?;
            let phases = clear.phases(&source.sample(sample));
            let phases =
                phases.ok_or_else(|| orpheus_keyset::error::refuse("the program is damaged"))?;
            let inputs: Vec<_> = stands_for.iter().map(|&id| phases[id as usize]).collect();
            runs.push(client.seeded(&inputs, seeder.as_mut()));
            rights.push(phases[node as usize]);
        }
        for (lwe, right) in server.execute(&cone, &runs, monitor)?.iter().zip(rights) {
            let switched = server.switched(&[Request {
                id: node,
                input: lwe,
                is_imported: false,
                pack: None,
            }]);
            errors
                .at_node
                .push(distance(phase(&client.data, lwe), right));
            errors.at_rotation.push(distance(
                phase(&client.short, &switched),
                right.wrapping_sub(half_step),
            ));
        }
    }
    Ok(errors)
}
