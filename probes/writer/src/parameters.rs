//! A client key's parameters as a set of the pattern `cjp`, from which noise can be predicted.

use tfhe::core_crypto::prelude::{DynamicDistribution, UnsignedInteger};
use tfhe::shortint::parameters::{
    AtomicPatternParameters, EncryptionKeyChoice, ModulusSwitchType, PBSParameters,
};

pub type Notes = Vec<(String, String)>;

pub fn describe(set: AtomicPatternParameters) -> Notes {
    let mut notes = noise(
        "pbs",
        set.glwe_noise_distribution(),
        set.ciphertext_modulus().into_modulus_log().0,
    );
    let (switch, keyswitch_bits, grouping) = match set {
        AtomicPatternParameters::KeySwitch32(own) => {
            let log2_q = own.post_keyswitch_ciphertext_modulus.into_modulus_log().0;
            notes.extend(noise("ks", own.lwe_noise_distribution, log2_q));
            notes.push(("arg.ks32_log2_q".into(), log2_q.to_string()));
            (own.modulus_switch_noise_reduction_params, 32, 1)
        }
        AtomicPatternParameters::Standard(own) => {
            let log2_q = own.ciphertext_modulus().into_modulus_log().0;
            notes.extend(noise("ks", own.lwe_noise_distribution(), log2_q));
            match own {
                PBSParameters::PBS(own) => (own.modulus_switch_noise_reduction_params, 64, 1),
                PBSParameters::MultiBitPBS(own) => {
                    // `cjp` offers multi-bit rotations from two threads; the noise is the same.
                    notes.push(("arg.threads".into(), "2".into()));
                    (ModulusSwitchType::Standard, 64, own.grouping_factor.0)
                }
            }
        }
    };
    let switch = match switch {
        ModulusSwitchType::Standard => "standard",
        ModulusSwitchType::CenteredMeanNoiseReduction => "centered",
        ModulusSwitchType::DriftTechniqueNoiseReduction(_) => "drift",
    };
    let order = match set.encryption_key_choice() {
        EncryptionKeyChoice::Big => "big",
        EncryptionKeyChoice::Small => "small",
    };
    let facts: [(&str, &dyn ToString); 14] = [
        ("pattern", &"cjp"),
        ("arg.p", &(set.message_modulus().0 * set.carry_modulus().0)),
        ("arg.norm", &set.max_noise_level().get()),
        ("arg.key_order", &order),
        ("grouping", &grouping),
        ("keyswitch_bits", &keyswitch_bits),
        ("modulus_switch", &switch),
        ("n", &set.lwe_dimension().0),
        ("k", &set.glwe_dimension().0),
        ("N", &set.polynomial_size().0),
        ("pbs_base_log", &set.pbs_base_log().0),
        ("pbs_level", &set.pbs_level().0),
        ("ks_base_log", &set.ks_base_log().0),
        ("ks_level", &set.ks_level().0),
    ];
    notes.extend(facts.map(|(name, value)| (name.into(), value.to_string())));
    notes
}

fn noise<T: UnsignedInteger>(key: &str, noise: DynamicDistribution<T>, log2_q: usize) -> Notes {
    let (name, value) = match noise {
        DynamicDistribution::Gaussian(g) => ("key_log2_sigma", g.std.log2() + log2_q as f64),
        DynamicDistribution::TUniform(t) => ("key_bound_log2", t.bound_log2().into()),
    };
    vec![
        (format!("{name}.{key}"), value.to_string()),
        (format!("key_log2_q.{key}"), log2_q.to_string()),
    ]
}
