//! Times `shortint`'s bootstrap for several sets, all on the same memory filled with random values.
//!
//! The work of a keyswitch and of a blind rotation does not depend on what the keys encrypt, so
//! random ones do; the results decrypt to nothing. It does depend on where the keys lie: on a
//! virtual machine, two copies of one key can differ by several percent for as long as they live.
//! So each set borrows the same two buffers for its turn.

use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

use aligned_vec::{ABox, AVec, CACHELINE_ALIGN};
use tfhe::core_crypto::fft_impl::fft64::c64;
use tfhe::core_crypto::prelude::*;
use tfhe::shortint::ServerKey;
use tfhe::shortint::atomic_pattern::{
    AtomicPatternParameters, AtomicPatternServerKey, KS32AtomicPatternServerKey,
    StandardAtomicPatternServerKey,
};
use tfhe::shortint::ciphertext::MaxDegree;
use tfhe::shortint::parameters::ModulusSwitchType;
use tfhe::shortint::server_key::{ModulusSwitchConfiguration, ShortintBootstrappingKey};

use crate::error::Error;
use crate::set::Set;

#[derive(Clone, Copy)]
struct Entrant {
    set: AtomicPatternParameters,
    is_centered: bool,
}

impl Entrant {
    fn new(set: Set) -> Result<Self, Error> {
        let (set, switch) = match set {
            Set::Classic(set) => (set.into(), set.modulus_switch_noise_reduction_params),
            Set::KeySwitch32(set) => (set.into(), set.modulus_switch_noise_reduction_params),
            Set::MultiBit(_) | Set::Boolean(_) => return Err(Error::NotTimeable),
        };
        let is_centered = match switch {
            ModulusSwitchType::Standard => false,
            ModulusSwitchType::CenteredMeanNoiseReduction => true,
            ModulusSwitchType::DriftTechniqueNoiseReduction(_) => return Err(Error::NotTimeable),
        };
        let entrant = Self { set, is_centered };
        if entrant.is_well_formed() {
            Ok(entrant)
        } else {
            Err(Error::NotTimeable)
        }
    }

    /// Whether tfhe-rs's constructors accept it: a panic in one would free the lent memory.
    fn is_well_formed(&self) -> bool {
        let set = self.set;
        let sizes = [
            set.lwe_dimension().0,
            set.glwe_dimension().0,
            set.ks_level().0,
            set.pbs_level().0,
            set.message_modulus().0 as usize,
            set.carry_modulus().0 as usize,
        ];
        let degree = set.polynomial_size().0;
        sizes.iter().all(|size| (1..=1 << 12).contains(size))
            && degree.is_power_of_two()
            && (32..=1 << 17).contains(&degree)
    }

    fn keyswitch_words(&self) -> usize {
        let set = self.set;
        let rows = set.glwe_dimension().0 * set.polynomial_size().0 * set.ks_level().0;
        rows * (set.lwe_dimension().0 + 1)
    }

    fn fourier_values(&self) -> usize {
        let set = self.set;
        let polynomials = set.pbs_level().0 * (set.glwe_dimension().0 + 1).pow(2);
        set.lwe_dimension().0 * polynomials * set.polynomial_size().0 / 2
    }
}

pub struct Stopwatch {
    entrants: Vec<Entrant>,
    /// As long as the longest keyswitch key.
    words: Vec<u64>,
    /// As long as the longest bootstrap key.
    fourier: AVec<c64>,
    random: Xorshift,
}

impl Stopwatch {
    pub fn new(sets: &[Set]) -> Result<Self, Error> {
        let entrants = sets
            .iter()
            .copied()
            .map(Entrant::new)
            .collect::<Result<Vec<_>, _>>()?;
        let longest = |size: fn(&Entrant) -> usize| entrants.iter().map(size).max().unwrap_or(0);
        let mut random = Xorshift(0x9e37_79b9_7f4a_7c15);
        let words = (0..longest(Entrant::keyswitch_words))
            .map(|_| random.word())
            .collect();
        let values =
            (0..longest(Entrant::fourier_values)).map(|_| c64::new(random.real(), random.real()));
        let fourier = AVec::from_iter(CACHELINE_ALIGN, values);
        Ok(Self {
            entrants,
            words,
            fourier,
            random,
        })
    }

