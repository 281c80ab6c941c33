//! The search's inner loop: one gadget for each key, for the least cost within every budget.
//!
//! Once dimensions and shapes are fixed, cost and noise are sums over keys: a multiple-choice
//! knapsack. It is solved exactly, by a depth-first walk over each key's Pareto front.

use pyo3::buffer::{PyBuffer, ReadOnlyCell};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// One gadget of one key: its cost, and what it takes from each budget.
#[derive(Clone, Copy)]
struct Choice<'a> {
    index: usize,
    cost: f64,
    uses: &'a [f64],
}

/// A total cost, and the index of the gadget taken for each key.
type Solution = (f64, Vec<usize>);

struct Knapsack<'a> {
    fronts: Vec<Vec<Choice<'a>>>,
    /// The least cost, and the least use of each budget, of the keys from each depth on.
    least: Vec<(f64, Vec<f64>)>,
    cutoff: f64,
    count: usize,
    best: Vec<Solution>,
}

/// The `count` cheapest solutions that cost at most `cutoff`, cheapest first.
fn solve(mut keys: Vec<Vec<Choice>>, budgets: &[f64], count: usize, cutoff: f64) -> Vec<Solution> {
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

/// Solves one knapsack for each row of `budgets` (problems × budgets).
///
/// Each table is one key's, of shape problems × gadgets × (cost, then each budget's use).
#[pyfunction]
fn cheapest_choices(
    py: Python<'_>,
    tables: Vec<PyBuffer<f64>>,
    budgets: PyBuffer<f64>,
    count: usize,
) -> PyResult<Vec<Vec<Solution>>> {
    let mismatch = || PyValueError::new_err("the tables' and the budgets' shapes do not match");
    let &[problems, width] = budgets.shape() else {
        return Err(mismatch());
    };
    let tables = tables
        .iter()
        .map(|table| match *table.shape() {
            [rows, gadgets, columns] if rows == problems && columns == width + 1 && count > 0 => {
                Ok((gadgets * columns, table.to_vec(py)?))
            }
            _ => Err(mismatch()),
        })
        .collect::<PyResult<Vec<_>>>()?;
    let budgets = budgets.to_vec(py)?;
    (0..problems)
        .map(|problem| {
            py.check_signals()?;
            let keys = tables.iter().map(|(len, table)| {
                let rows = table[problem * len..][..*len].chunks(width + 1).enumerate();
                rows.map(|(index, row)| Choice {
                    index,
                    cost: row[0],
                    uses: &row[1..],
                })
                .collect()
            });
            Ok(solve(
                keys.collect(),
                &budgets[problem * width..][..width],
                count,
                f64::INFINITY,
            ))
        })
        .collect()
}

/// A block of a grid of knapsacks, then a row and a place in that block.
type Cell = (usize, usize, usize);

/// An array of blocks × rows × places × gadgets, with one entry along any axis that it ignores.
struct Factor<'a> {
    shape: [usize; 4],
    values: &'a [ReadOnlyCell<f64>],
}

impl<'a> Factor<'a> {
    fn new(py: Python<'a>, array: &'a PyBuffer<f64>, grid: Cell, gadgets: usize) -> Option<Self> {
        let shape: [usize; 4] = array.shape().try_into().ok()?;
        let spans = |(&own, whole): (&usize, usize)| own == 1 || own == whole;
        let fits = shape
            .iter()
            .zip([grid.0, grid.1, grid.2, gadgets])
            .all(spans);
        let values = array.as_slice(py)?;
        fits.then_some(Self { shape, values })
    }

    fn at(&self, (block, row, place): Cell) -> &'a [ReadOnlyCell<f64>] {
        let [blocks, rows, places, gadgets] = self.shape;
        let row = block.min(blocks - 1) * rows + row.min(rows - 1);
        let start = (row * places + place.min(places - 1)) * gadgets;
        &self.values[start..][..gadgets]
    }
}

/// One key's table in one cell of the grid at a time, so that it never leaves the cache.
struct Table<'a> {
    /// The cost, then each budget's use, as sums of products.
    terms: Vec<Vec<[Factor<'a>; 2]>>,
    columns: Vec<Vec<f64>>,
    least: Vec<f64>,
    /// The gadgets that may fit, and their rows of the table.
    kept: Vec<usize>,
    rows: Vec<f64>,
}

