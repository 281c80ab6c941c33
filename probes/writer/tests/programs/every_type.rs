//! Probes every supported type. tests/trace/test_writers.py runs it and checks the trace.

use std::time::Duration;

use orpheus_probe::{key, note, probe, timing};
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::prelude::*;
use tfhe::prelude::*;
use tfhe::shortint::engine::ShortintEngine;
use tfhe::shortint::parameters::current_params::*;
use tfhe::{ConfigBuilder, FheBool, FheInt8, FheUint8, FheUint256, Seed, shortint};

const SIGMA: f64 = 1.0 / 4096.0;
type Generator = DefaultRandomGenerator;

fn generators(
    seed: u128,
) -> (
    SecretRandomGenerator<Generator>,
    EncryptionRandomGenerator<Generator>,
) {
    let mut seeder = DeterministicSeeder::<Generator>::new(Seed(seed));
    (
        SecretRandomGenerator::new(seeder.seed()),
        EncryptionRandomGenerator::new(seeder.seed(), &mut seeder),
    )
}

fn noise() -> Gaussian<f64> {
    Gaussian::from_dispersion_parameter(StandardDev(SIGMA), 0.0)
}

/// Each thread has its own named key, all of one dimension.
fn lwe<T: UnsignedTorus>(name: &str, modulus: CiphertextModulus<T>, step: T) {
    let (mut secrets, mut masks) = generators(name.len() as u128);
    let secret = LweSecretKey::<Vec<T>>::generate_new_binary(LweDimension(64), &mut secrets);
    key!(name, &secret);
    for run in 0..2000u128 {
        let plaintext = Plaintext(T::cast_from(run % 8) * step);
        let lwe = allocate_and_encrypt_new_lwe_ciphertext(
            &secret,
            plaintext,
            noise(),
            modulus,
            &mut masks,
        );
        probe!(name, &lwe, slots = 8, expect = run % 8, key = name);
    }
}

fn glwe_and_list() {
    let (mut secrets, mut masks) = generators(0);
    let (size, native) = (PolynomialSize(2048), CiphertextModulus::new_native());
    let secret =
        GlweSecretKey::<Vec<u64>>::generate_new_binary(GlweDimension(2), size, &mut secrets);
    key!(&secret);
    let messages: Vec<u64> = (0..2048).map(|i| i % 8).collect();
    let plaintexts =
        PlaintextList::from_container(Vec::from_iter(messages.iter().map(|m| m << 61)));
    let mut glwe = GlweCiphertext::new(0, GlweSize(3), size, native);
    encrypt_glwe_ciphertext(&secret, &mut glwe, &plaintexts, noise(), &mut masks);
    probe!("glwe", &glwe, slots = 8, expect = &messages);

    let secret = LweSecretKey::<Vec<u64>>::generate_new_binary(LweDimension(32), &mut secrets);
    key!(&secret);
    let mut list = LweCiphertextList::new(0, LweSize(33), LweCiphertextCount(2048), native);
    encrypt_lwe_ciphertext_list(&secret, &mut list, &plaintexts, noise(), &mut masks);
    probe!("list", &list, slots = 8, expect = &messages);
    for (lwe, message) in list.iter().zip(messages) {
        let log = CiphertextModulusLog(8);
        let standard = lwe_ciphertext_modulus_switch::<_, usize, _>(lwe.as_view(), log);
        let centered = lwe_ciphertext_centered_binary_modulus_switch::<_, usize, _>(lwe, log);
        probe!("standard switch", &standard, slots = 8, expect = message);
        probe!("centered switch", &centered, slots = 8, expect = message);
    }
}

fn high_level() {
    let mut seeder = DeterministicSeeder::<Generator>::new(Seed(1));
    ShortintEngine::with_thread_local_mut(|engine| {
        *engine = ShortintEngine::new_from_seeder(&mut seeder)
    });
    let client = tfhe::ClientKey::generate_with_seed(ConfigBuilder::default(), Seed(1));
    key!(&client);
    probe!("FheUint8", &FheUint8::encrypt(201u8, &client), expect = 201);
    probe!("FheInt8", &FheInt8::encrypt(-77i8, &client), expect = -77);
    probe!(
        "FheUint256",
        &FheUint256::encrypt(u128::MAX, &client),
        expect = u128::MAX
    );
    probe!("FheBool", &FheBool::encrypt(true, &client), expect = true);
    probe!("mistaken", &FheUint8::encrypt(201u8, &client), expect = 200);
}

fn keyswitch_32() {
    let mut parameters = V1_8_PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128;
    // A short key is made at once; nothing here needs to be secure.
    parameters.lwe_dimension = LweDimension(32);
    let (client, server) = shortint::gen_keys(parameters);
    key!(&client);
    for run in 0..64 {
        probe!(
            "ks32",
            &client.encrypt(run % 4),
            expect = run % 4,
            at_rotation = &server
        );
    }
    probe!("trivial", &server.create_trivial(2), expect = 2);
}

fn main() {
    note!("version", "test");
    timing!("total", Duration::from_millis(250));
    match std::env::args().nth(1).as_deref() {
        Some("quick") => return lwe("u32", CiphertextModulus::<u32>::new_native(), 1 << 29),
        Some("abort") => {
            lwe("u32", CiphertextModulus::<u32>::new_native(), 1 << 29);
            std::process::abort()
        }
        Some("no slots") => {
            let lwe = LweCiphertext::new(0u64, LweSize(2), CiphertextModulus::new_native());
            return probe!("bare", &lwe);
        }
        _ => {}
    }
    std::thread::scope(|threads| {
        let prime = (1 << 64) - (1 << 32) + 1;
        let (odd, short) = (
            CiphertextModulus::new(prime),
            CiphertextModulus::new(1 << 40),
        );
        threads.spawn(|| lwe("u32", CiphertextModulus::<u32>::new_native(), 1 << 29));
        threads.spawn(|| lwe("u128", CiphertextModulus::<u128>::new_native(), 1 << 125));
        threads.spawn(move || lwe("prime", odd, (prime / 8) as u64));
        threads.spawn(move || lwe("2^40 in u64", short, 1u64 << 37));
    });
    glwe_and_list();
    high_level();
    keyswitch_32();
}
