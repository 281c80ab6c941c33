//! The noise beside tfhe-rs's, under the same real key. A short n makes samples cheap, and each
//! step of a rotation adds the same noise.

mod support;

use orpheus_bootstrap::Bootstrapper;
use support::{WayToRotation, errors, mean_square, seeded_keys};
use tfhe::shortint::parameters::*;

/// A ratio of two variances then has a standard error of 2.2 %.
const SAMPLES: u64 = 8000;
const SHORTENED: ClassicPBSParameters = ClassicPBSParameters {
    lwe_dimension: LweDimension(12),
    ..PARAM_MESSAGE_2_CARRY_2_KS_PBS
};

fn assert_stock_noise(set: ClassicPBSParameters) {
    let (client, server) = seeded_keys(set, 0);
    let table = server.generate_lookup_table(|m| m % 4);
    let inputs: Vec<_> = (0..SAMPLES)
        .map(|m| client.unchecked_encrypt(m % 16))
        .collect();
    let bootstrapper = Bootstrapper::new(&server).unwrap();
    assert_eq!(bootstrapper.why_on_tfhe_rs(), None);
    let mut ours = bootstrapper.apply_lookup_table(&inputs, &table).unwrap();
    let mut stock: Vec<_> = inputs
        .iter()
        .map(|input| server.apply_lookup_table(input, &table))
        .collect();
    let assert_close = |place: &str, ours: Vec<f64>, stock: Vec<f64>| {
        let ratio = mean_square(&ours) / mean_square(&stock);
        println!("{place}: {ratio:.3} of 2^{:.2}", mean_square(&stock).log2());
        assert!((0.9..1.1).contains(&ratio), "{place}: {ratio}");
    };
    assert_close(
        "outputs",
        errors(&client, &server, &ours),
        errors(&client, &server, &stock),
    );

    // The worst sum that the set allows adds one ciphertext to itself.
    for output in ours.iter_mut().chain(&mut stock) {
        server.unchecked_scalar_mul_assign(output, set.max_noise_level.get() as u8);
    }
    let way = WayToRotation::new(&client, &server);
    assert_close(
        "next rotation",
        way.errors_on_the_kernel(&ours),
        way.errors_on_tfhe_rs(&stock),
    );
}

/// The transform's error leads in the outputs, and the keyswitch's at the next rotation.
#[test]
fn at_the_default_set() {
    assert_stock_noise(SHORTENED);
}

#[test]
fn where_the_rotation_leads_at_the_next_rotation_too() {
    assert_stock_noise(ClassicPBSParameters {
        glwe_dimension: GlweDimension(2),
        polynomial_size: PolynomialSize(512),
        lwe_noise_distribution: DynamicDistribution::new_t_uniform(30),
        pbs_base_log: DecompositionBaseLog(16),
        ..SHORTENED
    });
}

#[test]
fn two_levels_leave_less_noise_than_stock() {
    let set = ClassicPBSParameters {
        // Enough bits for about half of them to be 1.
        lwe_dimension: LweDimension(64),
        polynomial_size: PolynomialSize(256),
        glwe_noise_distribution: DynamicDistribution::new_t_uniform(3),
        pbs_base_log: DecompositionBaseLog(15),
        pbs_level: DecompositionLevelCount(2),
        ..SHORTENED
    };
    let (client, server) = seeded_keys(set, 0);
    let table = server.generate_lookup_table(|m| m);
    let inputs: Vec<_> = (0..2000).map(|_| client.encrypt(0)).collect();
    let ours = Bootstrapper::new(&server)
        .unwrap()
        .apply_lookup_table(&inputs, &table)
        .unwrap();
    let stock: Vec<_> = inputs
        .iter()
        .map(|input| server.apply_lookup_table(input, &table))
        .collect();
    let variance = |outputs| mean_square(&errors(&client, &server, outputs));
    let ratio = variance(&ours) / variance(&stock);
    assert!((0.35..0.85).contains(&ratio), "{ratio}");
}
