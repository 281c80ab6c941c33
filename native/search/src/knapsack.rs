//! Once dimensions and shapes are fixed, cost and noise are sums over keys: a multiple-choice
//! knapsack. It is solved exactly, by a depth-first walk over each key's Pareto front.

/// One gadget of one key: its cost, and what it takes from each budget.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub index: usize,
    pub cost: f64,
    pub uses: &'a [f64],
}

/// A total cost, and the index of the gadget taken for each key.
pub type Solution = (f64, Vec<usize>);

struct Knapsack<'a> {
    fronts: Vec<Vec<Choice<'a>>>,
    /// The least cost, and the least use of each budget, of the keys from each depth on.
    least: Vec<(f64, Vec<f64>)>,
    cutoff: f64,
    count: usize,
    best: Vec<Solution>,
}

/// The `count` cheapest solutions that cost at most `cutoff`, cheapest first.
pub fn solve(
    mut keys: Vec<Vec<Choice>>,
    budgets: &[f64],
    count: usize,
    cutoff: f64,
) -> Vec<Solution> {
    // Dropping a choice raises its key's least use, which may rule out others' choices.
    loop {
        let least: Vec<_> = keys
            .iter()
            .map(|key| least_of(key, budgets.len()))
            .collect();
        let total = least
            .iter()
            .fold(nothing(budgets.len()), |sum, key| added(&sum, key));
        let before: usize = keys.iter().map(Vec::len).sum();
        for (key, own) in keys.iter_mut().zip(&least) {
            key.retain(|choice| {
                let fits = |b: usize| total.1[b] + (choice.uses[b] - own.1[b]) <= budgets[b];
                choice.cost.is_finite() && (0..budgets.len()).all(fits)
            });
        }
        if keys.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        if keys.iter().map(Vec::len).sum::<usize>() == before {
            break;
        }
    }
    let fronts: Vec<_> = keys.into_iter().map(pareto_front).collect();
    let mut least = vec![nothing(budgets.len())];
    for front in fronts.iter().rev() {
        least.insert(0, added(&least[0], &least_of(front, budgets.len())));
    }
    let mut knapsack = Knapsack {
        fronts,
        least,
        cutoff,
        count,
        best: Vec::new(),
    };
    knapsack.descend(&mut Vec::new(), 0.0, budgets);
    knapsack.best
}

impl Knapsack<'_> {
    fn descend(&mut self, taken: &mut Vec<usize>, cost: f64, left: &[f64]) {
        let depth = taken.len();
        if depth == self.fronts.len() {
            let rank = self.best.partition_point(|other| other.0 <= cost);
            self.best.insert(rank, (cost, taken.clone()));
            self.best.truncate(self.count);
            if self.best.len() == self.count {
                self.cutoff = self.best[self.count - 1].0.next_down();
            }
            return;
        }
        let mut rest = left.to_vec();
        for rank in 0..self.fronts[depth].len() {
            let choice = self.fronts[depth][rank];
            let (later_cost, later_uses) = &self.least[depth + 1];
            if cost + choice.cost + later_cost > self.cutoff {
                break;
            }
            for ((rest, left), used) in rest.iter_mut().zip(left).zip(choice.uses) {
                *rest = left - used;
            }
            if rest
                .iter()
                .zip(later_uses)
                .all(|(rest, needed)| rest >= needed)
            {
                taken.push(choice.index);
                self.descend(taken, cost + choice.cost, &rest);
                taken.pop();
            }
        }
    }
}

/// Cheapest first, without any choice that another equals or beats in cost and on every budget.
fn pareto_front(mut choices: Vec<Choice>) -> Vec<Choice> {
    choices.sort_by(|a, b| {
        let by_uses = a
            .uses
            .partial_cmp(b.uses)
            .unwrap_or(std::cmp::Ordering::Equal);
        a.cost.total_cmp(&b.cost).then(by_uses)
    });
    let mut front: Vec<Choice> = Vec::new();
    for choice in choices {
        let beats = |other: &Choice| other.uses.iter().zip(choice.uses).all(|(a, b)| a <= b);
        if !front.iter().any(beats) {
            front.push(choice);
        }
    }
    front
}

fn least_of(choices: &[Choice], budgets: usize) -> (f64, Vec<f64>) {
    let least = |of: &dyn Fn(&Choice) -> f64| choices.iter().map(of).fold(f64::INFINITY, f64::min);
    (
        least(&|c| c.cost),
        (0..budgets).map(|b| least(&|c| c.uses[b])).collect(),
    )
}

fn nothing(budgets: usize) -> (f64, Vec<f64>) {
    (0.0, vec![0.0; budgets])
}

fn added(a: &(f64, Vec<f64>), b: &(f64, Vec<f64>)) -> (f64, Vec<f64>) {
    (
        a.0 + b.0,
        a.1.iter().zip(&b.1).map(|(x, y)| x + y).collect(),
    )
}
