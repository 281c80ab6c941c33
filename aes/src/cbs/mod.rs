//! The S-box by circuit bootstrapping: each bit becomes a GGSW ciphertext, and CMuxes read a table.

mod design;

use orpheus_kernel::key::Key;
use orpheus_kernel::lookup::look_up;
use orpheus_kernel::modulus_switch;
use orpheus_kernel::ring::Folded;
use orpheus_kernel::steps::accumulator;
use rayon::prelude::*;

pub use design::Design;
use design::{DATA, SHORT};

use crate::byte::{Byte, HALF, Lwe};
use crate::container::Reader;
use crate::error::Result;
use crate::field::sbox;
use crate::keyswitch::Keyswitch;
use crate::method::{Method, Selecting, Selectors};
use crate::monitor::{Monitor, Probe, in_groups};

pub struct CircuitBootstrapping {
    design: Design,
    ks: Keyswitch,
    pbs: Key,
    trace: Key,
    scheme_switch: Key,
    accumulator: Folded,
}

impl CircuitBootstrapping {
    pub fn read(design: &Design, reader: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            ks: design.ks.read(reader)?,
            pbs: design.pbs.read(reader)?,
            trace: design.trace.read(reader)?,
            scheme_switch: design.scheme_switch.read(reader)?,
            accumulator: accumulator(design.ring(), design.selector),
            design: design.clone(),
        })
    }

    /// The modulus switch of a bit that has been keyswitched.
    fn enter(&self, bit: &Lwe, short: &[u64], monitor: &dyn Monitor) -> Vec<u64> {
        probe(monitor, "after_xor", DATA, bit.as_ref(), 0);
        probe(monitor, "after_keyswitch", SHORT, short, 0);
        let log2_modulus = self.design.log2_switched_modulus();
        let switched = modulus_switch::switch(short, short.len() - 1, log2_modulus, true)
            .expect("the design's modulus is from 4 to 2^15");
        // The centered switch sits half a step low by design.
        let offset = (HALF >> log2_modulus).wrapping_neg();
        probe(monitor, "before_rotation", SHORT, &switched, offset);
        switched
    }
}

impl Method for CircuitBootstrapping {
    fn substitute(&self, bits: &[Lwe], monitor: &dyn Monitor) -> Result<Vec<Byte>> {
        let bytes = self.selectors(bits, monitor)?;
        Ok(bytes
            .par_iter()
            .map(|byte| self.look_up(byte, 0, monitor))
            .collect())
    }

    fn selecting(&self) -> Option<&dyn Selecting> {
        Some(self)
    }
}

impl Selecting for CircuitBootstrapping {
    fn selectors(&self, bits: &[Lwe], monitor: &dyn Monitor) -> Result<Vec<Selectors>> {
        let shorts = bits.iter().zip(self.ks.switch_each(bits));
        let switched: Vec<_> = shorts
            .map(|(bit, short)| self.enter(bit, &short, monitor))
            .collect();
        let selector = |rotated: &Folded| {
            let levels = self.trace.trace(rotated, self.design.selector);
            self.scheme_switch.switch_scheme(&levels)
        };
        let mut selectors = in_groups(&switched, monitor, |group| {
            let rotated = self.pbs.rotate(&group.concat(), &self.accumulator);
            rotated.iter().map(selector).collect()
        })?
        .into_iter();
        Ok(bits
            .chunks(8)
            .map(|_| selectors.by_ref().take(8).collect())
            .collect())
    }

    fn look_up(&self, byte: &Selectors, mask: u8, monitor: &dyn Monitor) -> Byte {
        let entries: Vec<u8> = (0..=255).map(|x| sbox(x ^ mask)).collect();
        let table = |bit: u8| {
            entries
                .iter()
                .map(move |entry| u64::from(entry >> bit & 1) * HALF)
        };
        let tables: Vec<u64> = (0..8).flat_map(table).collect();
        let output = Byte::from_words(&look_up(
            self.design.ring(),
            self.design.selector,
            byte,
            &tables,
        ));
        for bit in &output.0 {
            probe(monitor, "after_lookup", DATA, bit.as_ref(), 0);
        }
        output
    }
}

fn probe(monitor: &dyn Monitor, name: &'static str, secret: usize, words: &[u64], offset: u64) {
    monitor.probe(Probe {
        name,
        secret,
        words,
        modulus: 2,
        offset,
    });
}
