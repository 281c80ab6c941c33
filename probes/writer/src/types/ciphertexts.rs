//! Ciphertexts of `core_crypto`, `shortint`, `integer` and the high-level API.

use tfhe::core_crypto::prelude::*;
use tfhe::integer::{self, IntegerCiphertext};
use tfhe::shortint::atomic_pattern::{AtomicPattern, AtomicPatternServerKey};
use tfhe::{FheBool, FheInt, FheIntId, FheUint, FheUintId, shortint};

use super::messages::Message;

/// One LWE or GLWE ciphertext, as integers below its modulus.
pub struct Sample {
    pub dimension: usize,
    pub polynomial_size: usize,
    pub word_bytes: usize,
    /// The modulus less one.
    pub largest_word: u128,
    pub words: Vec<u128>,
    pub slots: Option<u64>,
    pub offset: f64,
    pub expected: Vec<Message>,
}

impl Sample {
    fn new<T: UnsignedInteger>(words: &[T], size: usize, modulus: CiphertextModulus<T>) -> Self {
        let largest_word = match modulus.is_native_modulus() {
            true => T::MAX.cast_into(),
            false => modulus.get_custom_modulus() - 1,
        };
        // tfhe-rs keeps a smaller power of two in a word's high bits.
        let shift = match modulus.is_power_of_two() {
            true => T::BITS - largest_word.count_ones() as usize,
            false => 0,
        };
        Self {
            dimension: words.len() / size - 1,
            polynomial_size: size,
            word_bytes: T::BITS / 8,
            largest_word,
            words: Vec::from_iter(words.iter().map(|&word| (word >> shift).cast_into())),
            slots: None,
            offset: 0.0,
            expected: Vec::new(),
        }
    }

    fn lwe<C: Container<Element: UnsignedInteger>>(lwe: &LweCiphertext<C>) -> Self {
        Self::new(lwe.as_ref(), 1, lwe.ciphertext_modulus())
    }

    fn switched<T: UnsignedInteger>(words: &[T], log_modulus: usize) -> Self {
        let modulus = 1u128 << log_modulus;
        Self {
            largest_word: modulus - 1,
            // A table's window [m − t, m + t) of whole steps is centred half a step below m.
            offset: 0.5 / modulus as f64,
            ..Self::new(words, 1, CiphertextModulus::new_native())
        }
    }

    fn expecting(self, expected: &[Message]) -> Result<Part, String> {
        check_count(expected, self.polynomial_size)?;
        let expected = expected.to_vec();
        Ok(Part::Raw(Self { expected, ..self }))
    }
}

fn check_count(expected: &[Message], count: usize) -> Result<(), String> {
    match expected.len() {
        given if given == 0 || given == count => Ok(()),
        given => Err(format!("holds {count} messages but expects {given}")),
    }
}

pub enum Part {
    Raw(Sample),
    Block(shortint::Ciphertext, Option<Message>),
}

impl Part {
    pub fn sample(self, server: Option<&shortint::ServerKey>) -> Result<Sample, String> {
        match (self, server) {
            (Self::Raw(sample), None) => Ok(sample),
            (Self::Raw(_), Some(_)) => Err("uses `at_rotation` on a core_crypto type".into()),
            (Self::Block(block, expected), _) => Ok(Sample {
                slots: Some(2 * block.message_modulus.0 * block.carry_modulus.0),
                expected: Vec::from_iter(expected),
                ..match server {
                    Some(server) => rotation_input(&block.ct, server)?,
                    None => Sample::lwe(&block.ct),
                }
            }),
        }
    }
}

/// The first steps of `server`'s bootstrap, whose noise is the one that decides a failure.
fn rotation_input(
    lwe: &LweCiphertextOwned<u64>,
    server: &shortint::ServerKey,
) -> Result<Sample, String> {
    if lwe.lwe_size().to_lwe_dimension() != server.ciphertext_lwe_dimension() {
        return Err("uses `at_rotation` with a server key of other parameters".into());
    }
    let key = orpheus_hook::stock_pattern(server);
    if matches!(key, AtomicPatternServerKey::Dynamic(_)) {
        return Err("uses `at_rotation` with a custom key".into());
    }
    let MsDecompressionType::ClassicPbs {
        br_input_modulus_log: log,
        ..
    } = key.ciphertext_decompression_method()
    else {
        return Err("uses `at_rotation` with a multi-bit key".into());
    };
    let words = orpheus_hook::rotation_input(key, lwe.as_ref());
    let words = Vec::from_iter(words.iter().map(|word| (word >> (64 - log.0)) as u32));
    Ok(Sample::switched(&words, log.0))
}

pub trait Probed {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String>;
}

impl<C: Container<Element: UnsignedInteger>> Probed for LweCiphertext<C> {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        Ok(vec![Sample::lwe(self).expecting(expected)?])
    }
}

impl<C: Container<Element: UnsignedInteger>> Probed for LweCiphertextList<C> {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        check_count(expected, self.lwe_ciphertext_count().0)?;
        let mut expected = expected.chunks(1);
        self.iter()
            .map(|lwe| Sample::lwe(&lwe).expecting(expected.next().unwrap_or_default()))
            .collect()
    }
}

impl<C: Container<Element: UnsignedInteger>> Probed for GlweCiphertext<C> {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        let size = self.polynomial_size().0;
        let sample = Sample::new(self.as_ref(), size, self.ciphertext_modulus());
        Ok(vec![sample.expecting(expected)?])
    }
}

impl<T, S, C> Probed for LazyStandardModulusSwitchedLweCiphertext<T, S, C>
where
    T: UnsignedInteger + CastInto<S>,
    S: UnsignedInteger,
    C: Container<Element = T>,
{
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        let words: Vec<S> = self.mask().chain([self.body()]).collect();
        Ok(vec![
            Sample::switched(&words, self.log_modulus().0).expecting(expected)?,
        ])
    }
}

impl Probed for shortint::Ciphertext {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        check_count(expected, 1)?;
        Ok(vec![Part::Block(self.clone(), expected.first().copied())])
    }
}

/// An integer's blocks, lowest first, each expecting its digit.
fn radix(blocks: &[shortint::Ciphertext], expected: &[Message]) -> Result<Vec<Part>, String> {
    check_count(expected, 1)?;
    // While carries are pending, the value does not determine what each block holds.
    let is_clean = blocks.iter().all(shortint::Ciphertext::carry_is_empty);
    let mut rest = expected.first().copied().filter(|_| is_clean);
    let part = |block: &shortint::Ciphertext| {
        let digit = rest.as_mut().map(|m| m.take_digit(block.message_modulus.0));
        Part::Block(block.clone(), digit)
    };
    Ok(blocks.iter().map(part).collect())
}

impl Probed for integer::RadixCiphertext {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        radix(self.blocks(), expected)
    }
}

impl Probed for integer::SignedRadixCiphertext {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        radix(self.blocks(), expected)
    }
}

impl Probed for integer::BooleanBlock {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        self.as_ref().parts(expected)
    }
}

impl<Id: FheUintId> Probed for FheUint<Id> {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        self.clone().into_raw_parts().0.parts(expected)
    }
}

impl<Id: FheIntId> Probed for FheInt<Id> {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        self.clone().into_raw_parts().0.parts(expected)
    }
}

impl Probed for FheBool {
    fn parts(&self, expected: &[Message]) -> Result<Vec<Part>, String> {
        self.clone().into_raw_parts().parts(expected)
    }
}
