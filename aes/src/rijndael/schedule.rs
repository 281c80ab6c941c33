//! The key schedule of AES-128, AES-192 and AES-256 (FIPS 197, section 5.2), in the clear for the
//! client and as a graph for the server.

use orpheus_ir::graph::Graph;

use super::field::{multiply, sbox};
use super::{Byte, Method, xor};

/// The lengths of an AES key.
pub const KEY_BYTES: [usize; 3] = [16, 24, 32];

pub const fn rounds(key_bytes: usize) -> usize {
    key_bytes / 4 + 6
}

pub const fn round_key_bytes(key_bytes: usize) -> usize {
    16 * (rounds(key_bytes) + 1)
}

/// What is done to a word before it is XORed into the next, if anything is: its rows are read in
/// this order and substituted, and the first gets this constant.
fn substitution(word: usize, key_words: usize) -> Option<([usize; 4], u8)> {
    let round_constant = (1..word / key_words).fold(1, |power, _| multiply(power, 2));
    match word % key_words {
        0 => Some(([1, 2, 3, 0], round_constant)),
        4 if key_words == 8 => Some(([0, 1, 2, 3], 0)),
        _ => None,
    }
}

pub fn expand(key: &[u8]) -> Vec<u8> {
    let key_words = key.len() / 4;
    let mut words = key.as_chunks::<4>().0.to_vec();
    for word in key_words..round_key_bytes(key.len()) / 4 {
        let mut feedback = words[word - 1];
        if let Some((rows, constant)) = substitution(word, key_words) {
            feedback = rows.map(|row| sbox(feedback[row]));
            feedback[0] ^= constant;
        }
        words.push([0, 1, 2, 3].map(|row| words[word - key_words][row] ^ feedback[row]));
    }
    words.into_flattened()
}

/// Every word of the schedule is a XOR of some sources: the key's words and the substituted ones.
/// Summing each word afresh from its sources keeps a ciphertext from entering twice, so the noise
/// stays that of a few S-box outputs and no bootstrap has to refresh it.
pub fn expand_encrypted(graph: &mut Graph, method: Method, key: &[Byte]) -> Vec<Byte> {
    let key_words = key.len() / 4;
    let (mut sources, mut bytes) = (key.to_vec(), key.to_vec());
    let mut subsets: Vec<u32> = (0..key_words).map(|word| 1 << word).collect();
    for word in key_words..round_key_bytes(key.len()) / 4 {
        let mut feedback = subsets[word - 1];
        if let Some((rows, constant)) = substitution(word, key_words) {
            let mut substituted = rows.map(|row| method.sbox(graph, bytes[4 * (word - 1) + row]));
            substituted[0] = xor(graph, [substituted[0]], constant);
            feedback = 1 << (sources.len() / 4);
            sources.extend(substituted);
        }
        subsets.push(subsets[word - key_words] ^ feedback);
        for row in 0..4 {
            let own = (0..sources.len() / 4).filter(|source| subsets[word] >> source & 1 == 1);
            bytes.push(xor(graph, own.map(|source| sources[4 * source + row]), 0));
        }
    }
    bytes
}

/// The S-boxes that the schedule takes.
pub fn sboxes(key_bytes: usize) -> usize {
    let words = key_bytes / 4..round_key_bytes(key_bytes) / 4;
    4 * words
        .filter_map(|word| substitution(word, key_bytes / 4))
        .count()
}