    /// The time of one `apply_lookup_table` of the set at `index`, on this thread.
    pub fn time_bootstrap(&mut self, index: usize) -> Option<Duration> {
        let entrant = *self.entrants.get(index)?;
        // SAFETY: the key is neither dropped nor kept past this call, and the buffers are not
        // touched meanwhile.
        let server = unsafe { self.borrowed_server_key(entrant) };
        let table = server.generate_lookup_table(|message| message);
        // shortint skips the bootstrap of a trivial ciphertext, so this one gets a mask.
        let mut ciphertext = server.create_trivial(0);
        ciphertext.ct.as_mut().fill_with(|| self.random.word());
        ciphertext.set_noise_level_to_nominal();

        let start = Instant::now();
        server.apply_lookup_table_assign(&mut ciphertext, &table);
        Some(start.elapsed())
    }

    /// shortint's keys own their memory, so a loan of the buffers has to pass for ownership.
    ///
    /// # Safety
    /// The result must never be dropped, and the buffers must be left alone while it is in use.
    /// `entrant` must be one of `self.entrants`, for which the buffers are long enough.
    unsafe fn borrowed_server_key(&mut self, entrant: Entrant) -> ManuallyDrop<ServerKey> {
        let set = entrant.set;
        let keys = match set {
            AtomicPatternParameters::KeySwitch32(ks32) => {
                AtomicPatternServerKey::KeySwitch32(KS32AtomicPatternServerKey {
                    key_switching_key: unsafe {
                        self.keyswitch_key(entrant, ks32.post_keyswitch_ciphertext_modulus)
                    },
                    bootstrapping_key: unsafe { self.bootstrap_key(entrant) },
                    ciphertext_modulus: set.ciphertext_modulus(),
                })
            }
            AtomicPatternParameters::Standard(_) => {
                AtomicPatternServerKey::Standard(StandardAtomicPatternServerKey {
                    key_switching_key: unsafe {
                        self.keyswitch_key(entrant, set.ciphertext_modulus())
                    },
                    bootstrapping_key: unsafe { self.bootstrap_key(entrant) },
                    pbs_order: set.encryption_key_choice().into(),
                })
            }
        };
        let (message, carry) = (set.message_modulus(), set.carry_modulus());
        ManuallyDrop::new(ServerKey::from_raw_parts(
            keys,
            message,
            carry,
            MaxDegree::from_msg_carry_modulus(message, carry),
            set.max_noise_level(),
        ))
    }

    /// # Safety
    /// As for `borrowed_server_key`. `Word` is `u32` or `u64`.
    unsafe fn keyswitch_key<Word: UnsignedInteger>(
        &mut self,
        entrant: Entrant,
        modulus: CiphertextModulus<Word>,
    ) -> LweKeyswitchKeyOwned<Word> {
        let (set, length) = (entrant.set, entrant.keyswitch_words());
        LweKeyswitchKey::from_container(
            unsafe { Vec::from_raw_parts(self.words.as_mut_ptr().cast(), length, length) },
            set.ks_base_log(),
            set.ks_level(),
            set.lwe_dimension().to_lwe_size(),
            modulus,
        )
    }

    /// # Safety
    /// As for `borrowed_server_key`.
    unsafe fn bootstrap_key<Word: UnsignedInteger>(
        &mut self,
        entrant: Entrant,
    ) -> ShortintBootstrappingKey<Word> {
        let set = entrant.set;
        let values: *mut [c64] = &mut self.fourier[..entrant.fourier_values()];
        ShortintBootstrappingKey::Classic {
            bsk: FourierLweBootstrapKey::from_container(
                unsafe { ABox::from_raw_parts(CACHELINE_ALIGN, values) },
                set.lwe_dimension(),
                set.glwe_dimension().to_glwe_size(),
                set.polynomial_size(),
                set.pbs_base_log(),
                set.pbs_level(),
            ),
            modulus_switch_noise_reduction_key: if entrant.is_centered {
                ModulusSwitchConfiguration::CenteredMeanNoiseReduction
            } else {
                ModulusSwitchConfiguration::Standard
            },
        }
    }
}

/// Statistically even, and no secret depends on it.
struct Xorshift(u64);

impl Xorshift {
    fn word(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    fn real(&mut self) -> f64 {
        self.word() as i64 as f64 / i64::MAX as f64
    }
}
