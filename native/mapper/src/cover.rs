//! Covering, as in technology mapping: one match for each item that the outputs depend on, at a low
//! total cost. An item with several fanouts is paid for once.
//!
//! The problem is NP-hard, so this uses the two area-recovery heuristics of Mishchenko, Chatterjee
//! and Brayton (2007): area flow, and then exact area.

pub type Item = u32;

const AREA_FLOW_PASSES: usize = 2;
const EXACT_PASSES: usize = 4;
/// Bounds on the cone that an exact area looks at, which keep a pass linear.
const MAX_DEPTH: usize = 12;
const MAX_VISITS: usize = 400;

/// One way to compute an item: a cell, on earlier items.
#[derive(Clone)]
pub struct Match<Cell> {
    pub cost: f32,
    pub fanins: Box<[Item]>,
    pub cell: Cell,
}

pub struct Cover<Cell> {
    matches: Vec<Vec<Match<Cell>>>,
    expected_fanouts: Vec<f64>,
    chosen: Vec<usize>,
    references: Vec<u32>,
}

impl<Cell> Match<Cell> {
    pub fn new(cost: f32, fanins: impl IntoIterator<Item = Item>, cell: Cell) -> Self {
        let mut fanins: Vec<_> = fanins.into_iter().collect();
        fanins.sort_unstable();
        fanins.dedup();
        Self {
            cost,
            fanins: fanins.into(),
            cell,
        }
    }
}

impl<Cell> Cover<Cell> {
    pub fn new() -> Self {
        Self {
            matches: vec![],
            expected_fanouts: vec![],
            chosen: vec![],
            references: vec![],
        }
    }

    pub fn add(&mut self, mut matches: Vec<Match<Cell>>, expected_fanouts: u32) -> Item {
        assert!(!matches.is_empty());
        matches.shrink_to_fit();
        self.matches.push(matches);
        self.expected_fanouts.push(expected_fanouts.max(1).into());
        self.matches.len() as Item - 1
    }

    /// The items that `wanted` depends on, in topological order, each with its match.
    pub fn solve(mut self, wanted: &[Item]) -> Vec<(Item, Match<Cell>)> {
        for _ in 0..AREA_FLOW_PASSES {
            self.choose_by_area_flow();
            self.references = vec![0; self.matches.len()];
            self.adjust_references(wanted.to_vec(), true);
            for (expected, &found) in self.expected_fanouts.iter_mut().zip(&self.references) {
                *expected = ((*expected + 2.0 * f64::from(found)) / 3.0).max(1.0);
            }
        }
        for _ in 0..EXACT_PASSES {
            (0..self.matches.len()).for_each(|item| self.improve(item));
        }
        let all = (0..)
            .zip(self.matches)
            .filter(|(item, _)| self.references[*item as usize] > 0);
        all.map(|(item, mut matches)| (item, matches.swap_remove(self.chosen[item as usize])))
            .collect()
    }

    fn choose_by_area_flow(&mut self) {
        let mut flows = Vec::<f64>::with_capacity(self.matches.len());
        self.chosen.clear();
        for (matches, references) in self.matches.iter().zip(&self.expected_fanouts) {
            let costs = matches.iter().map(|candidate| {
                candidate
                    .fanins
                    .iter()
                    .map(|&x| flows[x as usize])
                    .sum::<f64>()
                    + f64::from(candidate.cost)
            });
            let best = costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
            let (candidate, cost) = best.expect("an item has a match");
            self.chosen.push(candidate);
            flows.push(cost / references);
        }
    }

    /// Adjusts the reference counts of these items, and recurses into any whose count moves to or
    /// from zero.
    fn adjust_references(&mut self, mut items: Vec<Item>, is_increment: bool) {
        while let Some(item) = items.pop() {
            let references = &mut self.references[item as usize];
            *references = if is_increment {
                *references + 1
            } else {
                *references - 1
            };
            if *references == u32::from(is_increment) {
                items.extend(&self.best(item).fanins);
            }
        }
    }

    fn best(&self, item: Item) -> &Match<Cell> {
        &self.matches[item as usize][self.chosen[item as usize]]
    }

    /// Takes the match with the least exact area. An unreferenced item is revisited too, since a
    /// later item may then find it cheap.
    fn improve(&mut self, item: usize) {
        if self.matches[item].len() == 1 {
            return;
        }
        let (old, is_used) = (self.chosen[item], self.references[item] > 0);
        let mut released = vec![];
        if is_used {
            self.dereference(item as Item, MAX_DEPTH, &mut released);
        }
        // A tie goes to the new match, which may free a shared item in a later pass.
        let mut best = (old, self.exact_area(item, old, f32::INFINITY));
        for candidate in (0..self.matches[item].len()).filter(|&candidate| candidate != old) {
            let cost = self.exact_area(item, candidate, best.1);
            if cost <= best.1 && cost.is_finite() {
                best = (candidate, cost);
            }
        }
        released
            .iter()
            .for_each(|&x| self.references[x as usize] += 1);
        self.chosen[item] = best.0;
        if is_used && best.0 != old {
            self.adjust_references(self.matches[item][best.0].fanins.to_vec(), true);
            self.adjust_references(self.matches[item][old].fanins.to_vec(), false);
        }
    }

    /// Dereferences the item's maximum fanout-free cone, and lists each decrement in `released`.
    fn dereference(&mut self, item: Item, depth: usize, released: &mut Vec<Item>) {
        for at in 0..self.best(item).fanins.len() {
            let fanin = self.best(item).fanins[at];
            let is_last = self.references[fanin as usize] == 1;
            if !is_last || depth > 0 && released.len() < MAX_VISITS / 2 {
                self.references[fanin as usize] -= 1;
                released.push(fanin);
                if is_last {
                    self.dereference(fanin, depth - 1, released);
                }
            }
        }
    }

    /// The cost of a match and of the unreferenced items under it. Infinite once past `limit`.
    fn exact_area(&mut self, item: usize, candidate: usize, limit: f32) -> f32 {
        let Match {
            mut cost,
            ref fanins,
            ..
        } = self.matches[item][candidate];
        let (mut met, mut next) = (fanins.to_vec(), 0);
        while next < met.len() && cost <= limit && next < MAX_VISITS {
            let fanin = met[next];
            (next, self.references[fanin as usize]) =
                (next + 1, self.references[fanin as usize] + 1);
            if self.references[fanin as usize] == 1 {
                cost += self.best(fanin).cost;
                met.extend(&self.best(fanin).fanins);
            }
        }
        met[..next]
            .iter()
            .for_each(|&x| self.references[x as usize] -= 1);
        if next == met.len() {
            cost
        } else {
            f32::INFINITY
        }
    }
}
