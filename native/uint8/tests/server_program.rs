//! An ordinary tfhe-rs server loads the keys made here, and its results are decrypted.

use orpheus_uint8::{Place, Refusal, decrypt, decrypt_next, generate, server_key_bytes};
use tfhe::integer::IntegerCiphertext;
use tfhe::prelude::*;
use tfhe::safe_serialization::{safe_deserialize, safe_serialize};
use tfhe::{CompressedServerKey, FheUint4, FheUint8, FheUint16};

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

#[test]
fn an_integer_of_another_width_is_refused() {
    let (key, mut file) = (generate(), Vec::new());
    safe_serialize(&FheUint16::encrypt(0x1234u16, &key), &mut file, 1 << 26).unwrap();
    safe_serialize(&FheUint4::encrypt(5u8, &key), &mut file, 1 << 26).unwrap();
    let mut rest = &file[..];
    for width in [16, 4] {
        let refusal = decrypt_next(&key, &mut rest);
        assert!(matches!(refusal, Err(Refusal::Width(bits)) if bits == width));
    }
}

/// Another key's phase is uniform, and passes the degree alone once in eight blocks.
#[test]
fn a_block_far_from_its_message_is_refused() {
    let key = generate();
    let shifted = |error: u64| {
        let (mut radix, id, tag, metadata) = FheUint8::encrypt(9u8, &key).into_raw_parts();
        let body = radix.blocks_mut()[0].ct.get_mut_body().data;
        *body = body.wrapping_add(error);
        decrypt(&key, FheUint8::from_raw_parts(radix, id, tag, metadata))
    };
    // Half a step is 2^58, and the set allows five times a fresh block.
    assert_eq!(shifted(1 << 55).unwrap(), 9);
    assert!(matches!(shifted(1 << 56), Err(Refusal::OtherKey)));
}

#[test]
fn a_value_loses_its_place_when_it_changes() {
    let place = Place {
        index: 3,
        is_last: false,
    };
    let mut value = FheUint8::encrypt(9u8, &generate());
    assert_eq!(Place::of(&value), None);
    place.mark(&mut value);
    assert_eq!(Place::of(&value), Some(place));
    let (mut radix, id, tag, metadata) = value.into_raw_parts();
    *radix.blocks_mut()[2].ct.get_mut_body().data ^= 1 << 59;
    assert_eq!(
        Place::of(&FheUint8::from_raw_parts(radix, id, tag, metadata)),
        None
    );
}
