//! The kernel's blind rotation, with its key stored as the kernel's own rows.

use orpheus_kernel::key::{self, Purpose};
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::MissedDigits;

use super::ring_key::RingKey;
use super::{BlindRotation, Key, PlannedKey};
use crate::error::Result;
use crate::files::parameters::File;

pub fn plan(file: &File, name: &str, (source, ring): (usize, Ring)) -> Result<Box<dyn PlannedKey>> {
    let key = RingKey::new(file, name, Purpose::Rotation { source }, ring)?;
    Ok(key.used_as(|key| Key::Rotation(Box::new(key))))
}

impl BlindRotation for key::Key {
    fn rotate(&self, switched: &[&[u64]], accumulators: &mut [Vec<u64>], missed: MissedDigits) {
        let ring = self.shape().ring();
        let mut folded: Vec<_> = accumulators.iter().map(|glwe| ring.fold(glwe)).collect();
        self.rotate_each(&switched.concat(), &mut folded, missed);
        for (glwe, rotated) in accumulators.iter_mut().zip(folded) {
            *glwe = ring.unfold(&rotated);
        }
    }
}
