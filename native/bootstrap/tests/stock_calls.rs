//! A program that casts and generates random numbers, which tfhe-rs does only under a stock key.

use orpheus_bootstrap::{accelerate, is_accelerated, rekey, split};
use tfhe::prelude::*;
use tfhe::shortint::parameters::*;
use tfhe::{
    ClientKey, CompactCiphertextList, CompactPublicKey, CompressedCiphertextListBuilder,
    ConfigBuilder, FheUint8, Seed, generate_keys, set_server_key, shortint,
    with_server_key_as_context,
};

/// Insecure, and quick.
fn set(n: usize) -> ClassicPBSParameters {
    ClassicPBSParameters {
        lwe_dimension: LweDimension(n),
        ..PARAM_MESSAGE_2_CARRY_2_KS_PBS
    }
}

fn with_public_key(set: ClassicPBSParameters) -> ConfigBuilder {
    ConfigBuilder::with_custom_parameters(set).use_dedicated_compact_public_key_parameters((
        PARAM_PKE_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        PARAM_KEYSWITCH_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
    ))
}

fn whole(set: ClassicPBSParameters) -> ConfigBuilder {
    with_public_key(set).enable_compression(COMP_PARAM_MESSAGE_2_CARRY_2)
}

#[test]
fn they_are_named_when_the_key_is_made() {
    let refusal = |config| {
        accelerate(generate_keys(config).1)
            .err()
            .unwrap()
            .to_string()
    };
    let (plain, casting) = (
        refusal(ConfigBuilder::with_custom_parameters(set(8))),
        refusal(with_public_key(set(8))),
    );
    assert!(plain.contains("has random generation, which") && plain.contains("split(server_key)"));
    assert!(
        casting.contains("has random generation and casting") && !casting.contains("squashing")
    );
    // Below the high-level API, a casting key may be made later.
    assert!(
        accelerate(shortint::gen_keys(set(8)).1)
            .unwrap_err()
            .to_string()
            .contains("casting")
    );
}

#[test]
fn they_run_beside_an_accelerated_key_after_a_split() {
    let (client, server) = generate_keys(with_public_key(set(8)));
    let (server, stock) = split(server).unwrap();
    let server = accelerate(server).unwrap();
    assert!(is_accelerated(&server) && !is_accelerated(&stock));
    set_server_key(server);
    let sent = CompactCiphertextList::builder(&CompactPublicKey::new(&client))
        .push(7u8)
        .build_packed();
    let (seven, random): (FheUint8, _) = with_server_key_as_context(stock, || {
        (
            sent.expand().unwrap().get(0).unwrap().unwrap(),
            FheUint8::generate_oblivious_pseudo_random(Seed(1)),
        )
    });
    let (product, random): (u8, u8) = ((seven * &random).decrypt(&client), random.decrypt(&client));
    assert_eq!(product, random.wrapping_mul(7));
}

#[test]
fn noise_squashing_is_named_and_takes_the_stock_key() {
    let config = ConfigBuilder::with_custom_parameters(set(8))
        .enable_noise_squashing(NOISE_SQUASHING_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128);
    let (client, server) = generate_keys(config);
    let refusal = accelerate(server.clone()).err().unwrap().to_string();
    assert!(refusal.contains("and noise squashing"), "{refusal}");
    let (server, stock) = split(server).unwrap();
    set_server_key(accelerate(server).unwrap());
    let sum = FheUint8::encrypt(3u8, &client) + 4;
    let squashed = with_server_key_as_context(stock, || sum.squash_noise()).unwrap();
    let seven: u8 = squashed.decrypt(&client);
    assert_eq!(seven, 7);
}

#[test]
fn every_stored_form_goes_on_under_new_parameters() {
    let (old, server) = generate_keys(whole(set(16)));
    set_server_key(server);
    let fresh = FheUint8::encrypt(3u8, &old);
    let computed = &fresh * &fresh;
    let listed = CompressedCiphertextListBuilder::new()
        .push(&computed + &fresh)
        .build()
        .unwrap();
    let sent = CompactCiphertextList::builder(&CompactPublicKey::new(&old))
        .push(5u8)
        .build_packed();
    let (switched, random) = (
        computed.compress(),
        FheUint8::generate_oblivious_pseudo_random(Seed(2)),
    );

    for n in [8, 16] {
        let new = ClassicPBSParameters {
            ks_level: DecompositionLevelCount(3),
            ks_base_log: DecompositionBaseLog(5),
            ..set(n)
        };
        let (client, server) = rekey(&old, whole(new)).unwrap();
        assert_eq!(client.computation_parameters(), new.into());
        set_server_key(server);
        let twelve: FheUint8 = listed.get(0).unwrap().unwrap();
        let five: FheUint8 = sent.expand().unwrap().get(0).unwrap().unwrap();
        let result = twelve * five + &computed + &fresh;
        let both = CompressedCiphertextListBuilder::new()
            .push(result)
            .push(computed.clone())
            .build()
            .unwrap();
        let result: FheUint8 = both.get(0).unwrap().unwrap();
        assert_eq!(
            [&old, &client].map(|key| -> u8 { result.decrypt(key) }),
            [72, 72]
        );

        // It is under the short secret: right if that is kept, and never silently wrong.
        let restored =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| switched.decompress()));
        assert_eq!(
            restored.ok().map(|nine| nine.decrypt(&old)),
            (n == 16).then_some(9u8)
        );
        if n == 16 {
            let again = FheUint8::generate_oblivious_pseudo_random(Seed(2));
            assert!(again.eq(&random).decrypt(&old));
        }
    }
}

#[test]
fn parameters_that_would_lose_stored_ciphertexts_are_refused() {
    let old = ClientKey::generate(whole(set(16)));
    let other_ring = ClassicPBSParameters {
        glwe_dimension: GlweDimension(2),
        polynomial_size: PolynomialSize(1024),
        ..set(16)
    };
    for (config, cause) in [
        (with_public_key(set(16)), "has compression"),
        (
            ConfigBuilder::with_custom_parameters(set(16)),
            "has a public key",
        ),
        (whole(other_ring), "the ring"),
        (
            ConfigBuilder::with_custom_parameters(PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128),
            "the atomic pattern",
        ),
    ] {
        let refusal = rekey(&old, config).err().unwrap().to_string();
        assert!(
            refusal.contains(cause) && refusal.contains("--keep"),
            "{refusal}"
        );
    }
}

#[test]
fn the_lower_layers_move_too() {
    let ks32 = |n| KeySwitch32PBSParameters {
        lwe_dimension: LweDimension(n),
        ..PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128
    };
    let old = tfhe::integer::ClientKey::new(ks32(16));
    let stored = old.encrypt_radix(11u8, 4);
    let (_, server) = rekey(&old, ks32(8)).unwrap();
    assert_eq!(
        old.decrypt_radix::<u8>(&server.mul_parallelized(&stored, &stored)),
        121
    );

    let old = old.into_raw_parts();
    let (_, server) = rekey(&old, ks32(12)).unwrap();
    assert_eq!(
        old.decrypt(&server.mul_lsb(&old.encrypt(3), &old.encrypt(3))),
        1
    );
}
