//! One value of the state as bytes: a header, and a section with its [packed](super::packed) bits.
//!
//! Its label is a hash of its range and shape, and not of its name. So one account's balance can be
//! a function's `sender` in one call, and another's `balance` in the next.

use orpheus_ir::graph::nearest;
use orpheus_ir::source::split_mix;

use super::packed::{Packing, Rounding};
use super::protocol::label;
use crate::client::Client;
use crate::error::{Error, Kind, Result};
use crate::files::container::{KeySet, Reader, Writer};
use crate::plan::KeyPlan;
use crate::server::Server;
use crate::value::Value;

const KIND: Kind = Kind::ProgramState;
/// Part of the format. The next call adds a keyswitch's noise, so this is finer than a reply's.
const ROUNDING: Rounding = Rounding { mask: 14, body: 12 };

#[derive(Clone)]
pub struct StateShape {
    /// Any text that changes when the range or the shape does.
    pub text: String,
    pub bits: usize,
    pub is_updated: bool,
}

impl StateShape {
    fn packing(plan: &KeyPlan) -> Packing {
        Packing::of(plan, ROUNDING)
    }

    pub(super) fn written(&self, server: &Server, bits: &[&[u64]]) -> Result<Vec<u8>> {
        let mut bytes = vec![];
        let mut writer = Writer::new(&mut bytes, KIND, server.key_set, &label(&self.text, &[]))?;
        writer.write(&packed(server, bits))?;
        writer.end_section().map(|()| bytes)
    }

    pub fn decrypt(&self, client: &Client, bytes: &[u8]) -> Result<Vec<bool>> {
        let bit = |own: &Value| nearest(client.phase(0, own.words()), 2) == 1;
        Ok(self
            .read(&client.plan, client.key_set, bytes)?
            .iter()
            .map(bit)
            .collect())
    }

    pub(super) fn read(&self, plan: &KeyPlan, set: KeySet, mut bytes: &[u8]) -> Result<Vec<Value>> {
        let (mut reader, packing) = (Reader::new(&mut bytes, KIND)?, Self::packing(plan));
        set.check(reader.key_set, KIND)?;
        if reader.parameters != label(&self.text, &[]) {
            return Err(Error::OtherState);
        }
        let packed = reader.read(packing.bytes(plan, self.bits))?;
        reader.end_section()?;
        reader.end()?;
        Ok(unpacked(plan, &packed, self.bits))
    }
}

pub(super) fn packed(server: &Server, bits: &[&[u64]]) -> Vec<u8> {
    StateShape::packing(&server.plan)
        .pack(server, &Vec::from_iter(bits.iter().map(|&bit| (bit, 0))))
}

/// Rounded words would often tie in the next keyswitch, which rounds all ties one way. So their
/// lost bits are filled in at random, which doubles the rounding's variance and leaves no bias.
pub(super) fn unpacked(plan: &KeyPlan, packed: &[u8], count: usize) -> Vec<Value> {
    let seed: [u64; 4] = bytemuck::cast(*blake3::hash(packed).as_bytes());
    let (mut random, mut bits) = (seed[0], vec![]);
    StateShape::packing(plan).unpack(plan, packed, count, |mut lwe| {
        for word in &mut lwe[..plan.ring.dimension()] {
            *word = word.wrapping_add_signed(split_mix(&mut random) as i64 >> ROUNDING.mask);
        }
        bits.push(lwe.into());
    });
    bits
}
