//! What a client needs of tfhe-rs around a conversion to `FheUint8`, in tfhe-rs's own files.
//! Those formats are slow to compile, so this crate depends on nothing else of ORPHEUS.

mod place;

use std::io::Read;

use tfhe::integer::IntegerCiphertext;
use tfhe::safe_serialization::{safe_deserialize, safe_serialize};
use tfhe::{ClientKey, CompressedServerKey, ConfigBuilder, FheUint8};

pub use place::Place;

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
    #[error("has {0} bits, and an FheUint8 has 8: cast it to FheUint8, or decrypt it with tfhe-rs")]
    Width(usize),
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
pub fn decrypt_next(key: &ClientKey, source: &mut dyn Read) -> Result<u8, Refusal> {
    decrypt(key, read_next(source)?)
}

pub fn read_next(source: &mut dyn Read) -> Result<FheUint8, Refusal> {
    safe_deserialize(source, VALUE_BYTES_LIMIT).map_err(|_| Refusal::Unreadable)
}

/// tfhe-rs loads an integer of any width as an `FheUint8`, and would decrypt its lowest byte.
pub fn decrypt(key: &ClientKey, value: FheUint8) -> Result<u8, Refusal> {
    let integer: &tfhe::integer::ClientKey = key.as_ref();
    let shortint: &tfhe::shortint::ClientKey = integer.as_ref();
    let (base, (radix, ..)) = (
        shortint.parameters().message_modulus().0,
        value.into_raw_parts(),
    );
    let mut byte = 0u64;
    for block in radix.blocks().iter().rev() {
        let digit = digit(shortint, block).ok_or(Refusal::OtherKey)?;
        byte = byte.wrapping_mul(base).wrapping_add(digit);
    }
    match radix.blocks().len() * base.ilog2() as usize {
        8 => Ok(byte as u8),
        bits => Err(Refusal::Width(bits)),
    }
}

/// tfhe-rs would decrypt another key's block to a random digit, or panic on its shape. Here it must
/// keep to the degree and the noise level that it states, which a random phase seldom does.
fn digit(key: &tfhe::shortint::ClientKey, block: &tfhe::shortint::Ciphertext) -> Option<u64> {
    let set = key.parameters();
    let has_the_keys_shape = block.ct.as_ref().len() == key.encryption_key().as_ref().len() + 1
        && block.ct.ciphertext_modulus() == set.ciphertext_modulus()
        && block.message_modulus == set.message_modulus()
        && block.carry_modulus == set.carry_modulus();
    let digit = has_the_keys_shape.then(|| key.decrypt_message_and_carry(block))?;
    let step = (1 << 63) / (set.message_modulus().0 * set.carry_modulus().0);
    let error = key
        .decrypt_no_decode(block)
        .0
        .wrapping_sub(digit.wrapping_mul(step)) as i64;
    // The set claims that this multiple of the block still decrypts.
    let room = set.max_noise_level().get() / block.noise_level().get().max(1);
    let is_quiet = error.unsigned_abs() <= step / 2 / room.max(1);
    (digit <= block.degree.get() && is_quiet).then_some(digit)
}
