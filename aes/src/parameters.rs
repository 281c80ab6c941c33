//! A parameter file's pattern chooses the method: this is the one place that lists them.

use orpheus_kernel::material::Noise;
use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::prelude::Seeder;

use crate::container::{Reader, Writer};
use crate::error::{Result, refuse};
use crate::keys::Secret;
use crate::keystream::{self, StreamCipher};
use crate::method::Method;
use crate::monitor::Monitor;
use crate::parameter_file::File;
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
    Stream(keystream::Design),
}

/// A design's evaluation keys.
pub enum Engine {
    Aes(Box<dyn Method>),
    Stream(Box<keystream::Keys>),
}

impl Parameters {
    /// The patterns that the engine has a method for.
    pub const PATTERNS: &[&str] = &["hippogryph", "aes_cbs"];
    /// And those of its stream ciphers.
    pub const STREAM_PATTERNS: &[&str] = &["kreyvium", "transistor_bits"];

    pub fn from_json(json: &str) -> Result<Self> {
        let file = File::from_json(json)?;
        let design = match file.pattern.as_str() {
            "hippogryph" => Design::Hippogryph(hippogryph::Design::new(&file)?),
            "aes_cbs" => Design::Cbs(cbs::Design::new(&file)?),
            "kreyvium" => Design::Stream(keystream::Design::new(&file, StreamCipher::Kreyvium)?),
            "transistor_bits" => {
                Design::Stream(keystream::Design::new(&file, StreamCipher::Transistor)?)
            }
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

    /// `None` for AES.
    pub fn stream_cipher(&self) -> Option<StreamCipher> {
        match &self.design {
            Design::Stream(design) => Some(design.cipher),
            _ => None,
        }
    }
}

impl Design {
    /// The client's secrets. The first is the data secret, which encrypts inputs and outputs.
    pub fn secret_dimensions(&self) -> Vec<usize> {
        match self {
            Self::Hippogryph(design) => design.secret_dimensions(),
            Self::Cbs(design) => design.secret_dimensions(),
            Self::Stream(design) => design.secret_dimensions(),
        }
    }

    pub fn data_dimension(&self) -> usize {
        self.secret_dimensions()[0]
    }

    pub fn data_ring(&self) -> Ring {
        match self {
            Self::Hippogryph(design) => design.ring,
            Self::Cbs(design) => design.ring(),
            Self::Stream(design) => design.ring,
        }
    }

    pub fn data_noise(&self) -> Noise {
        match self {
            Self::Hippogryph(design) => design.data_noise(),
            Self::Cbs(design) => design.data_noise(),
            Self::Stream(design) => design.pbs.noise,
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
            Self::Stream(design) => design.write_keys(secrets, seeder, writer, monitor),
        }
    }

    pub fn read_keys(&self, reader: &mut Reader<'_>) -> Result<Engine> {
        Ok(match self {
            Self::Hippogryph(design) => {
                Engine::Aes(Box::new(hippogryph::Hippogryph::read(design, reader)?))
            }
            Self::Cbs(design) => {
                Engine::Aes(Box::new(cbs::CircuitBootstrapping::read(design, reader)?))
            }
            Self::Stream(design) => Engine::Stream(Box::new(design.read_keys(reader)?)),
        })
    }
}
