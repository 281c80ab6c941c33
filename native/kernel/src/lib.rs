//! ORPHEUS's kernel: polynomials, keys and the steps of a bootstrap. The measurements and the AES
//! engine run this same code.
//!
//! Ciphertexts cross this interface as flat `u64` slices, mask then body, in the high bits
//! whatever their modulus. A shape is validated where it is made. Keys that are made here come
//! from seeds: they serve measurements, and protect nothing.
//!
//! Each row uses only those before it, and itself from left to right:
//!
//! | Layer | Modules |
//! |---|---|
//! | Types | [`error`], [`batch`], [`material`], [`ring`], [`windows`] |
//! | Machine | [`vectors`], [`memory`] |
//! | Arithmetic | `butterflies`, `tree`, `transform`, `decomposition`, `matrix`, `product`, [`stock_fft`] |
//! | Keys | [`key`] |
//! | Steps | [`keyswitch`], [`modulus_switch`], [`rotation`], [`multi_bit`], [`steps`], [`lookup`], [`multi_value`], [`packing`], `automorphism_packing`, [`dense_packing`] |
//! | Measures | [`limits`] |

mod automorphism_packing;
pub mod batch;
mod butterflies;
mod decomposition;
pub mod dense_packing;
pub mod error;
pub mod key;
pub mod keyswitch;
pub mod limits;
pub mod lookup;
pub mod material;
mod matrix;
pub mod memory;
pub mod modulus_switch;
pub mod multi_bit;
pub mod multi_value;
pub mod packing;
mod product;
pub mod ring;
pub mod rotation;
pub mod steps;
pub mod stock_fft;
mod transform;
mod tree;
pub mod vectors;
pub mod windows;

/// Rises whenever the kernel's speed changes, so that times measured before are known to be stale.
pub const KERNEL_REVISION: u32 = 3;
