//! The AES-128 key schedule, in the clear for the client and under encryption for the server.

use crate::byte::Byte;
use crate::container::KeySet;
use crate::error::Result;
use crate::field::{multiply, sbox};
use crate::method::{Method, Monitor};

pub const ROUNDS: usize = 10;
pub const ROUND_KEY_BYTES: usize = 16 * (ROUNDS + 1);

/// The eleven round keys, encrypted.
pub struct RoundKeys {
    pub(crate) bytes: Vec<Byte>,
    pub(crate) key_set: KeySet,
}

impl RoundKeys {
    pub(crate) fn round(&self, round: usize) -> &[Byte] {
        &self.bytes[16 * round..][..16]
    }
}

fn round_constant(round: usize) -> u8 {
    (1..round).fold(1, |power, _| multiply(power, 2))
}

pub fn expand(key: [u8; 16]) -> Vec<u8> {
    let mut bytes = key.to_vec();
    for i in 16..ROUND_KEY_BYTES {
        let feedback = match i % 16 {
            0 => sbox(bytes[i - 3]) ^ round_constant(i / 16),
            1 | 2 => sbox(bytes[i - 3]),
            3 => sbox(bytes[i - 7]),
            _ => bytes[i - 4],
        };
        bytes.push(bytes[i - 16] ^ feedback);
    }
    bytes
}

/// Every word of the schedule is a XOR of some of 14 sources: the key's four words and the ten
/// substituted ones. Summing each word afresh from its sources keeps a ciphertext from entering
/// twice, so the noise stays that of a few S-box outputs and no bootstrap has to refresh it.
pub fn expand_encrypted(
    key: Vec<Byte>,
    method: &dyn Method,
    monitor: &dyn Monitor,
) -> Result<Vec<Byte>> {
    let mut sources = key.clone();
    let mut subsets: Vec<u16> = vec![1, 2, 4, 8];
    let mut bytes = key;
    for word in 4..ROUND_KEY_BYTES / 4 {
        let mut feedback = subsets[word - 1];
        if word % 4 == 0 {
            let turned = [1, 2, 3, 0].map(|row| &bytes[4 * (word - 1) + row]);
            let mut substituted = method.substitute_all(&turned, monitor)?;
            substituted[0].xor_public(round_constant(word / 4));
            feedback = 1 << (sources.len() / 4);
            sources.append(&mut substituted);
        }
        subsets.push(subsets[word - 4] ^ feedback);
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
