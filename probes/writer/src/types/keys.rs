//! Secret keys, and the server keys of `at_rotation = ...`.

use tfhe::core_crypto::prelude::*;
use tfhe::shortint::client_key::atomic_pattern::AtomicPatternClientKey;
use tfhe::{integer, shortint};

use super::parameters::{Notes, describe};

type Secret = Result<Vec<i16>, String>;

pub trait SecretKeys {
    fn secrets(&self) -> Vec<Secret>;

    fn notes(&self) -> Notes {
        Notes::new()
    }
}

fn signed<T: UnsignedInteger>(coefficients: &[T]) -> Secret {
    let narrow = |&coefficient: &T| {
        let unused = 128 - T::BITS;
        let bits: u128 = coefficient.cast_into();
        i16::try_from((bits << unused) as i128 >> unused)
            .map_err(|_| "a secret key's coefficients must fit 16 signed bits".to_owned())
    };
    coefficients.iter().map(narrow).collect()
}

impl<C: Container<Element: UnsignedInteger>> SecretKeys for LweSecretKey<C> {
    fn secrets(&self) -> Vec<Secret> {
        vec![signed(self.as_ref())]
    }
}

impl<C: Container<Element: UnsignedInteger>> SecretKeys for GlweSecretKey<C> {
    fn secrets(&self) -> Vec<Secret> {
        vec![signed(self.as_ref())]
    }
}

impl SecretKeys for shortint::ClientKey {
    fn notes(&self) -> Notes {
        self.parameters()
            .ap_parameters()
            .map(describe)
            .unwrap_or_default()
    }

    fn secrets(&self) -> Vec<Secret> {
        match &self.atomic_pattern {
            AtomicPatternClientKey::Standard(key) => vec![
                signed(key.small_lwe_secret_key().as_ref()),
                signed(key.large_lwe_secret_key().as_ref()),
            ],
            AtomicPatternClientKey::KeySwitch32(key) => vec![
                signed(key.small_lwe_secret_key().as_ref()),
                signed(key.large_lwe_secret_key().as_ref()),
            ],
        }
    }
}

/// Key types that hold the next lower layer's key.
macro_rules! wrapped {
    ($($outer:ty => $inner:ty),*) => {$(
        impl SecretKeys for $outer {
            fn secrets(&self) -> Vec<Secret> {
                AsRef::<$inner>::as_ref(self).secrets()
            }

            fn notes(&self) -> Notes {
                AsRef::<$inner>::as_ref(self).notes()
            }
        }
    )*};
}
wrapped!(
    integer::ClientKey => shortint::ClientKey,
    integer::RadixClientKey => integer::ClientKey,
    tfhe::ClientKey => integer::ClientKey
);

pub trait ServerKey {
    fn shortint(&self) -> &shortint::ServerKey;
}

impl ServerKey for shortint::ServerKey {
    fn shortint(&self) -> &shortint::ServerKey {
        self
    }
}

impl ServerKey for integer::ServerKey {
    fn shortint(&self) -> &shortint::ServerKey {
        self.as_ref()
    }
}

impl ServerKey for tfhe::ServerKey {
    fn shortint(&self) -> &shortint::ServerKey {
        AsRef::<integer::ServerKey>::as_ref(self).as_ref()
    }
}
