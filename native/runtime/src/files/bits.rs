//! Words of the torus as their highest bits, one after another. The first lies lowest.

/// The highest `width` bits of each word, with zeros up to a whole byte.
pub fn high_bits(words: &[u64], width: usize) -> Vec<u8> {
    let (mut bytes, mut held, mut count) = (vec![], 0u128, 0);
    for word in words {
        held |= u128::from(word >> (64 - width)) << count;
        count += width;
        bytes.extend(&held.to_le_bytes()[..count / 8]);
        (held, count) = (held >> (count / 8 * 8), count % 8);
    }
    bytes.extend((count > 0).then_some(held as u8));
    bytes
}

/// As many words as the bytes hold whole.
pub fn from_high_bits(bytes: &[u8], width: usize) -> Vec<u64> {
    let (mut words, mut held, mut count) = (vec![], 0u128, 0);
    for &byte in bytes {
        held |= u128::from(byte) << count;
        count += 8;
        while count >= width {
            words.push((held as u64) << (64 - width));
            (held, count) = (held >> width, count - width);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use orpheus_ir::source::split_mix;

    use super::*;

    #[test]
    fn every_width_keeps_just_its_bits() {
        let mut state = 0;
        for width in 1..=64 {
            let words = Vec::from_iter((0..width % 13 + 1).map(|_| split_mix(&mut state)));
            let bytes = high_bits(&words, width);
            assert_eq!(bytes.len(), (words.len() * width).div_ceil(8));
            let kept = words
                .iter()
                .map(|word| word >> (64 - width) << (64 - width));
            assert_eq!(
                from_high_bits(&bytes, width)[..words.len()],
                Vec::from_iter(kept)
            );
        }
    }
}
