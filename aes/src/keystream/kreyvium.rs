//! Kreyvium (Canteaut et al., FSE 2016), in the bit order of `tfhe::transciphering`.
//!
//! An encrypted bit sits at 1/4. Then (a AND b) XOR c XOR … is the top bit of a + b + 2(c + …), so
//! each register's feedback is one rotation, and the keystream is a free sum at 1/2.

use super::design::{Entry, Keys};
use crate::byte::{Byte, HALF, Lwe, QUARTER};
use crate::error::Result;
use crate::monitor::Monitor;
use crate::rotation::sample;

pub const WARM_UP: usize = 1152;
/// The nearest tap is a register's 66th cell, so this many steps are independent.
pub const TOGETHER: usize = 64;
/// The key as it turns, and again the 93 bits that are loaded. With one encryption for both, two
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
const EIGHTH: u64 = QUARTER / 2;
const FEEDBACK: Entry = Entry {
    probes: ["feedback", "before_rotation"],
    modulus: 4,
    shift: EIGHTH,
};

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
        for (register, turning) in [key[at], iv[at], false].into_iter().enumerate() {
            cells[STARTS[register]] = fed[register] ^ turning;
        }
        u8::from(output)
    };
    let mut bits = (0..128).cycle().map(step).skip(WARM_UP);
    std::iter::repeat_with(move || bits.by_ref().take(8).zip(0..).map(|(b, at)| b << at).sum())
}

pub struct Encrypted<'a> {
    keys: &'a Keys,
    key: Vec<Lwe>,
    iv: Vec<bool>,
    cells: Vec<Lwe>,
    steps: usize,
}

impl<'a> Encrypted<'a> {
    /// Warms up but for one batch of steps, which the first bytes take.
    pub fn new(
        keys: &'a Keys,
        mut key: Vec<Lwe>,
        iv: &[u8],
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let (iv, mut cells) = (bits(iv), key.split_off(128));
        cells.extend(public_cells(&iv).map(|bit| keys.sum([], u64::from(bit) * QUARTER)));
        let mut cipher = Self {
            keys,
            key,
            iv,
            cells,
            steps: 0,
        };
        while cipher.steps + TOGETHER < WARM_UP {
            cipher.advance(monitor)?;
        }
        Ok(cipher)
    }

    /// The plaintext of the next eight bytes, or of the last few.
    pub fn open(&mut self, data: &[u8], monitor: &dyn Monitor) -> Result<Vec<Byte>> {
        self.advance(monitor)?;
        let bit = |step: usize| {
            let taps = TAPS.iter().flat_map(|taps| &taps.1[..2]);
            let terms = taps.map(|&tap| self.cell(tap, step));
            let terms = terms.chain([&self.key[(self.steps + step) % 128]]);
            let public = u64::from(data[step / 8] >> (step % 8) & 1) * HALF;
            self.keys.sum(terms.map(|term| (2, term)), public)
        };
        let byte = |at: usize| Byte((8 * at..8 * at + 8).map(bit).collect());
        Ok((0..data.len()).map(byte).collect())
    }

    /// What cell `tap` will hold after so many steps.
    fn cell(&self, tap: usize, step: usize) -> &Lwe {
        &self.cells[tap - 1 - step]
    }

    fn advance(&mut self, monitor: &dyn Monitor) -> Result<()> {
        let feedback = |index: usize| {
            let (register, step) = (index / TOGETHER, index % TOGETHER);
            let ((ands, xors), turn) = (TAPS[register], (self.steps + step) % 128);
            let terms = ands.map(|tap| (1, self.cell(tap, step))).into_iter();
            let terms = terms.chain(xors.map(|tap| (2, self.cell(tap, step))));
            let key = (register == 0).then_some((2, &self.key[turn]));
            let public = u64::from(register == 1 && self.iv[turn]) * HALF;
            self.keys.sum(terms.chain(key), public)
        };
        let sums: Vec<_> = (0..3 * TOGETHER).map(feedback).collect();
        let accumulator = self.keys.pbs.constant(EIGHTH.wrapping_neg());
        let rotated = self.keys.rotate(&sums, &FEEDBACK, &accumulator, monitor)?;
        for (ends, fed) in STARTS.windows(2).zip(rotated.chunks(TOGETHER)) {
            let register = &mut self.cells[ends[0] - 1..ends[1] - 1];
            register.rotate_right(TOGETHER);
            for (cell, glwe) in register.iter_mut().zip(fed.iter().rev()) {
                *cell = self.keys.sum([(1, &sample(glwe))], EIGHTH);
            }
        }
        self.steps += TOGETHER;
        Ok(())
    }
}
