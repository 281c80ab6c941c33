//! tfhe-rs's four parameter types, as one.

use serde::{Deserialize, Serialize};
use tfhe::boolean::parameters::BooleanParameters;
use tfhe::shortint::parameters::{
    ClassicPBSParameters, KeySwitch32PBSParameters, MultiBitPBSParameters,
};
use tfhe::shortint::{AtomicPatternParameters, PBSParameters};

use crate::error::Error;

/// A parameter set of any type that tfhe-rs makes keys from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Set {
    Classic(ClassicPBSParameters),
    KeySwitch32(KeySwitch32PBSParameters),
    MultiBit(MultiBitPBSParameters),
    Boolean(BooleanParameters),
}

impl Set {
    /// Loads tfhe-rs's own serialisation, whose type shows only in its fields.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let json: serde_json::Value = serde_json::from_str(text)?;
        let has = |field| json.get(field).is_some();
        Ok(if has("post_keyswitch_ciphertext_modulus") {
            Self::KeySwitch32(Deserialize::deserialize(&json)?)
        } else if has("grouping_factor") {
            Self::MultiBit(Deserialize::deserialize(&json)?)
        } else if has("message_modulus") {
            Self::Classic(Deserialize::deserialize(&json)?)
        } else {
            Self::Boolean(Deserialize::deserialize(&json)?)
        })
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a parameter set is plain data")
    }
}

impl From<AtomicPatternParameters> for Set {
    fn from(parameters: AtomicPatternParameters) -> Self {
        match parameters {
            AtomicPatternParameters::Standard(PBSParameters::PBS(set)) => set.into(),
            AtomicPatternParameters::Standard(PBSParameters::MultiBitPBS(set)) => set.into(),
            AtomicPatternParameters::KeySwitch32(set) => set.into(),
        }
    }
}

macro_rules! set_from {
    ($($variant:ident($parameters:ty)),*) => {$(
        impl From<$parameters> for Set {
            fn from(parameters: $parameters) -> Self {
                Self::$variant(parameters)
            }
        }
    )*};
}

set_from!(
    Classic(ClassicPBSParameters),
    KeySwitch32(KeySwitch32PBSParameters),
    MultiBit(MultiBitPBSParameters),
    Boolean(BooleanParameters)
);
