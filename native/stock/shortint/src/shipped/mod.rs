//! The sets that the linked tfhe crate ships. Every value comes from the crate.

/// Pairs constants with their names, where the crate has no list of its own.
macro_rules! named {
    ($($constant:ident),* $(,)?) => {
        [$((stringify!($constant), crate::set::Set::from($constant))),*]
    };
}

mod legacy;
mod parts;

pub use parts::shipped_parts;

use tfhe::boolean::parameters::{
    DEFAULT_PARAMETERS, DEFAULT_PARAMETERS_KS_PBS, PARAMETERS_ERROR_PROB_2_POW_MINUS_165,
    PARAMETERS_ERROR_PROB_2_POW_MINUS_165_KS_PBS, TFHE_LIB_PARAMETERS,
};
use tfhe::shortint::parameters::aliases::*;
use tfhe::shortint::parameters::{v1_0, v1_1, v1_2, v1_3, v1_4, v1_5, v1_6, v1_7, v1_8};

use crate::set::Set;

/// Every shortint and boolean set, under the name of its constant.
pub fn shipped_sets() -> Vec<(&'static str, Set)> {
    let mut sets = Vec::from(named![
        PARAM_MESSAGE_2_CARRY_2_KS_PBS_GAUSSIAN_2M128,
        PARAM_MESSAGE_3_CARRY_3_KS_PBS_GAUSSIAN_2M128,
        PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        PARAM_MESSAGE_2_CARRY_2_KS_PBS,
        PARAM_MESSAGE_2_CARRY_2,
        PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128,
        PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_1_CARRY_1_KS_PBS_TUNIFORM_2M128,
        PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_3_CARRY_3_KS_PBS_TUNIFORM_2M128,
        PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS,
        PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_1_CARRY_1_KS_PBS_GAUSSIAN_2M128,
        PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_GAUSSIAN_2M128,
        PARAM_GPU_MULTI_BIT_GROUP_4_MESSAGE_3_CARRY_3_KS_PBS_GAUSSIAN_2M128,
        DEFAULT_PARAMETERS,
        DEFAULT_PARAMETERS_KS_PBS,
        PARAMETERS_ERROR_PROB_2_POW_MINUS_165,
        PARAMETERS_ERROR_PROB_2_POW_MINUS_165_KS_PBS,
        TFHE_LIB_PARAMETERS,
    ]);
    macro_rules! add {
        ($list:ident in $($version:ident),*) => {
            $(sets.extend($version::$list.iter().map(|&(set, name)| (name, Set::from(*set))));)*
        };
    }
    add!(VEC_ALL_CLASSIC_PBS_PARAMETERS in v1_0, v1_1, v1_2, v1_3, v1_4, v1_5, v1_6, v1_7, v1_8);
    add!(VEC_ALL_MULTI_BIT_PBS_PARAMETERS in v1_0, v1_1, v1_2, v1_3, v1_4, v1_5, v1_6, v1_7, v1_8);
    add!(VEC_ALL_KS32_PARAMETERS in v1_2, v1_3, v1_4, v1_5, v1_6, v1_7, v1_8);
    sets.extend(legacy::sets());
    sets
}
