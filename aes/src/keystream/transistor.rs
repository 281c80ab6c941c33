//! Transistor (Baudrin et al., CRYPTO 2025), as section 6.2 of Bon's thesis specifies it.
//!
//! A nibble is added to a digit of the keystream modulo 17, the low nibble first. In a file, up to 15
//! bytes make one little-endian number in base 17, which takes one byte more.

use std::array::from_fn;
use std::collections::VecDeque;

use orpheus_kernel::multi_value::MultiValue;
use orpheus_kernel::windows::{Windows, torus};
use sha3::Shake128;
use sha3::digest::{ExtendableOutput, Update, XofReader};

use super::design::{Entry, Keys};
use crate::byte::{Byte, Lwe};
use crate::error::{Error, Result};
use crate::monitor::Monitor;
use crate::rotation::{Glwe, sample};

const P: i64 = 17;
/// The cells of both registers, which is what the client encrypts.
pub const SENT: usize = 96;
pub const PIECE: usize = 15;
/// One IV may give 2^31 digits.
pub const MOST_BYTES: u64 = 1 << 30;
const SBOX: [i64; 17] = [1, 12, 6, 11, 14, 3, 15, 5, 10, 9, 13, 16, 7, 8, 0, 2, 4];
const MATRIX: [[i64; 4]; 4] = [[2, 1, 1, 1], [1, -1, 1, -2], [1, 1, -2, -1], [1, -2, -1, 1]];
const FILTER: [usize; 4] = [4, 6, 12, 14];
const KEY_TAPS: [i64; 64] = [
    9, 4, 6, 4, 8, 6, 6, 16, 3, 9, 15, 12, 8, 12, 11, 4, 4, 8, 1, 8, 8, 9, 4, 6, 6, 7, 6, 3, 16,
    14, 14, 6, 10, 15, 14, 13, 10, 1, 1, 10, 13, 11, 14, 10, 7, 4, 15, 8, 16, 3, 13, 14, 15, 16, 3,
    16, 9, 3, 6, 12, 15, 9, 12, 3,
];
const WHITENING_TAPS: [i64; 32] = [
    8, 14, 14, 14, 1, 6, 12, 10, 14, 14, 14, 5, 2, 5, 6, 13, 6, 15, 14, 3, 13, 16, 1, 13, 9, 1, 7,
    15, 13, 6, 14, 3,
];

fn entry(probes: [&'static str; 2]) -> Entry {
    Entry {
        probes,
        modulus: P as u64,
        shift: 0,
    }
}

fn loaded(key: &[u8; 16], iv: &[u8]) -> Vec<i64> {
    let mut shake = Shake128::default()
        .chain(key)
        .chain(iv)
        .chain([1])
        .finalize_xof();
    let bytes = std::iter::repeat_with(|| shake.read_boxed(1)[0]).filter(|&byte| byte != 255);
    bytes.take(SENT).map(|byte| i64::from(byte / 15)).collect()
}

/// The plaintexts that the client encrypts.
pub fn sent(key: &[u8; 16], iv: &[u8]) -> Vec<u64> {
    Vec::from_iter(
        loaded(key, iv)
            .into_iter()
            .map(|digit| torus(digit, P as u64)),
    )
}

/// The cells that ShiftRows and MixColumns sum into one, each with its weight.
fn mixed(cell: usize) -> [(i64, usize); 4] {
    from_fn(|row| (MATRIX[cell / 4][row], 4 * row + (cell + row) % 4))
}

/// The keystream's digits in the clear.
pub fn clear(key: &[u8; 16], iv: &[u8]) -> impl Iterator<Item = i64> + use<> {
    let clock = |cells: &mut [i64], taps: &[i64]| {
        let feedback: i64 = cells.iter().zip(taps).map(|(cell, tap)| cell * tap).sum();
        cells.rotate_right(1);
        std::mem::replace(&mut cells[0], (-feedback).rem_euclid(P))
    };
    let (mut registers, mut cells) = (loaded(key, iv), [0; 16]);
    let round = move || {
        let (key, whitening) = registers.split_at_mut(KEY_TAPS.len());
        cells = from_fn(|cell| {
            let sum: i64 = mixed(cell)
                .iter()
                .map(|&(weight, at)| weight * cells[at])
                .sum();
            SBOX[(sum + clock(key, &KEY_TAPS)).rem_euclid(P) as usize]
        });
        FILTER.map(|at| (cells[at] + clock(whitening, &WHITENING_TAPS)) % P)
    };
    std::iter::repeat_with(round).flatten()
}

/// Encrypts at most [`PIECE`] bytes.
pub fn seal(plain: &[u8], stream: impl Iterator<Item = i64>) -> Vec<u8> {
    let nibbles = plain.iter().flat_map(|byte| [byte & 15, byte >> 4]);
    let digits = nibbles
        .zip(stream)
        .map(|(nibble, z)| (i64::from(nibble) + z) % P);
    let number: u128 = (0..)
        .zip(digits)
        .map(|(at, d)| d as u128 * (P as u128).pow(at))
        .sum();
    number.to_le_bytes()[..=plain.len()].to_vec()
}

pub fn unseal(piece: &[u8], stream: impl Iterator<Item = i64>) -> Result<Vec<u8>> {
    let pairs = digits(piece)?.into_iter().zip(stream);
    let nibbles: Vec<_> = pairs
        .map(|(digit, z)| (digit - z).rem_euclid(P) as u8)
        .collect();
    let byte = |pair: &[u8]| (pair[0].max(pair[1]) < 16).then(|| pair[0] | pair[1] << 4);
    let bytes: Option<_> = nibbles.chunks(2).map(byte).collect();
    bytes.ok_or(Error::Stream(
        "this does not decrypt: check the key and the IV",
    ))
}

pub fn digits(piece: &[u8]) -> Result<Vec<i64>> {
    let number = piece
        .iter()
        .rev()
        .fold(0, |sum, &byte| sum << 8 | u128::from(byte));
    let (count, base) = (2 * (piece.len() as u32 - 1), P as u128);
    if count == 0 || number >= base.pow(count) {
        return Err(Error::Stream(
            "this is not a whole Transistor ciphertext: make it with `orpheus stream encrypt`",
        ));
    }
    Ok(Vec::from_iter(
        (0..count).map(|at| (number / base.pow(at) % base) as i64),
    ))
}

/// A register that is never updated: each output is a clear combination of the loaded cells.
struct Silent {
    cells: Vec<Lwe>,
    taps: &'static [i64],
    weights: Vec<i64>,
}

impl Silent {
    fn new(cells: Vec<Lwe>, taps: &'static [i64]) -> Self {
        let weights = Vec::from_iter((1..=taps.len()).map(|at| i64::from(at == taps.len())));
        Self {
            cells,
            taps,
            weights,
        }
    }

    fn clock(&mut self) -> impl Iterator<Item = (i64, &Lwe)> {
        let now = std::mem::take(&mut self.weights);
        let later = now[1..].iter().chain(&[0]).zip(self.taps);
        let centred = |x: i64| (x + P / 2).rem_euclid(P) - P / 2;
        self.weights = later
            .map(|(weight, tap)| centred(weight - tap * now[0]))
            .collect();
        now.into_iter().zip(&self.cells)
    }
}

pub struct Encrypted<'a> {
    keys: &'a Keys,
    key: Silent,
    whitening: Silent,
    cells: Vec<Lwe>,
    /// Digits of the keystream that are not used yet.
    stream: VecDeque<Lwe>,
    sbox: Glwe,
    nibble_bits: MultiValue,
}

