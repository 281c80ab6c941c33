//! New parameters over the secrets that stored ciphertexts are under.

use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use tfhe::core_crypto::prelude::*;
use tfhe::integer::compression_keys::CompressionPrivateKeys;
use tfhe::shortint::AtomicPatternParameters;
use tfhe::shortint::client_key::atomic_pattern::{
    AtomicPatternClientKey, KS32AtomicPatternClientKey, StandardAtomicPatternClientKey,
};
use tfhe::shortint::parameters::ShortintKeySwitchingParameters;
use tfhe::{Config, integer, shortint};

const REMEDY: &str = "search the new set with `orpheus configuration --keep`, and give it the whole old configuration";

/// A client key that can move to other parameters.
pub trait Rekey: Sized {
    /// A `Config` for the high-level API, and a parameter set below it.
    type Parameters;
    type ServerKey;

    #[doc(hidden)]
    fn rekeyed(&self, parameters: Self::Parameters) -> Result<Self, Error>;

    #[doc(hidden)]
    fn server_key(&self) -> Self::ServerKey;
}

/// Keys for `parameters`, under which the old key's ciphertexts go on computing.
///
/// The encryption key stays, so the old client key goes on encrypting and decrypting. So do the
/// secrets of compressed lists and of the public key. The short secret stays if its dimension does.
///
/// # Errors
/// If some kind of stored ciphertext would be lost. Sets from `orpheus configuration --keep` lose
/// none, and only their failure claim covers the old ciphertexts.
pub fn rekey<Key: Rekey>(
    old: &Key,
    parameters: impl Into<Key::Parameters>,
) -> Result<(Key, Key::ServerKey), Error> {
    let client_key = old.rekeyed(parameters.into())?;
    let server_key = client_key.server_key();
    Ok((client_key, server_key))
}

fn same<T: PartialEq + std::fmt::Debug>(what: &str, old: T, new: T) -> Result<(), Error> {
    ensure!(
        old == new,
        "stored ciphertexts have the {what} {old:?}, and the new parameters {new:?}: {REMEDY}"
    );
    Ok(())
}

/// Ciphertexts that were stored after their modulus switch are under the short secret. tfhe-rs
/// refuses them under another dimension, but would misread them under another secret of the same.
fn short_secret<W: UnsignedInteger>(
    old: LweSecretKeyOwned<W>,
    fresh: LweSecretKeyOwned<W>,
) -> LweSecretKeyOwned<W> {
    match old.lwe_dimension() == fresh.lwe_dimension() {
        true => old,
        false => fresh,
    }
}

impl Rekey for shortint::ClientKey {
    type Parameters = AtomicPatternParameters;
    type ServerKey = shortint::ServerKey;

    fn rekeyed(&self, new: AtomicPatternParameters) -> Result<Self, Error> {
        let Some(old) = self.parameters().ap_parameters() else {
            return Err(Error::Invalid("a WoP key has no set to move from".into()));
        };
        // A ciphertext carries its atomic pattern, and tfhe-rs does not mix two in a list.
        same("atomic pattern", old.atomic_pattern(), new.atomic_pattern())?;
        let moduli = |set: AtomicPatternParameters| {
            (
                set.message_modulus(),
                set.carry_modulus(),
                set.ciphertext_modulus(),
            )
        };
        same("moduli", moduli(old), moduli(new))?;
        let ring = |set: AtomicPatternParameters| (set.glwe_dimension(), set.polynomial_size());
        same("ring", ring(old), ring(new))?;
        if old.encryption_key_choice() == EncryptionKeyChoice::Small {
            same("dimension", old.lwe_dimension(), new.lwe_dimension())?;
        }
        let atomic_pattern = match (self.atomic_pattern.clone(), Self::new(new).atomic_pattern) {
            (AtomicPatternClientKey::Standard(old), AtomicPatternClientKey::Standard(fresh)) => {
                let ((long, short, ..), (_, fresh, set, wop)) =
                    (old.into_raw_parts(), fresh.into_raw_parts());
                let short = short_secret(short, fresh);
                AtomicPatternClientKey::Standard(StandardAtomicPatternClientKey::from_raw_parts(
                    long, short, set, wop,
                ))
            }
            (
                AtomicPatternClientKey::KeySwitch32(old),
                AtomicPatternClientKey::KeySwitch32(fresh),
            ) => {
                let ((long, short, _), (_, fresh, set)) =
                    (old.into_raw_parts(), fresh.into_raw_parts());
                let short = short_secret(short, fresh);
                AtomicPatternClientKey::KeySwitch32(KS32AtomicPatternClientKey::from_raw_parts(
                    long, short, set,
                ))
            }
            _ => unreachable!("the atomic patterns are the same"),
        };
        Ok(Self { atomic_pattern })
    }

