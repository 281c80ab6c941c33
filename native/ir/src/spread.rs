//! One kind of a value's noise, as a sum of independent draws of unit variance.
//!
//! A draw that reaches a sum along several paths has its weights added before they are squared.
//! After a CMux the weights depend on the data, so each is an interval, and the bounds here hold for
//! every input. Long lists would take quadratic memory, so the oldest draws are merged into one
//! remainder, which is then taken to be fully correlated with whatever else is as old.

use crate::Id;

/// The most draws that stay listed after a choice, and after a sum.
const LISTED: (usize, usize) = (128, 4096);

#[derive(Clone, Copy)]
struct Draw {
    /// The rotation or the selector that it comes from, and which of that node's draws it is.
    name: (Id, u64),
    low: f64,
    high: f64,
}

#[derive(Clone, Default)]
pub struct Spread {
    /// In the order of their names.
    draws: Vec<Draw>,
    /// The draws of the nodes before this one are not listed, and have at most that variance.
    horizon: Id,
    unlisted: f64,
    /// Bounds on the variance, and on the part of it that comes from any one node.
    pub total: f64,
    pub heaviest: f64,
}

impl Draw {
    fn amplitude(self) -> f64 {
        self.high.max(-self.low)
    }
}

impl Spread {
    /// Draws of one node, with known weights.
    pub fn exact(node: Id, weights: impl IntoIterator<Item = (u64, f64)>) -> Self {
        Self::of(node, weights.into_iter().map(|(which, w)| (which, w, w)))
    }

    /// One draw, whose sign is not known.
    pub fn unsigned(node: Id, which: u64, amplitude: f64) -> Self {
        Self::of(node, [(which, -amplitude, amplitude)].into_iter())
    }

    fn of(node: Id, intervals: impl Iterator<Item = (u64, f64, f64)>) -> Self {
        let draws = intervals.map(|(which, low, high)| Draw {
            name: (node, which),
            low,
            high,
        });
        let draws: Vec<_> = draws.collect();
        let total = variance(&draws);
        Self {
            draws,
            total,
            heaviest: total,
            ..Self::default()
        }
    }

    /// The first node that it has a draw of.
    pub fn oldest(&self) -> Option<Id> {
        self.draws.first().map(|draw| draw.name.0)
    }

    pub fn sum(terms: &[(&Self, f64)]) -> Self {
        let terms = || terms.iter().filter(|(spread, _)| spread.total > 0.0);
        let horizon = terms().map(|term| term.0.horizon).max().unwrap_or(0);
        let (mut all, mut apart, mut old) = (vec![], 0.0, [0.0; 3]);
        for (term, &(spread, weight)) in terms().enumerate() {
            let (unlisted, listed) = spread.split_at(horizon);
            all.extend(listed.iter().map(|draw| {
                let (a, b) = (weight * draw.low, weight * draw.high);
                let (low, high) = (a.min(b), a.max(b));
                (
                    Draw { low, high, ..*draw },
                    term,
                    weight.powi(2) * spread.heaviest,
                )
            }));
            apart += weight.powi(2) * spread.total;
            old[0] += weight.abs() * unlisted.sqrt();
            old[1] += weight.powi(2) * unlisted;
            old[2] += weight.abs() * unlisted.min(spread.heaviest).sqrt();
        }
        all.sort_by_key(|each| each.0.name);
        let unlisted = old[0].powi(2);
        let (mut draws, mut covariances) = (vec![], unlisted - old[1]);
        let mut heaviest = old[2].powi(2);
        for of_node in all.chunk_by(|a, b| a.0.name.0 == b.0.name.0) {
            let first = draws.len();
            for same in of_node.chunk_by(|a, b| a.0.name == b.0.name) {
                let total =
                    |part: fn(Draw) -> f64| same.iter().map(|each| part(each.0)).sum::<f64>();
                covariances += total(Draw::amplitude).powi(2) - total(|d| d.amplitude().powi(2));
                draws.push(Draw {
                    name: same[0].0.name,
                    low: total(|draw| draw.low),
                    high: total(|draw| draw.high),
                });
            }
            // A choice lists the draws of both its sides, though only one side is taken.
            let is_of_one_term = of_node.iter().all(|each| each.1 == of_node[0].1);
            let own = variance(&draws[first..]);
            heaviest = heaviest.max(if is_of_one_term {
                own.min(of_node[0].2)
            } else {
                own
            });
        }
        let total = (variance(&draws) + unlisted).min(apart + covariances);
        let sum = Self {
            draws,
            horizon,
            unlisted,
            total,
            heaviest: heaviest.min(total),
        };
        sum.shortened(LISTED.1)
    }

