//! Rewrites a source so that its wide tables read and give digits. Each such table becomes a table of
//! several digits, for a tree, or its decomposition over a prime field.
//!
//! A wide value stays in digits from one table to the next. The client encrypts and decrypts digits.

use std::collections::HashMap;
use std::rc::Rc;

use orpheus_ir::Id;
use orpheus_ir::graph::Graph;
use orpheus_ir::source::{Operation, Source};

use crate::decomposition::{Combination, Decomposition, Step, plan};
use crate::draft::Draft;
use crate::function::{Function, Leaf, MAX_ROWS};

/// The bits of a digit, and for a decomposition the prime that holds one.
#[derive(Clone, Copy)]
pub struct Base {
    pub bits: u32,
    pub prime: Option<u8>,
}

/// A digit's place in the original source: which input or output it is part of, and its first bit.
type Part = (u32, u32);

pub struct InDigits {
    pub source: Source,
    origins: Vec<Id>,
    inputs: Vec<Part>,
    outputs: Vec<Part>,
}

impl InDigits {
    /// `None` if no table is wide enough to gain, or the tables take more than `most` bootstraps.
    pub fn of(source: &Source, base: Base, most: usize) -> Option<Self> {
        let needed = source.needed();
        let gains = |(id, operation): (usize, &Operation)| {
            let counts = operation.operands().into_iter();
            let mut counts = counts.map(|x| source.range(x).count());
            matches!(operation, Operation::Table { .. })
                && needed[id]
                && match base.prime {
                    Some(p) => counts.product::<u64>() >= 16.max(u64::from(p) + 1),
                    None => counts.any(|count| count > 16),
                }
        };
        source
            .operations()
            .iter()
            .enumerate()
            .any(gains)
            .then_some(())?;
        let mut rewriting = Rewriting {
            source,
            base,
            bootstraps_left: most,
            draft: Draft::default(),
            values: vec![],
            inputs: vec![],
            decompositions: HashMap::new(),
        };
        for (id, is_needed) in (0..).zip(needed) {
            rewriting.draft.origin = id;
            let is_kept = is_needed || source.transciphered(id).is_some();
            let value = if is_kept {
                Some(rewriting.value(id)?)
            } else {
                None
            };
            rewriting.values.push(value);
        }
        let outputs = rewriting.outputs()?;
        Some(Self {
            source: Source::new(rewriting.draft.written)?,
            origins: rewriting.draft.origins,
            inputs: rewriting.inputs,
            outputs,
        })
    }

    /// Relabels a mapping of the rewritten source, so that it maps the original.
    pub fn restore(&self, mut graph: Graph) -> Graph {
        for origin in &mut graph.origins {
            *origin = self.origins[*origin as usize];
        }
        for digit in &mut graph.inputs {
            (digit.element, digit.shift) = self.inputs[digit.element as usize];
        }
        for (_, digit) in &mut graph.outputs {
            (digit.element, digit.shift) = self.outputs[digit.element as usize];
        }
        graph
    }
}

/// The forms that an original node has in the rewritten source. Unread ones are never mapped.
struct Value {
    whole: Id,
    /// Its truth table over narrow nodes, if it depends on few.
    function: Option<Function>,
    /// The digits of the value minus its lower bound, lowest first, if it was made in digits.
    digits: Vec<Leaf>,
}

type Columns = Vec<Vec<u8>>;

struct Rewriting<'a> {
    source: &'a Source,
    base: Base,
    bootstraps_left: usize,
    draft: Draft,
    values: Vec<Option<Value>>,
    inputs: Vec<Part>,
    decompositions: HashMap<(Columns, Columns), Rc<Decomposition>>,
}

