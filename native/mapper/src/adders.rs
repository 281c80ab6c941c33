//! A weighted sum of bits as full adders.

use std::collections::VecDeque;

use crate::logic::{Bit, Logic};

/// The bits to add at each power of two.
pub struct Columns(Vec<VecDeque<Bit>>);

impl Columns {
    /// Of Σ weight × bit + constant, modulo 2^`width`.
    pub fn new(terms: impl Iterator<Item = (Bit, u64)>, mut constant: u64, width: u32) -> Self {
        let mut columns = vec![VecDeque::new(); width as usize];
        for (bit, mut weight) in terms {
            // A run of ones is a difference of two powers, and −b is (1 − b) − 1.
            for (place, column) in (0..width).zip(&mut columns) {
                if weight & 1 == 1 {
                    let is_negative = weight & 2 != 0 && (weight & 4 != 0 || place + 2 >= width);
                    column.push_back(bit.negated_if(is_negative));
                    if is_negative {
                        (weight, constant) =
                            (weight.wrapping_add(1), constant.wrapping_sub(1 << place));
                    }
                }
                weight >>= 1;
            }
        }
        for (place, column) in columns.iter_mut().enumerate() {
            column.extend((constant >> place & 1 == 1).then_some(!Bit::ZERO));
        }
        Self(columns)
    }

    /// Whether a carry could reach the next column.
    pub fn has_carries(&self) -> bool {
        self.0.iter().rev().skip(1).any(|column| column.len() > 1)
    }

    /// The sum's bits, by adders on each column in turn.
    pub fn added(self, logic: &mut Logic) -> Vec<Bit> {
        let mut carries = vec![];
        let digit = |mut column: VecDeque<Bit>| {
            // A constant comes last, so that sums which differ only there share most adders.
            let has_constant = column.back() == Some(&!Bit::ZERO);
            let constant = has_constant.then(|| column.pop_back()).flatten();
            column.extend(carries.drain(..).chain(constant));
            while column.len() > 1 {
                let three = [(); 3].map(|()| column.pop_front().unwrap_or(Bit::ZERO));
                let (sum, carry) = logic.add_three(three);
                column.push_back(sum);
                carries.extend(Some(carry).filter(|&carry| carry != Bit::ZERO));
            }
            column.pop_front().unwrap_or(Bit::ZERO)
        };
        self.0.into_iter().map(digit).collect()
    }
}
