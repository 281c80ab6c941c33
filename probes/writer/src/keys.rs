//! The client keys of tfhe-rs's layers.

use tfhe::shortint::client_key::atomic_pattern::AtomicPatternClientKey;
use tfhe::{integer, shortint};

/// The client key of `shortint`, of `integer` or of the high-level API.
pub trait ClientKey {
    fn shortint(&self) -> &shortint::ClientKey;
}

impl ClientKey for shortint::ClientKey {
    fn shortint(&self) -> &shortint::ClientKey {
        self
    }
}

/// Key types that hold the next lower layer's key.
macro_rules! wrapped {
    ($($outer:ty => $inner:ty),*) => {$(
        impl ClientKey for $outer {
            fn shortint(&self) -> &shortint::ClientKey {
                AsRef::<$inner>::as_ref(self).shortint()
            }
        }
    )*};
}
wrapped!(
    integer::ClientKey => shortint::ClientKey,
    integer::RadixClientKey => integer::ClientKey,
    tfhe::ClientKey => integer::ClientKey
);

/// The short secret, and the long one.
pub fn secrets_of(key: &shortint::ClientKey) -> [Vec<u64>; 2] {
    match &key.atomic_pattern {
        AtomicPatternClientKey::Standard(key) => [
            key.small_lwe_secret_key().as_ref().to_vec(),
            key.large_lwe_secret_key().as_ref().to_vec(),
        ],
        AtomicPatternClientKey::KeySwitch32(key) => [
            Vec::from_iter(
                key.small_lwe_secret_key()
                    .as_ref()
                    .iter()
                    .map(|&bit| bit.into()),
            ),
            key.large_lwe_secret_key().as_ref().to_vec(),
        ],
    }
}
