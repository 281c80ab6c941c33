//! tfhe-rs's own files. Its versioned formats are slow to compile, so they are instantiated here
//! alone.

use tfhe::safe_serialization::{safe_deserialize, safe_serialize};
use tfhe::{ClientKey, FheUint8};

/// Far above any client key or `FheUint8`.
pub const FILE_BYTES_LIMIT: u64 = 1 << 26;

/// tfhe-rs's reason for a refusal is dropped: it may quote the file, which may hold secrets.
pub fn read_client_key(bytes: &[u8]) -> Option<ClientKey> {
    safe_deserialize(bytes, FILE_BYTES_LIMIT).ok()
}

pub fn uint8_bytes(value: &FheUint8) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    safe_serialize(value, &mut bytes, FILE_BYTES_LIMIT).map_err(std::io::Error::other)?;
    Ok(bytes)
}

/// The keys beside the compute keys that a client key's configuration asks for.
pub fn other_keys(key: &ClientKey) -> Vec<&'static str> {
    let (_, public, compression, squashing, squashed_compression, ..) =
        key.clone().into_raw_parts();
    let kinds = [
        (public.is_some(), "compact public key"),
        (compression.is_some(), "compression key"),
        (squashing.is_some(), "noise squashing key"),
        (squashed_compression.is_some(), "squashed compression key"),
    ];
    let present = kinds.into_iter().filter(|(is_present, _)| *is_present);
    present.map(|(_, name)| name).collect()
}
