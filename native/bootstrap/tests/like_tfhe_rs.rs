//! Each kind of key beside `shortint`'s own `apply_lookup_table`. The keys are short, and insecure.

#[allow(dead_code)]
mod support;

use orpheus_bootstrap::Bootstrapper;
use support::seeded_keys;
use tfhe::core_crypto::prelude::{NoiseEstimationMeasureBound, RSigmaFactor, Variance};
use tfhe::integer::{self, IntegerCiphertext};
use tfhe::shortint::parameters::*;
use tfhe::shortint::{AtomicPatternParameters, Ciphertext, ClientKey};

const CLASSIC: ClassicPBSParameters = ClassicPBSParameters {
    lwe_dimension: LweDimension(20),
    glwe_dimension: GlweDimension(2),
    polynomial_size: PolynomialSize(512),
    lwe_noise_distribution: DynamicDistribution::new_t_uniform(10),
    glwe_noise_distribution: DynamicDistribution::new_t_uniform(3),
    ..PARAM_MESSAGE_2_CARRY_2_KS_PBS
};
const KS32: KeySwitch32PBSParameters = KeySwitch32PBSParameters {
    lwe_dimension: CLASSIC.lwe_dimension,
    glwe_dimension: CLASSIC.glwe_dimension,
    polynomial_size: CLASSIC.polynomial_size,
    lwe_noise_distribution: DynamicDistribution::new_t_uniform(1),
    ..PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128
};
/// Its bound is tight, so that ciphertexts do get a zero added.
const DRIFT: ModulusSwitchType =
    ModulusSwitchType::DriftTechniqueNoiseReduction(ModulusSwitchNoiseReductionParams {
        modulus_switch_zeros_count: LweCiphertextCount(200),
        ms_bound: NoiseEstimationMeasureBound(2.2 * (1u64 << 54) as f64),
        ms_r_sigma_factor: RSigmaFactor(3.0),
        ms_input_variance: Variance(1e-9),
    });
const SWITCHES: [ModulusSwitchType; 3] = [
    ModulusSwitchType::Standard,
    ModulusSwitchType::CenteredMeanNoiseReduction,
    DRIFT,
];

/// Everything but the noise itself.
fn assert_alike(client: &ClientKey, ours: &Ciphertext, stock: &Ciphertext) {
    assert_eq!(
        client.decrypt_message_and_carry(ours),
        client.decrypt_message_and_carry(stock)
    );
    let unused_bits = 64 - stock.ct.ciphertext_modulus().into_modulus_log().0 as u32;
    assert!(
        ours.ct
            .as_ref()
            .iter()
            .all(|word| word.trailing_zeros() >= unused_bits)
    );
    assert_eq!(ours.is_trivial(), stock.is_trivial());
    let mut with_stock_words = ours.clone();
    with_stock_words
        .ct
        .as_mut()
        .copy_from_slice(stock.ct.as_ref());
    assert!(with_stock_words == *stock, "the metadata differ");
}

/// Returns why tfhe-rs ran the key, if it did.
fn compare(set: impl Into<AtomicPatternParameters>) -> Option<String> {
    let (client, server) = seeded_keys(set, 0);
    let bootstrapper = Bootstrapper::new(&server).unwrap();
    let mut inputs: Vec<_> = (0..16).map(|m| client.unchecked_encrypt(m)).collect();
    inputs.insert(5, server.unchecked_create_trivial(7));
    inputs.push(server.unchecked_add(&client.encrypt(3), &client.encrypt(2)));
    // The padding bit is set.
    inputs.push(server.unchecked_scalar_add(&client.unchecked_encrypt(15), 4));
    let table_of = |i| server.generate_lookup_table(|m| (3 * m + i) % (i % 16 + 1));
    let tables: Vec<_> = (0..inputs.len() as u64).map(table_of).collect();

    let one_each = bootstrapper.apply_lookup_tables(&inputs, &tables).unwrap();
    let one_for_all = bootstrapper
        .apply_lookup_table(&inputs, &tables[15])
        .unwrap();
    for (i, input) in inputs.iter().enumerate() {
        assert_alike(
            &client,
            &one_each[i],
            &server.apply_lookup_table(input, &tables[i]),
        );
        assert_alike(
            &client,
            &one_for_all[i],
            &server.apply_lookup_table(input, &tables[15]),
        );
    }

    // Back and forth between the two.
    let mut pair = [client.encrypt(1), client.encrypt(2)];
    let successor = server.generate_lookup_table(|m| (m + 1) % 4);
    bootstrapper
        .apply_lookup_table_assign(&mut pair, &successor)
        .unwrap();
    let product = server.unchecked_mul_lsb(&pair[0], &pair[1]);
    let mut sum = [server.unchecked_add(&product, &pair[1])];
    assert_eq!(client.decrypt_message_and_carry(&sum[0]), 2 * 3 % 4 + 3);
    bootstrapper
        .apply_lookup_tables_assign(&mut sum, &[&successor])
        .unwrap();
    assert_eq!(client.decrypt_message_and_carry(&sum[0]), 2);

    bootstrapper.why_on_tfhe_rs().map(String::from)
}

