//! The key schedule of AES-128, AES-192 and AES-256 (FIPS 197, section 5.2), in the clear for the
//! client and under encryption for the server.

use std::sync::OnceLock;

use crate::byte::Byte;
use crate::container::KeySet;
use crate::error::Result;
use crate::field::{multiply, sbox};
use crate::method::Selectors;

/// The lengths of an AES key.
pub const KEY_BYTES: [usize; 3] = [16, 24, 32];

/// The 11, 13 or 15 round keys, encrypted.
pub struct RoundKeys {
    pub(crate) bytes: Vec<Byte>,
    pub(crate) key_set: KeySet,
    /// Those of the first round key, once a counter has needed them.
    pub(crate) selectors: OnceLock<Vec<Selectors>>,
}

impl RoundKeys {
    /// 10, 12 or 14.
    pub fn rounds(&self) -> usize {
        self.bytes.len() / 16 - 1
    }

    pub(crate) fn round(&self, round: usize) -> &[Byte] {
        &self.bytes[16 * round..][..16]
    }
}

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
pub fn expand_encrypted(
    key: Vec<Byte>,
    substitute: &mut dyn FnMut(&[&Byte]) -> Result<Vec<Byte>>,
) -> Result<Vec<Byte>> {
    let key_words = key.len() / 4;
    let mut sources = key.clone();
    let mut subsets: Vec<u32> = (0..key_words).map(|word| 1 << word).collect();
    let mut bytes = key;
    for word in key_words..round_key_bytes(4 * key_words) / 4 {
        let mut feedback = subsets[word - 1];
        if let Some((rows, constant)) = substitution(word, key_words) {
            let mut substituted = substitute(&rows.map(|row| &bytes[4 * (word - 1) + row]))?;
            substituted[0].xor_public(constant);
            feedback = 1 << (sources.len() / 4);
            sources.append(&mut substituted);
        }
        subsets.push(subsets[word - key_words] ^ feedback);
        for row in 0..4 {
            let mut sum = Byte::public(0, sources[0].dimension());
            for source in (0..sources.len() / 4).filter(|s| subsets[word] >> s & 1 == 1) {
                sum.xor(&sources[4 * source + row]);
            }
            bytes.push(sum);
        }
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The variance of the noisiest round-key bit, counted in S-box outputs. Each output gets a
    /// mask word of its own, so a sum's mask lists the weights of the outputs in it.
    fn depth(key_bytes: usize) -> u64 {
        const DIMENSION: usize = 64;
        let mut outputs = 0..DIMENSION;
        let mut marked = |_: &&Byte| {
            let (mut byte, place) = (Byte::public(0, DIMENSION), outputs.next().unwrap());
            byte.0.iter_mut().for_each(|bit| bit.as_mut()[place] = 1);
            byte
        };
        let key = vec![Byte::public(0, DIMENSION); key_bytes];
        let bytes = expand_encrypted(key, &mut |word| Ok(word.iter().map(&mut marked).collect()));
        let bits = bytes.unwrap().into_iter().flat_map(|byte| byte.0);
        let variances = bits.map(|bit| bit.as_ref()[..DIMENSION].iter().map(|w| w * w).sum());
        variances.max().unwrap()
    }

    /// The patterns budget for the largest, which `orpheus.ciphers.rijndael` works out on its own.
    #[test]
    fn a_longer_key_has_less_noise_in_its_round_keys() {
        assert_eq!(KEY_BYTES.map(depth), [10, 8, 7]);
    }
}
