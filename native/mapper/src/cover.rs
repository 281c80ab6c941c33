//! Chooses one way to make each needed item, for a low total cost. An item that several others
//! need is paid for once.
//!
//! The problem is NP-hard. These are the two heuristics of technology mapping (Mishchenko,
//! Chatterjee and Brayton, 2007): share each item's cost among its expected readers, and then
//! revisit each choice with its exact cost, given all the others.

pub type Item = u32;

const SHARING_PASSES: usize = 2;
const EXACT_PASSES: usize = 4;
/// An exact cost looks this deep, and at so many items. That keeps a pass linear.
const DEPTH: usize = 12;
const EFFORT: usize = 400;

pub struct Way<How> {
    pub cost: f32,
    /// Earlier items.
    pub needs: Box<[Item]>,
    pub how: How,
}

pub struct Cover<How> {
    ways: Vec<Vec<Way<How>>>,
    expected_readers: Vec<f64>,
    chosen: Vec<usize>,
    readers: Vec<u32>,
}

impl<How> Way<How> {
    pub fn new(cost: f32, needs: impl IntoIterator<Item = Item>, how: How) -> Self {
        let mut needs: Vec<_> = needs.into_iter().collect();
        needs.sort_unstable();
        needs.dedup();
        Self {
            cost,
            needs: needs.into(),
            how,
        }
    }
}

impl<How> Cover<How> {
    pub fn new() -> Self {
        Self {
            ways: vec![],
            expected_readers: vec![],
            chosen: vec![],
            readers: vec![],
        }
    }

    pub fn add(&mut self, mut ways: Vec<Way<How>>, expected_readers: u32) -> Item {
        assert!(!ways.is_empty());
        ways.shrink_to_fit();
        self.ways.push(ways);
        self.expected_readers.push(expected_readers.max(1).into());
        self.ways.len() as Item - 1
    }

    /// The items that `wanted` takes, in order, each with its way.
    pub fn solve(mut self, wanted: &[Item]) -> Vec<(Item, Way<How>)> {
        for _ in 0..SHARING_PASSES {
            self.choose_by_shares();
            self.readers = vec![0; self.ways.len()];
            self.count(wanted.to_vec(), true);
            for (expected, &found) in self.expected_readers.iter_mut().zip(&self.readers) {
                *expected = ((*expected + 2.0 * f64::from(found)) / 3.0).max(1.0);
            }
        }
        for _ in 0..EXACT_PASSES {
            (0..self.ways.len()).for_each(|item| self.improve(item));
        }
        let all = (0..)
            .zip(self.ways)
            .filter(|(item, _)| self.readers[*item as usize] > 0);
        all.map(|(item, mut ways)| (item, ways.swap_remove(self.chosen[item as usize])))
            .collect()
    }

    fn choose_by_shares(&mut self) {
        let mut shares = Vec::<f64>::with_capacity(self.ways.len());
        self.chosen.clear();
        for (ways, readers) in self.ways.iter().zip(&self.expected_readers) {
            let costs = ways.iter().map(|way| {
                way.needs.iter().map(|&x| shares[x as usize]).sum::<f64>() + f64::from(way.cost)
            });
            let best = costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
            let (way, cost) = best.expect("an item has a way");
            self.chosen.push(way);
            shares.push(cost / readers);
        }
    }

    /// Gives each of these one reader more or less, and goes on from those that this starts or ends.
    fn count(&mut self, mut items: Vec<Item>, is_more: bool) {
        while let Some(item) = items.pop() {
            let readers = &mut self.readers[item as usize];
            *readers = if is_more { *readers + 1 } else { *readers - 1 };
            if *readers == u32::from(is_more) {
                items.extend(&self.way(item).needs);
            }
        }
    }

    fn way(&self, item: Item) -> &Way<How> {
        &self.ways[item as usize][self.chosen[item as usize]]
    }

    /// An item that nothing reads is revisited too, as a later one may then find it cheap.
    fn improve(&mut self, item: usize) {
        if self.ways[item].len() == 1 {
            return;
        }
        let (old, is_used) = (self.chosen[item], self.readers[item] > 0);
        let mut released = vec![];
        if is_used {
            self.release(item as Item, DEPTH, &mut released);
        }
        // A tie moves on, which may free a shared item in a later pass.
        let mut best = (old, self.exact_cost(item, old, f32::INFINITY));
        for way in (0..self.ways[item].len()).filter(|&way| way != old) {
            let cost = self.exact_cost(item, way, best.1);
            if cost <= best.1 && cost.is_finite() {
                best = (way, cost);
            }
        }
        released.iter().for_each(|&x| self.readers[x as usize] += 1);
        self.chosen[item] = best.0;
        if is_used && best.0 != old {
            self.count(self.ways[item][best.0].needs.to_vec(), true);
            self.count(self.ways[item][old].needs.to_vec(), false);
        }
    }

    /// As if nothing read `item`.
    fn release(&mut self, item: Item, depth: usize, released: &mut Vec<Item>) {
        for at in 0..self.way(item).needs.len() {
            let need = self.way(item).needs[at];
            let is_last = self.readers[need as usize] == 1;
            if !is_last || depth > 0 && released.len() < EFFORT / 2 {
                self.readers[need as usize] -= 1;
                released.push(need);
                if is_last {
                    self.release(need, depth - 1, released);
                }
            }
        }
    }

    /// Of a way, with all that it needs and nothing reads yet. Infinite once past `most`.
    fn exact_cost(&mut self, item: usize, way: usize, most: f32) -> f32 {
        let Way {
            mut cost,
            ref needs,
            ..
        } = self.ways[item][way];
        let (mut met, mut next) = (needs.to_vec(), 0);
        while next < met.len() && cost <= most && next < EFFORT {
            let need = met[next];
            (next, self.readers[need as usize]) = (next + 1, self.readers[need as usize] + 1);
            if self.readers[need as usize] == 1 {
                cost += self.way(need).cost;
                met.extend(&self.way(need).needs);
            }
        }
        met[..next]
            .iter()
            .for_each(|&x| self.readers[x as usize] -= 1);
        if next == met.len() {
            cost
        } else {
            f32::INFINITY
        }
    }
}