impl<'a> Encrypted<'a> {
    pub fn new(keys: &'a Keys, mut loaded: Vec<Lwe>) -> Self {
        let (design, mut sbox) = (&keys.design, keys.pbs.constant(0));
        let windows = Windows::new(P as usize, design.ring.degree(), design.centered_switch)
            .expect("the design's least degree holds 17 windows");
        windows.fill(sbox.get_mut_body().as_mut(), |x| torus(SBOX[x], P as u64));
        let bits = [0, 1, 2, 3].map(|at| (0..16).map(|nibble| nibble >> at & 1).collect());
        Self {
            keys,
            whitening: Silent::new(loaded.split_off(KEY_TAPS.len()), &WHITENING_TAPS),
            key: Silent::new(loaded, &KEY_TAPS),
            cells: vec![keys.sum([], 0); 16],
            stream: VecDeque::new(),
            sbox,
            nibble_bits: MultiValue::new(&windows, &bits, 2),
        }
    }

    /// The plaintext of the file's next piece. One more rotation splits each nibble into bits.
    pub fn open(&mut self, piece: &[u8], monitor: &dyn Monitor) -> Result<Vec<Byte>> {
        let (digits, keys) = (digits(piece)?, self.keys);
        while self.stream.len() < digits.len() {
            self.round(monitor)?;
        }
        let nibble = |(z, &digit): (Lwe, &i64)| keys.sum([(-1, &z)], torus(digit, P as u64));
        let nibbles: Vec<_> = self
            .stream
            .drain(..digits.len())
            .zip(&digits)
            .map(nibble)
            .collect();
        let accumulator = keys.pbs.constant(self.nibble_bits.accumulator_constant());
        let rotated = keys.rotate(
            &nibbles,
            &entry(["nibble", "decomposer"]),
            &accumulator,
            monitor,
        )?;
        let bits = |glwe: &Glwe| self.nibble_bits.extract(glwe.as_view());
        let byte = |halves: &[Glwe]| Byte(halves.iter().flat_map(bits).collect());
        Ok(rotated.chunks(2).map(byte).collect())
    }

    fn round(&mut self, monitor: &dyn Monitor) -> Result<()> {
        let keyed = |cell| {
            let terms = mixed(cell).map(|(weight, at)| (weight, &self.cells[at]));
            self.keys.sum(self.key.clock().chain(terms), 0)
        };
        let (inputs, entry) = (
            Vec::from_iter((0..16).map(keyed)),
            entry(["keyed", "before_rotation"]),
        );
        let rotated = self.keys.rotate(&inputs, &entry, &self.sbox, monitor)?;
        self.cells = rotated.iter().map(sample).collect();
        for at in FILTER {
            let terms = self.whitening.clock().chain([(1, &self.cells[at])]);
            self.stream.push_back(self.keys.sum(terms, 0));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keystream_is_the_specifications() {
        let rounds = |iv: &[u8]| Vec::from_iter(clear(b"0123456789abcdef", iv).take(400));
        let (empty, zero) = (rounds(&[]), rounds(&[0]));
        assert_eq!(empty[..8], [10, 1, 5, 16, 15, 6, 13, 2]);
        assert_eq!(
            [&empty[16..20], &empty[396..]],
            [[8, 1, 16, 7], [13, 5, 6, 9]]
        );
        assert_eq!([&zero[..4], &zero[16..20]], [[4, 5, 4, 2], [1, 6, 2, 16]]);
    }
}
