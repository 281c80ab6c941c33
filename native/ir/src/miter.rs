//! A circuit that is true on just those inputs where a mapping differs from its source.
//!
//! Both are evaluated on all inputs at once: a node is the list of values that it can take, each
//! with the condition under which it does. That suits bits and digits, and no wide integers.

use std::collections::BTreeMap;

use crate::Id;
use crate::aig::{Aig, FALSE, Literal, TRUE};
use crate::bias::Bias;
use crate::clear::centred;
use crate::graph::{Graph, HALF, Node, nearest, torus};
use crate::source::{Operation, Source, offset};

/// The most pairs of values that are combined for one node, and in all.
const MAX_PAIRS: usize = 1 << 16;
const MAX_WORK: usize = 1 << 23;

/// Values with conditions, of which exactly one holds. A source's integer is in two's complement.
type Cases = Vec<(u64, Literal)>;

struct Miter {
    aig: Aig,
    work: usize,
    /// Conditions under which the mapping is wrong.
    faults: Vec<Literal>,
}

/// In the AIGER format. `None` if it would be too large.
///
/// Its inputs are the bits of each input's excess over its least value, lowest first. An excess past
/// the range stands for the greatest value.
pub fn miter(source: &Source, graph: &Graph) -> Option<Vec<u8>> {
    let widths = source.inputs().iter().map(|&id| source.range(id).bits());
    let mut miter = Miter {
        aig: Aig::new(widths.sum()),
        work: 0,
        faults: vec![],
    };
    let (values, biases) = (miter.values(source)?, graph.biases());
    let phases = miter.phases(source, &values, graph, &biases)?;
    let lows = source.outputs().iter().map(|&id| source.range(id).low);
    let mut results: Vec<_> = lows.map(|low| constant(low as u64)).collect();
    let mut bare = Vec::<Cases>::new();
    for (output, &(id, digit)) in graph.outputs.iter().enumerate() {
        let mut phase = phases[id as usize].clone();
        for (back, earlier) in (1..=graph.tails.of(output)).zip(bare.iter().rev()) {
            let bit = miter.mapped(earlier, |own| nearest(own, 2) * (HALF >> back))?;
            phase = miter.combined(&phase, &bit, 0, u64::wrapping_sub)?;
        }
        bare.push(phase);
        let phase = &bare[output];
        miter.centred(phase, digit.period, biases[id as usize]);
        let result = &mut results[digit.element as usize];
        let add = |sum: u64, phase| sum.wrapping_add(digit.decode(phase) as u64);
        *result = miter.combined(result, phase, 0, add)?;
    }
    for (result, &id) in results.iter().zip(source.outputs()) {
        let differs = miter.combined(result, &values[id as usize], 0, |a, b| (a != b).into())?;
        let faults = differs.iter().filter(|case| case.0 == 1);
        miter.faults.extend(faults.map(|case| case.1));
    }
    let differs = miter.aig.any(&miter.faults);
    Some(miter.aig.to_bytes(differs))
}

/// The values of the source's inputs that these inputs of its miter stand for.
pub fn inputs_of(source: &Source, bits: &[bool]) -> Vec<i64> {
    let mut bits = bits.iter();
    let value = |&id: &Id| {
        let range = source.range(id);
        let own = (0..range.bits()).zip(&mut bits);
        let excess: i64 = own.map(|(place, &bit)| i64::from(bit) << place).sum();
        range.high.min(range.low + excess)
    };
    source.inputs().iter().map(value).collect()
}

fn constant(value: u64) -> Cases {
    vec![(value, TRUE)]
}

fn signed(is_plus: bool, word: u64) -> u64 {
    if is_plus { word } else { word.wrapping_neg() }
}

