//! The modulus switch that leaves each value of a group opposite its complement.

use super::MultiBitShape;
use crate::keyswitch::rounded;

impl MultiBitShape {
    /// The words of a switched ciphertext: one for each group and each value but 0, and the body.
    pub fn switched_len(self) -> usize {
        self.steps() * ((1 << self.grouping) - 1) + 1
    }

    /// [`Self::switch`] on ciphertexts that lie one after another.
    pub fn switch_each(self, lwes: &[u64]) -> Vec<u64> {
        let lwes = lwes.chunks(self.source() + 1);
        lwes.flat_map(|lwe| self.switch(lwe)).collect()
    }

    /// Rounds to twice the accumulator's degree, and keeps the words in their high bits. A
    /// ciphertext that is already switched there gets no error.
    ///
    /// Half of the error of a group's total goes into the body, so that a value's error is the
    /// opposite of its complement's. The total is rounded up or down, whichever leaves less. For
    /// groups of 2, 3 and 4 that is 0.67, 0.79 and 0.85 of the variance of tfhe-rs's switch.
    ///
    /// # Panics
    /// If the ciphertext has another size than the key's source.
    pub fn switch(self, lwe: &[u64]) -> Vec<u64> {
        assert_eq!(lwe.len(), self.source() + 1);
        let (bits, values) = (
            self.extended.degree().ilog2() as usize + 1,
            2 * self.angles(),
        );
        let (unit, mut body) = (1u64 << (64 - bits), lwe[self.source()]);
        let mut switched = Vec::with_capacity(self.switched_len());
        let mut sums = vec![0u64; values];
        for group in lwe[..self.source()].chunks(self.grouping) {
            for value in 1..values {
                let word = group.get(self.grouping - 1 - value.trailing_zeros() as usize);
                sums[value] = sums[value & (value - 1)].wrapping_add(*word.unwrap_or(&0));
            }
            let centre = |total: u64| (sums[values - 1].wrapping_sub(total) as i64 >> 1) as u64;
            let word = |value: usize, total| match value {
                0 => 0,
                _ => rounded(sums[value].wrapping_sub(centre(total)), bits),
            };
            let squared_error = |&total: &u64| {
                let error = |v: usize| {
                    sums[v]
                        .wrapping_sub(centre(total))
                        .wrapping_sub(word(v, total))
                };
                let square = |v| i128::from(error(v) as i64).pow(2);
                (0..values / 2).map(square).sum::<i128>()
            };
            let below = sums[values - 1] & unit.wrapping_neg();
            let totals = [below, below.wrapping_add(unit)].into_iter();
            let total = totals.min_by_key(squared_error).expect("there are two");
            switched.extend((1..values).map(|value| match value < values / 2 {
                true => word(value, total),
                false => total.wrapping_sub(word(values - 1 - value, total)),
            }));
            body = body.wrapping_sub(centre(total));
        }
        switched.push(rounded(body, bits));
        switched
    }
}
