//! A program as it was written: integers with known ranges. It is the oracle of every check.

use serde::{Deserialize, Serialize};

use crate::graph::Digit;
use crate::{Id, MAX_NODES};

/// Every value lies within ± this.
pub const LARGEST: i64 = 1 << 60;
pub const MAX_ENTRIES: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    Input {
        low: i64,
        high: i64,
    },
    Sum {
        terms: Vec<(Id, i64)>,
        constant: i64,
    },
    /// The remainder, from 0 to `modulus` − 1.
    Remainder {
        operand: Id,
        modulus: i64,
    },
    /// The floor of the operand over 2^`by`.
    Shift {
        operand: Id,
        by: u32,
    },
    /// Each operand counts from its least value, and the last one runs fastest.
    Table {
        operands: Vec<Id>,
        table: u32,
    },
    /// Whoever has the operand's inputs works it out in the clear, and gives it as an input: a
    /// sender, or for public inputs the server.
    Sent {
        operand: Id,
    },
    /// The public input `first` + `stride` × index. An index outside 0..`count` reads the nearest.
    Pick {
        index: Id,
        first: Id,
        stride: i32,
        count: u32,
    },
}

/// The parts of a source, as they are stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub operations: Vec<Operation>,
    /// Each node's place in the list of names. 0 is no name.
    pub labels: Vec<u32>,
    pub tables: Vec<Vec<i64>>,
    pub outputs: Vec<Id>,
    /// The input bits that only a rotation can read: a cipher's, in the order of its file, and the
    /// state's.
    pub transciphered: Vec<Id>,
    #[serde(skip)]
    pub roles: Roles,
}

/// The inputs that no sender gives, each kind in the order of the nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roles {
    pub public: Vec<Id>,
    pub stored: Vec<Id>,
    /// So many of the last outputs are bits of the new state.
    pub updates: usize,
}

/// Who has a node's value in the clear.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Holder {
    Anyone,
    Senders,
    Server,
    Nobody,
}

/// The least and the greatest value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

#[derive(Clone, Debug)]
pub struct Source {
    written: Written,
    ranges: Vec<Range>,
    inputs: Vec<Id>,
    /// The inputs and the sent nodes.
    encrypted: Vec<Id>,
    holders: Vec<Holder>,
}

impl Holder {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Anyone, one) | (one, Self::Anyone) => one,
            _ if self == other => self,
            _ => Self::Nobody,
        }
    }
}

impl Range {
    pub fn count(self) -> u64 {
        self.high.abs_diff(self.low) + 1
    }

    /// The bits that a value takes, counted from `low`.
    pub fn bits(self) -> u32 {
        u64::BITS - (self.count() - 1).leading_zeros()
    }

    pub fn values(self) -> std::ops::RangeInclusive<i64> {
        self.low..=self.high
    }
}