#[test]
fn classic_keys_in_both_orders_with_each_modulus_switch() {
    for encryption_key_choice in [EncryptionKeyChoice::Big, EncryptionKeyChoice::Small] {
        for modulus_switch_noise_reduction_params in SWITCHES {
            let set = ClassicPBSParameters {
                encryption_key_choice,
                modulus_switch_noise_reduction_params,
                ..CLASSIC
            };
            assert_eq!(compare(set), None);
        }
    }
}

#[test]
fn a_keyswitch_key_that_stays_on_64_bits() {
    let ks_level = DecompositionLevelCount(9);
    assert_eq!(
        compare(ClassicPBSParameters {
            ks_level,
            ..CLASSIC
        }),
        None
    );
}

#[test]
fn keyswitch_keys_of_32_bits_and_fewer() {
    for log2_q in [32, 24] {
        let post_keyswitch_ciphertext_modulus =
            CiphertextModulus32::try_new_power_of_2(log2_q).unwrap();
        let set = KeySwitch32PBSParameters {
            post_keyswitch_ciphertext_modulus,
            ..KS32
        };
        assert_eq!(compare(set), None);
    }
}

#[test]
fn moduli_below_the_word() {
    for encryption_key_choice in [EncryptionKeyChoice::Big, EncryptionKeyChoice::Small] {
        let ciphertext_modulus = CiphertextModulus::try_new_power_of_2(50).unwrap();
        let set = ClassicPBSParameters {
            encryption_key_choice,
            ciphertext_modulus,
            ..CLASSIC
        };
        assert_eq!(compare(set), None);
    }
}

/// A table with another entry in every coefficient shows the switched phase itself, which the
/// messages' wide boxes would hide. These keyswitches are exact, so the phases must be equal.
#[test]
fn the_table_turns_exactly_as_far_as_on_tfhe_rs() {
    let drift_on_32_bits = match DRIFT {
        ModulusSwitchType::DriftTechniqueNoiseReduction(wide) => {
            let ms_bound = NoiseEstimationMeasureBound(wide.ms_bound.0 / 2f64.powi(32));
            ModulusSwitchType::DriftTechniqueNoiseReduction(ModulusSwitchNoiseReductionParams {
                ms_bound,
                ..wide
            })
        }
        other => other,
    };
    let classic = SWITCHES.map(|modulus_switch_noise_reduction_params| {
        let ks_level = DecompositionLevelCount(9);
        ClassicPBSParameters {
            modulus_switch_noise_reduction_params,
            ks_level,
            ..CLASSIC
        }
        .into()
    });
    let narrow =
        [SWITCHES[0], SWITCHES[1], drift_on_32_bits].map(|modulus_switch_noise_reduction_params| {
            KeySwitch32PBSParameters {
                modulus_switch_noise_reduction_params,
                ..KS32
            }
            .into()
        });
    let sets: [[AtomicPatternParameters; 3]; 2] = [classic, narrow];
    for set in sets.concat() {
        let (client, server) = seeded_keys(set, 0);
        let mut ramp = server.generate_lookup_table(|m| m);
        for (place, word) in ramp.acc.get_mut_body().as_mut().iter_mut().enumerate() {
            *word = (place as u64) << 54;
        }
        let place =
            |output: &Ciphertext| client.decrypt_no_decode(output).0.wrapping_add(1 << 53) >> 54;
        let inputs: Vec<_> = (0..64).map(|m| client.unchecked_encrypt(m % 16)).collect();
        let outputs = Bootstrapper::new(&server)
            .unwrap()
            .apply_lookup_table(&inputs, &ramp);
        for (input, output) in inputs.iter().zip(outputs.unwrap()) {
            assert_eq!(
                place(&output),
                place(&server.apply_lookup_table(input, &ramp)),
                "{set:?}"
            );
        }
    }
}

