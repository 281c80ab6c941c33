//! The keyswitch to a short secret: the plain one, or the one over a small ring.

use orpheus_kernel::key::Key;
use orpheus_kernel::keyswitch::KeyswitchKey;
use orpheus_kernel::ring::Ring;
use rayon::prelude::*;
use tfhe::core_crypto::prelude::Seeder;

use crate::container::{Reader, Writer};
use crate::error::Result;
use crate::keys::Lwe;
use crate::keys::{Secret, read_keyswitch_key, write_keyswitch_key};
use crate::monitor::Monitor;
use crate::parameter_file::{File, StatedKey};
use crate::ring_key::RingKey;

#[derive(Clone, Copy)]
pub enum KeyswitchDesign {
    /// With the dimensions of its two secrets.
    Lwe(StatedKey, (usize, usize)),
    Ring(RingKey),
}

pub enum Keyswitch {
    Lwe(KeyswitchKey),
    Ring(Key),
}

impl KeyswitchDesign {
    /// `short` names the dimension and the degree of the secret that it switches to.
    pub fn new(
        file: &File,
        name: &str,
        source: Ring,
        short: (&str, &str),
        in_ring: bool,
    ) -> Result<Self> {
        let source = source.dimension();
        if in_ring {
            return RingKey::keyswitch(file, name, source, short).map(Self::Ring);
        }
        let target = file.integer(short.0, 1..=4096)?;
        Ok(Self::Lwe(file.key(name, &[32, 64])?, (source, target)))
    }

    /// The dimension of the short secret.
    pub fn target(self) -> usize {
        match self {
            Self::Lwe(_, (_, target)) => target,
            Self::Ring(key) => key.shape.ring().dimension(),
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::Lwe(stated, (source, target)) => 8 * source * stated.gadget.level.0 * target,
            Self::Ring(key) => key.bytes(),
        }
    }

    pub fn write(
        self,
        secrets: (&Secret, &Secret),
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        match self {
            Self::Lwe(stated, _) => write_keyswitch_key(stated, secrets, seeder, writer),
            Self::Ring(key) => key.write(secrets, seeder, writer, monitor),
        }
    }

    pub fn read(self, reader: &mut Reader<'_>) -> Result<Keyswitch> {
        match self {
            Self::Lwe(stated, sizes) => {
                read_keyswitch_key(stated, sizes, reader).map(Keyswitch::Lwe)
            }
            Self::Ring(key) => key.read(reader).map(Keyswitch::Ring),
        }
    }
}

impl Keyswitch {
    /// On all threads. The plain key is large, so each thread reads it once for its whole share.
    pub fn switch_each(&self, inputs: &[Lwe]) -> Vec<Vec<u64>> {
        match self {
            Self::Lwe(key) => {
                let share = inputs.len().div_ceil(rayon::current_num_threads()).max(1);
                let switch = |part: &[Lwe]| {
                    let words: Vec<&[u64]> = part.iter().map(AsRef::as_ref).collect();
                    let switched = key.switch_each(&words.concat());
                    let outputs = switched.chunks(key.sizes().1);
                    outputs.map(<[u64]>::to_vec).collect::<Vec<_>>()
                };
                inputs.par_chunks(share).flat_map_iter(switch).collect()
            }
            Self::Ring(key) => inputs
                .par_iter()
                .map(|lwe| key.keyswitch(lwe.as_ref()))
                .collect(),
        }
    }
}
