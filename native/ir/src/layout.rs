//! How a reply's phases make the values of the outputs. Each reply carries its own layout, so a
//! client reads the replies of every later version of a program.

use bincode::Options;
use serde::{Deserialize, Serialize};

use crate::graph::{Digit, Graph, HALF, nearest};
use crate::source::Source;

/// The most earlier outputs that an output's phase holds.
pub const MAX_TAIL: u8 = 16;

/// For each output, how many of the bits before it its phase holds too, at 1/4, 1/8, and so on. The
/// client has just decrypted those, and takes them off. The list ends with the last that is not 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tails(pub Vec<u8>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub digits: Vec<Digit>,
    /// Each output's least value, from which its digits count.
    pub lows: Vec<i64>,
    pub tails: Tails,
}

impl Tails {
    pub fn of(&self, output: usize) -> usize {
        self.0.get(output).map_or(0, |&tail| tail.into())
    }

    /// The outputs' phases without them.
    pub fn removed(&self, phases: &[u64]) -> Vec<u64> {
        let mut earlier = 0;
        let bare = |(output, phase): (usize, &u64)| {
            let own = phase.wrapping_sub(earlier & !(u64::MAX >> (self.of(output) + 1)));
            earlier = (nearest(own, 2) * HALF + earlier) / 2;
            own
        };
        phases.iter().enumerate().map(bare).collect()
    }

    /// Whether they join bits at 1/2 alone.
    pub fn fit(&self, outputs: &[Digit]) -> bool {
        let fits = |(output, &tail): (usize, &u8)| {
            let joined = output.checked_sub(tail.into());
            let joined = joined.and_then(|first| outputs.get(first..=output));
            let are_bits = |joined: &[Digit]| tail == 0 || joined.iter().all(|d| d.period == 2);
            tail <= MAX_TAIL && joined.is_some_and(are_bits)
        };
        self.0.iter().enumerate().all(fits)
    }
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
        self.digits.iter().all(fits) && self.tails.fit(&self.digits)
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
