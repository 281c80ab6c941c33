//! Weights that let one bootstrap compute a Boolean function from the weighted sum of its inputs
//! (Bon, Pointcheval and Rivain, TCHES 2024).
//!
//! A function is its values, where input j is bit j of the place. An accumulator gives opposite
//! values half a period apart, so with an even period the two values of every such pair of sums
//! must have the same total.

/// Whether the sum modulo `period` decides the function.
pub fn fits(values: &[bool], weights: &[i64], period: u64) -> bool {
    let sums = weights
        .iter()
        .fold(vec![0], |sums, &weight| doubled(&sums, weight, period));
    decides(&sums, values, period)
}

/// The first weights that fit, trying each input's `options` in order.
pub fn search(values: &[bool], options: &[i64], period: u64) -> Option<Vec<i64>> {
    let mut weights = vec![];
    extend(values, options, period, &[0], &mut weights).then_some(weights)
}

fn extend(
    values: &[bool],
    options: &[i64],
    period: u64,
    sums: &[usize],
    weights: &mut Vec<i64>,
) -> bool {
    if sums.len() == values.len() {
        return true;
    }
    // The opposites of all weights fit as well as they do.
    for &weight in options
        .iter()
        .filter(|&&weight| sums.len() > 1 || weight >= 0)
    {
        let sums = doubled(sums, weight, period);
        // Whatever the later weights are, they only move each such part along the torus.
        if values
            .chunks(sums.len())
            .all(|part| decides(&sums, part, period))
        {
            weights.push(weight);
            if extend(values, options, period, &sums, weights) {
                return true;
            }
            weights.pop();
        }
    }
    false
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
