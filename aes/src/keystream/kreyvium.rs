//! Kreyvium (Canteaut et al., FSE 2016), in the bit order of `tfhe::transciphering`.
//!
//! An encrypted bit sits at 1/4. Then (a AND b) XOR c XOR … is the top bit of a + b + 2(c + …), so
//! each register's feedback is one rotation, and the keystream is a free sum at 1/2.

use orpheus_ir::Id;
use orpheus_ir::graph::{Graph, HALF, Table};
use orpheus_runtime::error::Result;
use orpheus_runtime::monitor::Monitor;
use orpheus_runtime::{Circuit, Server, Value};

pub const WARM_UP: usize = 1152;
/// The nearest tap is a register's 66th cell, so this many steps are independent.
pub const TOGETHER: usize = 64;
/// The key as it rotates, and again the 93 bits that are loaded. With one encryption for both, two
/// early rotations would have the same mask, and so the same noise.
pub const SENT: usize = 128 + 93;
/// Where each register starts. Cells count from 1, as in the specification.
const STARTS: [usize; 4] = [1, 94, 178, 289];
/// For each register's feedback: the two cells of its AND, and the three of its XOR. The first two
/// of those also enter the keystream.
const TAPS: [([usize; 2], [usize; 3]); 3] = [
    ([286, 287], [243, 288, 69]),
    ([91, 92], [66, 93, 171]),
    ([175, 176], [162, 177, 264]),
];
const QUARTER: u64 = HALF / 2;
pub const PROBES: &[[&str; 2]] = &[["feedback", "before_rotation"]];

/// K1 or IV1 first, which is the highest bit of the last byte.
fn bits(bytes: &[u8]) -> Vec<bool> {
    let each = (0..128).rev();
    each.map(|at| bytes[at / 8] >> (at % 8) & 1 == 1).collect()
}

/// Cells 94 to 288.
fn public_cells(iv: &[bool]) -> impl Iterator<Item = bool> {
    iv.iter().copied().chain([true; 66]).chain([false])
}

/// The plaintexts that the client encrypts.
pub fn sent(key: &[u8; 16]) -> Vec<u64> {
    let key = bits(key).into_iter().cycle().take(SENT);
    key.map(|bit| u64::from(bit) * QUARTER).collect()
}

/// The keystream's bytes in the clear.
pub fn clear(key: &[u8; 16], iv: &[u8]) -> impl Iterator<Item = u8> + use<> {
    let (key, iv) = (bits(key), bits(iv));
    let mut cells = vec![false];
    cells.extend(key[..93].iter().copied().chain(public_cells(&iv)));
    let step = move |at: usize| {
        let xor = |taps: &[usize]| taps.iter().fold(false, |sum, &tap| sum ^ cells[tap]);
        let output = TAPS
            .iter()
            .fold(key[at], |sum, taps| sum ^ xor(&taps.1[..2]));
        let fed = TAPS.map(|([a, b], others)| cells[a] & cells[b] ^ xor(&others));
        cells.rotate_right(1);
        for (register, rotating) in [key[at], iv[at], false].into_iter().enumerate() {
            cells[STARTS[register]] = fed[register] ^ rotating;
        }
        u8::from(output)
    };
    let mut bits = (0..128).cycle().map(step).skip(WARM_UP);
    std::iter::repeat_with(move || bits.by_ref().take(8).zip(0..).map(|(b, at)| b << at).sum())
}

/// The cipher inside a graph.
pub struct State {
    pub key: Vec<Id>,
    pub cells: Vec<Id>,
    pub steps: usize,
}

impl State {
    /// Takes [`TOGETHER`] steps.
    pub fn advance(&mut self, graph: &mut Graph, iv: &[bool]) {
        let mut feedback = |index: usize| {
            let (register, step) = (index / TOGETHER, index % TOGETHER);
            let ((ands, xors), at) = (TAPS[register], (self.steps + step) % 128);
            let terms = ands.map(|tap| (self.cell(tap, step), 1)).into_iter();
            let terms = terms.chain(xors.map(|tap| (self.cell(tap, step), 2)));
            let key = (register == 0).then_some((self.key[at], 2));
            let sum = graph.sum(terms.chain(key), u64::from(register == 1 && iv[at]) * HALF);
            graph.lookup(0, sum, Table::of_top_bit(2, 1, 4))
        };
        let fed = Vec::from_iter((0..3 * TOGETHER).map(&mut feedback));
        for (ends, fed) in STARTS.windows(2).zip(fed.chunks(TOGETHER)) {
            let register = &mut self.cells[ends[0] - 1..ends[1] - 1];
            register.rotate_right(TOGETHER);
            register
                .iter_mut()
                .zip(fed.iter().rev())
                .for_each(|(cell, &bit)| *cell = bit);
        }
        self.steps += TOGETHER;
    }

    /// The plaintext of up to eight bytes, as bits at 1/2. It takes no step.
    pub fn open(&self, graph: &mut Graph, data: &[u8]) -> Vec<Id> {
        let bit = |step: usize| {
            let taps = TAPS.iter().flat_map(|taps| &taps.1[..2]);
            let terms = taps.map(|&tap| self.cell(tap, step));
            let terms = terms.chain([self.key[(self.steps + step) % 128]]);
            let public = u64::from(data[step / 8] >> (step % 8) & 1) * HALF;
            graph.sum(terms.map(|term| (term, 2)), public)
        };
        (0..8 * data.len()).map(bit).collect()
    }

    /// What cell `tap` will hold after so many steps.
    fn cell(&self, tap: usize, step: usize) -> Id {
        self.cells[tap - 1 - step]
    }
}

/// The cipher between two graphs.
pub struct Encrypted<'a> {
    server: &'a Server,
    key: Vec<Value>,
    iv: Vec<bool>,
    cells: Vec<Value>,
    steps: usize,
}

impl<'a> Encrypted<'a> {
    /// Warms up but for one batch of steps, which the first bytes take.
    pub fn new(
        server: &'a Server,
        mut key: Vec<Value>,
        iv: &[u8],
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let (iv, mut cells) = (bits(iv), key.split_off(128));
        cells.extend(public_cells(&iv).map(|bit| server.plan.trivial(u64::from(bit) * QUARTER)));
        let mut cipher = Self {
            server,
            key,
            iv,
            cells,
            steps: 0,
        };
        while cipher.steps + TOGETHER < WARM_UP {
            cipher.open(&[], monitor)?;
        }
        Ok(cipher)
    }

    /// The plaintext of the next eight bytes, or of the last few.
    pub fn open(&mut self, data: &[u8], monitor: &dyn Monitor) -> Result<Vec<Value>> {
        let mut circuit = Circuit::default();
        let (key, cells) = (circuit.inputs(&self.key), circuit.inputs(&self.cells));
        let mut state = State {
            key,
            cells,
            steps: self.steps,
        };
        state.advance(&mut circuit, &self.iv);
        let outputs = [state.cells.clone(), state.open(&mut circuit, data)].concat();
        self.cells = circuit.run(self.server, outputs, 3 * TOGETHER, monitor)?;
        self.steps = state.steps;
        Ok(self.cells.split_off(state.cells.len()))
    }
}
