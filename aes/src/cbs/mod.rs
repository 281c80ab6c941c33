//! The S-box by circuit bootstrapping: each bit becomes a GGSW ciphertext, and CMuxes read a table.

mod design;

use orpheus_kernel::key::Key;
use orpheus_kernel::lookup::look_up;
use orpheus_kernel::modulus_switch;
use orpheus_kernel::ring::Folded;
use orpheus_kernel::steps::accumulator;

pub use design::Design;
use design::{DATA, SHORT};

use crate::byte::{Byte, HALF, Lwe};
use crate::container::Reader;
use crate::error::Result;
use crate::field::sbox;
use crate::method::{Method, Monitor, Probe};

pub struct CircuitBootstrapping {
    design: Design,
    ks: Key,
    pbs: Key,
    trace: Key,
    scheme_switch: Key,
    accumulator: Folded,
    /// For each output bit, its 256 values.
    tables: Vec<u64>,
}

impl CircuitBootstrapping {
    pub fn read(design: &Design, reader: &mut Reader<'_>) -> Result<Self> {
        let table = |bit: u8| (0..=255).map(move |x| u64::from(sbox(x) >> bit & 1) * HALF);
        Ok(Self {
            ks: design.ks.read(reader)?,
            pbs: design.pbs.read(reader)?,
            trace: design.trace.read(reader)?,
            scheme_switch: design.scheme_switch.read(reader)?,
            accumulator: accumulator(design.ring(), design.selector),
            tables: (0..8).flat_map(table).collect(),
            design: design.clone(),
        })
    }

    /// Keyswitch and modulus switch.
    fn enter(&self, bit: &Lwe, monitor: &dyn Monitor) -> Vec<u64> {
        probe(monitor, "after_xor", DATA, bit.as_ref(), 0);
        let short = self.ks.keyswitch(bit.as_ref());
        probe(monitor, "after_keyswitch", SHORT, &short, 0);
        let log2_modulus = self.design.log2_switched_modulus();
        let switched = modulus_switch::switch(&short, short.len() - 1, log2_modulus, true)
            .expect("the design's modulus is from 4 to 2^15");
        // The centered switch sits half a step low by design.
        let offset = (HALF >> log2_modulus).wrapping_neg();
        probe(monitor, "before_rotation", SHORT, &switched, offset);
        switched
    }
}

impl Method for CircuitBootstrapping {
    fn substitute(&self, byte: &Byte, monitor: &dyn Monitor) -> Byte {
        let (ring, gadget) = (self.design.ring(), self.design.selector);
        let enter = |bit| self.enter(bit, monitor);
        let switched: Vec<u64> = byte.0.iter().flat_map(enter).collect();
        let mut index = self.pbs.rotate(&switched, &self.accumulator);
        for bit in &mut index {
            let levels = self.trace.trace(bit, gadget);
            *bit = self.scheme_switch.switch_scheme(&levels);
        }
        let output = Byte::from_words(&look_up(ring, gadget, &index, &self.tables));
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