impl Rewriting<'_> {
    fn old(&self, id: Id) -> &Value {
        let value = self.values[id as usize].as_ref();
        value.expect("an operand of a needed node is needed")
    }

    /// How many values each digit of this node takes.
    fn digit_counts(&self, id: Id) -> Vec<usize> {
        let (range, bits) = (self.source.range(id), self.base.bits);
        let count = |digit: u32| ((range.count() - 1) >> (digit * bits)).min((1 << bits) - 1) + 1;
        let digits = 0..range.bits().div_ceil(bits);
        digits.map(|digit| count(digit) as usize).collect()
    }

    fn value(&mut self, id: Id) -> Option<Value> {
        let (operation, range) = (self.source.operation(id), self.source.range(id));
        let operands = operation.operands();
        let functions: Option<Vec<_>> = (operands.iter())
            .map(|&x| Some((x, self.old(x).function.as_ref()?)))
            .collect();
        let function = || Function::of(self.source, id, &functions?);
        let whole = match *operation {
            Operation::Input { .. } | Operation::Sent { .. } => return self.input(id),
            Operation::Pick { .. } => return None,
            Operation::Table { .. } => return self.computed(id, &function()?),
            Operation::Shift { operand, .. } | Operation::Remainder { operand, .. }
                if self.old(operand).digits.len() > 1 && self.old(operand).function.is_some() =>
            {
                // Its readers go back to the operand's digits, of which each may need only one.
                let function = function()?;
                let mut value = self.computed(id, &function)?;
                value.function = Some(function);
                return Some(value);
            }
            Operation::Sum {
                ref terms,
                constant,
            } => {
                let function = (range.count() > 1 << self.base.bits).then(function);
                let terms: Vec<_> = terms.iter().map(|t| (self.old(t.0).whole, t.1)).collect();
                let whole = self.draft.sum(terms, constant)?;
                if let Some(function) = function {
                    return Some(Value {
                        whole,
                        function,
                        digits: vec![],
                    });
                }
                whole
            }
            Operation::Shift { operand, by } => {
                let operand = self.old(operand).whole;
                self.draft.add(Operation::Shift { operand, by })?
            }
            Operation::Remainder { operand, modulus } => {
                self.draft.remainder(self.old(operand).whole, modulus)?
            }
        };
        Some(self.undivided(id, whole))
    }

    fn undivided(&self, id: Id, whole: Id) -> Value {
        let range = self.source.range(id);
        let leaf = Leaf {
            id: whole,
            low: range.low,
            count: range.count() as usize,
        };
        let is_narrow = range.count() <= 1 << self.base.bits;
        Value {
            whole,
            function: is_narrow.then(|| Function::of_digits(&[leaf], 0, range)),
            digits: vec![],
        }
    }

    fn input(&mut self, id: Id) -> Option<Value> {
        let (range, element) = (self.source.range(id), self.source.element(id));
        if range.count() <= 1 << self.base.bits || range.count() > MAX_ROWS as u64 {
            let (low, high) = (range.low, range.high);
            let whole = self.draft.add(Operation::Input { low, high })?;
            self.inputs.push((element, 0));
            let transciphered = self.source.transciphered(id).map(|_| whole);
            self.draft.written.transciphered.extend(transciphered);
            return Some(self.undivided(id, whole));
        }
        let mut digits = vec![];
        for (digit, count) in (0..).zip(self.digit_counts(id)) {
            let (low, high) = (0, count as i64 - 1);
            let id = self.draft.add(Operation::Input { low, high })?;
            self.inputs.push((element, digit * self.base.bits));
            digits.push(Leaf { id, low, count });
        }
        let exact: Vec<_> = digits.iter().map(|leaf| leaf.id).collect();
        self.joined(id, digits, &exact)
    }

    fn joined(&mut self, id: Id, digits: Vec<Leaf>, exact: &[Id]) -> Option<Value> {
        let (range, bits) = (self.source.range(id), self.base.bits);
        let terms = (0..).zip(exact).map(|(at, &x)| (x, 1 << (at * bits)));
        let is_small = range.count() <= MAX_ROWS as u64;
        Some(Value {
            whole: self.draft.sum(terms, range.low)?,
            function: is_small.then(|| Function::of_digits(&digits, bits, range)),
            digits,
        })
    }

    /// Computes node `id` from its truth table, a digit at a time.
    fn computed(&mut self, id: Id, function: &Function) -> Option<Value> {
        let (low, bits, counts) = (
            self.source.range(id).low,
            self.base.bits,
            self.digit_counts(id),
        );
        let (groups, inputs) = self.grouped(function)?;
        let column = |digit: usize| {
            let own =
                |value: &i64| ((value - low) >> (digit as u32 * bits) & ((1 << bits) - 1)) as u8;
            function.values.iter().map(own).collect()
        };
        let columns: Columns = (0..counts.len()).map(column).collect();
        let (mut digits, mut exact) = (vec![], vec![]);
        if let (Some(p), 2..) = (self.base.prime, groups.len()) {
            digits = self.decomposed(&groups, (inputs, columns), p)?;
            for (&digit, &count) in digits.iter().zip(&counts) {
                exact.push(self.draft.table(&[digit], |x| x[0].min(count as i64 - 1))?);
            }
        } else {
            let rows: usize = groups.iter().skip(1).map(|group| group.count).product();
            self.spend(columns.len() * (rows - 1) / ((1 << bits) - 1))?;
            let operands: Vec<_> = groups.iter().rev().map(|group| group.id).collect();
            for column in &columns {
                let entry = |case: &[i64]| {
                    let digits = groups.iter().rev().zip(case);
                    let row = digits.fold(0, |row, (group, &x)| row * group.count + group.place(x));
                    column[row].into()
                };
                digits.push(self.draft.table(&operands, entry)?);
            }
            exact.clone_from(&digits);
        }
        let leaf = |(id, count)| Leaf { id, low: 0, count };
        self.joined(
            id,
            digits.into_iter().zip(counts).map(leaf).collect(),
            &exact,
        )
    }

    /// Its leaves, with small neighbours summed into one digit, and each digit's value at every row.
    fn grouped(&mut self, function: &Function) -> Option<(Vec<Leaf>, Columns)> {
        let (mut groups, mut columns, mut stride) = (vec![], vec![], 1);
        let mut leaves = function.leaves.iter().peekable();
        while leaves.peek().is_some() {
            let (mut terms, mut constant, mut count) = (vec![], 0i64, 1);
            while let Some(leaf) = leaves.next_if(|leaf| count * leaf.count <= 1 << self.base.bits)
            {
                terms.push((leaf.id, count as i64));
                constant = constant.checked_sub(leaf.low.checked_mul(count as i64)?)?;
                count *= leaf.count;
            }
            let mut id = self.draft.sum(terms, constant)?;
            if let Some(p) = self.base.prime {
                id = self.draft.remainder(id, p.into())?;
            }
            groups.push(Leaf { id, low: 0, count });
            let rows = 0..function.values.len();
            columns.push(rows.map(|row| (row / stride % count) as u8).collect());
            stride *= count;
        }
        Some((groups, columns))
    }

    /// The output digits, as remainders modulo `p`.
    fn decomposed(&mut self, digits: &[Leaf], table: (Columns, Columns), p: u8) -> Option<Vec<Id>> {
        self.spend(plan(table.0[0].len(), table.0.len(), table.1.len()).0)?;
        let known = self.decompositions.entry(table);
        let new = |table: &(Columns, Columns)| Rc::new(Decomposition::new(&table.0, &table.1, p));
        let (found, draft, p) = (known.or_insert_with_key(new), &mut self.draft, i64::from(p));
        let mut pool = vec![draft.sum([], 1)?];
        pool.extend(digits.iter().map(|digit| digit.id));
        let combined = |draft: &mut Draft, pool: &[Id], parts: &[(&Combination, i64)]| {
            let weight =
                |at: usize| parts.iter().map(|x| i64::from(x.0[at]) * x.1).sum::<i64>() % p;
            let sum = draft.sum((0..parts[0].0.len()).map(|at| (pool[at], weight(at))), 0)?;
            draft.remainder(sum, p)
        };
        let quarter = (1..p).find(|x| 4 * x % p == 1)?;
        for step in &found.steps {
            pool.push(match step {
                Step::Link { of, table } => {
                    let input = combined(draft, &pool, &[(of, 1)])?;
                    draft.table(&[input], |x| table[x[0] as usize].into())?
                }
                Step::Product(left, right) => {
                    let mut square = |sign| {
                        let input = combined(draft, &pool, &[(left, 1), (right, sign)])?;
                        Some((draft.table(&[input], |x| x[0] * x[0] * quarter % p)?, sign))
                    };
                    let squares = [square(1)?, square(-1)?];
                    draft.sum(squares, 0)?
                }
            });
        }
        let outputs = found.outputs.iter();
        outputs
            .map(|weights| combined(draft, &pool, &[(weights, 1)]))
            .collect()
    }

    fn spend(&mut self, bootstraps: usize) -> Option<()> {
        self.bootstraps_left = self.bootstraps_left.checked_sub(bootstraps)?;
        Some(())
    }

    /// Each is a remainder, so that it counts from 0 whatever range its new node has.
    fn outputs(&mut self) -> Option<Vec<Part>> {
        let mut parts = vec![];
        for (element, &id) in (0..).zip(self.source.outputs()) {
            self.draft.origin = id;
            let (range, value) = (self.source.range(id), self.old(id));
            let mut digits = value.digits.clone();
            let prime = self.base.prime.filter(|_| !digits.is_empty());
            if digits.is_empty() {
                digits.push(Leaf {
                    id: value.whole,
                    low: range.low,
                    count: range.count() as usize,
                });
            }
            for (digit, leaf) in (0..).zip(digits) {
                let excess = self.draft.sum([(leaf.id, 1)], -leaf.low)?;
                let modulus = prime.map_or(leaf.count.max(2) as i64, i64::from);
                let output = self.draft.remainder(excess, modulus)?;
                self.draft.written.outputs.push(output);
                parts.push((element, digit * self.base.bits));
            }
        }
        Some(parts)
    }
}
