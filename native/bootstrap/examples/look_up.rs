//! Look-up tables on the kernel, from each of tfhe-rs's three APIs, under one ordinary key.
//!
//! cargo run --release --example look_up

use orpheus_bootstrap::{Bootstrapper, Error};
use tfhe::integer::IntegerCiphertext;
use tfhe::prelude::*;
use tfhe::{ConfigBuilder, FheUint8, generate_keys, integer, set_server_key, shortint};

fn main() -> Result<(), Error> {
    let (client_key, server_key) = generate_keys(ConfigBuilder::default());
    set_server_key(server_key.clone());

    // Each API's key holds that of the API below it.
    let integer_key: &integer::ServerKey = server_key.as_ref();
    let shortint_key: &shortint::ServerKey = integer_key.as_ref();
    let bootstrapper = Bootstrapper::new(shortint_key)?;
    if let Some(reason) = bootstrapper.why_on_tfhe_rs() {
        println!("tfhe-rs runs this key: {reason}");
    }

    // shortint: square sixteen ciphertexts, and go on with tfhe-rs.
    let integer_client: &integer::ClientKey = client_key.as_ref();
    let shortint_client: &shortint::ClientKey = integer_client.as_ref();
    let inputs: Vec<_> = (0..16).map(|m| shortint_client.encrypt(m % 4)).collect();
    let square = shortint_key.generate_lookup_table(|m| m * m % 4);
    let squares = bootstrapper.apply_lookup_table(&inputs, &square)?;
    let sum = shortint_client.decrypt(&shortint_key.add(&squares[1], &squares[3]));
    println!("1² + 3² = {sum} modulo 4");
    assert_eq!(sum, 2);

    // integer: a radix ciphertext is a slice of blocks, of two bits each here.
    let count_ones = shortint_key.generate_lookup_table(|m| m.count_ones().into());
    let mut radix = integer_client.encrypt_radix(0b11_01_10_00_u8, 4);
    bootstrapper.apply_lookup_table_assign(radix.blocks_mut(), &count_ones)?;
    let counts: u8 = integer_client.decrypt_radix(&radix);
    println!("the ones in each block of 11011000: {counts:08b}");
    assert_eq!(counts, 0b10_01_01_00);

    // The high-level API: take the radix ciphertext out, and put it back.
    let byte = FheUint8::encrypt(0b11_01_10_00_u8, &client_key);
    let (mut radix, id, tag, metadata) = byte.into_raw_parts();
    bootstrapper.apply_lookup_table_assign(radix.blocks_mut(), &count_ones)?;
    let byte = FheUint8::from_raw_parts(radix, id, tag, metadata);
    let next: u8 = (byte + 1).decrypt(&client_key);
    println!("the same as an FheUint8, plus one: {next:08b}");
    assert_eq!(next, 0b10_01_01_01);
    Ok(())
}
