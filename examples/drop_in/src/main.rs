//! An ordinary tfhe-rs program. Its only tie to ORPHEUS is `parameters.rs`, the output of
//!
//! ```text
//! orpheus parameter_generation tfhe-rs reference cjp 2^-128 16 --message-modulus 4 --format rust
//! ```
//!
//! Run it as `drop_in uint8`, `drop_in kreyvium` or `drop_in aes`. A wrong result is a panic.

mod parameters;

use std::process::ExitCode;
use std::time::Instant;

use parameters::ORPHEUS_PARAMETERS;
use tfhe::prelude::*;
use tfhe::shortint::{ClientKey, ServerKey};
use tfhe::transciphering::{
    AesFheRoundKeys, AesFheState, AesPlainKey, KreyviumFheState, KreyviumPlainKey,
    KreyviumPlainState, StreamCipher, Transcipherer,
};
use tfhe::{ConfigBuilder, FheUint8};

fn main() -> ExitCode {
    let run = match std::env::args().nth(1).as_deref() {
        Some("uint8") => uint8,
        Some("kreyvium") => kreyvium,
        Some("aes") => aes,
        _ => {
            eprintln!("usage: drop_in uint8|kreyvium|aes");
            return ExitCode::from(2);
        }
    };
    let start = Instant::now();
    run();
    println!("right, in {:.0?} with key generation", start.elapsed());
    ExitCode::SUCCESS
}

fn uint8() {
    let config = ConfigBuilder::with_custom_parameters(ORPHEUS_PARAMETERS).build();
    let (client, server) = tfhe::generate_keys(config);
    tfhe::set_server_key(server);

    for (a, b) in [(201_u8, 87_u8), (3, 255)] {
        let (x, y) = (FheUint8::encrypt(a, &client), FheUint8::encrypt(b, &client));
        for (name, encrypted, expected) in [
            ("+", &x + &y, a.wrapping_add(b)),
            ("-", &x - &y, a.wrapping_sub(b)),
            ("*", &x * &y, a.wrapping_mul(b)),
            ("^", &x ^ &y, a ^ b),
            ("max", x.max(&y), a.max(b)),
        ] {
            let decrypted: u8 = encrypted.decrypt(&client);
            println!("{a} {name} {b} = {decrypted}");
            assert_eq!(decrypted, expected);
        }
    }
}

/// The first 64 bits of keystream, against tfhe-rs's Kreyvium in the clear.
fn kreyvium() {
    let (key, iv) = (*b"a key of 128 bit", *b"and a nonce, too");
    let expected = KreyviumPlainState::new(key, iv)
        .next_keystream_bits(64)
        .expect("a fresh cipher has keystream");

    let (client, server) = tfhe::shortint::gen_keys(ORPHEUS_PARAMETERS);
    let encrypted_key = KreyviumPlainKey::from(key).encrypt(&client);
    let cipher = KreyviumFheState::new(encrypted_key, iv, &server);
    check_keystream(cipher, &client, &server, &expected);
}

/// One block of AES-128 in counter mode, against the example of FIPS 197, appendix C.1.
fn aes() {
    let key = 0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0f_u128;
    let counter = 0x0011_2233_4455_6677_8899_aabb_ccdd_eeff_u128;
    let expected = 0x69c4_e0d8_6a7b_0430_d8cd_b780_70b4_c55a_u128.to_be_bytes();

    let (client, server) = tfhe::shortint::gen_keys(ORPHEUS_PARAMETERS);
    let round_keys = AesFheRoundKeys::new(&server, &AesPlainKey::from(key).encrypt(&client));
    let cipher = AesFheState::new(round_keys, counter);
    check_keystream(cipher, &client, &server, &expected);
}

fn check_keystream(
    mut cipher: impl Transcipherer,
    client: &ClientKey,
    server: &ServerKey,
    expected: &[u8],
) {
    let keystream = cipher
        .next_keystream_bits(server, 8 * expected.len())
        .expect("a fresh cipher has keystream");
    let mut bytes = vec![0_u8; expected.len()];
    for (position, bit) in keystream.iter().enumerate() {
        bytes[position / 8] |= (client.decrypt(bit) as u8 & 1) << (position % 8);
    }
    println!("keystream {bytes:02x?}");
    assert_eq!(bytes, expected);
}
