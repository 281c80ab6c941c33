//! An ordinary tfhe-rs server loads the keys made here, and its results are decrypted.

use orpheus_uint8::{decrypt_next, generate, server_key_bytes};
use tfhe::prelude::*;
use tfhe::safe_serialization::{safe_deserialize, safe_serialize};
use tfhe::{CompressedServerKey, FheUint8};

#[test]
fn what_a_server_computes_is_decrypted() {
    let key = generate();
    let server: CompressedServerKey =
        safe_deserialize(&server_key_bytes(&key)[..], 1 << 30).unwrap();
    tfhe::set_server_key(server.decompress());
    let (a, b) = (
        FheUint8::encrypt(201u8, &key),
        FheUint8::encrypt(94u8, &key),
    );
    // The last two state lower degrees than a fresh value does.
    let results = [&a + &b, &a & 0x11u8, FheUint8::encrypt_trivial(6u8)];
    let mut file = Vec::new();
    for value in &results {
        safe_serialize(value, &mut file, 1 << 26).unwrap();
    }
    let mut rest = &file[..];
    let bytes = results.map(|_| decrypt_next(&key, &mut rest).unwrap());
    assert_eq!((bytes, rest.len()), ([39, 1, 6], 0));
}
