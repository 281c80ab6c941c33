//! AES-CTR in the clear, for the client.

use std::io::{Read, Write};

use aes::cipher::consts::U16;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256};

use crate::container::read_up_to;
use crate::error::{Error, Result};
use crate::monitor::{Monitor, proceed};

const PIECE_BYTES: usize = 1 << 16;

/// Encrypts or decrypts, and returns the count of bytes. The counter is the whole first block,
/// big-endian, and wraps as OpenSSL's does.
pub fn aes_ctr(
    key: &[u8],
    counter: u128,
    source: &mut dyn Read,
    sink: &mut dyn Write,
    monitor: &dyn Monitor,
) -> Result<u64> {
    let run = match key.len() {
        16 => apply::<Aes128>,
        24 => apply::<Aes192>,
        32 => apply::<Aes256>,
        other => return Err(Error::KeyLength(other)),
    };
    run(key, counter, source, sink, monitor)
}

fn apply<C: KeyInit + BlockCipherEncrypt<BlockSize = U16>>(
    key: &[u8],
    mut counter: u128,
    source: &mut dyn Read,
    sink: &mut dyn Write,
    monitor: &dyn Monitor,
) -> Result<u64> {
    let cipher = C::new_from_slice(key).map_err(|_| Error::KeyLength(key.len()))?;
    let mut total = 0;
    loop {
        proceed(monitor)?;
        let mut piece = read_up_to(source, PIECE_BYTES)?;
        for block in piece.chunks_mut(16) {
            let mut pad = aes::Block::from(counter.to_be_bytes());
            cipher.encrypt_block(&mut pad);
            block.iter_mut().zip(pad).for_each(|(a, b)| *a ^= b);
            counter = counter.wrapping_add(1);
        }
        sink.write_all(&piece).map_err(Error::Write)?;
        total += piece.len() as u64;
        if piece.len() < PIECE_BYTES {
            return sink.flush().map(|()| total).map_err(Error::Write);
        }
    }
}
