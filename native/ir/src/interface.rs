//! What a sender must know of a program: how its inputs become phases.
//!
//! It holds nothing of what the server computes, and neither the public inputs nor the state. Its
//! bytes are in `bincode` 1, with integers of variable length.

use std::collections::HashMap;
use std::sync::Arc;

use bincode::Options;

use crate::graph::Digit;
use crate::layout::Layout;
use crate::source::{Operation, Source, Written};
use crate::tails::Tails;

pub struct Interface {
    /// The senders' inputs, and what they work out from them.
    source: Arc<Source>,
    inputs: Vec<Digit>,
}

impl Interface {
    /// The digits' elements count among [`Source::sent`]. `None` if one is past those.
    pub fn new(source: &Source, inputs: Vec<Digit>) -> Option<Self> {
        Self::checked(senders_part(source), inputs)
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (written, inputs) = bincode::options().deserialize(bytes).ok()?;
        Self::checked(written, inputs)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let parts = (self.source.written(), &self.inputs);
        bincode::options().serialize(&parts).expect("plain data")
    }

    /// Version 1 of a client's file, whose replies did not carry their layout.
    pub fn from_version_1(bytes: &[u8]) -> Option<(Self, Layout)> {
        let (written, inputs, digits, lows) = bincode::options().deserialize(bytes).ok()?;
        let layout = Layout {
            digits,
            lows,
            tails: Tails::default(),
        };
        Self::checked(written, inputs).zip(Some(layout).filter(Layout::is_well_formed))
    }

    pub fn to_version_1(&self, layout: &Layout) -> Vec<u8> {
        let outputs = bincode::options().serialize(&(&layout.digits, &layout.lows));
        [self.to_bytes(), outputs.expect("plain data")].concat()
    }

    fn checked(written: Written, inputs: Vec<Digit>) -> Option<Self> {
        let source = Arc::new(Source::new(written)?);
        let fits = |digit: &Digit| digit.fits(source.encrypted().len());
        inputs.iter().all(fits).then_some(Self { source, inputs })
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The ciphertexts that a run takes from its senders.
    pub fn inputs(&self) -> &[Digit] {
        &self.inputs
    }

    /// Whether the other source has the same inputs, and has its senders work out the same.
    pub fn suits(&self, source: &Source) -> bool {
        *self.source.written() == senders_part(source)
    }

    /// For each element, whether these inputs are all that it depends on.
    pub fn known_from(&self, is_given: &[bool]) -> Vec<bool> {
        let (mut is_known, mut is_given) = (Vec::<bool>::new(), is_given.iter());
        for operation in self.source.operations() {
            is_known.push(match *operation {
                Operation::Input { .. } => is_given.next() == Some(&true),
                Operation::Sent { operand } => is_known[operand as usize],
                _ => operation.operands().iter().all(|&x| is_known[x as usize]),
            });
        }
        let elements = self.source.encrypted().iter();
        elements.map(|&id| is_known[id as usize]).collect()
    }

    /// The places of the digits that a sender of these inputs encrypts.
    pub fn carried(&self, is_given: &[bool]) -> Vec<usize> {
        let is_known = self.known_from(is_given);
        let is_carried = |place: &usize| is_known[self.inputs[*place].element as usize];
        (0..self.inputs.len()).filter(is_carried).collect()
    }

    /// The phase of each digit, for these values of the inputs.
    ///
    /// # Panics
    /// Unless the source takes them.
    pub fn encode(&self, values: &[i64]) -> Vec<u64> {
        let excesses = self.source.excesses(values);
        Vec::from_iter(self.inputs.iter().map(|digit| digit.encode_from(&excesses)))
    }
}

/// The nodes that senders encrypt and those that they depend on, without their names.
fn senders_part(source: &Source) -> Written {
    let mut is_kept = vec![false; source.operations().len()];
    for element in source.sent() {
        is_kept[source.encrypted()[element as usize] as usize] = true;
    }
    for (id, operation) in source.operations().iter().enumerate().rev() {
        if is_kept[id] {
            operation.clone().renumber(|operand| {
                is_kept[operand as usize] = true;
                operand
            });
        }
    }
    let (mut part, mut places, mut tables) = (Written::default(), vec![], HashMap::new());
    for (operation, &is_kept) in source.operations().iter().zip(&is_kept) {
        places.push(part.operations.len() as u32);
        if !is_kept {
            continue;
        }
        let mut operation = operation.clone();
        operation.renumber(|operand| places[operand as usize]);
        if let Operation::Table { table, .. } = &mut operation {
            *table = *tables.entry(*table).or_insert_with_key(|&old| {
                part.tables.push(source.table(old).to_vec());
                part.tables.len() as u32 - 1
            });
        }
        part.operations.push(operation);
    }
    let transciphered = source.written().transciphered.iter();
    let transciphered = transciphered.filter(|&&id| is_kept[id as usize]);
    part.transciphered = transciphered.map(|&id| places[id as usize]).collect();
    part.labels = vec![0; part.operations.len()];
    part
}
