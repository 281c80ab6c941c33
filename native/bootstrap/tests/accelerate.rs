//! `accelerate` in a program that needs no stock key.

#[allow(dead_code)]
mod support;

use std::sync::Mutex;

use orpheus_bootstrap::{Bootstrapper, accelerate, is_accelerated, split, stock_key};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use support::{errors, mean_square, seeded_keys};
use tfhe::prelude::*;
use tfhe::safe_serialization::safe_serialize;
use tfhe::shortint::parameters::*;
use tfhe::{
    CompactCiphertextList, CompactPublicKey, CompressedCiphertextListBuilder, ConfigBuilder,
    FheUint16, generate_keys, integer, set_server_key, with_server_key_as_context,
};

/// Insecure, and quick.
const CLASSIC: ClassicPBSParameters = ClassicPBSParameters {
    lwe_dimension: LweDimension(16),
    polynomial_size: PolynomialSize(512),
    ..PARAM_MESSAGE_2_CARRY_2_KS_PBS
};
const KS32: KeySwitch32PBSParameters = KeySwitch32PBSParameters {
    lwe_dimension: LweDimension(16),
    polynomial_size: PolynomialSize(512),
    ..PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128
};
const SMALL_KEY: ClassicPBSParameters = ClassicPBSParameters {
    encryption_key_choice: EncryptionKeyChoice::Small,
    lwe_noise_distribution: DynamicDistribution::new_t_uniform(40),
    ..CLASSIC
};

/// This program expands a list, which below the high-level API might cast.
fn below<Key: orpheus_bootstrap::ServerKey>(key: Key) -> Key {
    accelerate(split(key).unwrap().0).unwrap()
}

fn sets() -> [AtomicPatternParameters; 3] {
    [CLASSIC.into(), KS32.into(), SMALL_KEY.into()]
}

#[test]
fn integers_give_what_rust_gives_and_stock_goes_on_with_them() {
    let mut numbers = std::iter::successors(Some(0xACE1u16), |x| {
        Some(x.wrapping_mul(25173).wrapping_add(13849))
    });
    for set in sets() {
        let (client, stock) = generate_keys(ConfigBuilder::with_custom_parameters(set));
        let fast = accelerate(stock.clone()).unwrap();
        assert!(is_accelerated(&fast) && !is_accelerated(&stock));
        for _ in 0..3 {
            let (x, y) = (numbers.next().unwrap(), numbers.next().unwrap() % 4000 + 1);
            let (a, b) = (
                &FheUint16::encrypt(x, &client),
                &FheUint16::encrypt(y, &client),
            );
            set_server_key(fast.clone());
            let results = [
                (a + b, x.wrapping_add(y)),
                (a - b, x.wrapping_sub(y)),
                (a * b, x.wrapping_mul(y)),
                (a / b, x / y),
                (a.max(b), x.max(y)),
                (a << &(b & 15u16), x << (y & 15)),
                (a.lt(b).select(b, a), x.max(y)),
                (a.compress().decompress(), x),
                ((a ^ b).compress().decompress(), x ^ y),
            ];
            set_server_key(stock.clone());
            for (result, expected) in results {
                let found: (u16, u16) = (result.decrypt(&client), (result + a).decrypt(&client));
                assert_eq!(found, (expected, expected.wrapping_add(x)));
            }
        }
    }
}

#[test]
fn lists_are_compressed_and_expanded_where_nothing_is_cast() {
    let set = ClassicPBSParameters {
        polynomial_size: PolynomialSize(2048),
        ..CLASSIC
    };
    let config =
        ConfigBuilder::with_custom_parameters(set).enable_compression(COMP_PARAM_MESSAGE_2_CARRY_2);
    let (client, server) = generate_keys(config);
    set_server_key(accelerate(server).unwrap());
    let sent = CompactCiphertextList::builder(&CompactPublicKey::new(&client))
        .push(1234u16)
        .build_packed();
    let a: FheUint16 = sent.expand().unwrap().get(0).unwrap().unwrap();
    let stored = CompressedCiphertextListBuilder::new()
        .push(&a + &a)
        .build()
        .unwrap();
    let twice: FheUint16 = stored.get(0).unwrap().unwrap();
    let thrice: u16 = (twice + a).decrypt(&client);
    assert_eq!(thrice, 3702);
}

/// So the noise that `tests/noise.rs` measures is that of an accelerated key too.
#[test]
fn a_look_up_gives_the_words_of_a_bootstrapper() {
    for set in sets() {
        let (client, stock) = seeded_keys(set, 0);
        let (fast, table) = (
            below(stock.clone()),
            stock.generate_lookup_table(|m| 15 - m),
        );
        let inputs = Vec::from_iter(
            (0..16)
                .map(|m| client.unchecked_encrypt(m))
                .chain([stock.create_trivial(2)]),
        );
        let expected = Bootstrapper::new(&stock)
            .unwrap()
            .apply_lookup_table(&inputs, &table)
            .unwrap();
        let found: Vec<_> = inputs
            .par_iter()
            .map(|input| fast.apply_lookup_table(input, &table))
            .collect();
        assert_eq!(found, expected);
        assert_ne!(found[0], stock.apply_lookup_table(&inputs[0], &table));
    }
}

