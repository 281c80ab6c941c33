//! Multi-bit rotations on every instruction set, decrypted by plain arithmetic on words.

use orpheus_kernel::key::{KeyShape, Purpose};
use orpheus_kernel::keyswitch::rounded;
use orpheus_kernel::material::{Gadget, Noise, Recipe, scrambled};
use orpheus_kernel::multi_bit::{MultiBitKey, MultiBitShape};
use orpheus_kernel::ring::{Folded, Ring};
use orpheus_kernel::vectors::InstructionSet;
use tfhe::core_crypto::algorithms::polynomial_algorithms::{
    polynomial_wrapping_monic_monomial_div_assign, polynomial_wrapping_sub_mul_assign,
};
use tfhe::core_crypto::prelude::{MonomialDegree, Polynomial};

fn random(seed: usize, count: usize) -> Vec<u64> {
    Vec::from_iter((0..count).map(|i| scrambled(scrambled((seed + 1) << 32 | i) as usize)))
}

fn bits(seed: usize, count: usize) -> Vec<u64> {
    Vec::from_iter(random(seed, count).iter().map(|word| word >> 63))
}

fn classic(source: usize, (rank, degree): (usize, usize), levels: (usize, usize)) -> KeyShape {
    let gadget = |level| Gadget::new([22, 15, 11][level - 1], level, 63).unwrap();
    let ring = Ring::new(rank, degree).unwrap();
    let shape = KeyShape::new(Purpose::Rotation { source }, ring, gadget(levels.0)).unwrap();
    shape.with_body(gadget(levels.1)).unwrap()
}

fn phase(lwe: &[u64], secret: &[u64]) -> u64 {
    let products = lwe.iter().zip(secret).map(|(a, s)| a.wrapping_mul(*s));
    products.fold(lwe[secret.len()], u64::wrapping_sub)
}

/// Each GLWE of the result, decrypted under the secret in X^ν, is the table times X^(−phase).
fn check(shape: MultiBitShape, count: usize) -> Vec<Folded> {
    let (ring, source) = (shape.extended(), bits(0, shape.source()));
    let (degree, target) = (ring.degree(), bits(1, shape.ring().dimension()));
    let recipe = Recipe {
        source: &source,
        target: &target,
        noise: Noise::TUniform(1),
        seed: 0,
    };
    let key = MultiBitKey::new(shape, Some(&recipe), &mut || true).unwrap();
    let mut spread = vec![0; ring.dimension()];
    spread
        .iter_mut()
        .step_by(shape.extension())
        .zip(&target)
        .for_each(|(to, bit)| *to = *bit);

    let (table, log2_modulus) = (random(2, degree), degree.ilog2() as usize + 1);
    let words = random(3, count * (source.len() + 1)).into_iter();
    let lwes = Vec::from_iter(words.map(|word| rounded(word, log2_modulus)));
    let lwes = lwes.chunks(source.len() + 1);
    let switched = Vec::from_iter(lwes.clone().flat_map(|lwe| shape.switch(lwe)));
    let mut glwes = vec![ring.fold(&[vec![0; ring.dimension()], table.clone()].concat()); count];
    key.rotate_each(&switched, &mut glwes);

    for (lwe, glwe) in lwes.zip(&glwes) {
        let words = ring.unfold(glwe);
        let mut found = Polynomial::from_container(words[ring.dimension()..].to_vec());
        for (mask, secret) in words.chunks(degree).zip(spread.chunks(degree)) {
            let (mask, secret) = (
                Polynomial::from_container(mask),
                Polynomial::from_container(secret),
            );
            polynomial_wrapping_sub_mul_assign(&mut found, &mask, &secret);
        }
        let mut expected = Polynomial::from_container(table.clone());
        let exponent = (phase(lwe, &source) >> (64 - log2_modulus)) as usize;
        polynomial_wrapping_monic_monomial_div_assign(&mut expected, MonomialDegree(exponent));
        let errors = found
            .iter()
            .zip(expected.iter())
            .map(|(a, b)| a.wrapping_sub(*b) as i64);
        let worst = errors.map(i64::unsigned_abs).max().unwrap();
        assert!(worst < 1 << 51, "{shape:?} errs by 2^{}", worst.ilog2());
    }
    glwes
}

