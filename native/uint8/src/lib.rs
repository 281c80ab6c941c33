//! What a client needs of tfhe-rs around a conversion to `FheUint8`, in tfhe-rs's own files.
//! Those formats are slow to compile, so this crate depends on nothing else of ORPHEUS.

use std::io::Read;

use tfhe::integer::IntegerCiphertext;
use tfhe::safe_serialization::{safe_deserialize, safe_serialize};
use tfhe::{ClientKey, CompressedServerKey, ConfigBuilder, FheUint8};

/// Far above any `FheUint8`. It bounds what a damaged length can allocate.
const VALUE_BYTES_LIMIT: u64 = 1 << 26;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "is no FheUint8 of tfhe-rs, or is cut short: give the output of `orpheus aes convert`, \
         or values that were saved one after another with safe_serialize"
    )]
    Unreadable,
    #[error("is under another tfhe-rs key, or is damaged: use the key that it was converted to")]
    OtherKey,
}

/// A new key on tfhe-rs's default parameters.
pub fn generate() -> ClientKey {
    ClientKey::generate(ConfigBuilder::default())
}

pub fn client_key_bytes(key: &ClientKey) -> Vec<u8> {
    let mut bytes = Vec::new();
    safe_serialize(key, &mut bytes, u64::MAX).expect("memory takes any key");
    bytes
}

/// The `CompressedServerKey` with which a tfhe-rs program computes on this key's values.
pub fn server_key_bytes(key: &ClientKey) -> Vec<u8> {
    let (server_key, mut bytes) = (CompressedServerKey::new(key), Vec::new());
    safe_serialize(&server_key, &mut bytes, u64::MAX).expect("memory takes any key");
    bytes
}

/// Reads one value and decrypts it.
///
/// tfhe-rs would decrypt another key's value to a random byte, or panic on its shape. Here each
/// block must decrypt to at most the degree that it states, which a random one seldom does.
pub fn decrypt_next(key: &ClientKey, source: &mut dyn Read) -> Result<u8, Refusal> {
    let value: FheUint8 =
        safe_deserialize(source, VALUE_BYTES_LIMIT).map_err(|_| Refusal::Unreadable)?;
    let integer: &tfhe::integer::ClientKey = key.as_ref();
    let shortint: &tfhe::shortint::ClientKey = integer.as_ref();
    let (set, (radix, ..)) = (shortint.parameters(), value.into_raw_parts());
    let mut byte = 0u8;
    for block in radix.blocks().iter().rev() {
        let has_the_keys_shape = block.ct.as_ref().len()
            == shortint.encryption_key().as_ref().len() + 1
            && block.ct.ciphertext_modulus() == set.ciphertext_modulus()
            && block.message_modulus == set.message_modulus()
            && block.carry_modulus == set.carry_modulus();
        let digit = has_the_keys_shape.then(|| shortint.decrypt_message_and_carry(block));
        let digit = digit.filter(|&digit| digit <= block.degree.get());
        let higher = byte.wrapping_mul(set.message_modulus().0 as u8);
        byte = higher.wrapping_add(digit.ok_or(Refusal::OtherKey)? as u8);
    }
    Ok(byte)
}
