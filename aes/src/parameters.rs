//! The parameter file. Its pattern chooses the method: this is the one place that lists them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::Value;
use tfhe::core_crypto::prelude::*;

use crate::container::{PARAMETER_BYTES_LIMIT, Reader, Writer};
use crate::error::{Error, Result};
use crate::keys::{KeyShape, Noise, Secret};
use crate::method::{Method, Monitor};
use crate::{cbs, hippogryph};

/// A parameter file that the engine can run.
#[derive(Clone)]
pub struct Parameters {
    json: String,
    pub(crate) design: Design,
}

#[derive(Clone)]
pub enum Design {
    Hippogryph(hippogryph::Design),
    Cbs(cbs::Design),
}

impl Parameters {
    /// The patterns that the engine has a method for.
    pub const PATTERNS: &[&str] = &["hippogryph", "aes_cbs"];

    pub fn from_json(json: &str) -> Result<Self> {
        let file = File::from_json(json)?;
        let design = match file.pattern.as_str() {
            "hippogryph" => Design::Hippogryph(hippogryph::Design::new(&file)?),
            "aes_cbs" => Design::Cbs(cbs::Design::new(&file)?),
            other => {
                let known = Self::PATTERNS.join(" or ");
                return Err(refuse(format!(
                    "they are for the pattern {other:?}, not {known}"
                )));
            }
        };
        Ok(Self {
            json: json.into(),
            design,
        })
    }

    pub fn json(&self) -> &str {
        &self.json
    }
}

impl Design {
    /// The client's secrets. The first is the data secret, which encrypts inputs and outputs.
    pub fn secret_dimensions(&self) -> Vec<usize> {
        match self {
            Self::Hippogryph(design) => design.secret_dimensions(),
            Self::Cbs(design) => design.secret_dimensions(),
        }
    }

    pub fn data_dimension(&self) -> usize {
        self.secret_dimensions()[0]
    }

    pub fn data_noise(&self) -> Noise {
        match self {
            Self::Hippogryph(design) => design.data_noise(),
            Self::Cbs(design) => design.data_noise(),
        }
    }

    pub fn write_keys(
        &self,
        secrets: &[Secret],
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        match self {
            Self::Hippogryph(design) => design.write_keys(secrets, seeder, writer, monitor),
            Self::Cbs(design) => design.write_keys(secrets, seeder, writer, monitor),
        }
    }

    pub fn read_keys(&self, reader: &mut Reader<'_>) -> Result<Box<dyn Method>> {
        match self {
            Self::Hippogryph(design) => Ok(Box::new(hippogryph::Hippogryph::read(design, reader)?)),
            Self::Cbs(design) => Ok(Box::new(cbs::CircuitBootstrapping::read(design, reader)?)),
        }
    }
}

pub fn refuse(reason: impl ToString) -> Error {
    Error::Parameters(reason.to_string())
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
    noise: BTreeMap<String, Noise>,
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
    pub fn key(&self, name: &str, widths: &[u32]) -> Result<KeyShape> {
        let noise = *self
            .noise
            .get(name)
            .ok_or_else(|| refuse(format!("{name} has no noise")))?;
        let bits = noise.log2_q();
        if !widths.contains(&bits) {
            return Err(refuse(format!(
                "log2_q of {name} is {bits}, and must be in {widths:?}"
            )));
        }
        if !noise.is_usable() {
            return Err(refuse(format!(
                "the noise of {name} must be from 1 to a quarter of q"
            )));
        }
        let base_log = self.integer(&format!("{name}_base_log"), 1..=63)?;
        let level = self.integer(&format!("{name}_level"), 1..=63)?;
        if base_log * level >= bits as usize {
            return Err(refuse(format!(
                "{name}_base_log · {name}_level must be below {bits}"
            )));
        }
        Ok(KeyShape {
            base_log: DecompositionBaseLog(base_log),
            level: DecompositionLevelCount(level),
            noise,
        })
    }

    fn value(&self, name: &str) -> Result<&Value> {
        self.values
            .get(name)
            .ok_or_else(|| refuse(format!("the value {name} is missing")))
    }
}