impl Operation {
    /// Those that the server needs for it.
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Self::Input { .. } | Self::Sent { .. } => vec![],
            Self::Sum { terms, .. } => terms.iter().map(|term| term.0).collect(),
            Self::Remainder { operand, .. } | Self::Shift { operand, .. } => vec![*operand],
            Self::Pick { index, .. } => vec![*index],
            Self::Table { operands, .. } => operands.clone(),
        }
    }

    /// Also the operand that is worked out in the clear, but not a pick's entries.
    pub fn renumber(&mut self, mut new: impl FnMut(Id) -> Id) {
        let mut set = |id: &mut Id| *id = new(*id);
        match self {
            Self::Input { .. } => {}
            Self::Sum { terms, .. } => terms.iter_mut().for_each(|term| set(&mut term.0)),
            Self::Remainder { operand, .. }
            | Self::Shift { operand, .. }
            | Self::Pick { index: operand, .. }
            | Self::Sent { operand } => set(operand),
            Self::Table { operands, .. } => operands.iter_mut().for_each(set),
        }
    }

    /// From those of the nodes before it. `None` if it reads a later one, leaves the range of
    /// values, or misfits its table.
    pub fn range(&self, earlier: &[Range], tables: &[Extent]) -> Option<Range> {
        let of = |operand: &Id| earlier.get(*operand as usize).copied();
        let (low, high) = match self {
            &Self::Input { low, high } => (low, high),
            Self::Sent { operand } => (of(operand)?.low, of(operand)?.high),
            Self::Pick { index, first, .. } => of(index).and(of(first)).map(|r| (r.low, r.high))?,
            Self::Sum { terms, constant } => {
                let (mut low, mut high) = (i128::from(*constant), i128::from(*constant));
                for (operand, weight) in terms {
                    let ends = [of(operand)?.low, of(operand)?.high];
                    let [a, b] = ends.map(|end| i128::from(end) * i128::from(*weight));
                    (low, high) = (low.checked_add(a.min(b))?, high.checked_add(a.max(b))?);
                }
                (low.try_into().ok()?, high.try_into().ok()?)
            }
            Self::Remainder { operand, modulus } => {
                (0, of(operand).and((*modulus >= 2).then(|| modulus - 1))?)
            }
            Self::Shift { operand, by } => {
                let (range, by) = (of(operand)?, (*by <= 61).then_some(by)?);
                (range.low >> by, range.high >> by)
            }
            Self::Table { operands, table } => {
                let mut counts = operands.iter().map(|operand| of(operand).map(Range::count));
                let entries = counts.try_fold(1u64, |all, own| all.checked_mul(own?))?;
                let &Extent { len, range } = tables.get(*table as usize)?;
                (entries == len as u64 && len <= MAX_ENTRIES).then_some((range.low, range.high))?
            }
        };
        (-LARGEST <= low && low <= high && high <= LARGEST).then_some(Range { low, high })
    }
}

/// A table's count of entries, and their range.
#[derive(Clone, Copy)]
pub struct Extent {
    len: usize,
    range: Range,
}

impl Extent {
    pub fn of(table: &[i64]) -> Option<Self> {
        let (low, high) = (*table.iter().min()?, *table.iter().max()?);
        Some(Self {
            len: table.len(),
            range: Range { low, high },
        })
    }
}

impl Source {
    /// `None` unless every node has a range, and someone has each that is to be sent.
    pub fn new(written: Written) -> Option<Self> {
        let count = written.operations.len();
        let tables = written.tables.iter().map(|table| Extent::of(table));
        let tables: Vec<_> = tables.collect::<Option<_>>()?;
        let (mut ranges, mut holders) = (Vec::with_capacity(count), Vec::<Holder>::new());
        let roles = &written.roles;
        let (mut inputs, mut encrypted) = (vec![], vec![]);
        for (id, operation) in (0..).zip(&written.operations) {
            ranges.push(operation.range(&ranges, &tables)?);
            let of = |x: &Id| holders[*x as usize];
            let holder = match *operation {
                Operation::Input { .. } => {
                    inputs.push(id);
                    encrypted.push(id);
                    match written.transciphered.binary_search(&id) {
                        Ok(_) => Holder::Nobody,
                        _ if roles.public.binary_search(&id).is_ok() => Holder::Server,
                        _ => Holder::Senders,
                    }
                }
                Operation::Sent { operand } => {
                    encrypted.push(id);
                    Some(of(&operand)).filter(|&holder| holder != Holder::Nobody)?
                }
                Operation::Pick {
                    index,
                    first,
                    stride,
                    count,
                } => {
                    let is_entry = |row: u32| {
                        let at = first.wrapping_add_signed(offset(row.into(), stride, count));
                        at < id
                            && of(&at) == Holder::Server
                            && written.operations[at as usize] == written.operations[first as usize]
                            && matches!(written.operations[at as usize], Operation::Input { .. })
                    };
                    let fits =
                        (1..=MAX_ENTRIES as u32).contains(&count) && (0..count).all(is_entry);
                    fits.then(|| of(&index).and(Holder::Server))?
                }
                _ => (operation.operands().iter().map(of)).fold(Holder::Anyone, Holder::and),
            };
            holders.push(holder);
        }
        let is_input_bit = |id: &Id| {
            inputs.binary_search(id).is_ok() && ranges[*id as usize] == Range { low: 0, high: 1 }
        };
        let is_bit = |&id: &Id| ranges[id as usize].low >= 0 && ranges[id as usize].high <= 1;
        let is_whole = count <= MAX_NODES
            && written.labels.len() == count
            && written.outputs.iter().all(|&id| (id as usize) < count)
            && written.transciphered.iter().all(is_input_bit)
            && written.transciphered.is_sorted_by(|a, b| a < b)
            && roles
                .stored
                .iter()
                .all(|id| written.transciphered.binary_search(id).is_ok())
            && [&roles.public, &roles.stored]
                .iter()
                .all(|ids| ids.is_sorted_by(|a, b| a < b))
            && roles.updates <= written.outputs.len()
            && written.outputs.iter().rev().take(roles.updates).all(is_bit);
        is_whole.then_some(Self {
            written,
            ranges,
            inputs,
            encrypted,
            holders,
        })
    }

