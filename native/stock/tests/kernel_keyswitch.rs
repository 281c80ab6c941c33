//! The kernel's keyswitch against tfhe-rs's own, under the same key and on the same inputs.

use orpheus_kernel::keyswitch::{rounded, rounding_is_harmless};
use orpheus_kernel::material::{Gadget, Noise, Recipe, scrambled};
use orpheus_stock::keyswitch::{KeyswitchKey, KeyswitchShape};

const CASES: usize = 300;

/// Seeded words, one stream for each case.
struct Draws(usize);

impl Draws {
    fn new(case: usize) -> Self {
        Self(case << 32)
    }

    fn word(&mut self) -> u64 {
        self.0 += 1;
        scrambled(self.0)
    }

    fn between(&mut self, least: usize, most: usize) -> usize {
        least + (self.word() >> 32) as usize % (most - least + 1)
    }

    fn bits(&mut self, count: usize) -> Vec<u64> {
        (0..count).map(|_| self.word() >> 63).collect()
    }

    /// Sizes that leave partial tiles and bands, and any gadget that fits the modulus.
    fn shape(&mut self, log2_q: usize) -> KeyswitchShape {
        let most_bits = log2_q.min(63);
        let level = self.between(1, most_bits.min(12));
        KeyswitchShape {
            source: self.between(1, 300),
            target: self.between(1, 50),
            base_log: self.between(1, most_bits / level),
            level,
            log2_q,
        }
    }

    /// Words cut to any number of bits, so that the decomposer meets its ties.
    fn inputs(&mut self, words: usize) -> Vec<u64> {
        (0..words)
            .map(|_| rounded(self.word(), self.between(1, 64)))
            .collect()
    }
}

fn is_rounded(shape: KeyswitchShape) -> bool {
    rounding_is_harmless(
        Gadget::new(shape.base_log, shape.level, 63).unwrap(),
        shape.target,
    )
}

fn real_key(shape: KeyswitchShape, draws: &mut Draws) -> (KeyswitchKey, Vec<u64>) {
    let (source, target) = (draws.bits(shape.source), draws.bits(shape.target));
    let recipe = Recipe {
        source: &source,
        target: &target,
        noise: Noise::Gaussian(1e-6),
        seed: draws.word(),
    };
    (
        KeyswitchKey::new(shape, Some(&recipe), &mut || true).unwrap(),
        target,
    )
}

fn assert_equal_to_the_bit(shape: KeyswitchShape, draws: &mut Draws) {
    let (key, count) = (real_key(shape, draws).0, draws.between(0, 11));
    let inputs = draws.inputs(count * (shape.source + 1));
    let ours = key.for_kernel();
    assert_eq!(ours.sizes(), (shape.source + 1, shape.target + 1));
    let equal = ours.switch_each(&inputs) == key.apply(&inputs, false).unwrap();
    assert!(equal, "{count} inputs of {shape:?}");
}

#[test]
fn a_narrow_key_is_tfhe_rs_to_the_bit() {
    for case in 0..CASES {
        let mut draws = Draws::new(case);
        let log2_q = draws.between(8, 48).min(32);
        assert_equal_to_the_bit(draws.shape(log2_q), &mut draws);
    }
}

#[test]
fn a_wide_key_that_is_not_rounded_is_tfhe_rs_to_the_bit() {
    let mut tried = 0;
    for case in 0..CASES {
        let mut draws = Draws::new(case);
        let log2_q = draws.between(33, 96).min(64);
        let shape = draws.shape(log2_q);
        if !is_rounded(shape) {
            assert_equal_to_the_bit(shape, &mut draws);
            tried += 1;
        }
    }
    assert!(tried > CASES / 3);
}

#[test]
fn the_rule_rounds_the_default_key_and_stops_where_it_says() {
    let harmless =
        |base_log, level, n| rounding_is_harmless(Gadget::new(base_log, level, 63).unwrap(), n);
    assert!(harmless(4, 4, 918));
    assert!(!harmless(4, 5, 918));
    // 2^21 · 12 / (4 · 258) = 24385.5
    assert!(harmless(4, 4, 24384) && !harmless(4, 4, 24385));
}

#[test]
fn rounding_a_key_adds_next_to_no_noise() {
    const COUNT: usize = 2000;
    // At the edge of the rule: one more word of the target and the key would stay wide.
    let shape = KeyswitchShape {
        source: 256,
        target: 75,
        base_log: 4,
        level: 5,
        log2_q: 64,
    };
    assert!(
        is_rounded(shape)
            && !is_rounded(KeyswitchShape {
                target: 76,
                ..shape
            })
    );
    let mut draws = Draws::new(0);
    let (key, secret) = real_key(shape, &mut draws);
    let inputs: Vec<u64> = (0..COUNT * (shape.source + 1))
        .map(|_| draws.word())
        .collect();
    let phase = |lwe: &[u64]| {
        let products = lwe.iter().zip(&secret).map(|(word, bit)| word * bit);
        products.fold(lwe[shape.target], u64::wrapping_sub)
    };
    let (ours, stock) = (
        key.for_kernel().switch_each(&inputs),
        key.apply(&inputs, false).unwrap(),
    );
    let pairs = ours
        .chunks(shape.target + 1)
        .zip(stock.chunks(shape.target + 1));
    let gaps = pairs.map(|(ours, stock)| phase(ours).wrapping_sub(phase(stock)) as i64 as f64);
    let added = gaps.map(|gap| (gap * 2f64.powi(-64)).powi(2)).sum::<f64>() / COUNT as f64;
    let own_rounding = shape.source as f64 * 2f64.powi(-40) / 24.0;
    let log2_share = (added / own_rounding).log2();
    assert!((-12.0..-10.0).contains(&log2_share), "{log2_share}");
}
