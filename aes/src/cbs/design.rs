//! The secrets and keys of circuit bootstrapping, under the names that `aes_cbs` gives them.

use orpheus_kernel::key::{MOST_BASE_LOG, Purpose};
use orpheus_kernel::material::{Gadget, Noise};
use orpheus_kernel::ring::Ring;
use orpheus_kernel::steps::slots;
use tfhe::core_crypto::prelude::Seeder;

use crate::container::Writer;
use crate::error::{Result, refuse};
use crate::keys::Secret;
use crate::keyswitch::KeyswitchDesign;
use crate::monitor::Monitor;
use crate::parameter_file::{File, check_key_bytes};
use crate::ring_key::RingKey;

/// The places of the secrets in the client's key.
pub const DATA: usize = 0;
pub const SHORT: usize = 1;

#[derive(Clone)]
pub struct Design {
    pub ks: KeyswitchDesign,
    pub pbs: RingKey,
    pub trace: RingKey,
    pub scheme_switch: RingKey,
    /// The gadget of the GGSW ciphertexts that the bits become.
    pub selector: Gadget,
}

impl Design {
    pub fn new(file: &File) -> Result<Self> {
        if let Some(p) = file.arguments.get("p").filter(|p| p.as_u64() != Some(2)) {
            return Err(refuse(format!(
                "they are for p = {p}, and circuit bootstrapping works on bits"
            )));
        }
        let degree = file.power_of_two("N", 32..=16384)?;
        let ring = Ring::new(file.integer("k", 1..=16)?, degree).map_err(refuse)?;
        let in_ring = !file.chooses("keyswitch", ["ring", "lwe"])?;
        let ks = KeyswitchDesign::new(file, "ks", ring, ("n", "lwe_N"), in_ring)?;
        let source = ks.target();
        let selector = Gadget::new(
            file.integer("selector_base_log", 1..=MOST_BASE_LOG)?,
            file.integer("selector_level", 1..=degree / 2)?,
            63,
        );
        let design = Self {
            ks,
            pbs: RingKey::new(file, "pbs", Purpose::Rotation { source }, ring)?,
            trace: RingKey::new(file, "trace", Purpose::Trace, ring)?,
            scheme_switch: RingKey::new(file, "scheme_switch", Purpose::SchemeSwitch, ring)?,
            selector: selector.map_err(|error| refuse(format!("selector: {error}")))?,
        };
        let bytes: usize = design.ring_keys().iter().map(|(key, _)| key.bytes()).sum();
        check_key_bytes(ks.bytes() + bytes)?;
        Ok(design)
    }

    pub fn ring(&self) -> Ring {
        self.pbs.shape.ring()
    }

    /// Of the modulus that a bit is switched to: 2N over the tables that share a rotation.
    pub fn log2_switched_modulus(&self) -> usize {
        (2 * self.ring().degree() / slots(self.selector)).ilog2() as usize
    }

    pub fn secret_dimensions(&self) -> Vec<usize> {
        vec![self.ring().dimension(), self.pbs.shape.source()]
    }

    /// Fresh ciphertexts are as noisy as a key under the same secret, so they are as secure.
    pub fn data_noise(&self) -> Noise {
        self.pbs.noise
    }

    /// The keys under the data secret, in the file's order, each with the secret that it encrypts.
    fn ring_keys(&self) -> [(RingKey, usize); 3] {
        [
            (self.pbs, SHORT),
            (self.trace, DATA),
            (self.scheme_switch, DATA),
        ]
    }

    pub fn write_keys(
        &self,
        secrets: &[Secret],
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        self.ks
            .write((&secrets[DATA], &secrets[SHORT]), seeder, writer, monitor)?;
        monitor.advance(1);
        for (key, source) in self.ring_keys() {
            key.write((&secrets[source], &secrets[DATA]), seeder, writer, monitor)?;
            monitor.advance(1);
        }
        Ok(())
    }
}
