//! What a client must know of a program: how inputs become phases, and phases outputs.
//!
//! It holds nothing of what the server computes. Its bytes are laid out as in [`crate::compiled`].

use std::collections::HashMap;
use std::sync::Arc;

use crate::bytes;
use crate::graph::{Digit, Graph, Tails, nearest, torus};
use crate::source::{Operation, Source, Written};

pub struct Interface {
    /// The inputs, and what the client itself works out from them.
    source: Arc<Source>,
    inputs: Vec<Digit>,
    outputs: Vec<Digit>,
    /// Each output's least value, from which its digits count.
    lows: Vec<i64>,
    tails: Tails,
}

impl Interface {
    pub fn of(source: &Source, graph: &Graph) -> Self {
        let lows = source.outputs().iter().map(|&id| source.range(id).low);
        Self {
            source: Arc::new(Source::new(clients_part(source)).expect("a part of a source")),
            inputs: graph.inputs.clone(),
            outputs: graph.outputs.iter().map(|output| output.1).collect(),
            lows: lows.collect(),
            tails: graph.tails.clone(),
        }
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (parts, tails) = bytes::read(bytes)?;
        let (written, inputs, outputs, lows): (Written, Vec<Digit>, Vec<Digit>, Vec<i64>) = parts;
        tails.fit(&outputs).then_some(())?;
        let source = Arc::new(Source::new(written)?);
        let fit = |digits: &[Digit], elements: usize| {
            let fits =
                |digit: &Digit| digit.is_well_formed() && (digit.element as usize) < elements;
            digits.iter().all(fits)
        };
        (fit(&inputs, source.encrypted().len()) && fit(&outputs, lows.len())).then_some(Self {
            source,
            inputs,
            outputs,
            lows,
            tails,
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let written = self.source.written();
        let parts = (written, &self.inputs, &self.outputs, &self.lows);
        bytes::written(&parts, &self.tails)
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The ciphertexts that a run takes from the client.
    pub fn inputs(&self) -> &[Digit] {
        &self.inputs
    }

    /// The ciphertexts that it gives back.
    pub fn outputs(&self) -> &[Digit] {
        &self.outputs
    }

    /// How many values those make.
    pub fn output_elements(&self) -> usize {
        self.lows.len()
    }

    /// The phases that the client encrypts for these values of the inputs.
    ///
    /// # Panics
    /// Unless the source takes them.
    pub fn encode(&self, values: &[i64]) -> Vec<u64> {
        let (source, given) = (&self.source, self.source.given(values));
        let phase = |digit: &Digit| {
            let low = source.range(source.encrypted()[digit.element as usize]).low;
            digit.encode(given[digit.element as usize] - low)
        };
        self.inputs.iter().map(phase).collect()
    }

    /// The values of the outputs, from their phases.
    pub fn decode(&self, phases: &[u64]) -> Vec<i64> {
        let mut values = self.lows.clone();
        for (digit, phase) in self.outputs.iter().zip(self.tails.removed(phases)) {
            let value = &mut values[digit.element as usize];
            *value = value.wrapping_add(digit.decode(phase));
        }
        values
    }
}

impl Digit {
    /// Its phase, for a value that is so far above its least.
    pub fn encode(self, excess: i64) -> u64 {
        torus(excess >> self.shift & ((1 << self.bits) - 1), self.period)
    }

    /// What this phase adds to the least value.
    pub fn decode(self, phase: u64) -> i64 {
        (nearest(phase, self.period) << self.shift) as i64
    }
}

/// The nodes that the client encrypts and those that they depend on, without their names.
fn clients_part(source: &Source) -> Written {
    let mut is_kept = vec![false; source.operations().len()];
    for &id in source.encrypted() {
        is_kept[id as usize] = true;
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
    for (operation, is_kept) in source.operations().iter().zip(is_kept) {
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
    part.transciphered = transciphered.map(|&id| places[id as usize]).collect();
    part.labels = vec![0; part.operations.len()];
    part
}
