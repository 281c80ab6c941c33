//! A parameter file's pattern chooses the cipher: this is the one place that lists them.

use std::sync::Arc;

use orpheus_runtime::KeyPlan;
use orpheus_runtime::error::{Error, Kind, Result, refuse};
use orpheus_runtime::files::parameters::File;

use crate::keystream::StreamCipher;
use crate::rijndael::{Method, cbs, hippogryph};

/// A parameter file that the engine can run.
#[derive(Clone)]
pub struct Parameters {
    pub plan: Arc<KeyPlan>,
}

#[derive(Clone, Copy)]
enum Cipher {
    Aes(Method),
    Stream(StreamCipher),
}

impl Cipher {
    fn of(file: &File) -> Result<Self> {
        Ok(match file.pattern.as_str() {
            "hippogryph" => Self::Aes(Method::Hippogryph),
            "aes_cbs" => Self::Aes(Method::CircuitBootstrapping),
            "kreyvium" => Self::Stream(StreamCipher::Kreyvium),
            "transistor_bits" => Self::Stream(StreamCipher::Transistor),
            other => {
                let known = Parameters::PATTERNS.join(" or ");
                return Err(refuse(format!(
                    "they are for the pattern {other:?}, not {known}"
                )));
            }
        })
    }
}

impl Parameters {
    /// The patterns of AES.
    pub const PATTERNS: &[&str] = &["hippogryph", "aes_cbs"];
    /// And those of the stream ciphers.
    pub const STREAM_PATTERNS: &[&str] = &["kreyvium", "transistor_bits"];

    pub fn from_json(json: &str) -> Result<Self> {
        let file = File::from_json(json)?;
        let cipher = Cipher::of(&file)?;
        // The others need room for 17 windows.
        let has_windows = !matches!(cipher, Cipher::Aes(Method::CircuitBootstrapping));
        let degrees = if has_windows { 128 } else { 32 }..=16384;
        let mut plan = KeyPlan::new(file, (Kind::ClientKey, Kind::ServerKey), degrees)?;
        match cipher {
            Cipher::Aes(Method::CircuitBootstrapping) => cbs::declare_keys(&mut plan),
            Cipher::Aes(Method::Hippogryph) => hippogryph::declare_keys(&mut plan),
            Cipher::Stream(cipher) => cipher.declare_keys(&mut plan),
        }?;
        plan.compression()?;
        Ok(Self {
            plan: Arc::new(plan),
        })
    }

    pub fn json(&self) -> &str {
        &self.plan.file.json
    }
}

pub fn method(plan: &KeyPlan) -> Result<Method> {
    match Cipher::of(&plan.file)? {
        Cipher::Aes(method) => Ok(method),
        Cipher::Stream(_) => Err(Error::OtherCipher("stream")),
    }
}

impl StreamCipher {
    /// The one that these keys are for.
    pub fn of(plan: &KeyPlan) -> Result<Self> {
        match Cipher::of(&plan.file)? {
            Cipher::Stream(cipher) => Ok(cipher),
            Cipher::Aes(_) => Err(Error::OtherCipher("aes")),
        }
    }
}
