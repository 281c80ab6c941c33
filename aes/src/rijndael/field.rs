//! The arithmetic of AES in the clear (FIPS 197): GF(2^8) and the S-box.

use std::sync::LazyLock;

/// For public indices only: reading it takes a time that depends on them.
pub static SBOX: LazyLock<[u8; 256]> = LazyLock::new(|| std::array::from_fn(|x| sbox(x as u8)));

/// The product modulo x^8 + x^4 + x^3 + x + 1, without a branch: the client calls it on its key.
pub fn multiply(mut a: u8, b: u8) -> u8 {
    let mut product = 0;
    for bit in 0..8 {
        product ^= a & ((b >> bit) & 1).wrapping_neg();
        a = (a << 1) ^ (0x1b & (a >> 7).wrapping_neg());
    }
    product
}

/// The inverse, as the 254th power, then the affine map.
pub fn sbox(x: u8) -> u8 {
    let (mut square, mut inverse) = (x, 1);
    for _ in 0..7 {
        square = multiply(square, square);
        inverse = multiply(inverse, square);
    }
    (0..5).fold(0x63, |sum, by| sum ^ inverse.rotate_left(by))
}
