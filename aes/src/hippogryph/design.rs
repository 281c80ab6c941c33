//! Hippogryph's secrets and keys, under the names that `patterns/hippogryph.py` gives them.

use tfhe::core_crypto::prelude::*;

use super::P;
use crate::container::Writer;
use crate::error::Result;
use crate::keys::{KeyShape, KeyswitchKey, Noise, Ring, Secret};
use crate::keys::{write_packing_key, write_rotation_key};
use crate::method::{Monitor, proceed};
use crate::parameters::{File, refuse};

/// The places of the secrets in the client's key.
pub const DATA: usize = 0;
pub const BIT: usize = 1;
pub const NIBBLE: usize = 2;

const KEY_BYTES_LIMIT: usize = 8 << 30;

#[derive(Clone)]
pub struct Design {
    pub ring: Ring,
    /// The same secret bits as `ring`, in more polynomials of a lower degree.
    pub bit_ring: Ring,
    pub bit_n: usize,
    pub n: usize,
    pub centered_switch: bool,
    pub bit_ks: KeyShape,
    pub bit_pbs: KeyShape,
    pub ks: KeyShape,
    pub pbs: KeyShape,
    pub tree_pbs: KeyShape,
    pub packing: KeyShape,
}

impl Design {
    pub fn new(file: &File) -> Result<Self> {
        if let Some(p) = file.arguments.get("p").filter(|p| p.as_u64() != Some(P)) {
            return Err(refuse(format!(
                "they are for p = {p}, and the engine works modulo {P}"
            )));
        }
        let rank = file.integer("k", 1..=16)?;
        let ring = Ring {
            rank,
            degree: file.power_of_two("N", 128..=16384)?,
        };
        let bit_degree = file.power_of_two("bit_N", 64..=ring.degree)?;
        let design = Self {
            ring,
            bit_ring: Ring {
                rank: ring.dimension() / bit_degree,
                degree: bit_degree,
            },
            bit_n: file.integer("bit_n", 1..=4096)?,
            n: file.integer("n", 1..=4096)?,
            centered_switch: file.centered_switch()?,
            bit_ks: file.key("bit_ks", &[32, 64])?,
            bit_pbs: file.key("bit_pbs", &[64])?,
            ks: file.key("ks", &[32, 64])?,
            pbs: file.key("pbs", &[64])?,
            tree_pbs: file.key("tree_pbs", &[64])?,
            packing: file.key("packing", &[64])?,
        };
        if design.key_bytes() > KEY_BYTES_LIMIT {
            return Err(refuse(
                "their keys would take over 8 GiB, the engine's limit",
            ));
        }
        Ok(design)
    }

    fn key_bytes(&self) -> usize {
        let glwe = |ring: Ring| 8 * (ring.rank + 1) * ring.degree;
        let ggsw = |ring: Ring| (ring.rank + 1) * glwe(ring);
        let rows = 8 * (self.bit_ks.level.0 * self.bit_n + self.ks.level.0 * self.n)
            + self.packing.level.0 * glwe(self.ring);
        self.ring.dimension() * rows
            + self.bit_n * self.bit_pbs.level.0 * ggsw(self.bit_ring)
            + self.n * (self.pbs.level.0 + self.tree_pbs.level.0) * ggsw(self.ring)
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
        self.ring.subring_places(self.bit_ring.degree)
    }

    /// One key serves all three kinds of nibble rotation when the file gives them one shape.
    pub fn has_tree_key(&self) -> bool {
        self.tree_pbs != self.pbs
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
        KeyswitchKey::write(self.bit_ks, (data, bit), seeder, writer)?;
        KeyswitchKey::write(self.ks, (data, nibble), seeder, writer)?;
        done()?;
        write_rotation_key(self.bit_pbs, (bit, &view), self.bit_ring, seeder, writer)?;
        done()?;
        write_rotation_key(self.pbs, (nibble, data), self.ring, seeder, writer)?;
        done()?;
        if self.has_tree_key() {
            write_rotation_key(self.tree_pbs, (nibble, data), self.ring, seeder, writer)?;
        }
        done()?;
        write_packing_key(self.packing, data, self.ring, seeder, writer)?;
        done()
    }
}
