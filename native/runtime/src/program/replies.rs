//! The file of results, read and written a run at a time.
//!
//! Its first section is the length of the layout, and the layout through DEFLATE. Each run is a
//! section: the count 1, and then its [packed](super::packed) outputs. The count 0 ends the file.
//! Versions 1 and 2 lack the first section, and their plans pack nothing.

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

const KIND: Kind = Kind::ProgramResults;
const MAX_LAYOUT_BYTES: usize = 1 << 28;

/// What all of a function's replies share.
pub(super) struct ReplyShape {
    layout: Vec<u8>,
    pub packing: Packing,
}

pub struct ReplyWriter<'a>(Writer<'a>);

fn packing(plan: &KeyPlan, layout: &Layout) -> Packing {
    let periods = layout.digits.iter().map(|digit| digit.period);
    Packing::of_reply(plan, periods.max().unwrap_or(2))
}

impl ReplyShape {
    pub fn new(plan: &KeyPlan, layout: &Layout) -> Self {
        Self {
            layout: compress_to_vec(&layout.to_bytes(), 6),
            packing: packing(plan, layout),
        }
    }
}

impl<'a> ReplyWriter<'a> {
    pub fn new(executable: &Executable, keys: KeySets, sink: &'a mut dyn Write) -> Result<Self> {
        let (label, layout) = (executable.protocol.label(KIND), &executable.reply.layout);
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
        let (mut bytes, outputs) = (vec![], self.compiled.graph().replied());
        let mut writer = ReplyWriter::new(self, KeySets::default(), &mut bytes)?;
        writer.write(&[])?;
        writer.finish()?;
        Ok(bytes.len() + self.reply.packing.bytes(&self.protocol.plan, outputs))
    }
}

impl Protocol {
    /// For each run, the values of so many outputs.
    pub fn decrypt(
        &self,
        client: &Client,
        source: &mut dyn Read,
        outputs: usize,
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
        let fits = |own: &Layout| own.lows.len() == outputs && own.digits.len() <= 64 * outputs;
        let layout = layout.filter(fits).ok_or(reader.damaged())?;
        let (packing, count) = (packing(&self.plan, &layout), layout.digits.len());
        let mut runs = vec![];
        while let Some(bytes) = reader.item(packing.bytes(&self.plan, count))? {
            let mut phases = vec![];
            packing.unpack(&self.plan, &bytes, count, |lwe| {
                phases.push(client.phase(0, &lwe))
            });
            runs.push(layout.decode(&phases));
        }
        Ok(runs)
    }
}
