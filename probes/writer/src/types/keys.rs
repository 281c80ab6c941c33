//! The secret keys of `key!`.

use tfhe::core_crypto::prelude::*;

use crate::keys::{ClientKey, secrets_of};
use crate::parameters::{Notes, describe};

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

impl<Key: ClientKey> SecretKeys for Key {
    fn secrets(&self) -> Vec<Secret> {
        let secrets = secrets_of(self.shortint());
        secrets.iter().map(|secret| signed(secret)).collect()
    }

    fn notes(&self) -> Notes {
        let set = self.shortint().parameters().ap_parameters();
        set.map(describe).unwrap_or_default()
    }
}
