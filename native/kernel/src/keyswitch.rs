//! The LWE keyswitch of a batch, as one integer matrix product: (ciphertexts × digits) times
//! (digits × words of an output).
//!
//! The key is cut into tiles that fit the first cache and lie in the order in which they are read.
//! Each tile serves the whole batch, so the key comes from memory once.

use bytemuck::Pod;
use tfhe::core_crypto::prelude::*;

use crate::material::{Gadget, Word};
use crate::memory::{Pages, ReadAhead};
use crate::vectors::InstructionSet;

/// About how many rows a tile has. Each is one cache line.
const TILE_ROWS: usize = 128;
/// How many ciphertexts share each load of the key. Their sums fill half of AVX2's registers.
const TOGETHER: usize = 4;

/// A keyswitch key that tfhe-rs has generated, laid out for batches.
pub struct KeyswitchKey(Width);

enum Width {
    Narrow(Tiles<u32, 16>),
    Wide(Tiles<u64, 8>),
}

impl KeyswitchKey {
    /// Its results are those of tfhe-rs's 32-bit keyswitch, to the bit.
    ///
    /// # Panics
    /// If the key's modulus is not a power of two.
    pub fn from_narrow(key: &LweKeyswitchKeyOwned<u32>) -> Self {
        Self(Width::Narrow(Tiles::new(key, |word| word)))
    }

    /// The key is rounded to 32 bits if [`rounding_is_harmless`], which halves its size and more
    /// than halves its time. Otherwise the results are tfhe-rs's, to the bit.
    ///
    /// # Panics
    /// If the key's modulus is not a power of two.
    pub fn from_wide(key: &LweKeyswitchKeyOwned<u64>) -> Self {
        let target = key.output_key_lwe_dimension().0;
        if !rounding_is_harmless(gadget_of(key), target) {
            return Self::exactly_from_wide(key);
        }
        let narrowed = |word| u32::from_high_bits(rounded(word, 32));
        Self(Width::Narrow(Tiles::new(key, narrowed)))
    }

    /// [`Self::from_wide`], never rounded.
    pub fn exactly_from_wide(key: &LweKeyswitchKeyOwned<u64>) -> Self {
        Self(Width::Wide(Tiles::new(key, |word| word)))
    }

    /// The words of an input, and of an output.
    pub fn sizes(&self) -> (usize, usize) {
        match &self.0 {
            Width::Narrow(tiles) => tiles.sizes,
            Width::Wide(tiles) => tiles.sizes,
        }
    }

    /// How much memory a batch reads.
    pub fn bytes(&self) -> usize {
        match &self.0 {
            Width::Narrow(tiles) => size_of_val(&tiles.words[..]),
            Width::Wide(tiles) => size_of_val(&tiles.words[..]),
        }
    }

    /// Switches ciphertexts that lie one after another, on this thread. No result depends on the
    /// rest of its batch.
    ///
    /// # Panics
    /// If the inputs are not whole ciphertexts of the key's source.
    pub fn switch_each(&self, inputs: &[u64]) -> Vec<u64> {
        assert!(inputs.len().is_multiple_of(self.sizes().0));
        match &self.0 {
            Width::Narrow(tiles) => tiles.switch_each(inputs),
            Width::Wide(tiles) => tiles.switch_each(inputs),
        }
    }
}

/// Whether a key to the dimension `target` can be rounded to 32 bits.
///
/// Each input word then adds level · (B² + 2)/12 · (target/2 + 1) · 2^-64/12 to the variance. The
/// rule keeps that under 2^-10 of B^(−2·level)/24, which the word's own rounding adds.
pub fn rounding_is_harmless(gadget: Gadget, target: usize) -> bool {
    let (base, level) = ((gadget.base_log.0 as f64).exp2(), gadget.level.0 as i32);
    let digits_norm_squared = f64::from(level) * (base * base + 2.0) / 12.0;
    digits_norm_squared * (target + 1) as f64 * 2f64.powi(-64)
        <= 2f64.powi(-11) * base.powi(-2 * level)
}

fn gadget_of<W: Word>(key: &LweKeyswitchKeyOwned<W>) -> Gadget {
    Gadget {
        base_log: key.decomposition_base_log(),
        level: key.decomposition_level_count(),
    }
}

/// The key as a matrix with a row for each digit of an input. A *band* is the rows of a few
/// consecutive input words, and a *tile* is `LANES` columns of a band, the last padded with zeros.
struct Tiles<W, const LANES: usize> {
    sizes: (usize, usize),
    gadget: Gadget,
    log2_modulus: usize,
    /// By band, then by tile, then by row.
    words: Pages<W>,
}