#[test]
fn many_tables_have_stock_s_messages_degrees_and_noise() {
    for set in sets() {
        let (client, stock) = seeded_keys(set, 1);
        let fast = below(stock.clone());
        let tables =
            stock.generate_many_lookup_table(&[&|m| m, &|m| 3 * m, &|m| m / 2, &|m| 7 - m]);
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for message in 0..3000 {
            let input = client.encrypt(message % 4);
            ours.extend(fast.apply_many_lookup_table(&input, &tables));
            theirs.extend(stock.apply_many_lookup_table(&input, &tables));
        }
        let read = |ct| {
            (
                client.decrypt_message_and_carry(ct),
                ct.degree,
                ct.noise_level(),
                ct.atomic_pattern,
            )
        };
        assert!(ours.iter().map(read).eq(theirs.iter().map(read)));
        let ratio = mean_square(&errors(&client, &stock, &ours))
            / mean_square(&errors(&client, &stock, &theirs));
        assert!((0.85..1.15).contains(&ratio), "{ratio}");
    }
}

#[test]
fn each_layer_s_key_outlives_its_clones_and_gives_the_stock_key_back() {
    let (client, stock) = seeded_keys(CLASSIC, 2);
    let clone = below(stock.clone()).clone();
    assert_eq!(
        client.decrypt(&clone.mul_lsb(&client.encrypt(3), &client.encrypt(2))),
        2
    );
    assert_eq!(stock_key(accelerate(clone).unwrap()), stock);

    let (client, stock) = integer::gen_keys_radix(KS32, 4);
    let fast = below(stock.clone());
    let product = fast.mul_parallelized(&client.encrypt(13u8), &client.encrypt(11u8));
    assert_eq!(client.decrypt::<u8>(&product), 143);
    assert_eq!(stock_key(fast).into_raw_parts(), stock.into_raw_parts());

    let saved = |key: &tfhe::ServerKey| {
        let mut bytes = Vec::new();
        safe_serialize(key, &mut bytes, 1 << 30)
            .map(|()| bytes)
            .ok()
    };
    let (_, mut stock) = generate_keys(ConfigBuilder::with_custom_parameters(CLASSIC));
    stock.tag_mut().set_u64(7);
    let fast = accelerate(stock.clone()).unwrap();
    assert_eq!((saved(&fast), fast.tag()), (None, stock.tag()));
    assert!(saved(&stock_key(fast)) == Some(saved(&stock).unwrap()));
}

#[test]
fn a_key_that_the_kernel_cannot_run_comes_back_as_it_was() {
    let set = ClassicPBSParameters {
        pbs_base_log: DecompositionBaseLog(3),
        pbs_level: DecompositionLevelCount(8),
        ..CLASSIC
    };
    let (_, stock) = seeded_keys(set, 3);
    assert_eq!(accelerate(stock.clone()).unwrap(), stock);
}

#[test]
fn a_foreign_ciphertext_stops_its_own_thread_alone() {
    let (client, stock) = seeded_keys(CLASSIC, 4);
    let (fast, foreign) = (below(stock), seeded_keys(SMALL_KEY, 4).0.encrypt(1));
    std::thread::scope(|scope| {
        assert!(
            scope
                .spawn(|| fast.message_extract(&foreign))
                .join()
                .is_err()
        )
    });
    assert_eq!(client.decrypt(&fast.message_extract(&client.encrypt(1))), 1);
}

#[test]
fn concurrent_requests_end_under_any_number_of_threads() {
    let (client, server) = generate_keys(ConfigBuilder::with_custom_parameters(CLASSIC));
    let fast = accelerate(server).unwrap();
    let request = |x: u16| {
        let a = FheUint16::encrypt(x, &client);
        let square: u16 = with_server_key_as_context(fast.clone(), || &a * &a).decrypt(&client);
        assert_eq!(square, x.wrapping_mul(x));
    };
    std::thread::scope(|scope| {
        (0..12).for_each(|x| _ = scope.spawn(move || request(1000 + x)));
        for threads in [1, 2, 3, 17] {
            scope.spawn(move || {
                ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .build()
                    .unwrap()
                    .install(|| request(777))
            });
        }
    });
}

/// On one thread, tfhe-rs never starts one of these tasks inside another. Neither may we.
#[test]
fn tasks_of_the_user_s_may_hold_a_lock_or_set_the_key() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (client, server) = generate_keys(ConfigBuilder::with_custom_parameters(CLASSIC));
    let (fast, total) = (
        accelerate(server).unwrap(),
        Mutex::new(FheUint16::encrypt(0u16, &client)),
    );
    pool.install(|| {
        (1..=8u16).into_par_iter().for_each(|x| {
            set_server_key(fast.clone());
            *total.try_lock().unwrap() += FheUint16::encrypt(x, &client);
        });
    });
    let sum: u16 = total.into_inner().unwrap().decrypt(&client);
    assert_eq!(sum, 36);

    let (client, server) = seeded_keys(CLASSIC, 5);
    let (fast, total) = (below(server), Mutex::new(client.encrypt(0)));
    let add_one = |_| fast.add_assign(&mut total.try_lock().unwrap(), &client.encrypt(1));
    pool.install(|| (0..7).into_par_iter().for_each(add_one));
    assert_eq!(client.decrypt(&total.into_inner().unwrap()), 3);
}
