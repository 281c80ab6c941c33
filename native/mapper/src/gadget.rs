//! Weights that let one bootstrap compute a Boolean function from the weighted sum of its inputs
//! (Bon, Pointcheval and Rivain, TCHES 2024).
//!
//! A function is its truth table, where input j is bit j of the index. An accumulator gives opposite
//! values half a period apart, so with an even period the two values of every such pair of sums
//! must have the same total.

use crate::linear::centred;

/// Whether the sum modulo `period` decides the function.
pub fn fits(values: &[bool], weights: &[i64], period: u64) -> bool {
    let sums = weights
        .iter()
        .fold(vec![0], |sums, &weight| doubled(&sums, weight, period));
    decides(&sums, values, period)
}

/// The first weights that fit, trying each input's `options` in order.
pub fn search(values: &[bool], options: &[i64], period: u64) -> Option<Vec<i64>> {
    let mut search = Search::new(values, period, || true);
    search
        .extend(options, options, &[0])?
        .then_some(search.weights)
}

/// Valid weights, or `Some(None)` if there are none. `None` if `goes_on` stopped the search.
pub fn search_all(
    values: &[bool],
    period: u64,
    goes_on: impl FnMut() -> bool,
) -> Option<Option<Vec<i64>>> {
    // Small weights give little noise.
    let mut options: Vec<_> = (0..period).map(|x| centred(x.into(), period)).collect();
    options.sort_by_key(|weight| (weight.abs(), -weight));
    // Valid weights stay valid when multiplied by a unit, so the first can be a divisor of the period.
    let is_divisor = |&weight: &i64| weight == 0 || period.is_multiple_of(weight.unsigned_abs());
    let first: Vec<_> = options.iter().copied().filter(is_divisor).collect();
    let mut search = Search::new(values, period, goes_on);
    if !search.extend(&first, &options, &[0])? {
        return Some(None);
    }
    let is_unit = |&unit: &u64| (1..period).any(|other| unit * other % period == 1);
    let times = |unit: u64| {
        let each = search.weights.iter();
        Vec::from_iter(each.map(|&weight| centred(i128::from(weight) * i128::from(unit), period)))
    };
    let all = (1..period).filter(is_unit).map(times);
    Some(all.min_by_key(|weights| weights.iter().map(|x| x * x).sum::<i64>()))
}

struct Search<'a, F> {
    values: &'a [bool],
    period: u64,
    goes_on: F,
    weights: Vec<i64>,
}

impl<'a, F: FnMut() -> bool> Search<'a, F> {
    fn new(values: &'a [bool], period: u64, goes_on: F) -> Self {
        Self {
            values,
            period,
            goes_on,
            weights: vec![],
        }
    }

    /// The next input takes one of `next`, and the others one of `later`.
    fn extend(&mut self, next: &[i64], later: &[i64], sums: &[usize]) -> Option<bool> {
        if sums.len() == self.values.len() {
            return Some(true);
        }
        // Negating all weights keeps them valid, so one sign is enough.
        for &weight in next.iter().filter(|&&x| sums.len() > 1 || x >= 0) {
            (self.goes_on)().then_some(())?;
            let sums = doubled(sums, weight, self.period);
            // The later weights only translate each cofactor's sums, so each cofactor must be valid alone.
            let mut parts = self.values.chunks(sums.len());
            if parts.all(|part| decides(&sums, part, self.period)) {
                self.weights.push(weight);
                if self.extend(later, later, &sums)? {
                    return Some(true);
                }
                self.weights.pop();
            }
        }
        Some(false)
    }
}

fn doubled(sums: &[usize], weight: i64, period: u64) -> Vec<usize> {
    let moved = sums
        .iter()
        .map(|&sum| (sum as i64 + weight).rem_euclid(period as i64) as usize);
    sums.iter().copied().chain(moved).collect()
}

fn decides(sums: &[usize], values: &[bool], period: u64) -> bool {
    let mut table = vec![None; period as usize];
    if !sums
        .iter()
        .zip(values)
        .all(|(&sum, &value)| *table[sum].get_or_insert(value) == value)
    {
        return false;
    }
    let (near, far) = table.split_at(table.len() / 2);
    let pairs = near.iter().zip(far).filter(|_| period.is_multiple_of(2));
    let mut totals = pairs.filter_map(|(a, b)| Some(u8::from((*a)?) + u8::from((*b)?)));
    totals
        .next()
        .is_none_or(|first| totals.all(|total| total == first))
}