    pub fn written(&self) -> &Written {
        &self.written
    }

    pub fn operations(&self) -> &[Operation] {
        &self.written.operations
    }

    pub fn operation(&self, id: Id) -> &Operation {
        &self.written.operations[id as usize]
    }

    pub fn table(&self, table: u32) -> &[i64] {
        &self.written.tables[table as usize]
    }

    pub fn range(&self, id: Id) -> Range {
        self.ranges[id as usize]
    }

    pub fn inputs(&self) -> &[Id] {
        &self.inputs
    }

    pub fn outputs(&self) -> &[Id] {
        &self.written.outputs
    }

    /// How many of them go into the reply.
    pub fn replied(&self) -> usize {
        self.written.outputs.len() - self.written.roles.updates
    }

    /// Whether the server has this node's value in the clear.
    pub fn is_public(&self, id: Id) -> bool {
        self.holders[id as usize] == Holder::Server
    }

    /// The elements that are neither public nor the state's.
    pub fn sent(&self) -> Vec<u32> {
        let is_stored = |id| self.written.roles.stored.binary_search(id).is_ok();
        let own = (0..).zip(&self.encrypted);
        let own = own.filter(|(_, id)| !self.is_public(**id) && !is_stored(*id));
        own.map(|(element, _)| element).collect()
    }

    /// Each digit with its element counted among those, if it is one of them.
    pub fn as_sent(&self, digits: &[Digit]) -> impl Iterator<Item = Option<Digit>> {
        let sent = self.sent();
        digits.iter().map(move |&digit| {
            let element = sent.binary_search(&digit.element).ok()? as u32;
            Some(Digit { element, ..digit })
        })
    }

    /// The *elements*: the inputs, and the nodes that are worked out in the clear.
    pub fn encrypted(&self) -> &[Id] {
        &self.encrypted
    }

    /// A node's place among those.
    pub fn element(&self, id: Id) -> u32 {
        self.encrypted.binary_search(&id).expect("it is given") as u32
    }

    /// An input node's place in [`Written::transciphered`], if it is there.
    pub fn transciphered(&self, id: Id) -> Option<u32> {
        let place = self.written.transciphered.binary_search(&id);
        place.ok().map(|place| place as u32)
    }

    /// Those nodes in two lists: a cipher's bits, and the state's.
    pub fn foreign(&self) -> [Vec<Id>; 2] {
        let is_ciphers = |id: &Id| self.written.roles.stored.binary_search(id).is_err();
        let all = self.written.transciphered.iter().copied();
        let (ciphers, stored) = all.partition(is_ciphers);
        [ciphers, stored]
    }

    /// Whether an output depends on each node.
    pub fn needed(&self) -> Vec<bool> {
        let mut needed = vec![false; self.ranges.len()];
        for &id in self.outputs() {
            needed[id as usize] = true;
        }
        for (id, operation) in self.operations().iter().enumerate().rev() {
            if needed[id] {
                for operand in operation.operands() {
                    needed[operand as usize] = true;
                }
            }
        }
        needed
    }

    /// The node's own label, or else that of the first node with one that depends on it.
    pub fn label(&self, id: Id) -> (u32, bool) {
        let mut depends = vec![false; self.ranges.len()];
        for (later, operation) in self.operations().iter().enumerate().skip(id as usize) {
            let is_own = later == id as usize;
            depends[later] = is_own || operation.operands().iter().any(|&x| depends[x as usize]);
            if depends[later] && self.written.labels[later] != 0 {
                return (self.written.labels[later], is_own);
            }
        }
        (0, false)
    }

