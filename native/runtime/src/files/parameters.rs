//! The values that a parameter file states, checked as they are read. It knows no method.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use orpheus_kernel::material::{Gadget, Noise};
use orpheus_kernel::ring::Ring;
use serde::Deserialize;
use serde_json::Value;

use super::container::PARAMETER_BYTES_LIMIT;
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

/// The part of the file that configures the runtime.
#[derive(Deserialize)]
pub struct File {
    /// The whole file, as its keys carry it.
    #[serde(skip)]
    pub json: String,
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
        let json = json.into();
        Ok(Self { json, ..file })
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

    /// The same, or `default` if the file states none.
    pub fn integer_or(
        &self,
        name: &str,
        range: RangeInclusive<usize>,
        default: usize,
    ) -> Result<usize> {
        match self.values.contains_key(name) {
            true => self.integer(name, range),
            false => Ok(default),
        }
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

    /// The option that the file chooses under `name`, or `default` if it states none.
    pub fn choice<T: Copy>(
        &self,
        name: &str,
        options: &[(&str, T)],
        default: Option<&str>,
    ) -> Result<T> {
        let chosen = match default {
            Some(default) if !self.values.contains_key(name) => Some(default),
            _ => self.value(name)?.as_str(),
        };
        let found = options.iter().find(|option| Some(option.0) == chosen);
        found.map(|option| option.1).ok_or_else(|| {
            let names = Vec::from_iter(options.iter().map(|option| format!("{:?}", option.0)));
            refuse(format!("{name} must be {}", names.join(" or ")))
        })
    }

    /// Refuses a file for another plaintext modulus.
    pub fn require_p(&self, p: u64, reason: &str) -> Result<()> {
        match self
            .arguments
            .get("p")
            .filter(|own| own.as_u64() != Some(p))
        {
            Some(own) => Err(refuse(format!("they are for p = {own}, and {reason}"))),
            None => Ok(()),
        }
    }

    /// The gadget and the noise of a key whose words may have any of `widths` bits.
    pub fn key(&self, name: &str, widths: &[u32]) -> Result<StatedKey> {
        let (noise, log2_q) = self.noise(name, widths)?;
        Ok(StatedKey {
            gadget: self.gadget(name, log2_q)?,
            noise,
            log2_q,
        })
    }

    /// The same key's noise, and the bits of its words.
    pub fn noise(&self, name: &str, widths: &[u32]) -> Result<(Noise, u32)> {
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
        Ok((noise, bits))
    }

    /// The gadget `name`, for words of so many bits.
    pub fn gadget(&self, name: &str, bits: u32) -> Result<Gadget> {
        let base_log = self.integer(&format!("{name}_base_log"), 1..=63)?;
        let level = self.integer(&format!("{name}_level"), 1..=63)?;
        Gadget::new(base_log, level, bits as usize - 1).map_err(|_| {
            refuse(format!(
                "{name}_base_log · {name}_level must be below {bits}"
            ))
        })
    }

    pub fn has_key(&self, name: &str) -> bool {
        self.noise.contains_key(name)
    }

    /// Whether two keys are stated with the same gadgets and noise, before any rounding.
    pub fn states_alike(&self, name: &str, other: &str) -> Result<bool> {
        let gadgets = [
            self.key(name, &[64])?.gadget,
            self.key(other, &[64])?.gadget,
        ];
        let body =
            |key| ["base_log", "level"].map(|part| self.values.get(&format!("{key}_body_{part}")));
        let noises = [name, other].map(|key| self.noise.get(key));
        Ok(gadgets[0] == gadgets[1] && body(name) == body(other) && noises[0] == noises[1])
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
