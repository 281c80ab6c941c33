//! How a reply's phases make the values of the outputs. Each reply carries its own layout, so a
//! client reads the replies of every later version of a program.

use bincode::Options;
use serde::{Deserialize, Serialize};

use crate::graph::{Digit, Graph};
use crate::source::Source;
use crate::tails::Tails;

#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub digits: Vec<Digit>,
    /// Each output's least value, from which its digits count.
    pub lows: Vec<i64>,
    pub tails: Tails,
}

impl Layout {
    /// With the new state's bits, which follow the reply's outputs.
    pub fn of_all(source: &Source, graph: &Graph) -> Self {
        let lows = source.outputs().iter().map(|&id| source.range(id).low);
        Self {
            digits: graph.outputs.iter().map(|output| output.1).collect(),
            lows: lows.collect(),
            tails: graph.tails.clone(),
        }
    }

    pub fn of_reply(source: &Source, graph: &Graph) -> Self {
        let mut layout = Self::of_all(source, graph);
        layout.digits.truncate(graph.replied());
        layout.lows.truncate(source.replied());
        layout
    }

    /// In `bincode` 1, with integers of variable length. Each digit has its element less that of
    /// the digit before, so that the bytes repeat and compress well.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut stored, mut before) = (self.clone(), 0);
        for digit in &mut stored.digits {
            (digit.element, before) = (digit.element.wrapping_sub(before), digit.element);
        }
        bincode::options().serialize(&stored).expect("plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (mut layout, mut before): (Self, u32) =
            (bincode::options().deserialize(bytes).ok()?, 0);
        for digit in &mut layout.digits {
            before = digit.element.wrapping_add(before);
            digit.element = before;
        }
        Some(layout).filter(Self::is_well_formed)
    }

    pub fn is_well_formed(&self) -> bool {
        let fits = |digit: &Digit| digit.fits(self.lows.len());
        self.digits.iter().all(fits) && self.tails.fit(self.digits.iter().map(|digit| digit.period))
    }

    /// The values of the outputs, from their phases.
    pub fn decode(&self, phases: &[u64]) -> Vec<i64> {
        let mut values = self.lows.clone();
        for (digit, phase) in self.digits.iter().zip(self.tails.removed(phases)) {
            let value = &mut values[digit.element as usize];
            *value = value.wrapping_add(digit.decode(phase));
        }
        values
    }
}
