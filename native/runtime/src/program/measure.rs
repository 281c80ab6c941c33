//! The real noise at one node of a program, on real keys and sampled inputs.

use std::ops::Range;
use std::sync::Arc;

use orpheus_ir::Id;
use orpheus_ir::clear::Clear;
use orpheus_ir::noise::Point;
use orpheus_ir::schedule::SHARE;

use super::encryption::{Encryptor, PublicKey};
use super::executable::{Executable, Wave};
use super::replies::Outputs;
use super::runs::{Known, Route, Run};
use super::state::{packed, unpacked};
use crate::client::Client;
use crate::error::{Result, refuse};
use crate::monitor::{Monitor, proceed};
use crate::seeded::Randomness;
use crate::server::Server;

/// Each sample's distance from the right phase, on the torus.
#[derive(Default)]
pub struct Errors {
    pub at_node: Vec<f64>,
    /// Of the same ciphertext where the point's margin applies.
    pub at_margin: Vec<f64>,
}

/// Runs only the nodes whose noise reaches `node`, on these of the source's sample inputs. They are
/// encrypted under the public key if the plan has one, since that is the noisier.
pub fn measure(
    executable: &Executable,
    (client, server): (&Client, &Server),
    (node, point): (Id, Point),
    samples: Range<u64>,
    randomness: Randomness,
    monitor: &dyn Monitor,
) -> Result<Errors> {
    let (source, graph) = (executable.compiled.source(), executable.compiled.graph());
    let ((cone, stands_for), mut errors) = (graph.cone(node), Errors::default());
    let (mut seeder, plan) = (randomness.seeder("program retest"), &server.plan);
    let public = PublicKey::generate(client, randomness).ok();
    let key = public
        .as_ref()
        .map_or(Encryptor::Secret(client), Encryptor::Public);
    let route = |place| Route::Sent {
        file: 0,
        masks: key.masks(),
        place,
    };
    let routes = Arc::new(Vec::from_iter((0..stands_for.len()).map(route)));

    let distance = |found: u64, right: u64| found.wrapping_sub(right) as i64 as f64 / 64f64.exp2();
    let bootstrap = &plan.bootstraps[0];
    let switched = |lwe: &[u64]| {
        let switched = &server.switch(bootstrap, &[(lwe, 1)], &())[0];
        let phase = client.phase(bootstrap.switch.short, switched);
        phase.wrapping_sub(server.switch_offset(bootstrap))
    };
    let stored = |lwe: &[u64]| unpacked(plan, &packed(server, &[lwe]), 1);
    let replied = |lwe: &[u64], period| {
        let outputs = Outputs::new(plan, [period].into_iter());
        outputs.phases(client, &outputs.pack(server, &[lwe]))[0]
    };

    let (clear, batch) = (
        Clear::new(source, graph),
        SHARE * rayon::current_num_threads(),
    );
    let at_once = batch.div_ceil(cone.rotations().max(1));
    let at_once = at_once.min(executable.runs_that_fit(&cone, batch));
    let no_defaults = vec![false; executable.protocol.interface.source().inputs().len()];
    for samples in samples.collect::<Vec<_>>().chunks(at_once) {
        let (mut runs, mut rights) = (vec![], vec![]);
        for &sample in samples {
            proceed(monitor)?;
            let values = source.sample(sample);
            let phases = clear
                .phases(&values)
                .ok_or_else(|| refuse("the program is damaged"))?;
            let inputs: Vec<_> = stands_for.iter().map(|&id| phases[id as usize]).collect();
            runs.push(Run {
                known: Arc::new(Known::new(executable, &values, no_defaults.clone())),
                routes: Arc::clone(&routes),
                requests: vec![Arc::new(key.encrypt(plan.ring, &inputs, seeder.as_mut()))],
                transciphered: vec![],
                stored: vec![],
            });
            rights.push(phases[node as usize]);
        }
        let wave = Wave {
            plan: Arc::clone(plan),
            runs,
        };
        let outputs = server.execute(&cone, rights.len(), batch, &wave, monitor)?;
        for (lwe, right) in outputs.iter().map(|own| own[0].words()).zip(rights) {
            errors.at_node.push(distance(client.phase(0, lwe), right));
            let phase = match point {
                Point::Rotation(_) | Point::Transciphered => switched(lwe),
                Point::State => switched(stored(lwe)[0].words()),
                Point::Decryption(period) => replied(lwe, period),
            };
            errors.at_margin.push(distance(phase, right));
        }
    }
    Ok(errors)
}