    fn server_key(&self) -> shortint::ServerKey {
        shortint::ServerKey::new(self)
    }
}

impl Rekey for integer::ClientKey {
    type Parameters = AtomicPatternParameters;
    type ServerKey = integer::ServerKey;

    fn rekeyed(&self, new: AtomicPatternParameters) -> Result<Self, Error> {
        let own: &shortint::ClientKey = self.as_ref();
        own.rekeyed(new).map(Self::from_raw_parts)
    }

    fn server_key(&self) -> integer::ServerKey {
        integer::ServerKey::new_radix_server_key(self)
    }
}

/// The fresh side key, over the old one's secret if there was one.
fn side_key<T>(
    what: &str,
    (old, fresh): (Option<T>, Option<T>),
    merge: impl FnOnce(T, T) -> Result<T, Error>,
) -> Result<Option<T>, Error> {
    match (old, fresh) {
        (Some(old), Some(fresh)) => merge(old, fresh).map(Some),
        (None, fresh) => Ok(fresh),
        (Some(_), None) => Err(Error::Invalid(format!(
            "the old key has {what}, and the new configuration has none: {REMEDY}"
        ))),
    }
}

type PublicKey = (
    integer::CompactPrivateKey<Vec<u64>>,
    ShortintKeySwitchingParameters,
);

fn public_key((old, _): PublicKey, (fresh, casting): PublicKey) -> Result<PublicKey, Error> {
    let ((secret, was), set) = (old.into_raw_parts().into_raw_parts(), fresh.parameters());
    same(
        "public key's dimension",
        was.encryption_lwe_dimension,
        set.encryption_lwe_dimension,
    )?;
    let key = shortint::CompactPrivateKey::from_raw_parts(secret, set);
    let key = key.map_err(|error| Error::Invalid(error.to_string()))?;
    Ok((integer::CompactPrivateKey::from_raw_parts(key), casting))
}

fn compression(
    old: CompressionPrivateKeys,
    fresh: CompressionPrivateKeys,
) -> Result<CompressionPrivateKeys, Error> {
    let (old, mut keys) = (
        old.into_raw_parts().post_packing_ks_key,
        fresh.into_raw_parts(),
    );
    let ring = |key: &GlweSecretKeyOwned<u64>| (key.glwe_dimension(), key.polynomial_size());
    same("packing ring", ring(&old), ring(&keys.post_packing_ks_key))?;
    keys.post_packing_ks_key = old;
    Ok(CompressionPrivateKeys::from_raw_parts(keys))
}

impl Rekey for tfhe::ClientKey {
    type Parameters = Config;
    type ServerKey = tfhe::ServerKey;

    fn rekeyed(&self, config: Config) -> Result<Self, Error> {
        let (key, public, packing, squashing, _, rerandomization, oprf, transciphering, tag) =
            self.clone().into_raw_parts();
        ensure!(
            squashing.is_none() && transciphering.is_none(),
            "the old key squashes noise or transciphers, and no search covers those keys: keep the old set"
        );
        let fresh = Self::generate(config).into_raw_parts();
        let (new, old_n) = (fresh.0.parameters(), key.parameters().lwe_dimension());
        // A seed then gives the same random numbers as before, where it can.
        let oprf = oprf.filter(|_| fresh.6.is_some() && old_n == new.lwe_dimension());
        Ok(Self::from_raw_parts(
            key.rekeyed(new)?,
            side_key("a public key", (public, fresh.1), public_key)?,
            side_key("compression", (packing, fresh.2), compression)?,
            fresh.3,
            fresh.4,
            side_key("re-randomization", (rerandomization, fresh.5), |_, new| {
                Ok(new)
            })?,
            oprf.or(fresh.6),
            fresh.7,
            tag,
        ))
    }

    fn server_key(&self) -> tfhe::ServerKey {
        self.generate_server_key()
    }
}
