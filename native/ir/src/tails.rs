//! The sums that a client finishes as it decrypts.

use serde::{Deserialize, Serialize};

/// The most earlier outputs that an output's phase holds.
pub const MAX_TAIL: u8 = 16;

/// For each output, how many of the bits before it its phase holds too, at 1/4, 1/8, and so on. The
/// client has just decrypted those, and takes them off. The list ends with the last that is not 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tails(pub Vec<u8>);

impl Tails {
    pub fn of(&self, output: usize) -> usize {
        self.0.get(output).map_or(0, |&tail| tail.into())
    }

    /// The outputs' phases without them.
    pub fn removed(&self, phases: &[u64]) -> Vec<u64> {
        let mut earlier = 0;
        let bare = |(output, phase): (usize, &u64)| {
            let own = phase.wrapping_sub(earlier & !(u64::MAX >> (self.of(output) + 1)));
            earlier = ((own.wrapping_add(1 << 62) & 1 << 63) + earlier) / 2;
            own
        };
        phases.iter().enumerate().map(bare).collect()
    }

    /// Whether they join bits at 1/2 alone, among outputs with these periods.
    pub fn fit(&self, periods: impl Iterator<Item = u64>) -> bool {
        let periods = Vec::from_iter(periods);
        let fits = |(output, &tail): (usize, &u8)| {
            let joined = output.checked_sub(tail.into());
            let joined = joined.and_then(|first| periods.get(first..=output));
            let are_bits = |joined: &[u64]| tail == 0 || joined.iter().all(|&period| period == 2);
            tail <= MAX_TAIL && joined.is_some_and(are_bits)
        };
        self.0.iter().enumerate().all(fits)
    }
}
