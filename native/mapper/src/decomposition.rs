//! A table of several digits as few bootstraps over a prime field (Bon's thesis, chapter 7).
//!
//! A *pool* starts as the constant 1 and the digits. Links, which are random tables of random
//! combinations, fill it up. An output digit is then a combination of the pool plus some products of
//! two combinations: the right factors are drawn, and a linear system gives the left ones. Each
//! product joins the pool.

use orpheus_ir::source::split_mix;

use crate::span::Span;

/// A weight for each of the pool's first entries.
pub type Combination = Vec<u8>;

/// What makes the pool's next entry.
pub enum Step {
    Link {
        of: Combination,
        table: Vec<u8>,
    },
    /// Two bootstraps: xy = ((x + y)² − (x − y)²)/4.
    Product(Combination, Combination),
}

pub struct Decomposition {
    pub steps: Vec<Step>,
    pub outputs: Vec<Combination>,
}

/// The budget of attempts, counted in table rows, since a random draw may miss the planned rank.
const ROWS_OF_ALL_DRAWS: usize = 2048;

/// The fewest bootstraps that a random table needs, and how many of them are links.
pub fn plan(rows: usize, digits: usize, outputs: usize) -> (usize, usize) {
    let bootstraps = |links: usize| {
        let start = 1 + digits + links;
        let end = (0..outputs).try_fold(start, |pool, _| {
            // Products commute, so t of them reach this rank and not t times the pool.
            let is_enough = |t: &usize| (t + 1) * pool - t * (t + 1) / 2 >= rows;
            Some(pool + (0..pool).find(is_enough)?)
        })?;
        Some((links + 2 * (end - start), links))
    };
    (0..rows).filter_map(bootstraps).min().unwrap_or_default()
}

impl Decomposition {
    /// Each of `digits` and `outputs` has its value modulo `p` at every row of the table.
    pub fn new(digits: &[Vec<u8>], outputs: &[Vec<u8>], p: u8) -> Self {
        let rows = digits[0].len();
        let (planned, links) = plan(rows, digits.len(), outputs.len());
        let mut best: Option<Self> = None;
        for draw in 0.. {
            let is_done =
                |best: &mut Self| best.bootstraps() <= planned || draw * rows >= ROWS_OF_ALL_DRAWS;
            if let Some(done) = best.take_if(is_done) {
                return done;
            }
            // With more links the system has a solution in the end: they alone span all tables.
            let more = if best.is_some() { draw % 4 } else { draw };
            let mut pool = Pool::new(digits, p, draw as u64);
            pool.link(links + more);
            if let Some(outputs) = outputs.iter().map(|values| pool.express(values)).collect() {
                let steps = pool.steps;
                let both = best.into_iter().chain([Self { steps, outputs }]);
                best = both.min_by_key(Self::bootstraps);
            }
        }
        unreachable!("the draws go on until one is done")
    }

    pub fn bootstraps(&self) -> usize {
        let each = |step: &Step| 1 + usize::from(matches!(step, Step::Product(..)));
        self.steps.iter().map(each).sum()
    }
}

struct Pool {
    p: u8,
    /// Each entry's value at every row.
    entries: Vec<Vec<u8>>,
    steps: Vec<Step>,
    state: u64,
}

impl Pool {
    fn new(digits: &[Vec<u8>], p: u8, seed: u64) -> Self {
        Self {
            p,
            entries: [&[vec![1; digits[0].len()]], digits].concat(),
            steps: vec![],
            state: seed,
        }
    }

    /// A link that the pool already spans is drawn again.
    fn link(&mut self, count: usize) {
        let mut span = self.span();
        while self.steps.len() < count && span.rank() < self.entries[0].len() {
            let (of, table) = (self.draw(self.entries.len()), self.draw(self.p.into()));
            let values = self.combined(&of).into_iter();
            let values: Vec<_> = values.map(|value| table[usize::from(value)]).collect();
            if span.offer(&values) {
                self.entries.push(values);
                self.steps.push(Step::Link { of, table });
            }
        }
    }

    /// `None` if products of this pool do not reach these values.
    fn express(&mut self, values: &[u8]) -> Option<Combination> {
        let (mut span, mut rights, size) = (self.span(), vec![], self.entries.len());
        let weights = loop {
            if let Some(weights) = span.solve(values) {
                break weights;
            }
            (rights.len() < size).then_some(())?;
            let right = self.draw(size);
            let factor = self.combined(&right);
            for entry in &self.entries {
                span.offer(&self.product(entry, &factor));
            }
            rights.push(right);
        };
        let (linear, lefts) = weights.split_at(size);
        for (left, right) in lefts.chunks(size).zip(rights) {
            let product = self.product(&self.combined(left), &self.combined(&right));
            self.entries.push(product);
            self.steps.push(Step::Product(left.to_vec(), right));
        }
        Some([linear, &vec![1; self.entries.len() - size]].concat())
    }

    fn span(&self) -> Span {
        let mut span = Span::new(self.p);
        for entry in &self.entries {
            span.offer(entry);
        }
        span
    }

    fn draw(&mut self, count: usize) -> Vec<u8> {
        let mut one = || (split_mix(&mut self.state) % u64::from(self.p)) as u8;
        (0..count).map(|_| one()).collect()
    }

    fn combined(&self, weights: &[u8]) -> Vec<u8> {
        let mut sums = vec![0; self.entries[0].len()];
        for (entry, &weight) in self.entries.iter().zip(weights) {
            for (sum, &value) in sums.iter_mut().zip(entry) {
                *sum += u32::from(weight) * u32::from(value);
            }
        }
        let p = u32::from(self.p);
        sums.into_iter().map(|sum| (sum % p) as u8).collect()
    }

    fn product(&self, a: &[u8], b: &[u8]) -> Vec<u8> {
        let one = |(&x, &y): (&u8, &u8)| (u16::from(x) * u16::from(y) % u16::from(self.p)) as u8;
        a.iter().zip(b).map(one).collect()
    }
}
