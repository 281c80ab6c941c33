//! Incremental Gaussian elimination over a small prime field.

/// Products are at most 16², so this many add up in 16 bits.
const LAZY_STEPS: usize = 250;
pub const MAX_PRIME: u8 = 17;

#[derive(Clone)]
pub struct Span {
    p: u16,
    basis: Vec<Row>,
    offered: usize,
}

/// `vector` is the offered one, less `factors` times the rows before it, times `scale`.
#[derive(Clone)]
struct Row {
    offered: usize,
    factors: Vec<u8>,
    scale: u16,
    /// The first entry that is not 0. It is 1, and `vector` starts there.
    pivot: usize,
    vector: Vec<u8>,
}

impl Span {
    pub fn new(p: u8) -> Self {
        assert!(p <= MAX_PRIME);
        Self {
            p: p.into(),
            basis: vec![],
            offered: 0,
        }
    }

    pub fn rank(&self) -> usize {
        self.basis.len()
    }

    /// Whether it was outside the span.
    pub fn offer(&mut self, vector: &[u8]) -> bool {
        let ((rest, factors), p) = (self.reduced(vector), self.p);
        self.offered += 1;
        let Some(pivot) = rest.iter().position(|&entry| entry != 0) else {
            return false;
        };
        let scale = (1..p).find(|scale| scale * rest[pivot] % p == 1);
        let scale = scale.expect("the modulus is prime");
        self.basis.push(Row {
            offered: self.offered - 1,
            factors,
            scale,
            pivot,
            vector: rest[pivot..]
                .iter()
                .map(|x| (x * scale % p) as u8)
                .collect(),
        });
        true
    }

    /// A weight for each offered vector, such that their sum is `target`.
    pub fn solve(&self, target: &[u8]) -> Option<Vec<u8>> {
        let ((rest, mut factors), p) = (self.reduced(target), self.p);
        rest.iter().all(|&entry| entry == 0).then_some(())?;
        let mut weights = vec![0; self.offered];
        for row in self.basis.iter().rev() {
            let weight = u16::from(factors[row.factors.len()]) * row.scale % p;
            weights[row.offered] = weight as u8;
            for (own, &earlier) in factors.iter_mut().zip(&row.factors) {
                *own = ((u16::from(*own) + (p - weight) * u16::from(earlier)) % p) as u8;
            }
        }
        Some(weights)
    }

    /// Its remainder after elimination, and the multiple of each row that was subtracted.
    fn reduced(&self, vector: &[u8]) -> (Vec<u16>, Vec<u8>) {
        let mut rest: Vec<u16> = vector.iter().map(|&entry| entry.into()).collect();
        let mut factors = Vec::with_capacity(self.basis.len());
        for rows in self.basis.chunks(LAZY_STEPS) {
            for row in rows {
                let factor = rest[row.pivot] % self.p;
                factors.push(factor as u8);
                if factor != 0 {
                    let opposite = self.p - factor;
                    for (own, &entry) in rest[row.pivot..].iter_mut().zip(&row.vector) {
                        *own += opposite * u16::from(entry);
                    }
                }
            }
            rest.iter_mut().for_each(|entry| *entry %= self.p);
        }
        (rest, factors)
    }
}
