//! The file of results, read and written a run at a time.
//!
//! Its first section is the length of the layout, and the layout through DEFLATE. Each run is a
//! section: the count 1, and then its [packed](super::packed) outputs. The count 0 ends the file.
//! Versions 1 and 2 lack the first section, and their plans pack nothing.
//!
//! A packed phase is only precise enough for a bit. So an output φ of b bits is sent as φ, 2φ, ...,
//! 2^(b−1)·φ, and each of those gives the client one more bit of φ.

use std::io::{Read, Write};

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use orpheus_ir::layout::Layout;

use super::executable::{Executable, KeySets};
use super::packed::Packing;
use super::protocol::Protocol;
use crate::client::Client;
use crate::error::{Kind, Result};
use crate::files::container::Writer;
use crate::plan::KeyPlan;
use crate::server::Server;

const KIND: Kind = Kind::ProgramResults;
const MAX_LAYOUT_BYTES: usize = 1 << 28;

/// How one run's outputs are stored.
pub(super) struct Outputs {
    packing: Packing,
    /// How many multiples of each are sent.
    multiples: Vec<usize>,
}

pub struct ReplyWriter<'a>(Writer<'a>);

pub(super) fn compressed(layout: &Layout) -> Vec<u8> {
    compress_to_vec(&layout.to_bytes(), 6)
}

impl Outputs {
    pub fn new(plan: &KeyPlan, periods: impl Iterator<Item = u64>) -> Self {
        let bits = |period: u64| {
            plan.reply
                .map_or(1, |_| period.next_power_of_two().ilog2() as usize)
        };
        Self {
            packing: Packing::of_reply(plan),
            multiples: periods.map(bits).collect(),
        }
    }

    pub fn of(plan: &KeyPlan, layout: &Layout) -> Self {
        Self::new(plan, layout.digits.iter().map(|digit| digit.period))
    }

    fn bytes(&self, plan: &KeyPlan) -> usize {
        self.packing.bytes(plan, self.multiples.iter().sum())
    }

    pub fn pack(&self, server: &Server, lwes: &[&[u64]]) -> Vec<u8> {
        let each = lwes.iter().zip(&self.multiples);
        let all = each.flat_map(|(&lwe, &count)| (0..count).map(move |shift| (lwe, shift)));
        self.packing.pack(server, &Vec::from_iter(all))
    }

    pub fn phases(&self, client: &Client, bytes: &[u8]) -> Vec<u64> {
        let (count, mut coarse) = (self.multiples.iter().sum(), vec![]);
        (self.packing).unpack(&client.plan, bytes, count, |lwe| {
            coarse.push(client.phase(0, &lwe))
        });
        let refine = |phase: u64, (shift, multiple): (usize, u64)| {
            phase.wrapping_add_signed(multiple.wrapping_sub(phase << shift) as i64 >> shift)
        };
        let mut coarse = coarse.into_iter();
        let phase = |&count: &usize| coarse.by_ref().take(count).enumerate().fold(0, refine);
        self.multiples.iter().map(phase).collect()
    }
}

impl<'a> ReplyWriter<'a> {
    pub fn new(executable: &Executable, keys: KeySets, sink: &'a mut dyn Write) -> Result<Self> {
        let (label, layout) = (executable.protocol.label(KIND), &executable.layout);
        let mut writer = Writer::of_version(3, sink, KIND, keys.own, label)?;
        writer.write(&[layout.len() as u32])?;
        writer.write(layout)?;
        writer.end_section().map(|()| Self(writer))
    }

    /// Takes the [`super::Outcome::outputs`] of a run.
    pub fn write(&mut self, outputs: &[u8]) -> Result<()> {
        self.0.item(outputs)
    }

    /// The file is cut short until then.
    pub fn finish(mut self) -> Result<()> {
        self.0.end_items()
    }
}

impl Executable {
    /// The size of the reply to one run.
    pub fn reply_bytes(&self) -> Result<usize> {
        let mut bytes = vec![];
        let mut writer = ReplyWriter::new(self, KeySets::default(), &mut bytes)?;
        writer.write(&[])?;
        writer.finish()?;
        Ok(bytes.len() + self.outputs.bytes(&self.protocol.plan))
    }
}

impl Protocol {
    /// For each run, the values of so many outputs.
    pub fn decrypt(
        &self,
        client: &Client,
        source: &mut dyn Read,
        count: usize,
    ) -> Result<Vec<Vec<i64>>> {
        let mut reader = self.open(source, KIND, client.key_set)?;
        let layout = if reader.version < 3 {
            self.earlier.as_ref().map(|own| own.layout.clone())
        } else {
            let length = reader.count(MAX_LAYOUT_BYTES)?;
            let bytes = reader.read(length)?;
            reader.end_section()?;
            let bytes = decompress_to_vec_with_limit(&bytes, MAX_LAYOUT_BYTES);
            bytes.ok().and_then(|bytes| Layout::from_bytes(&bytes))
        };
        // An output has at most 64 digits.
        let fits = |own: &Layout| own.lows.len() == count && own.digits.len() <= 64 * count;
        let layout = layout.filter(fits).ok_or(reader.damaged())?;
        let (outputs, mut runs) = (Outputs::of(&self.plan, &layout), vec![]);
        while let Some(bytes) = reader.item(outputs.bytes(&self.plan))? {
            runs.push(layout.decode(&outputs.phases(client, &bytes)));
        }
        Ok(runs)
    }
}