    /// Whether there is one value for each input, within its range.
    pub fn takes(&self, inputs: &[i64]) -> bool {
        let fits = |(&id, value)| self.range(id).values().contains(value);
        inputs.len() == self.inputs.len() && self.inputs.iter().zip(inputs).all(fits)
    }

    /// # Panics
    /// Unless it [`Self::takes`] the inputs.
    pub fn evaluate(&self, inputs: &[i64]) -> Vec<i64> {
        let values = self.values(inputs, self.ranges.len());
        let outputs = self.outputs().iter();
        outputs.map(|&id| values[id as usize]).collect()
    }

    /// How far each element is above its least value.
    pub fn excesses(&self, inputs: &[i64]) -> Vec<i64> {
        let values = self.values(
            inputs,
            self.encrypted.last().map_or(0, |&id| id as usize + 1),
        );
        let given = self.encrypted.iter();
        Vec::from_iter(given.map(|&id| values[id as usize] - self.range(id).low))
    }

    /// The value of any node but an input, from those of its operands.
    pub fn apply(&self, id: Id, of: impl Fn(Id) -> i64) -> i64 {
        match *self.operation(id) {
            Operation::Input { .. } => unreachable!("an input has no operands"),
            Operation::Sent { operand } => of(operand),
            Operation::Pick {
                index,
                first,
                stride,
                count,
            } => of(first.wrapping_add_signed(offset(of(index), stride, count))),
            // The result is in range, whatever the partial sums do.
            Operation::Sum {
                ref terms,
                constant,
            } => terms.iter().fold(constant, |sum, term| {
                sum.wrapping_add(of(term.0).wrapping_mul(term.1))
            }),
            Operation::Remainder { operand, modulus } => of(operand).rem_euclid(modulus),
            Operation::Shift { operand, by } => of(operand) >> by,
            Operation::Table {
                ref operands,
                table,
            } => {
                let entry = operands.iter().fold(0, |entry, &id| {
                    entry * self.range(id).count() + of(id).abs_diff(self.range(id).low)
                });
                self.table(table)[entry as usize]
            }
        }
    }

    /// Of the first `count` nodes.
    fn values(&self, inputs: &[i64], count: usize) -> Vec<i64> {
        assert!(self.takes(inputs));
        let (mut values, mut inputs) = (Vec::<i64>::with_capacity(count), inputs.iter());
        for (id, operation) in (0..).zip(&self.operations()[..count]) {
            values.push(match operation {
                Operation::Input { .. } => *inputs.next().expect("they were counted"),
                _ => self.apply(id, |operand| values[operand as usize]),
            });
        }
        values
    }

    /// Input number `seed` of a test. Uniform inputs would never carry far or compare equal, so most
    /// of these lean to one end of the range, or repeat the input at some distance before.
    pub fn sample(&self, seed: u64) -> Vec<i64> {
        let mut state = seed.wrapping_mul(0xd134_2543_de82_ef95);
        let mut random = move || split_mix(&mut state);
        let (rarity, distance) = (1 << (random() % 8), self.inputs.len() >> (1 + random() % 2));
        let mut values: Vec<i64> = vec![];
        for (place, &id) in self.inputs.iter().enumerate() {
            let Range { low, high } = self.range(id);
            let earlier = place.checked_sub(distance).and_then(|at| values.get(at));
            values.push(match (seed % 5, earlier) {
                _ if random() % rarity == 0 => low + (random() % self.range(id).count()) as i64,
                (1, _) => low,
                (2, _) => high,
                (3, Some(&earlier)) => earlier.clamp(low, high),
                (4, Some(&earlier)) => (low + high - earlier).clamp(low, high),
                _ => low + (random() % self.range(id).count()) as i64,
            });
        }
        values
    }
}

/// Of a pick's entry from its first.
pub fn offset(index: i64, stride: i32, count: u32) -> i32 {
    stride.wrapping_mul(index.clamp(0, i64::from(count) - 1) as i32)
}

/// The next word of Steele, Lea and Flood's generator. It is for choices that need not be secret.
pub fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}
