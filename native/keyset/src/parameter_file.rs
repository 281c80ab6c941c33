//! The values that a parameter file states, checked as they are read. It knows no method.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use orpheus_kernel::material::{Gadget, Noise};
use orpheus_kernel::ring::Ring;
use serde::Deserialize;
use serde_json::Value;

use crate::container::PARAMETER_BYTES_LIMIT;
use crate::error::{Result, refuse};

/// What the file says of one key.
#[derive(Clone, Copy)]
pub struct StatedKey {
    pub gadget: Gadget,
    pub noise: Noise,
    pub log2_q: u32,
}

/// How the file spells a noise.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(tag = "distribution", rename_all = "lowercase")]
enum NoiseEntry {
    Gaussian { log2_sigma: f64, log2_q: u32 },
    TUniform { bound_log2: u32, log2_q: u32 },
}

pub fn check_key_bytes(bytes: usize) -> Result<()> {
    if bytes > 8 << 30 {
        return Err(refuse(
            "their keys would take over 8 GiB, the engine's limit",
        ));
    }
    Ok(())
}

/// The part of the file that configures the engine.
#[derive(Deserialize)]
pub struct File {
    format: String,
    version: u32,
    pub pattern: String,
    #[serde(default)]
    pub arguments: BTreeMap<String, Value>,
    values: BTreeMap<String, Value>,
    noise: BTreeMap<String, NoiseEntry>,
}

impl File {
    pub fn from_json(json: &str) -> Result<Self> {
        if json.len() > PARAMETER_BYTES_LIMIT {
            return Err(refuse("the file is over 1 MiB"));
        }
        let file: File = serde_json::from_str(json).map_err(refuse)?;
        if file.format != "orpheus-parameters" || file.version != 1 {
            return Err(refuse(
                "only version 1 of the format orpheus-parameters is understood",
            ));
        }
        Ok(file)
    }

    pub fn integer(&self, name: &str, range: RangeInclusive<usize>) -> Result<usize> {
        let value = self.value(name)?;
        let integer = value.as_u64().and_then(|v| usize::try_from(v).ok());
        integer.filter(|v| range.contains(v)).ok_or_else(|| {
            let (low, high) = range.into_inner();
            refuse(format!(
                "{name} is {value}, and must be an integer from {low} to {high}"
            ))
        })
    }

    pub fn power_of_two(&self, name: &str, range: RangeInclusive<usize>) -> Result<usize> {
        let value = self.integer(name, range)?;
        if !value.is_power_of_two() {
            return Err(refuse(format!(
                "{name} is {value}, and must be a power of two"
            )));
        }
        Ok(value)
    }

    pub fn centered_switch(&self) -> Result<bool> {
        match self.value("modulus_switch")?.as_str() {
            Some("centered") => Ok(true),
            Some("standard") => Ok(false),
            _ => Err(refuse(
                "modulus_switch must be \"centered\" or \"standard\"",
            )),
        }
    }

    /// Whether a choice is its second option. A file that does not state it means the first.
    pub fn chooses(&self, name: &str, [implied, other]: [&str; 2]) -> Result<bool> {
        match self.values.get(name) {
            None => Ok(false),
            Some(value) if value == implied || value == other => Ok(value == other),
            Some(_) => Err(refuse(format!("{name} must be {implied:?} or {other:?}"))),
        }
    }

    /// The gadget and the noise of a key whose words may have any of `widths` bits.
    pub fn key(&self, name: &str, widths: &[u32]) -> Result<StatedKey> {
        let entry = *self
            .noise
            .get(name)
            .ok_or_else(|| refuse(format!("{name} has no noise")))?;
        let (noise, log2_width, bits) = match entry {
            NoiseEntry::Gaussian { log2_sigma, log2_q } => {
                let sigma = (log2_sigma - f64::from(log2_q)).exp2();
                (Noise::Gaussian(sigma), log2_sigma, log2_q)
            }
            NoiseEntry::TUniform { bound_log2, log2_q } => {
                (Noise::TUniform(bound_log2), f64::from(bound_log2), log2_q)
            }
        };
        if !widths.contains(&bits) {
            return Err(refuse(format!(
                "log2_q of {name} is {bits}, and must be in {widths:?}"
            )));
        }
        if !(0.0..=f64::from(bits) - 2.0).contains(&log2_width) {
            return Err(refuse(format!(
                "the noise of {name} must be from 1 to a quarter of q"
            )));
        }
        let base_log = self.integer(&format!("{name}_base_log"), 1..=63)?;
        let level = self.integer(&format!("{name}_level"), 1..=63)?;
        let gadget = Gadget::new(base_log, level, bits as usize - 1).map_err(|_| {
            refuse(format!(
                "{name}_base_log · {name}_level must be below {bits}"
            ))
        })?;
        Ok(StatedKey {
            gadget,
            noise,
            log2_q: bits,
        })
    }

    pub fn has_key(&self, name: &str) -> bool {
        self.noise.contains_key(name)
    }

    /// Whether two keys' noises are the same as stated, before any rounding.
    pub fn same_noise(&self, name: &str, other: &str) -> bool {
        self.noise.get(name) == self.noise.get(other)
    }

    /// The same secret bits as `ring`, in polynomials of the degree that is stated under `name`.
    pub fn subring(&self, name: &str, ring: Ring) -> Result<Ring> {
        let degree = self.power_of_two(name, 64..=ring.degree())?;
        Ring::new(ring.dimension() / degree, degree).map_err(refuse)
    }

    fn value(&self, name: &str) -> Result<&Value> {
        self.values
            .get(name)
            .ok_or_else(|| refuse(format!("the value {name} is missing")))
    }
}