impl<W: Word + Pod, const LANES: usize> Tiles<W, LANES> {
    fn new<Stock: Word>(key: &LweKeyswitchKeyOwned<Stock>, convert: impl Fn(Stock) -> W) -> Self {
        let modulus = key.ciphertext_modulus();
        assert!(modulus.is_power_of_two(), "a modulus of {modulus:?}");
        let (gadget, width) = (gadget_of(key), key.output_lwe_size().0);
        let (source, padded) = (
            key.input_key_lwe_dimension().0,
            width.next_multiple_of(LANES),
        );
        let mut words = Pages::zeroed(source * gadget.level.0 * padded);
        let band_rows = inputs_a_band(gadget) * gadget.level.0;
        let stock_bands = key.as_ref().chunks(band_rows * width);
        for (band, stock_band) in words.chunks_mut(band_rows * padded).zip(stock_bands) {
            let rows = stock_band.len() / width;
            for (row, stock_row) in stock_band.chunks(width).enumerate() {
                for (tile, part) in stock_row.chunks(LANES).enumerate() {
                    let line = &mut band[(tile * rows + row) * LANES..];
                    for (word, &stock) in line.iter_mut().zip(part) {
                        *word = convert(stock);
                    }
                }
            }
        }
        Self {
            sizes: (source + 1, width),
            gadget,
            log2_modulus: modulus.into_modulus_log().0,
            words,
        }
    }

    fn switch_each(&self, inputs: &[u64]) -> Vec<u64> {
        let (size, width) = self.sizes;
        let count = inputs.len() / size;
        if count == 0 {
            return Vec::new();
        }
        // A wrong choice is reported where a rotation key is made, and changes no result here.
        let instructions = InstructionSet::chosen().unwrap_or(InstructionSet::Portable);
        let sums = instructions.run(
            #[inline(always)]
            || self.digits_times_key(inputs),
        );
        let mut outputs = Vec::with_capacity(count * width);
        for (index, input) in inputs.chunks(size).enumerate() {
            let own_sums = sums[index..].iter().step_by(count).flatten().take(width);
            outputs.extend(own_sums.map(|sum| sum.to_high_bits().wrapping_neg()));
            let body = &mut outputs[(index + 1) * width - 1];
            *body = body.wrapping_add(rounded(input[size - 1], self.log2_modulus));
        }
        outputs
    }

    /// The product, by tile of columns and then by ciphertext.
    #[inline(always)]
    fn digits_times_key(&self, inputs: &[u64]) -> Vec<[W; LANES]> {
        let (size, tiles_a_band) = (self.sizes.0, self.sizes.1.div_ceil(LANES));
        let (count, level) = (inputs.len() / size, self.gadget.level.0);
        let band_inputs = inputs_a_band(self.gadget);
        let decomposer = SignedDecomposer::<u64>::new(self.gadget.base_log, self.gadget.level);
        let mut sums = vec![[W::ZERO; LANES]; tiles_a_band * count];
        let mut digits = Vec::new();
        let lines = self.words.as_chunks::<LANES>().0;
        let mut unread = lines;
        for (index, band) in lines.chunks(band_inputs * level * tiles_a_band).enumerate() {
            let rows = band.len() / tiles_a_band;
            digits.resize(count * rows, W::ZERO);
            for (digits, input) in digits.chunks_mut(rows).zip(inputs.chunks(size)) {
                for (digits, &word) in digits.chunks_mut(level).zip(&input[index * band_inputs..]) {
                    for (digit, term) in digits.iter_mut().zip(decomposer.decompose(word)) {
                        *digit = W::cast_from(term.value());
                    }
                }
            }
            for (tile, sums) in band.chunks(rows).zip(sums.chunks_mut(count)) {
                let (groups, others) = sums.as_chunks_mut::<TOGETHER>();
                unread = &unread[rows..];
                let next_tile = &unread[..rows.min(unread.len())];
                let mut ahead = ReadAhead::over(next_tile, rows * (groups.len() + others.len()), 0);
                let (of_groups, of_others) = digits.split_at(groups.len() * TOGETHER * rows);
                for (sums, digits) in groups.iter_mut().zip(of_groups.chunks(TOGETHER * rows)) {
                    add_products(sums, digits, tile, &mut ahead);
                }
                for (sum, digits) in others.iter_mut().zip(of_others.chunks(rows)) {
                    add_products(std::array::from_mut(sum), digits, tile, &mut ahead);
                }
            }
        }
        sums
    }
}

fn inputs_a_band(gadget: Gadget) -> usize {
    TILE_ROWS.div_ceil(gadget.level.0)
}

/// Adds to each ciphertext's sum its digits times the tile. The sizes are constants, so that the
/// compiler keeps the sums in vector registers.
#[inline(always)]
fn add_products<W: Word, const LANES: usize, const COUNT: usize>(
    sums: &mut [[W; LANES]; COUNT],
    digits: &[W],
    tile: &[[W; LANES]],
    ahead: &mut ReadAhead,
) {
    let digits: [&[W]; COUNT] = std::array::from_fn(|i| &digits[i * tile.len()..][..tile.len()]);
    let mut held = *sums;
    for (row, line) in tile.iter().enumerate() {
        // Keeps the compiler from vectorising across rows, which is five times as slow.
        std::hint::black_box(());
        ahead.short_step();
        for (sum, digits) in held.iter_mut().zip(digits) {
            for (sum, &word) in sum.iter_mut().zip(line) {
                *sum = sum.wrapping_add(word.wrapping_mul(digits[row]));
            }
        }
    }
    *sums = held;
}

/// The nearest word of the torus that has only `bits` high bits.
pub fn rounded(word: u64, bits: usize) -> u64 {
    let step = 1 << (64 - bits);
    word.wrapping_add(step / 2) & !(step - 1)
}
