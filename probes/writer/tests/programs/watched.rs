//! Watched programs, for tests/trace/test_watch.py: `watched SCENE TRACE [accelerated]`.
//!
//! The sets are small and insecure, so that every scene is quick.

use std::error::Error;

use orpheus_probe::{ClientKey, ServerKey, watch};
use rayon::prelude::*;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::commons::math::random::Seed;
use tfhe::core_crypto::prelude::DefaultRandomGenerator;
use tfhe::prelude::*;
use tfhe::shortint::engine::ShortintEngine;
use tfhe::shortint::parameters::*;
use tfhe::{
    ConfigBuilder, FheInt16, FheUint8, FheUint16, FheUint64, generate_keys, set_server_key,
};
use tfhe::{integer, shortint};

type Done = Result<(), Box<dyn Error>>;

/// The modulus switch decides its noise. With n = 32 it never fails, and with 768 at about 2^-7.
fn set(n: usize, degree: usize) -> ClassicPBSParameters {
    ClassicPBSParameters {
        lwe_dimension: LweDimension(n),
        polynomial_size: PolynomialSize(degree),
        lwe_noise_distribution: DynamicDistribution::new_t_uniform(44),
        glwe_noise_distribution: DynamicDistribution::new_t_uniform(17),
        ..PARAM_MESSAGE_2_CARRY_2_KS_PBS
    }
}

fn watched<Key: ServerKey>(server: Key, client: &impl ClientKey) -> Result<Key, Box<dyn Error>> {
    let trace = std::env::args().nth(2).ok_or("give a trace")?;
    Ok(match std::env::args().nth(3).as_deref() {
        Some("accelerated") => watch(orpheus_bootstrap::accelerate(server)?, client, trace)?,
        Some("then accelerated") => orpheus_bootstrap::accelerate(watch(server, client, trace)?)?,
        _ => watch(server, client, trace)?,
    })
}

fn high_level() -> Result<tfhe::ClientKey, Box<dyn Error>> {
    let (client, server) = generate_keys(ConfigBuilder::with_custom_parameters(set(32, 512)));
    set_server_key(watched(server, &client)?);
    Ok(client)
}

#[inline(never)]
fn masked(a: &FheUint16, b: &FheUint16) -> FheUint16 {
    let both = a & b; // 8 bootstraps
    std::hint::black_box(both)
}

#[inline(never)]
fn multiplied(a: &FheUint16, b: &FheUint16) -> FheUint16 {
    let product = a * b; // the product
    std::hint::black_box(product)
}

fn profile() -> Done {
    let client = high_level()?;
    let (a, b) = (
        FheUint16::encrypt(0xBEEFu16, &client),
        FheUint16::encrypt(0x1234u16, &client),
    );
    for _ in 0..5 {
        let result: u16 = multiplied(&masked(&a, &b), &b).decrypt(&client);
        assert_eq!(result, (0xBEEFu16 & 0x1234).wrapping_mul(0x1234));
    }
    Ok(())
}

/// Requests on threads of their own, and then as rayon tasks.
fn concurrent() -> Done {
    let (client, server) = generate_keys(ConfigBuilder::with_custom_parameters(set(32, 512)));
    let server = watched(server, &client)?;
    let request = |number: u16| {
        let (a, b) = (
            FheUint16::encrypt(number, &client),
            FheUint16::encrypt(0x0FF5u16, &client),
        );
        let result: u16 = masked(&a, &b).decrypt(&client);
        assert_eq!(result, number & 0x0FF5);
    };
    std::thread::scope(|scope| {
        for thread in 0..5 {
            let (server, request) = (server.clone(), &request);
            scope.spawn(move || {
                set_server_key(server);
                (0..4).for_each(|round| request(1000 * thread + round));
            });
        }
    });
    rayon::broadcast(|_| set_server_key(server.clone()));
    (0..20).into_par_iter().for_each(request);
    Ok(())
}

/// Nothing here is wrong, though tfhe-rs sets the padding bit on purpose in several.
fn every_operation() -> Done {
    let client = high_level()?;
    for (x, y) in [
        (0xFFFF_0000_FFFF_0003u64, 0x0000_FFFF_0001_0000u64),
        (0x9E37_79B9_7F4A_7C15, 0xFFFF_79B9_0F4A_7C16),
    ] {
        let (a, b) = (
            FheUint64::encrypt(x, &client),
            FheUint64::encrypt(y, &client),
        );
        let _ = (
            &a + &b,
            &a - &b,
            &a + y,
            &a - y,
            x - &b,
            -&a,
            a.max(&b),
            a.min(y),
            a.lt(&b),
            a.ge(y),
            a.eq(&b),
            a.ne(y),
        );
        let _ = (
            (&a).overflowing_add(&b),
            (&a).overflowing_sub(&b),
            (&a).overflowing_add(y),
            (&a).overflowing_sub(y),
        );
        let (a, b) = (FheUint16::cast_from(a), FheUint16::cast_from(b));
        let _ = (
            &a * &b,
            &a / &b,
            &a % 7,
            &a * 77,
            &a << &b,
            &a >> 3u16,
            (&a).rotate_left(&b),
            a.ilog2(),
            a.count_ones(),
        );
        let _ = (
            a.leading_zeros(),
            a.gt(&b).select(&a, &b),
            [&a, &b, &a].into_iter().sum::<FheUint16>(),
            a.compress().decompress(),
        );
        let (a, b, c) = (FheInt16::cast_from(a), FheInt16::cast_from(b), y as i16);
        let _ = (
            a.abs(),
            &a >> 3u16,
            &a / 5,
            a.max(&b),
            a.le(&b),
            a.gt(c),
            a.min(c),
            (&a).overflowing_add(&b),
            (&a).overflowing_sub(c),
            (&a).overflowing_mul(&b),
        );
    }
    let (client, server) = integer::gen_keys_radix(set(32, 512), 8);
    let server = watch(
        server,
        &client,
        format!("{}.integer", std::env::args().nth(2).unwrap()),
    )?;
    for (x, y) in [(0xFF03u64, 0x00FFu64), (0x7C15, 0xFC16), (0, 1)] {
        let (mut a, mut b) = (client.encrypt(x), client.encrypt(y));
        let _ = (
            server.smart_add(&mut a, &mut b),
            server.smart_lt(&mut a, &mut b),
            server.unchecked_max(&a, &b),
        );
        let _ = (
            server.smart_mul(&mut a, &mut b),
            server.unsigned_overflowing_sub_parallelized(&a, &b),
        );
        let mut sum =
            server.unchecked_add(&server.unchecked_sub(&a, &b), &server.unchecked_neg(&b));
        server.full_propagate_parallelized(&mut sum);
    }
    Ok(())
}

