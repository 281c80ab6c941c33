//! Times `shortint`'s bootstrap under keys of the right shape filled with random values.
//!
//! The work of a keyswitch and of a blind rotation does not depend on what the keys encrypt, and
//! real keys take minutes at large sizes. The results decrypt to nothing.

use std::time::{Duration, Instant};

use tfhe::core_crypto::prelude::*;
use tfhe::shortint::atomic_pattern::{
    AtomicPatternParameters, AtomicPatternServerKey, KS32AtomicPatternServerKey,
    StandardAtomicPatternServerKey,
};
use tfhe::shortint::ciphertext::MaxDegree;
use tfhe::shortint::parameters::ModulusSwitchType;
use tfhe::shortint::server_key::{
    LookupTableOwned, ModulusSwitchConfiguration, ShortintBootstrappingKey,
};
use tfhe::shortint::{Ciphertext, ServerKey};

use crate::{Error, Set};

pub struct Stopwatch {
    server: ServerKey,
    table: LookupTableOwned,
    ciphertext: Ciphertext,
}

impl Stopwatch {
    /// With random keys: quick to make, good for timing only.
    pub fn with_random_keys(set: Set) -> Result<Self, Error> {
        let (parameters, keys): (AtomicPatternParameters, _) = match set {
            Set::Classic(set) => {
                let keys = StandardAtomicPatternServerKey::from_raw_parts(
                    keyswitch_key(set.into(), set.ciphertext_modulus),
                    bootstrap_key(set.into(), set.modulus_switch_noise_reduction_params)?,
                    set.encryption_key_choice.into(),
                );
                (set.into(), AtomicPatternServerKey::Standard(keys))
            }
            Set::KeySwitch32(set) => {
                let keys = KS32AtomicPatternServerKey::from_raw_parts(
                    keyswitch_key(set.into(), set.post_keyswitch_ciphertext_modulus),
                    bootstrap_key(set.into(), set.modulus_switch_noise_reduction_params)?,
                    set.ciphertext_modulus,
                );
                (set.into(), AtomicPatternServerKey::KeySwitch32(keys))
            }
            Set::MultiBit(_) | Set::Boolean(_) => return Err(Error::NotTimeable),
        };
        let (message, carry) = (parameters.message_modulus(), parameters.carry_modulus());
        Ok(Self::new(ServerKey::from_raw_parts(
            keys,
            message,
            carry,
            MaxDegree::from_msg_carry_modulus(message, carry),
            parameters.max_noise_level(),
        )))
    }

    /// With keys from `gen_keys`, to show that random ones take the same time.
    pub fn with_real_keys(set: Set) -> Result<Self, Error> {
        let parameters: AtomicPatternParameters = match set {
            Set::Classic(set) => set.into(),
            Set::KeySwitch32(set) => set.into(),
            Set::MultiBit(_) | Set::Boolean(_) => return Err(Error::NotTimeable),
        };
        Ok(Self::new(tfhe::shortint::gen_keys(parameters).1))
    }

    fn new(server: ServerKey) -> Self {
        // shortint skips the bootstrap of a trivial ciphertext, so this one gets a mask.
        let mut ciphertext = server.create_trivial(0);
        for (word, random) in ciphertext.ct.as_mut().iter_mut().zip(random_words()) {
            *word = random;
        }
        ciphertext.set_noise_level_to_nominal();
        let table = server.generate_lookup_table(|message| message);
        Self {
            server,
            table,
            ciphertext,
        }
    }

    /// The time of one `apply_lookup_table`, on this thread. Each output is the next input.
    pub fn time_bootstrap(&mut self) -> Duration {
        let start = Instant::now();
        self.server
            .apply_lookup_table_assign(&mut self.ciphertext, &self.table);
        start.elapsed()
    }
}

/// A xorshift stream: statistically even, and no secret depends on it.
fn random_words() -> impl Iterator<Item = u64> {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    std::iter::repeat_with(move || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state
    })
}

fn keyswitch_key<Word: UnsignedInteger + CastFrom<u64>>(
    set: AtomicPatternParameters,
    modulus: CiphertextModulus<Word>,
) -> LweKeyswitchKeyOwned<Word> {
    let mut key = LweKeyswitchKey::new(
        Word::ZERO,
        set.ks_base_log(),
        set.ks_level(),
        set.glwe_dimension()
            .to_equivalent_lwe_dimension(set.polynomial_size()),
        set.lwe_dimension(),
        modulus,
    );
    for (word, random) in key.as_mut().iter_mut().zip(random_words()) {
        *word = Word::cast_from(random);
    }
    key
}

fn bootstrap_key<Word: UnsignedInteger>(
    set: AtomicPatternParameters,
    switch: ModulusSwitchType,
) -> Result<ShortintBootstrappingKey<Word>, Error> {
    let modulus_switch_noise_reduction_key = match switch {
        ModulusSwitchType::Standard => ModulusSwitchConfiguration::Standard,
        ModulusSwitchType::CenteredMeanNoiseReduction => {
            ModulusSwitchConfiguration::CenteredMeanNoiseReduction
        }
        ModulusSwitchType::DriftTechniqueNoiseReduction(_) => return Err(Error::NotTimeable),
    };
    let mut bsk = FourierLweBootstrapKey::new(
        set.lwe_dimension(),
        set.glwe_dimension().to_glwe_size(),
        set.polynomial_size(),
        set.pbs_base_log(),
        set.pbs_level(),
    );
    for (value, random) in bsk.as_mut_view().data().iter_mut().zip(random_words()) {
        value.re = f64::from(random as i32) / f64::from(i32::MAX);
        value.im = f64::from((random >> 32) as i32) / f64::from(i32::MAX);
    }
    Ok(ShortintBootstrappingKey::Classic {
        bsk,
        modulus_switch_noise_reduction_key,
    })
}
