//! Products on every instruction set, against exact arithmetic on words.

use orpheus_kernel::key::{Key, KeyShape, Purpose};
use orpheus_kernel::material::{Gadget, scrambled};
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::MissedDigits;
use orpheus_kernel::vectors::InstructionSet;
use tfhe::core_crypto::algorithms::polynomial_algorithms::{
    polynomial_wrapping_add_mul_assign, polynomial_wrapping_monic_monomial_mul_assign,
};
use tfhe::core_crypto::prelude::{MonomialDegree, Polynomial};

/// One CMux by a matrix of random words, which needs no secret to be checked.
struct Step {
    shape: KeyShape,
    matrix: Vec<u64>,
    glwe: Vec<u64>,
    exponent: usize,
}

impl Step {
    fn new(ring: (usize, usize), gadget: (usize, usize), seed: usize) -> Self {
        let (ring, gadget) = (
            Ring::new(ring.0, ring.1),
            Gadget::new(gadget.0, gadget.1, 63),
        );
        let (ring, source) = (ring.unwrap(), 1);
        let shape = KeyShape::new(Purpose::Rotation { source }, ring, gadget.unwrap()).unwrap();
        let random = |i: usize| scrambled(scrambled((seed + 1) << 32 | i) as usize);
        // An `f64` holds these words exactly, so the error is the product's own.
        let mut words = (0..).map(|i| random(i) >> 12 << 12);
        Self {
            shape,
            glwe: words.by_ref().take(ring.glwe_words()).collect(),
            matrix: words.take(shape.rows() * ring.glwe_words()).collect(),
            exponent: 1 + (random(1 << 31) >> 32) as usize % (2 * ring.degree() - 1),
        }
    }

    fn on(&self, instructions: InstructionSet) -> Vec<u64> {
        let (ring, shape) = (self.shape.ring(), self.shape.on(instructions));
        let key = Key::from_rows(shape, &mut || true, &|_| self.matrix.clone()).unwrap();
        let mask = (self.exponent as u64) << (63 - ring.degree().ilog2());
        let mut glwes = [ring.fold(&self.glwe)];
        key.rotate_each(&[mask, 0], &mut glwes, MissedDigits::Dropped);
        ring.unfold(&glwes[0])
    }

    /// With the mean square of the digits.
    fn exact(&self) -> (Vec<u64>, f64) {
        let (ring, gadget) = (self.shape.ring(), self.shape.gadget());
        let (mut sum, mut rows) = (self.glwe.clone(), self.matrix.chunks(ring.glwe_words()));
        let mut squares = 0.0;
        for own in self.glwe.chunks(ring.degree()) {
            let mut rotated = Polynomial::from_container(own.to_vec());
            polynomial_wrapping_monic_monomial_mul_assign(
                &mut rotated,
                MonomialDegree(self.exponent),
            );
            let mut rest: Vec<f64> = (rotated.iter().zip(own))
                .map(|(rotated, own)| rotated.wrapping_sub(*own) as i64 as f64 / 2f64.powi(64))
                .collect();
            for _ in 0..gadget.level.0 {
                let next = |rest: &mut f64| {
                    let scaled = *rest * (gadget.base_log.0 as f64).exp2();
                    *rest = scaled - scaled.round_ties_even();
                    squares += scaled.round_ties_even().powi(2);
                    scaled.round_ties_even() as i64 as u64
                };
                let digits =
                    Polynomial::from_container(rest.iter_mut().map(next).collect::<Vec<_>>());
                let row = rows.next().unwrap().chunks(ring.degree());
                for (sum, entry) in sum.chunks_mut(ring.degree()).zip(row) {
                    let (mut sum, entry) = (
                        Polynomial::from_container(sum),
                        Polynomial::from_container(entry),
                    );
                    polynomial_wrapping_add_mul_assign(&mut sum, &digits, &entry);
                }
            }
        }
        (sum, squares)
    }

    /// The mean square of the error over that of the product, in units of 2^-106.
    fn relative_error(&self, instructions: InstructionSet) -> f64 {
        let (exact, digit_squares) = self.exact();
        let errors = self.on(instructions).into_iter().zip(&exact);
        let squares = errors.map(|(a, &b)| (a.wrapping_sub(b) as i64 as f64).powi(2));
        squares.sum::<f64>() / exact.len() as f64 / (digit_squares / 12.0) / 2f64.powi(128 - 106)
    }
}

#[test]
fn every_shape_multiplies_to_the_last_bits_of_an_f64() {
    for seed in 0..72 {
        let degree = 32 << (seed % 9);
        let rank = 1 + (scrambled(seed) >> 40) as usize % if degree > 1024 { 1 } else { 4 };
        let gadget = [(23, 1), (15, 2), (12, 3), (32, 1), (13, 4)][seed % 5];
        let step = Step::new((rank, degree), gadget, seed);
        for instructions in InstructionSet::available() {
            let error = step.relative_error(instructions);
            assert!(
                (2.0..25.0).contains(&error),
                "{seed}, {instructions:?}: {error}"
            );
        }
    }
}

/// The figures of `Product.fft_error` and `usual_fft_error` in `orpheus/operators/ring_product.py`.
#[test]
fn the_error_is_the_declared_one_on_every_instruction_set() {
    for (rank, level, degree) in [
        (1, 1, 256usize),
        (4, 2, 512),
        (2, 3, 1024),
        (1, 1, 2048),
        (1, 2, 8192),
    ] {
        let (halvings, rows) = (f64::from((degree / 2).ilog2()), ((rank + 1) * level) as f64);
        let [usual, most] = [1.12, 1.3].map(|a_halving| a_halving * halvings + 0.5 + 0.15 * rows);
        let steps = (0..16384 / degree).map(|seed| Step::new((rank, degree), (15, level), seed));
        let steps: Vec<Step> = steps.collect();
        for instructions in InstructionSet::available() {
            let errors = steps.iter().map(|step| step.relative_error(instructions));
            let error = errors.sum::<f64>() / steps.len() as f64;
            let band = 0.94 * usual..1.06 * most;
            assert!(band.contains(&error), "{degree}, {instructions:?}: {error}");
        }
    }
}

#[test]
fn every_turn_wraps_around_exactly() {
    let mut step = Step::new((1, 128), (20, 1), 0);
    for exponent in 1..256 {
        step.exponent = exponent;
        for instructions in InstructionSet::available() {
            assert!(step.relative_error(instructions) < 25.0, "{exponent}");
        }
    }
}

/// So what the tests show of the emulation holds for AVX-512. Rings below degree 128 take four lanes
/// on either, which ties AVX2 to the emulation too.
#[test]
fn vector_instructions_give_the_bits_of_their_emulation() {
    for (instructions, most) in [(InstructionSet::Avx512, 4096), (InstructionSet::Avx2, 64)] {
        let degrees = (5..=12)
            .map(|log| 1 << log)
            .filter(|&degree| degree <= most);
        for degree in degrees.filter(|_| InstructionSet::available().any(|set| set == instructions))
        {
            let step = Step::new((2, degree), (15, 2), degree);
            assert_eq!(step.on(instructions), step.on(InstructionSet::Emulated512));
        }
    }
}