impl Miter {
    fn values(&mut self, source: &Source) -> Option<Vec<Cases>> {
        let (mut values, mut inputs) = (Vec::<Cases>::new(), 0..);
        for (id, operation) in (0..).zip(source.operations()) {
            let (of, range) = (|id: &Id| &values[*id as usize], source.range(id));
            let value = match operation {
                Operation::Input { .. } => {
                    let mut excess = constant(0);
                    for (place, index) in (0..range.bits()).zip(&mut inputs) {
                        let bit = [0, 1].map(|bit| (bit, self.aig.input(index) ^ 1 ^ bit as u32));
                        excess = self.combined(&excess, &bit, 0, |sum, bit| sum | bit << place)?;
                    }
                    self.mapped(&excess, |x| range.high.min(range.low + x as i64) as u64)?
                }
                Operation::Sent { operand } => of(operand).clone(),
                &Operation::Pick {
                    index,
                    first,
                    stride,
                    count,
                } => {
                    let entry = |at: u64| {
                        of(&first.wrapping_add_signed(offset(at as i64, stride, count))).as_slice()
                    };
                    self.chosen(of(&index), entry, 0, |_, value| value)?
                }
                Operation::Sum { terms, constant } => {
                    self.sum(terms, *constant as u64, &values, 0)?
                }
                Operation::Remainder { operand, .. } | Operation::Shift { operand, .. } => {
                    self.mapped(of(operand), |x| source.apply(id, |_| x as i64) as u64)?
                }
                Operation::Table { operands, table } => {
                    let mut entry = constant(0);
                    for operand in operands {
                        let own = source.range(*operand);
                        let next = |entry, x| entry * own.count() + own.low.abs_diff(x as i64);
                        entry = self.combined(&entry, of(operand), 0, next)?;
                    }
                    self.mapped(&entry, |entry| source.table(*table)[entry as usize] as u64)?
                }
            };
            values.push(value);
        }
        Some(values)
    }

    /// As [`crate::clear::Clear::phases`].
    fn phases(
        &mut self,
        source: &Source,
        values: &[Cases],
        graph: &Graph,
        biases: &[Bias],
    ) -> Option<Vec<Cases>> {
        let (mut phases, [ciphers, stored]) = (Vec::<Cases>::new(), source.foreign());
        for (id, node) in (0..).zip(&graph.nodes) {
            let (of, windows) = (
                |id: &Id| &phases[*id as usize],
                u64::from(graph.windows(id)),
            );
            let mut window = constant(0);
            if let Some(input) = node.rotates_by() {
                self.centred(of(&input), 2 * windows, biases[input as usize]);
                window = self.mapped(of(&input), |phase| nearest(phase, 2 * windows))?;
            }
            // Two phases that stand for one value differ by their roundings alone.
            let bias = biases[id as usize];
            let slack = (bias.high - bias.low) as u64;
            let phase = match node {
                Node::Input(index) => {
                    let digit = graph.inputs[*index as usize];
                    let given = source.encrypted()[digit.element as usize];
                    let low = source.range(given).low;
                    self.mapped(&values[given as usize], |x| digit.encode(x as i64 - low))?
                }
                Node::Transciphered(place) => {
                    self.mapped(&values[ciphers[*place as usize] as usize], |bit| bit * HALF)?
                }
                Node::Stored(place) => {
                    self.mapped(&values[stored[*place as usize] as usize], |bit| bit * HALF)?
                }
                Node::PublicPacking {
                    selectors,
                    offsets,
                    element,
                    shift,
                } => {
                    let row = selectors.iter().rev().try_fold(constant(0), |row, id| {
                        self.combined(&row, of(id), 0, |row, bit| 2 * row + bit)
                    })?;
                    let entry = |row: u64| {
                        let offset = graph.offsets[*offsets as usize][row as usize];
                        source.encrypted()[element.wrapping_add_signed(offset) as usize]
                    };
                    let bit = |row, x: u64| {
                        ((x as i64 - source.range(entry(row)).low) >> shift & 1) as u64 * HALF
                    };
                    self.chosen(&row, |row| &values[entry(row) as usize], 0, bit)?
                }
                Node::Sum { terms, constant } => self.sum(terms, *constant, &phases, slack)?,
                Node::Lookup { table, .. } => {
                    let table = &graph.tables[*table as usize];
                    let entry = |window: u64, _| {
                        let height = table.height((window % windows) as usize);
                        let height = torus(height, 2 * table.period);
                        signed(window < windows, height).wrapping_add(table.offset())
                    };
                    self.combined(&window, &constant(0), slack, entry)?
                }
                Node::BlindRotate { .. } | Node::CircuitBootstrap { .. } => window,
                Node::SampleExtract { rotation, edge } => {
                    let &Node::BlindRotate { height, .. } = graph.node(*rotation) else {
                        return None;
                    };
                    let high = u64::from(edge + 1)..=u64::from(edge + graph.windows(*rotation));
                    self.mapped(of(rotation), |at| signed(high.contains(&at), height))?
                }
                Node::Pack { .. } => constant(0),
                Node::PackedLookup { pack, .. } => {
                    let Node::Pack { entries } = graph.node(*pack) else {
                        return None;
                    };
                    let entry = |window: u64| of(&entries[(window % windows) as usize]).as_slice();
                    self.chosen(&window, entry, slack, |at, x| signed(at < windows, x))?
                }
                Node::CMux {
                    selector,
                    zero,
                    one,
                } => {
                    let side = |bit: u64| of([zero, one][bit as usize]).as_slice();
                    self.chosen(of(selector), side, slack, |_, phase| phase)?
                }
                Node::VerticalPacking { selectors, bits } => {
                    let is_set =
                        |id: &Id| of(id).iter().find(|case| case.0 == 1).map(|case| case.1);
                    let index: Vec<_> = selectors
                        .iter()
                        .map(|id| is_set(id).unwrap_or(FALSE))
                        .collect();
                    let bits = &graph.bit_tables[*bits as usize];
                    self.work += bits.len() / 8;
                    let bit = self.aig.table(&index, bits);
                    vec![(0, bit ^ 1), (HALF, bit)]
                }
                Node::Fraction { selector, bits } => {
                    self.mapped(of(selector), |bit| bit << (64 - bits))?
                }
                Node::Rough { input, .. } => of(input).clone(),
            };
            phases.push(phase);
        }
        Some(phases)
    }

