//! A linear combination that is not a node yet, so that equal terms can still merge or cancel.

use orpheus_ir::Id;

/// Σ weight × node + `constant`/`period`. Every node's phase is a multiple of 1/`period`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Linear {
    pub period: u64,
    /// In the order of the nodes, each weight as the residue nearest to zero.
    pub terms: Vec<(Id, i64)>,
    pub constant: u64,
}

/// The residue nearest to zero. Half of the period counts as positive.
pub fn centred(value: i128, period: u64) -> i64 {
    let residue = residue(value, period);
    residue as i64
        - if 2 * residue > period {
            period as i64
        } else {
            0
        }
}

pub fn residue(value: i128, period: u64) -> u64 {
    value.rem_euclid(period.into()) as u64
}

/// The places and the signs of the fewest powers of two that make a weight modulo 2^`width`: its
/// non-adjacent form.
pub fn signed_digits(mut weight: u64, width: u32) -> impl Iterator<Item = (u32, i64)> {
    std::iter::from_fn(move || {
        let place = Some(weight.trailing_zeros()).filter(|&place| place < width)?;
        let is_negative = place + 1 < width && weight >> (place + 1) & 1 == 1;
        let sign = if is_negative { -1 } else { 1 };
        weight = weight.wrapping_sub((sign as u64) << place);
        Some((place, sign))
    })
}

impl Linear {
    pub fn constant(value: i64, period: u64) -> Self {
        Self {
            period,
            terms: vec![],
            constant: residue(value.into(), period),
        }
    }

    pub fn node(id: Id, period: u64) -> Self {
        Self {
            period,
            terms: vec![(id, 1)],
            constant: 0,
        }
    }

    /// The sum of these phases. Each part's period divides `period`.
    pub fn sum<'a>(parts: impl IntoIterator<Item = (&'a Self, i64)>, period: u64) -> Self {
        let (mut all, mut constant) = (vec![], 0);
        for (part, weight) in parts {
            let weight = i128::from(centred(weight.into(), part.period));
            all.extend(
                part.terms
                    .iter()
                    .map(|&(id, own)| (id, weight * i128::from(own))),
            );
            constant += weight * i128::from(part.constant * (period / part.period));
        }
        all.sort_unstable_by_key(|term| term.0);
        let merged = (all.chunk_by(|a, b| a.0 == b.0)).map(|same| {
            (
                same[0].0,
                centred(same.iter().map(|term| term.1).sum(), period),
            )
        });
        Self {
            period,
            terms: merged.filter(|term| term.1 != 0).collect(),
            constant: residue(constant, period),
        }
    }

    pub fn plus(mut self, value: i64) -> Self {
        self.constant = residue(i128::from(self.constant) + i128::from(value), self.period);
        self
    }

    pub fn times(&self, weight: i64) -> Self {
        Self::sum([(self, weight)], self.period)
    }

    /// Of a bit.
    pub fn negated_if(self, is_negated: bool) -> Self {
        if is_negated {
            self.times(-1).plus(1)
        } else {
            self
        }
    }
}