    /// Whichever of them the data choose.
    pub fn either(cases: &[&Self]) -> Self {
        let most = |part: &dyn Fn(&Self) -> f64| cases.iter().map(|c| part(c)).fold(0.0, f64::max);
        let horizon = cases.iter().map(|case| case.horizon).max().unwrap_or(0);
        let mut all: Vec<Draw> = (cases.iter().flat_map(|case| case.split_at(horizon).1))
            .copied()
            .collect();
        all.sort_by_key(|draw| draw.name);
        let hulls = all.chunk_by(|a, b| a.name == b.name).map(|same| {
            let mut hull = same[0];
            if same.len() < cases.len() {
                (hull.low, hull.high) = (hull.low.min(0.0), hull.high.max(0.0));
            }
            for draw in same {
                (hull.low, hull.high) = (hull.low.min(draw.low), hull.high.max(draw.high));
            }
            hull
        });
        let either = Self {
            draws: hulls.collect(),
            horizon,
            unlisted: most(&|case| case.split_at(horizon).0),
            total: most(&|case| case.total),
            heaviest: most(&|case| case.heaviest),
        };
        either.shortened(LISTED.0)
    }

    /// A bound on the variance from the nodes before `horizon`, and the draws of the others.
    fn split_at(&self, horizon: Id) -> (f64, &[Draw]) {
        let (old, new) = self
            .draws
            .split_at(self.draws.partition_point(|d| d.name.0 < horizon));
        ((self.unlisted + variance(old)).min(self.total), new)
    }

    fn shortened(self, most: usize) -> Self {
        let Some(excess) = self.draws.len().checked_sub(most + 1) else {
            return self;
        };
        let horizon = self.draws[excess].name.0 + 1;
        let (unlisted, draws) = self.split_at(horizon);
        Self {
            draws: draws.to_vec(),
            horizon,
            unlisted,
            ..self
        }
    }
}

fn variance(draws: &[Draw]) -> f64 {
    draws.iter().map(|draw| draw.amplitude().powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each draw's true weight, beside the bound. Draw 2n and 2n + 1 are of node n.
    type Pair = (Vec<f64>, Spread);

    #[test]
    fn the_bounds_hold_for_whatever_the_data_choose_and_are_exact_for_sums() {
        const DRAWS: usize = 600;
        for seed in 1..=40u64 {
            let (mut state, has_choices) = (seed, seed % 4 != 0);
            let mut below = |bound: usize| {
                state = state
                    .wrapping_mul(6_364_136_223_846_793_005)
                    .wrapping_add(1);
                (state >> 33) as usize % bound
            };
            let mut values: Vec<Pair> = vec![(vec![0.0; DRAWS], Spread::default())];
            for draw in 0..DRAWS {
                let [a, b] = [0; 2].map(|_| &values[values.len() - 1 - below(values.len().min(9))]);
                let (mut weights, mixed) = if has_choices && below(4) > 0 {
                    ([a, b][below(2)].0.clone(), Spread::either(&[&a.1, &b.1]))
                } else {
                    let [x, y] = [0; 2].map(|_| [-1.0, 0.5, 1.0][below(3)]);
                    let weights = a.0.iter().zip(&b.0).map(|(a, b)| x * a + y * b);
                    (weights.collect(), Spread::sum(&[(&a.1, x), (&b.1, y)]))
                };
                weights[draw] = 1.0;
                let own = Spread::exact(draw as Id / 2, [(draw as u64 % 2, 1.0)]);
                let bound = Spread::sum(&[(&mixed, 1.0), (&own, 1.0)]);
                let of_nodes = weights.chunks(2).map(|w| w[0] * w[0] + w[1] * w[1]);
                let (total, heaviest) =
                    (of_nodes.clone().sum::<f64>(), of_nodes.fold(0.0, f64::max));
                assert!(total <= bound.total * 1.0001 && heaviest <= bound.heaviest * 1.0001);
                assert!(has_choices || bound.total <= total * 1.0001);
                values.push((weights, bound));
            }
            assert_eq!(values[DRAWS].1.horizon > 0, has_choices);
        }
    }
}