impl Table<'_> {
    fn new(gadgets: usize, columns: usize) -> Self {
        Self {
            terms: (0..columns).map(|_| Vec::new()).collect(),
            columns: vec![vec![0.0; gadgets]; columns],
            least: vec![0.0; columns],
            kept: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Returns the column's least entry.
    fn fill(&mut self, column: usize, cell: Cell) -> f64 {
        let sums = &mut self.columns[column];
        sums.fill(0.0);
        for [first, second] in &self.terms[column] {
            match (first.at(cell), second.at(cell)) {
                ([a], [b]) => sums.iter_mut().for_each(|sum| *sum += a.get() * b.get()),
                ([scale], each) | (each, [scale]) => {
                    let scale = scale.get();
                    for (sum, value) in sums.iter_mut().zip(each) {
                        *sum += scale * value.get();
                    }
                }
                (first, second) => {
                    for ((sum, a), b) in sums.iter_mut().zip(first).zip(second) {
                        *sum += a.get() * b.get();
                    }
                }
            }
        }
        self.least[column] = smallest(sums);
        self.least[column]
    }

    /// Keeps the gadgets that pass no column's least entry by more than its `spare`.
    fn keep_within(&mut self, spare: &[f64]) {
        self.kept.clear();
        self.kept.extend(0..self.columns[0].len());
        for ((column, least), spare) in self.columns.iter().zip(&self.least).zip(spare).rev() {
            self.kept.retain(|&gadget| column[gadget] - least <= *spare);
        }
        self.rows.clear();
        for &gadget in &self.kept {
            self.rows
                .extend(self.columns.iter().map(|column| column[gadget]));
        }
    }

    fn choices(&self) -> Vec<Choice<'_>> {
        let rows = self.kept.iter().zip(self.rows.chunks(self.columns.len()));
        rows.map(|(&index, row)| Choice {
            index,
            cost: row[0],
            uses: &row[1..],
        })
        .collect()
    }
}

/// Several running minima, as a single one would wait for each comparison.
fn smallest(values: &[f64]) -> f64 {
    let lesser = |least: f64, value: f64| if value < least { value } else { least };
    let mut lanes = [f64::INFINITY; 8];
    let chunks = values.chunks_exact(lanes.len());
    let rest = chunks.remainder();
    for chunk in chunks {
        for (lane, &value) in lanes.iter_mut().zip(chunk) {
            *lane = lesser(*lane, value);
        }
    }
    let candidates = lanes.iter().chain(rest).copied();
    candidates.fold(f64::INFINITY, lesser)
}

/// `limits` are the most cost, then the budgets.
fn solve_cell(tables: &mut [Table], cell: Cell, limits: &[f64], count: usize) -> Vec<Solution> {
    let mut spare = Vec::with_capacity(limits.len());
    for (column, &limit) in limits.iter().enumerate() {
        let least: f64 = tables.iter_mut().map(|key| key.fill(column, cell)).sum();
        if least > limit {
            return Vec::new();
        }
        spare.push(limit - least);
    }
    tables.iter_mut().for_each(|key| key.keep_within(&spare));
    let keys = tables.iter().map(Table::choices).collect();
    solve(keys, &limits[1..], count, limits[0])
}

/// Solves the knapsacks at some `cells` of a grid, whose tables are given as sums of products.
///
/// `gadgets` counts each key's. A term is (key, column, factor, factor), where column 0 is the
/// cost. `limits` is blocks × rows × places × (the most cost, then each budget).
#[pyfunction]
fn cheapest_choices_in_grid(
    py: Python<'_>,
    gadgets: Vec<usize>,
    terms: Vec<(usize, usize, PyBuffer<f64>, PyBuffer<f64>)>,
    limits: PyBuffer<f64>,
    cells: Vec<Cell>,
    count: usize,
) -> PyResult<Vec<Vec<Solution>>> {
    let mismatch = || PyValueError::new_err("the terms, the limits and the cells do not match");
    let &[blocks, rows, places, columns] = limits.shape() else {
        return Err(mismatch());
    };
    let is_outside = |c: &Cell| c.0 >= blocks || c.1 >= rows || c.2 >= places;
    if columns == 0 || count == 0 || cells.iter().any(is_outside) {
        return Err(mismatch());
    }
    let mut tables: Vec<_> = gadgets.iter().map(|&g| Table::new(g, columns)).collect();
    for (key, column, first, second) in &terms {
        let table = tables.get_mut(*key).ok_or_else(mismatch)?;
        let factor = |array| Factor::new(py, array, (blocks, rows, places), gadgets[*key]);
        let (first, second) = factor(first).zip(factor(second)).ok_or_else(mismatch)?;
        let sum = table.terms.get_mut(*column).ok_or_else(mismatch)?;
        sum.push([first, second]);
    }
    let limits = limits.to_vec(py)?;
    cells
        .into_iter()
        .map(|cell| {
            py.check_signals()?;
            let own = &limits[((cell.0 * rows + cell.1) * places + cell.2) * columns..][..columns];
            Ok(solve_cell(&mut tables, cell, own, count))
        })
        .collect()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cheapest_choices_in_grid, module)?)?;
    module.add_function(wrap_pyfunction!(cheapest_choices, module)?)
}