#[inline(never)]
fn carelessly_summed(
    server: &integer::ServerKey,
    terms: &[integer::RadixCiphertext],
) -> integer::RadixCiphertext {
    let mut sum = terms[0].clone();
    terms[1..]
        .iter()
        .for_each(|term| server.unchecked_add_assign(&mut sum, term));
    server.full_propagate_parallelized(&mut sum); // overflows
    std::hint::black_box(sum)
}

/// Blocks of 3: five of them fit, and the sixth overflows the carry.
fn overflow() -> Done {
    let (client, server) = integer::gen_keys_radix(set(32, 512), 4);
    let server = watched(server, &client)?;
    let terms = vec![client.encrypt(0b11u64); 6];
    for count in [4, 6] {
        let sum: u64 = client.decrypt(&carelessly_summed(&server, &terms[..count]));
        println!("{}", sum == 3 * count as u64);
    }
    Ok(())
}

/// Prints how many of its look-ups gave a wrong result, and the first.
fn look_ups(set: impl Into<AtomicPatternParameters>, count: u64) -> Done {
    let (client, stock) = shortint::gen_keys(set.into());
    let server = watched(stock.clone(), &client)?;
    let table = server.generate_lookup_table(|m| m ^ 1);
    let mut wrong = Vec::new();
    for index in 0..count {
        let input = client.unchecked_encrypt(index % 16);
        let output = server.apply_lookup_table(&input, &table); // a look-up
        if index < 4 && !orpheus_bootstrap::is_accelerated(&server) {
            assert_eq!(output, stock.apply_lookup_table(&input, &table));
        }
        if client.decrypt_message_and_carry(&output) != (index % 16) ^ 1 {
            wrong.push(index);
        }
    }
    println!("{wrong:?}");
    Ok(())
}

/// Multiplies a bootstrap's noise far past the set's budget, but leaves a margin of over 5 σ under
/// any plan of the FFT.
fn over_budget() -> Done {
    let (client, server) = shortint::gen_keys(set(32, 512));
    let server = watched(server, &client)?;
    for _ in 0..100 {
        let mut zero = server.message_extract(&client.encrypt(0));
        server.unchecked_scalar_mul_assign(&mut zero, 200);
        server.unchecked_scalar_mul_assign(&mut zero, 4);
        server.message_extract_assign(&mut zero); // over budget
    }
    Ok(())
}

fn main() -> Done {
    let mut seeder = DeterministicSeeder::<DefaultRandomGenerator>::new(Seed(1));
    ShortintEngine::with_thread_local_mut(|engine| {
        *engine = ShortintEngine::new_from_seeder(&mut seeder)
    });
    let small = set(256, 1024);
    match std::env::args().nth(1).ok_or("give a scene")?.as_str() {
        "profile" => profile(),
        "concurrent" => concurrent(),
        "every operation" => every_operation(),
        "overflow" => overflow(),
        "over budget" => over_budget(),
        "noisy" => look_ups(set(768, 256), 800),
        "classic" => look_ups(small, 600),
        "small key" => look_ups(
            ClassicPBSParameters {
                encryption_key_choice: EncryptionKeyChoice::Small,
                ..small
            },
            600,
        ),
        "ks32" => look_ups(
            KeySwitch32PBSParameters {
                lwe_dimension: small.lwe_dimension,
                polynomial_size: small.polynomial_size,
                ..PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128
            },
            600,
        ),
        "multi-bit" => look_ups(
            MultiBitPBSParameters {
                lwe_dimension: small.lwe_dimension,
                polynomial_size: small.polynomial_size,
                glwe_dimension: small.glwe_dimension,
                deterministic_execution: true,
                ..PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128
            },
            300,
        ),
        "no pair" => {
            let (client, _) = shortint::gen_keys(set(32, 512));
            watched(shortint::gen_keys(set(32, 512)).1, &client).map(drop)
        }
        "exit" | "abort" => {
            let client = high_level()?;
            let _ = FheUint8::encrypt(1u8, &client) & FheUint8::encrypt(3u8, &client);
            match std::env::args().nth(1).as_deref() {
                Some("exit") => std::process::exit(0),
                _ => std::process::abort(),
            }
        }
        _ => Err("no such scene".into()),
    }
}