    /// It is a fault if this phase is no multiple of 1/`period`.
    fn centred(&mut self, phase: &Cases, period: u64, bias: Bias) {
        let off = phase
            .iter()
            .filter(|case| centred(case.0, period, bias).is_none());
        self.faults.extend(off.map(|case| case.1));
    }

    fn sum(&mut self, terms: &[(Id, i64)], start: u64, of: &[Cases], slack: u64) -> Option<Cases> {
        terms
            .iter()
            .try_fold(constant(start), |sum, &(id, weight)| {
                let add = |sum: u64, x: u64| sum.wrapping_add(x.wrapping_mul(weight as u64));
                self.combined(&sum, &of[id as usize], slack, add)
            })
    }

    fn mapped(&mut self, cases: &Cases, function: impl Fn(u64) -> u64) -> Option<Cases> {
        self.combined(cases, &constant(0), 0, |value, _| function(value))
    }

    fn combined(
        &mut self,
        a: &Cases,
        b: &[(u64, Literal)],
        slack: u64,
        function: impl Fn(u64, u64) -> u64,
    ) -> Option<Cases> {
        self.chosen(a, |_| b, slack, function)
    }

    /// The function of an index and of the entry at that index. Results within `slack` are one.
    fn chosen<'a>(
        &mut self,
        index: &Cases,
        entry: impl Fn(u64) -> &'a [(u64, Literal)],
        slack: u64,
        function: impl Fn(u64, u64) -> u64,
    ) -> Option<Cases> {
        let mut groups = BTreeMap::<u64, Vec<(Literal, Literal)>>::new();
        let pairs: usize = index.iter().map(|case| entry(case.0).len()).sum();
        self.work += pairs;
        (pairs <= MAX_PAIRS && self.work <= MAX_WORK).then_some(())?;
        for &(at, is_at) in index {
            for &(x, is_x) in entry(at) {
                let value = function(at, x);
                let next = groups
                    .range(value.wrapping_sub(slack)..)
                    .chain(&groups)
                    .next();
                let near = next.map(|group| *group.0);
                let near =
                    near.filter(|near| (near.wrapping_sub(value) as i64).unsigned_abs() <= slack);
                groups
                    .entry(near.unwrap_or(value))
                    .or_default()
                    .push((is_at, is_x));
            }
        }
        // Of two cases, one is the other's negation, so a gate of the source stays one gate.
        let is_bit = groups.len() == 2;
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|group| group.1.len());
        let mut cases = Cases::new();
        for (value, pairs) in groups {
            let condition = match cases.first() {
                Some(other) if is_bit => other.1 ^ 1,
                _ => {
                    let each: Vec<_> = pairs.iter().map(|&(a, b)| self.aig.and(a, b)).collect();
                    self.aig.any(&each)
                }
            };
            cases.push((value, condition));
        }
        cases.retain(|case| case.1 != FALSE);
        Some(cases)
    }
}
