//! The conversion's secrets and keys, under the names that `patterns/to_uint8.py` gives them.

use orpheus_kernel::ring::Ring;
use serde_json::Value;
use tfhe::shortint::AtomicPatternParameters;

use crate::error::{Result, refuse};
use crate::parameter_file::{File, StatedKey, check_key_bytes};

const PATTERN: &str = "to_uint8";

pub struct Design {
    /// Message modulus times carry modulus.
    pub p: u64,
    pub message_modulus: u64,
    /// The dimension of the engine's data secret.
    pub data_n: usize,
    /// The ring of the tfhe-rs key.
    pub ring: Ring,
    /// The same secret bits as `ring`, in more polynomials of a lower degree.
    pub bit_ring: Ring,
    pub n: usize,
    pub centered_switch: bool,
    pub ks: StatedKey,
    pub pbs: StatedKey,
}

impl Design {
    pub fn from_json(json: &str) -> Result<Self> {
        let file = File::from_json(json)?;
        if file.pattern != PATTERN {
            return Err(refuse(format!(
                "they are for the pattern {:?}, not {PATTERN}",
                file.pattern
            )));
        }
        let argument = |name| file.arguments.get(name).and_then(Value::as_u64);
        let (p, message_modulus) = match (argument("p"), argument("message_modulus")) {
            (Some(p @ ..=256), Some(m @ (2 | 4))) if p >= m && p.is_power_of_two() => (p, m),
            _ => {
                return Err(refuse(
                    "message_modulus must be 2 or 4, and p a power of two",
                ));
            }
        };
        let rank = file.integer("k", 1..=64)?;
        let ring = Ring::new(rank, file.power_of_two("N", 256..=65536)?).map_err(refuse)?;
        let bit_ring = file.subring("bit_N", ring)?;
        let design = Self {
            p,
            message_modulus,
            data_n: file.integer("data_n", 1..=65536)?,
            ring,
            bit_ring,
            n: file.integer("n", 1..=4096)?,
            centered_switch: file.centered_switch()?,
            ks: file.key("ks", &[32, 64])?,
            pbs: file.key("pbs", &[64])?,
        };
        let ggsw_words = design.pbs.gadget.level.0 * (bit_ring.rank() + 1) * bit_ring.glwe_words();
        check_key_bytes(8 * design.n * (design.ks.gadget.level.0 * design.data_n + ggsw_words))?;
        Ok(design)
    }

    /// Refuses keys of another shape than the file's.
    pub fn check(&self, data_n: usize, target: AtomicPatternParameters) -> Result<()> {
        let (message, carry) = (target.message_modulus().0, target.carry_modulus().0);
        let (rank, degree) = (target.glwe_dimension().0, target.polynomial_size().0);
        for (name, stated, found) in [
            ("in_dimension", self.data_n as u64, data_n as u64),
            ("out_rank", self.ring.rank() as u64, rank as u64),
            ("out_degree", self.ring.degree() as u64, degree as u64),
            ("message_modulus", self.message_modulus, message),
            ("p", self.p, message.saturating_mul(carry)),
        ] {
            if stated != found {
                return Err(refuse(format!(
                    "{name} is {stated}, and the keys need {found}"
                )));
            }
        }
        if !target.ciphertext_modulus().is_native_modulus() {
            return Err(refuse("the tfhe-rs key must work modulo 2^64"));
        }
        Ok(())
    }

    /// Where each coefficient of the bit ring's secret lies in the tfhe-rs key's.
    pub fn places(&self) -> impl Iterator<Item = usize> + use<> {
        self.ring.subring_places(self.bit_ring.degree())
    }
}
