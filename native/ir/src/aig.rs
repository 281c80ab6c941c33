//! An and-inverter graph, and its bytes in the binary AIGER format (Biere, 2007).
//!
//! The mapper has gates of its own. These share no code with them, since they serve to check it.

use std::collections::HashMap;

/// Twice a variable's number, plus 1 if it is negated. Variable 0 is false.
pub type Literal = u32;
pub const FALSE: Literal = 0;
pub const TRUE: Literal = 1;

pub struct Aig {
    inputs: u32,
    gates: Vec<(Literal, Literal)>,
    known: HashMap<(Literal, Literal), Literal>,
}

impl Aig {
    pub fn new(inputs: u32) -> Self {
        Self {
            inputs,
            gates: vec![],
            known: HashMap::new(),
        }
    }

    pub fn input(&self, index: u32) -> Literal {
        2 * (index + 1)
    }

    pub fn and(&mut self, a: Literal, b: Literal) -> Literal {
        let (high, low) = (a.max(b), a.min(b));
        match low {
            FALSE => FALSE,
            _ if low == high ^ 1 => FALSE,
            _ if low == TRUE || low == high => high,
            _ => *self.known.entry((high, low)).or_insert_with(|| {
                self.gates.push((high, low));
                2 * (self.inputs + self.gates.len() as u32)
            }),
        }
    }

    /// As a balanced tree.
    pub fn any(&mut self, literals: &[Literal]) -> Literal {
        match *literals {
            [] => FALSE,
            [only] => only,
            _ => {
                let (left, right) = literals.split_at(literals.len() / 2);
                let (left, right) = (self.any(left), self.any(right));
                self.and(left ^ 1, right ^ 1) ^ 1
            }
        }
    }

    /// The entry at an index whose lowest bit comes first, by Shannon's expansion.
    pub fn table(&mut self, index: &[Literal], entries: &[bool]) -> Literal {
        let Some((&top, rest)) = index.split_last() else {
            return entries[0].into();
        };
        let (low, high) = entries.split_at(entries.len() / 2);
        let (low, high) = (self.table(rest, low), self.table(rest, high));
        if low == high {
            return low;
        }
        let sides = [self.and(top ^ 1, low), self.and(top, high)];
        self.any(&sides)
    }

    pub fn to_bytes(&self, output: Literal) -> Vec<u8> {
        let (inputs, gates) = (self.inputs, self.gates.len() as u32);
        let text = format!("aig {} {inputs} 0 1 {gates}\n{output}\n", inputs + gates);
        let mut bytes = text.into_bytes();
        for (variable, &(high, low)) in (inputs + 1..).zip(&self.gates) {
            for mut delta in [2 * variable - high, high - low] {
                while delta >= 0x80 {
                    bytes.push(delta as u8 | 0x80);
                    delta >>= 7;
                }
                bytes.push(delta as u8);
            }
        }
        bytes
    }
}
