//! Hippogryph's secrets and keys, under the names that `patterns/hippogryph.py` gives them.

use orpheus_kernel::material::Noise;
use orpheus_kernel::ring::Ring;
use tfhe::core_crypto::prelude::Seeder;

use super::packing::PackingDesign;
use crate::container::Writer;
use crate::error::{Result, refuse};
use crate::keys::{Secret, write_rotation_key};
use crate::keyswitch::KeyswitchDesign;
use crate::monitor::{Monitor, proceed};
use crate::parameter_file::{File, StatedKey, check_key_bytes};

/// The least odd modulus that holds a nibble.
pub const P: u64 = 17;

/// The places of the secrets in the client's key.
pub const DATA: usize = 0;
pub const BIT: usize = 1;
pub const NIBBLE: usize = 2;

#[derive(Clone)]
pub struct Design {
    pub ring: Ring,
    /// The same secret bits as `ring`, in more polynomials of a lower degree.
    pub bit_ring: Ring,
    pub bit_n: usize,
    pub n: usize,
    pub centered_switch: bool,
    pub bit_ks: KeyswitchDesign,
    pub bit_pbs: StatedKey,
    pub ks: KeyswitchDesign,
    pub pbs: StatedKey,
    pub tree_pbs: StatedKey,
    pbs_noises_agree: bool,
    pub packing: PackingDesign,
}

impl Design {
    pub fn new(file: &File) -> Result<Self> {
        if let Some(p) = file.arguments.get("p").filter(|p| p.as_u64() != Some(P)) {
            return Err(refuse(format!(
                "they are for p = {p}, and the engine works modulo {P}"
            )));
        }
        let rank = file.integer("k", 1..=16)?;
        let ring = Ring::new(rank, file.power_of_two("N", 128..=16384)?).map_err(refuse)?;
        let in_rings = file.chooses("keyswitch", ["lwe", "ring"])?;
        let design = Self {
            ring,
            bit_ring: file.subring("bit_N", ring)?,
            bit_n: file.integer("bit_n", 1..=4096)?,
            n: file.integer("n", 1..=4096)?,
            centered_switch: file.centered_switch()?,
            bit_ks: KeyswitchDesign::new(file, "bit_ks", ring, ("bit_n", "bit_lwe_N"), in_rings)?,
            bit_pbs: file.key("bit_pbs", &[64])?,
            ks: KeyswitchDesign::new(file, "ks", ring, ("n", "lwe_N"), in_rings)?,
            pbs: file.key("pbs", &[64])?,
            tree_pbs: file.key("tree_pbs", &[64])?,
            pbs_noises_agree: file.same_noise("pbs", "tree_pbs"),
            packing: PackingDesign::new(file, ring)?,
        };
        check_key_bytes(design.key_bytes())?;
        Ok(design)
    }

    fn key_bytes(&self) -> usize {
        let ggsw = |ring: Ring| 8 * (ring.rank() + 1).pow(2) * ring.degree();
        self.bit_ks.bytes()
            + self.ks.bytes()
            + self.packing.bytes()
            + self.bit_n * self.bit_pbs.gadget.level.0 * ggsw(self.bit_ring)
            + self.n * (self.pbs.gadget.level.0 + self.tree_pbs.gadget.level.0) * ggsw(self.ring)
    }

    pub fn secret_dimensions(&self) -> Vec<usize> {
        vec![self.ring.dimension(), self.bit_n, self.n]
    }

    /// Fresh ciphertexts are as noisy as a key under the same secret, so they are as secure.
    pub fn data_noise(&self) -> Noise {
        self.pbs.noise
    }

    /// Where each coefficient of the bit ring's secret lies in the ring's. A polynomial of the bit
    /// ring takes every r-th coefficient of one of the ring, so that its samples are projections
    /// of the ring's and rest on the same assumption.
    pub fn bit_ring_places(&self) -> impl Iterator<Item = usize> + use<> {
        self.ring.subring_places(self.bit_ring.degree())
    }

    /// One key serves all three kinds of nibble rotation when the file gives them one shape.
    pub fn has_tree_key(&self) -> bool {
        self.tree_pbs.gadget != self.pbs.gadget || !self.pbs_noises_agree
    }

    pub fn write_keys(
        &self,
        secrets: &[Secret],
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let (data, bit, nibble) = (&secrets[DATA], &secrets[BIT], &secrets[NIBBLE]);
        let view = self
            .bit_ring_places()
            .map(|place| data.as_ref()[place])
            .collect();
        let view = Secret::from_container(view);
        let done = || {
            monitor.advance(1);
            proceed(monitor)
        };
        self.bit_ks.write((data, bit), seeder, writer, monitor)?;
        self.ks.write((data, nibble), seeder, writer, monitor)?;
        done()?;
        write_rotation_key(self.bit_pbs, (bit, &view), self.bit_ring, seeder, writer)?;
        done()?;
        write_rotation_key(self.pbs, (nibble, data), self.ring, seeder, writer)?;
        done()?;
        if self.has_tree_key() {
            write_rotation_key(self.tree_pbs, (nibble, data), self.ring, seeder, writer)?;
        }
        done()?;
        self.packing.write(data, seeder, writer, monitor)?;
        done()
    }
}
