//! The blind rotation that takes several secret bits a step (Zhou et al., 2018; Bourse et al.,
//! ePrint 2017/1114), in a ring that may extend the key's (Lee and Yoon, ePrint 2023/402).
//!
//! A group of g bits has a GGSW K_v for each value v, which holds 1 if the group has that value.
//! A step multiplies the accumulator by Σ X^(a_v) · K_v, where a_v is the sum of the mask's words
//! that v selects. So one pair of transforms serves the whole group.
//!
//! A value and its complement lie at m ± d, around one m for the group. The factor X^m is clear,
//! and goes to the start. What is left, X^d · K + X^−d · K', is cos(dθ) · (K + K') +
//! sin(dθ) · i(K − K') at the frequency θ. The key is kept as those sums and differences, so its
//! factors are real, and cost half of a complex product.

mod key;
mod rotation;
mod shape;
mod step;
mod switch;

pub use key::MultiBitKey;
pub use shape::{MAX_EXTENSION, MAX_GROUPING, MultiBitShape};