#[test]
fn every_shape_rotates_by_the_phase_on_every_instruction_set() {
    for instructions in InstructionSet::available() {
        // The degrees have every kind of tree: no node, a top of two, and a top of four.
        for (index, degree) in [32, 64, 128, 256, 512, 1024].into_iter().enumerate() {
            let (rank, levels) = (
                1 + index % 3,
                [(1, 1), (2, 1), (2, 2), (3, 1), (1, 2), (1, 1)][index],
            );
            let shape = |source| classic(source, (rank, degree), levels).on(instructions);
            for bits in 2..=3 {
                // Seven bits leave the last group short.
                check(MultiBitShape::unrolled(shape(7), bits, 1).unwrap(), 3);
            }
            for bits in 2..=4 {
                check(MultiBitShape::of_tfhe_rs(shape(2 * bits), bits).unwrap(), 3);
            }
        }
        for (degree, extension) in [(32, 2), (32, 16), (128, 2), (128, 4), (128, 8), (256, 16)] {
            let shape = classic(6, (1, degree), (1, 1)).on(instructions);
            check(MultiBitShape::unrolled(shape, 2, extension).unwrap(), 3);
        }
    }
}

#[test]
fn a_result_does_not_depend_on_its_batch() {
    let shape = MultiBitShape::unrolled(classic(6, (2, 512), (2, 1)), 2, 1).unwrap();
    let all = check(shape, 35);
    for count in [0, 1, 2, 16] {
        assert_eq!(check(shape, count), all[..count]);
    }
}

/// The mean square of a group's errors, in steps, if half of each signed sum of its words goes to
/// the nearest integer, or each to the nearest half of an odd one.
fn least_squared_error(bits: usize, seed: usize) -> f64 {
    let words = Vec::from_iter(random(seed, bits).iter().map(|&w| w as f64 / 2f64.powi(62)));
    let half_sum = |signs: usize| {
        let signed = |(i, word): (usize, &f64)| if signs >> i & 1 == 1 { -word } else { *word };
        words.iter().enumerate().map(signed).sum::<f64>() / 2.0
    };
    let from = |offset: f64| {
        let distance = |signs| half_sum(signs) - offset - (half_sum(signs) - offset).round();
        (0..1 << bits)
            .map(|signs| distance(signs).powi(2))
            .sum::<f64>()
            / f64::from(1 << bits)
    };
    from(0.0).min(from(0.5))
}

#[test]
fn the_switch_errs_less_than_that_of_tfhe_rs() {
    let (source, step) = (120, 2f64.powi(64 - 11));
    for bits_a_group in 2..=4 {
        let least = (0..20_000).map(|seed| least_squared_error(bits_a_group, seed));
        let least = least.sum::<f64>() / 20_000.0;
        let shape =
            MultiBitShape::of_tfhe_rs(classic(source, (1, 1024), (1, 1)), bits_a_group).unwrap();
        let errors = Vec::from_iter((0..20_000).map(|seed| {
            let (lwe, secret) = (random(2 * seed, source + 1), bits(2 * seed + 1, source));
            let selected = shape.indicators(&secret);
            let groups = selected.chunks(1 << bits_a_group);
            let selected = Vec::from_iter(groups.flat_map(|group| group[1..].to_vec()));
            let error = phase(&shape.switch(&lwe), &selected).wrapping_sub(phase(&lwe, &secret));
            error as i64 as f64 / step
        }));
        let moment =
            |power| errors.iter().map(|e| e.powi(power)).sum::<f64>() / errors.len() as f64;
        let of_a_group = (moment(2) - 1.0 / 12.0) / shape.steps() as f64;
        assert!(moment(1).abs() < 0.06, "a mean of {}", moment(1));
        assert!((of_a_group / least - 1.0).abs() < 0.05, "{of_a_group}");
        assert!(of_a_group < 0.9 * (1.0 - 0.5f64.powi(bits_a_group as i32)) / 12.0);
    }
}

#[test]
fn shapes_that_the_kernel_lacks_are_refused() {
    let shape = classic(7, (1, 1 << 14), (1, 1));
    for (bits, extension) in [(1, 1), (4, 1), (2, 0), (2, 3), (2, 16), (2, 32)] {
        assert!(MultiBitShape::unrolled(shape, bits, extension).is_err());
    }
    assert!(MultiBitShape::of_tfhe_rs(shape, 2).is_err());
}