#[test]
fn other_keys_are_run_by_tfhe_rs_and_say_why() {
    let small_base = ClassicPBSParameters {
        pbs_base_log: DecompositionBaseLog(3),
        pbs_level: DecompositionLevelCount(8),
        ..CLASSIC
    };
    assert!(compare(small_base).unwrap().contains("3 × 8"));
}

#[test]
fn multi_bit_keys_of_every_grouping_ring_and_order() {
    use EncryptionKeyChoice::{Big, Small};
    for (grouping, rank, degree, base_log, level, order) in [
        (2, 1, 2048, 22, 1, Big),
        (3, 2, 512, 14, 2, Big),
        (4, 3, 256, 10, 3, Big),
        (3, 1, 1024, 22, 1, Small),
    ] {
        let set = MultiBitPBSParameters {
            lwe_dimension: LweDimension(12),
            glwe_dimension: GlweDimension(rank),
            polynomial_size: PolynomialSize(degree),
            pbs_base_log: DecompositionBaseLog(base_log),
            pbs_level: DecompositionLevelCount(level),
            grouping_factor: LweBskGroupingFactor(grouping),
            encryption_key_choice: order,
            ..PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS
        };
        assert_eq!(compare(set), None);
    }
}

#[test]
fn results_go_on_through_the_integer_api() {
    let client = integer::ClientKey::from_raw_parts(seeded_keys(CLASSIC, 0).0);
    let server = integer::ServerKey::new_radix_server_key(&client);
    let blocks_key: &tfhe::shortint::ServerKey = server.as_ref();
    let complement = blocks_key.generate_lookup_table(|m| 3 - m % 4);
    let mut radix = client.encrypt_radix(200_u8, 4);
    let bootstrapper = Bootstrapper::new(blocks_key).unwrap();
    bootstrapper
        .apply_lookup_table_assign(radix.blocks_mut(), &complement)
        .unwrap();
    let square: u8 = client.decrypt_radix(&server.mul_parallelized(&radix, &radix));
    assert_eq!(square, 55_u8.wrapping_mul(55));
}

#[test]
fn a_result_depends_on_neither_the_threads_nor_the_slice() {
    let (client, server) = seeded_keys(CLASSIC, 0);
    let bootstrapper = Bootstrapper::new(&server).unwrap();
    let table = server.generate_lookup_table(|m| 15 - m);
    let inputs: Vec<_> = (0..131).map(|m| client.unchecked_encrypt(m % 16)).collect();
    let apply = |inputs: &[Ciphertext]| bootstrapper.apply_lookup_table(inputs, &table).unwrap();
    let alone: Vec<_> = inputs.chunks(1).flat_map(apply).collect();
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        assert!(pool.install(|| apply(&inputs)) == alone);
    }
    assert!(apply(&[]).is_empty());
}

#[test]
fn what_does_not_fit_the_key_is_refused_with_the_slice_untouched() {
    let (client, server) = seeded_keys(CLASSIC, 0);
    let bootstrapper = Bootstrapper::new(&server).unwrap();
    let table = server.generate_lookup_table(|m| m + 1);
    let fitting = [
        server.create_trivial(1),
        client.encrypt(1),
        client.encrypt(2),
    ];
    let assert_refused = |inputs: &[Ciphertext], tables: &[&_], cause: &str| {
        let mut slice = inputs.to_vec();
        let error = bootstrapper
            .apply_lookup_tables_assign(&mut slice, tables)
            .unwrap_err();
        assert!(error.to_string().starts_with(cause), "{error}");
        assert!(slice == inputs);
    };
    assert_refused(&fitting, &[&table, &table], "2 tables for 3 ciphertexts");
    let ciphertext_modulus = CiphertextModulus::try_new_power_of_2(50).unwrap();
    for other in [
        ClassicPBSParameters {
            glwe_dimension: GlweDimension(1),
            ..CLASSIC
        },
        ClassicPBSParameters {
            ciphertext_modulus,
            ..CLASSIC
        },
    ] {
        let (other_client, other_server) = seeded_keys(other, 1);
        let mut inputs = fitting.clone();
        inputs[2] = other_client.encrypt(2);
        assert_refused(&inputs, &[&table; 3], "ciphertext 2");
        let other_table = other_server.generate_lookup_table(|m| m);
        assert_refused(
            &fitting,
            &[&table, &table, &other_table],
            "the table of ciphertext 2",
        );
    }
}
