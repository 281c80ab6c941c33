//! Transistor (Baudrin et al., CRYPTO 2025), as section 6.2 of Bon's thesis specifies it.
//!
//! A nibble is added to a digit of the keystream modulo 17, the low nibble first. In a file, up to 15
//! bytes make one little-endian number in base 17, which takes one byte more.

use std::array::from_fn;

use orpheus_ir::Id;
use orpheus_ir::graph::{BootstrapId, Graph, Table, torus};
use orpheus_runtime::error::{Error, Result};
use orpheus_runtime::monitor::Monitor;
use orpheus_runtime::{Circuit, Server, Value};
use sha3::Shake128;
use sha3::digest::{ExtendableOutput, Update, XofReader};

use crate::rijndael::hippogryph::nibble_bits;

const P: i64 = 17;
/// The cells of both registers, which is what the client encrypts.
pub const SENT: usize = 96;
pub const PIECE: usize = 15;
/// One IV may give 2^31 digits.
pub const MAX_BYTES: u64 = 1 << 30;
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

/// Its two bootstraps have the same keys, and differ in their probes.
pub const PROBES: &[[&str; 2]] = &[["keyed", "before_rotation"], ["nibble", "decomposer"]];
const SUBSTITUTION: BootstrapId = 0;
const DECOMPOSER: BootstrapId = 1;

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
struct SilentLfsr {
    taps: &'static [i64],
    weights: Vec<i64>,
}

impl SilentLfsr {
    fn new(taps: &'static [i64]) -> Self {
        let weights = Vec::from_iter((1..=taps.len()).map(|at| i64::from(at == taps.len())));
        Self { taps, weights }
    }

    fn clock(&mut self, cells: &[Id]) -> Vec<(Id, i64)> {
        let now = std::mem::take(&mut self.weights);
        let later = now[1..].iter().chain(&[0]).zip(self.taps);
        let centred = |x: i64| (x + P / 2).rem_euclid(P) - P / 2;
        self.weights = Vec::from_iter(later.map(|(weight, tap)| centred(weight - tap * now[0])));
        cells.iter().copied().zip(now).collect()
    }
}

/// The public part of the cipher's state.
pub struct Registers {
    key: SilentLfsr,
    whitening: SilentLfsr,
}

impl Default for Registers {
    fn default() -> Self {
        Self {
            key: SilentLfsr::new(&KEY_TAPS),
            whitening: SilentLfsr::new(&WHITENING_TAPS),
        }
    }
}

impl Registers {
    /// Updates the 16 cells, and gives four digits of the keystream.
    pub fn round(&mut self, graph: &mut Graph, loaded: &[Id], cells: &mut Vec<Id>) -> [Id; 4] {
        let (key, whitening) = loaded.split_at(KEY_TAPS.len());
        let sbox = Table::of_odd_modulus(P as u64, P as u64, |x| SBOX[x as usize] as u64);
        let substituted = |cell| {
            let terms = mixed(cell).map(|(weight, at)| (cells[at], weight));
            let keyed = graph.sum(self.key.clock(key).into_iter().chain(terms), 0);
            graph.lookup(SUBSTITUTION, keyed, sbox.clone())
        };
        *cells = (0..16).map(substituted).collect();
        FILTER.map(|at| {
            graph.sum(
                self.whitening
                    .clock(whitening)
                    .into_iter()
                    .chain([(cells[at], 1)]),
                0,
            )
        })
    }
}

/// The bits of the nibble that a digit of the keystream made into this public digit.
pub fn open_digit(graph: &mut Graph, keystream: Id, digit: i64) -> Vec<Id> {
    let nibble = graph.sum([(keystream, -1)], torus(digit, P as u64));
    nibble_bits(graph, DECOMPOSER, nibble)
}

/// The cipher between two graphs.
pub struct Encrypted<'a> {
    server: &'a Server,
    registers: Registers,
    loaded: Vec<Value>,
    /// The 16 cells, and then the digits of the keystream that are not used yet.
    state: Vec<Value>,
}

impl<'a> Encrypted<'a> {
    pub fn new(server: &'a Server, loaded: Vec<Value>) -> Self {
        Self {
            server,
            registers: Registers::default(),
            loaded,
            state: vec![server.plan.trivial(0); 16],
        }
    }

    /// The plaintext of the file's next piece.
    pub fn open(&mut self, piece: &[u8], monitor: &dyn Monitor) -> Result<Vec<Value>> {
        let (digits, mut circuit) = (digits(piece)?, Circuit::default());
        let (loaded, mut cells) = (circuit.inputs(&self.loaded), circuit.inputs(&self.state));
        let mut stream = cells.split_off(16);
        while stream.len() < digits.len() {
            stream.extend(self.registers.round(&mut circuit, &loaded, &mut cells));
        }
        let mut outputs = [cells, stream.split_off(digits.len())].concat();
        let kept = outputs.len();
        for (keystream, digit) in stream.into_iter().zip(digits) {
            outputs.extend(open_digit(&mut circuit, keystream, digit));
        }
        let rotations = circuit.rotations();
        self.state = circuit.run(self.server, outputs, rotations, monitor)?;
        Ok(self.state.split_off(kept))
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
