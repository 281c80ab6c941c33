//! The noise beside tfhe-rs's, under the same real key. A short n makes samples cheap, and each
//! step of a rotation adds the same noise.

mod support;

use orpheus_bootstrap::Bootstrapper;
use support::{SwitchProbe, errors, mean_square, seeded_keys};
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
    let probe = SwitchProbe::new(&client, &server);
    assert_close(
        "next rotation",
        probe.errors_on_the_kernel(&ours),
        probe.errors_on_tfhe_rs(&stock),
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

/// A quiet key, so that only the FFT's error and the rounding show.
fn quiet(degree: usize, base_log: usize, level: usize) -> ClassicPBSParameters {
    ClassicPBSParameters {
        lwe_dimension: LweDimension(32),
        polynomial_size: PolynomialSize(degree),
        glwe_noise_distribution: DynamicDistribution::new_t_uniform(1),
        pbs_base_log: DecompositionBaseLog(base_log),
        pbs_level: DecompositionLevelCount(level),
        ..SHORTENED
    }
}

/// The outputs' variance over tfhe-rs's, within 3 %, and whether the kernel made them. Several keys
/// take part, so that about half of their bits are 1.
fn over_stock(set: impl Into<AtomicPatternParameters> + Copy) -> (f64, bool) {
    let (mut ours, mut stock, mut on_kernel) = (0.0, 0.0, true);
    for seed in 0..8 {
        let (client, server) = seeded_keys(set, seed);
        let table = server.generate_lookup_table(|m| m);
        let inputs: Vec<_> = (0..500).map(|_| client.encrypt(0)).collect();
        let variance = |outputs: Vec<_>| mean_square(&errors(&client, &server, &outputs));
        let bootstrapper = Bootstrapper::new(&server).unwrap();
        on_kernel &= bootstrapper.why_on_tfhe_rs().is_none();
        ours += variance(bootstrapper.apply_lookup_table(&inputs, &table).unwrap());
        let each = inputs
            .iter()
            .map(|input| server.apply_lookup_table(input, &table));
        stock += variance(each.collect());
    }
    (ours / stock, on_kernel)
}

/// The rounding, the key's noise and the FFT's error lead in turn. The fits of the last allow for
/// many times what either side has.
#[test]
fn a_multi_bit_key_has_stock_s_noise() {
    for (grouping, base_log, key_noise, most) in
        [(4, 16, 17, 1.1), (3, 22, 24, 1.1), (2, 28, 1, 1.5)]
    {
        let (ratio, on_kernel) = over_stock(MultiBitPBSParameters {
            lwe_dimension: LweDimension(24),
            polynomial_size: PolynomialSize(256),
            glwe_noise_distribution: DynamicDistribution::new_t_uniform(key_noise),
            pbs_base_log: DecompositionBaseLog(base_log),
            pbs_level: DecompositionLevelCount(1),
            grouping_factor: LweBskGroupingFactor(grouping),
            deterministic_execution: true,
            ..PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS
        });
        println!("groups of {grouping}: {ratio:.3}");
        assert!(
            on_kernel && (1.0 / most..most).contains(&ratio),
            "{grouping}: {ratio}"
        );
    }
}

#[test]
fn two_levels_leave_less_noise_than_stock() {
    let (ratio, on_kernel) = over_stock(quiet(256, 15, 2));
    assert!(on_kernel && (0.35..0.85).contains(&ratio), "{ratio}");
}

/// The last base on the kernel, for each count of levels, is where it comes closest to tfhe-rs.
#[test]
fn a_gadget_is_quieter_on_the_kernel_or_is_left_to_tfhe_rs() {
    for (level, widest) in [(1, 32), (2, 26), (3, 17)] {
        // Sums so large that an output's noise counts at the next rotation.
        let set = |base_log| ClassicPBSParameters {
            max_noise_level: MaxNoiseLevel::new(255),
            ..quiet(256, base_log, level)
        };
        let on_kernel = |&base_log: &usize| {
            let (_, server) = seeded_keys(set(base_log), 0);
            Bootstrapper::new(&server)
                .unwrap()
                .why_on_tfhe_rs()
                .is_none()
        };
        let last = (4..=widest).rev().find(on_kernel).unwrap();
        assert!(last < widest);
        let (ratio, _) = over_stock(set(last));
        assert!((0.4..1.1).contains(&ratio), "{last} × {level}: {ratio}");
    }
}

#[test]
fn where_the_fft_leads_only_a_generated_set_runs_on_the_kernel() {
    for (base_log, level) in [(18, 2), (26, 1), (13, 3)] {
        let (client, server) = seeded_keys(quiet(2048, base_log, level), 0);
        let (table, inputs) = (server.generate_lookup_table(|m| m), [client.encrypt(1)]);
        let outputs = Bootstrapper::new(&server)
            .unwrap()
            .apply_lookup_table(&inputs, &table);
        assert!(outputs.unwrap() == [server.apply_lookup_table(&inputs[0], &table)]);
        let generated = Bootstrapper::for_generated_set(&server).unwrap();
        assert_eq!(generated.why_on_tfhe_rs(), None);
    }
}

/// The shape and the gadget of `V0_10_PARAM_MESSAGE_1_CARRY_1_COMPACT_PK_PBS_KS_GAUSSIAN_2M64`.
#[test]
fn a_small_excess_is_taken_only_where_the_next_rotation_does_not_feel_it() {
    let set = |max_noise_level| ClassicPBSParameters {
        glwe_dimension: GlweDimension(4),
        max_noise_level: MaxNoiseLevel::new(max_noise_level),
        ..quiet(512, 26, 1)
    };
    let (ratio, on_kernel) = over_stock(set(3));
    assert!(on_kernel && (0.75..1.25).contains(&ratio), "{ratio}");
    let (_, server) = seeded_keys(set(15), 0);
    assert!(
        Bootstrapper::new(&server)
            .unwrap()
            .why_on_tfhe_rs()
            .is_some()
    );
}
