//! The crate's whole configurations, and the constants of their side keys.

use serde::Serialize;
use tfhe::shortint::parameters::aliases::*;
use tfhe::shortint::parameters::v0_10::compact_public_key_only::p_fail_2_minus_64::ks_pbs::*;
use tfhe::shortint::parameters::v0_10::key_switching::p_fail_2_minus_64::ks_pbs::*;
use tfhe::shortint::parameters::v0_10::list_compression::*;
use tfhe::shortint::parameters::v0_11::compact_public_key_only::p_fail_2_minus_64::ks_pbs::*;
use tfhe::shortint::parameters::v0_11::key_switching::p_fail_2_minus_64::ks_pbs::*;
use tfhe::shortint::parameters::v0_11::list_compression::*;
use tfhe::shortint::parameters::{v1_0, v1_1, v1_2, v1_3, v1_4, v1_5, v1_6, v1_7, v1_8};

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("parameters are plain data")
}

/// Each constant's name, and its JSON.
pub fn shipped_parts() -> Vec<(&'static str, String)> {
    macro_rules! unlisted {
        ($($constant:ident),* $(,)?) => { vec![$((stringify!($constant), json(&$constant))),*] };
    }
    let mut parts = unlisted![
        COMP_PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS,
        COMP_PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        COMP_PARAM_MESSAGE_2_CARRY_2,
        COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS,
        COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_GAUSSIAN_2M128,
        COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        NOISE_SQUASHING_COMP_PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        NOISE_SQUASHING_COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        NOISE_SQUASHING_PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        NOISE_SQUASHING_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        PARAM_GPU_MULTI_BIT_GROUP_4_KEYSWITCH_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        PARAM_KEYSWITCH_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        PARAM_KEYSWITCH_TO_BIG_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        PARAM_KEYSWITCH_TO_SMALL_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        PARAM_PKE_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        V0_10_COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64,
        V0_10_PARAM_KEYSWITCH_1_1_KS_PBS_TO_2_2_KS_PBS,
        V0_10_PARAM_KEYSWITCH_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64,
        V0_10_PARAM_KEYSWITCH_PKE_TO_BIG_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64,
        V0_10_PARAM_KEYSWITCH_PKE_TO_SMALL_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64,
        V0_10_PARAM_PKE_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV1,
        V0_11_COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64,
        V0_11_PARAM_KEYSWITCH_1_1_KS_PBS_TO_2_2_KS_PBS,
        V0_11_PARAM_KEYSWITCH_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64,
        V0_11_PARAM_KEYSWITCH_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV1,
        V0_11_PARAM_KEYSWITCH_PKE_TO_BIG_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64,
        V0_11_PARAM_KEYSWITCH_PKE_TO_BIG_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV1,
        V0_11_PARAM_KEYSWITCH_PKE_TO_BIG_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV2,
        V0_11_PARAM_KEYSWITCH_PKE_TO_SMALL_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64,
        V0_11_PARAM_KEYSWITCH_PKE_TO_SMALL_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV1,
        V0_11_PARAM_KEYSWITCH_PKE_TO_SMALL_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV2,
        V0_11_PARAM_PKE_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64,
        V0_11_PARAM_PKE_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV1,
        V0_11_PARAM_PKE_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV2,
        V0_11_PARAM_PKE_TO_BIG_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV1,
        V0_11_PARAM_PKE_TO_SMALL_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M64_ZKV1,
    ];
    macro_rules! add {
        ($list:ident in $($version:ident),*) => {
            $(parts.extend($version::$list.iter().map(|(part, name)| (*name, json(part))));)*
        };
    }
    add!(VEC_ALL_COMPRESSION_PARAMETERS in v1_0, v1_1, v1_2, v1_3, v1_4, v1_5, v1_6, v1_7, v1_8);
    add!(VEC_ALL_COMPACT_PUBLIC_KEY_ENCRYPTION_PARAMETERS
        in v1_0, v1_1, v1_2, v1_3, v1_4, v1_5, v1_6, v1_7, v1_8);
    add!(VEC_ALL_SHORTINT_KEY_SWITCHING_PARAMETERS
        in v1_0, v1_1, v1_2, v1_3, v1_4, v1_5, v1_6, v1_7, v1_8);
    add!(VEC_ALL_NOISE_SQUASHING_PARAMETERS in v1_1, v1_2, v1_3, v1_4, v1_5, v1_6, v1_7, v1_8);
    add!(VEC_ALL_NOISE_SQUASHING_MULTI_BIT_PARAMETERS in v1_3, v1_4, v1_5, v1_6, v1_7, v1_8);
    add!(VEC_ALL_NOISE_SQUASHING_COMPRESSION_PARAMETERS in v1_3, v1_4, v1_5, v1_6, v1_7, v1_8);
    add!(VEC_ALL_META_PARAMETERS in v1_4, v1_5, v1_6, v1_7, v1_8);
    parts
}
