//! The kernel's rotation by two or three secret bits a step, in a ring that may extend its key's.

use orpheus_kernel::key::Purpose;
use orpheus_kernel::material::Gadget;
use orpheus_kernel::multi_bit::{MultiBitKey, MultiBitShape};
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::MissedDigits;
use tfhe::core_crypto::prelude::Seeder;

use super::ring_key::RingKey;
use super::{BlindRotation, Key, PlannedKey};
use crate::error::{Result, refuse};
use crate::files::container::{Reader, Writer};
use crate::files::parameters::File;
use crate::monitor::Monitor;
use crate::seeded::Secret;

pub struct Planned {
    pub shape: MultiBitShape,
    pub body: Gadget,
    ggsws: RingKey,
}

/// The key `name`, unless the file takes one bit a step.
pub fn plan(file: &File, name: &str, (source, ring): (usize, Ring)) -> Result<Option<Planned>> {
    let unrolling = file.integer_or("unrolling", 1..=3, 1)?;
    if unrolling == 1 {
        return Ok(None);
    }
    let classic = RingKey::new(file, name, Purpose::Rotation { source }, ring)?;
    let body = file.gadget(&format!("{name}_body"), 64)?;
    let extension = file.integer_or(&format!("{name}_extension"), 1..=1 << 16, 1)?;
    let shape = classic.shape.with_body(body);
    let shape = shape.and_then(|shape| MultiBitShape::unrolled(shape, unrolling, extension));
    let shape = shape.map_err(|error| refuse(format!("{name}: {error}")))?;
    let ggsws = RingKey {
        shape: shape.ggsws(),
        ..classic
    };
    Ok(Some(Planned { shape, body, ggsws }))
}

impl PlannedKey for Planned {
    fn bytes(&self) -> usize {
        self.shape.bytes()
    }

    fn write(
        &self,
        (source, target): (&Secret, &Secret),
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let indicators = self.shape.indicators(source.as_ref());
        self.ggsws
            .write((&indicators, target.as_ref()), seeder, writer, monitor)
    }

    fn read(&self, reader: &mut Reader<'_>) -> Result<Key> {
        let key = MultiBitKey::from_rows(self.shape, &mut || true, &self.ggsws.read(reader)?);
        Ok(Key::Rotation(Box::new(key.map_err(refuse)?)))
    }
}

impl BlindRotation for MultiBitKey {
    fn rotate(&self, switched: &[&[u64]], accumulators: &mut [Vec<u64>], _: MissedDigits) {
        let (shape, ring) = (self.shape(), self.shape().extended());
        let switched = shape.switch_each(&switched.concat());
        let mut folded: Vec<_> = accumulators.iter().map(|glwe| ring.fold(glwe)).collect();
        self.rotate_each(&switched, &mut folded);
        for (glwe, rotated) in accumulators.iter_mut().zip(folded) {
            *glwe = ring.unfold(&rotated);
        }
    }

    fn together(&self) -> usize {
        self.shape().together()
    }
}
