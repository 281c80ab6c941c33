//! A grid of knapsacks, whose tables are sums of products of smaller arrays.

use crate::knapsack::{Choice, Solution, solve};

/// A block of a grid of knapsacks, then a row and a place in that block.
pub type Cell = (usize, usize, usize);

/// An array of blocks × rows × places × gadgets, with one entry along any axis that it ignores.
/// Its entries may be cells of another language's memory, so the caller says how to read one.
pub struct Factor<'a, T> {
    pub shape: [usize; 4],
    pub values: &'a [T],
}

impl<'a, T> Factor<'a, T> {
    fn spans(&self, whole: [usize; 4]) -> bool {
        let fits = |(&own, whole): (&usize, usize)| own == 1 || own == whole;
        self.shape.iter().zip(whole).all(fits)
    }

    fn at(&self, (block, row, place): Cell) -> &'a [T] {
        let [blocks, rows, places, gadgets] = self.shape;
        let row = block.min(blocks - 1) * rows + row.min(rows - 1);
        let start = (row * places + place.min(places - 1)) * gadgets;
        &self.values[start..][..gadgets]
    }
}

/// One key's table in one cell of the grid at a time, so that it never leaves the cache.
struct Table<'a, T> {
    /// The cost, then each budget's use, as sums of products.
    terms: Vec<Vec<[Factor<'a, T>; 2]>>,
    columns: Vec<Vec<f64>>,
    least: Vec<f64>,
    /// The gadgets that may fit, and their rows of the table.
    kept: Vec<usize>,
    rows: Vec<f64>,
}

impl<T> Table<'_, T> {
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
    fn fill(&mut self, column: usize, cell: Cell, get: impl Fn(&T) -> f64) -> f64 {
        let sums = &mut self.columns[column];
        sums.fill(0.0);
        for [first, second] in &self.terms[column] {
            match (first.at(cell), second.at(cell)) {
                ([a], [b]) => sums.iter_mut().for_each(|sum| *sum += get(a) * get(b)),
                ([scale], each) | (each, [scale]) => {
                    let scale = get(scale);
                    for (sum, value) in sums.iter_mut().zip(each) {
                        *sum += scale * get(value);
                    }
                }
                (first, second) => {
                    for ((sum, a), b) in sums.iter_mut().zip(first).zip(second) {
                        *sum += get(a) * get(b);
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

pub struct Grid<'a, T> {
    shape: Cell,
    tables: Vec<Table<'a, T>>,
}

impl<'a, T> Grid<'a, T> {
    /// `gadgets` counts each key's. Column 0 is the cost, and the others are the budgets.
    pub fn new(shape: Cell, gadgets: &[usize], columns: usize) -> Self {
        let tables = gadgets.iter().map(|&count| Table::new(count, columns));
        Self {
            shape,
            tables: tables.collect(),
        }
    }

    /// Adds a product to one column of a key's table. `None` if it does not fit there.
    pub fn add(&mut self, key: usize, column: usize, factors: [Factor<'a, T>; 2]) -> Option<()> {
        let table = self.tables.get_mut(key)?;
        let whole = [
            self.shape.0,
            self.shape.1,
            self.shape.2,
            table.columns.first()?.len(),
        ];
        let terms = table.terms.get_mut(column)?;
        factors
            .iter()
            .all(|factor| factor.spans(whole))
            .then(|| terms.push(factors))
    }

    /// The `count` cheapest solutions of one cell. `limits` are the most cost, then the budgets.
    pub fn solve(
        &mut self,
        cell: Cell,
        limits: &[f64],
        count: usize,
        get: impl Fn(&T) -> f64 + Copy,
    ) -> Vec<Solution> {
        let mut spare = Vec::with_capacity(limits.len());
        for (column, &limit) in limits.iter().enumerate() {
            let least: f64 = self
                .tables
                .iter_mut()
                .map(|key| key.fill(column, cell, get))
                .sum();
            if least > limit {
                return Vec::new();
            }
            spare.push(limit - least);
        }
        self.tables
            .iter_mut()
            .for_each(|key| key.keep_within(&spare));
        let keys = self.tables.iter().map(Table::choices).collect();
        solve(keys, &limits[1..], count, limits[0])
    }
}
