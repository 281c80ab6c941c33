//! The keyswitch and the blind rotation on the kernel, with the contracts of the stock ones.

use orpheus_kernel::batch::batch_len;
use orpheus_kernel::ensure;
use orpheus_kernel::error::Error;
use orpheus_kernel::key::{Key, KeyShape, Purpose};
use orpheus_kernel::keyswitch::{KeyswitchKey, rounded};
use orpheus_kernel::material::{Gadget, Recipe, Word, generator, secret_words};
use orpheus_kernel::modulus_switch;
use orpheus_kernel::multi_bit::{MultiBitKey, MultiBitShape};
use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::{MissedDigits, is_faithful};
use orpheus_stock::rotation::RotationShape;
use rayon::prelude::*;
use std::ops::Range;
use tfhe::core_crypto::prelude::*;

/// Runs `work` on the whole of a batch, or on one part for each thread, and joins its words.
fn in_parts(
    count: usize,
    parallel: bool,
    work: impl Fn(Range<usize>) -> Vec<u64> + Sync,
) -> Vec<u64> {
    if !parallel {
        return work(0..count);
    }
    let parts = rayon::current_num_threads().min(count);
    let part = |index| work(index * count / parts..(index + 1) * count / parts);
    (0..parts)
        .into_par_iter()
        .map(part)
        .collect::<Vec<_>>()
        .concat()
}

pub fn keyswitch(key: &KeyswitchKey, inputs: &[u64], parallel: bool) -> Result<Vec<u64>, Error> {
    let size = key.sizes().0;
    Ok(in_parts(batch_len(inputs, size)?, parallel, |part| {
        key.switch_each(&inputs[part.start * size..part.end * size])
    }))
}

fn check_faithful(gadget: Gadget) -> Result<(), Error> {
    let (base_log, level) = (gadget.base_log.0, gadget.level.0);
    ensure!(
        is_faithful(gadget),
        "the kernel would be noisier than tfhe-rs with base_log × level = {base_log} × {level}: \
             run this gadget on tfhe-rs"
    );
    Ok(())
}

/// The bits a step, the extension, and the body's base_log and level.
pub type Unrolling = (usize, usize, (usize, usize));

/// The shape of a classic key, or of a multi-bit one in either format.
#[derive(Clone, Copy)]
pub enum Shape {
    Classic(KeyShape),
    MultiBit(MultiBitShape),
}

impl Shape {
    pub fn new(shape: RotationShape, unrolling: Option<Unrolling>) -> Result<Self, Error> {
        let (source, log2_q) = (shape.source, shape.log2_q);
        ensure!(
            matches!(log2_q, 32 | 64),
            "a rotation works modulo 2^32 or 2^64, not 2^{log2_q}"
        );
        let gadget = |(base_log, level)| {
            let gadget = Gadget::new(base_log, level, log2_q - 1)?;
            check_faithful(gadget).map(|()| gadget)
        };
        let (ring, mask) = (
            Ring::new(shape.rank, shape.degree)?,
            gadget((shape.base_log, shape.level))?,
        );
        let classic = KeyShape::new(Purpose::Rotation { source }, ring, mask)?;
        match (unrolling, shape.grouping) {
            (None, 1) => Ok(Self::Classic(classic)),
            (None, bits) => MultiBitShape::of_tfhe_rs(classic, bits).map(Self::MultiBit),
            (Some((bits, extension, body)), _) => {
                MultiBitShape::unrolled(classic.with_body(gadget(body)?)?, bits, extension)
                    .map(Self::MultiBit)
            }
        }
    }
}

enum Rotation {
    Classic(Key),
    MultiBit(MultiBitKey),
}

pub struct BootstrapKey {
    key: Rotation,
    log2_q: usize,
}

impl BootstrapKey {
    pub fn new(
        shape: RotationShape,
        unrolling: Option<Unrolling>,
        recipe: Option<&Recipe>,
        go_on: &mut dyn FnMut() -> bool,
    ) -> Result<Self, Error> {
        let (log2_q, dimensions) = (shape.log2_q, (shape.source, shape.rank * shape.degree));
        let shape = Shape::new(shape, unrolling)?;
        if let Some(recipe) = recipe {
            recipe.check(dimensions.0, dimensions.1, log2_q)?;
        }
        let key = match (shape, recipe.filter(|_| log2_q == 32)) {
            (Shape::Classic(shape), None) => Rotation::Classic(Key::new(shape, recipe, go_on)?),
            (Shape::Classic(shape), Some(recipe)) => {
                Rotation::Classic(Key::from_rows(shape, go_on, &|bit| {
                    narrow_ggsw(shape, recipe, bit)
                })?)
            }
            (Shape::MultiBit(shape), None) => {
                Rotation::MultiBit(MultiBitKey::new(shape, recipe, go_on)?)
            }
            (Shape::MultiBit(shape), Some(recipe)) => {
                let source = &shape.indicators(recipe.source);
                let rows = |index| narrow_ggsw(shape.ggsws(), &Recipe { source, ..*recipe }, index);
                Rotation::MultiBit(MultiBitKey::from_rows(shape, go_on, &rows)?)
            }
        };
        Ok(Self { key, log2_q })
    }

    /// As [`orpheus_stock::rotation::BootstrapKey::rotate`], in the extended ring if there is one.
    pub fn rotate(
        &self,
        inputs: &[u64],
        accumulators: &[u64],
        parallel: bool,
    ) -> Result<Vec<u64>, Error> {
        let (source, ring) = match &self.key {
            Rotation::Classic(key) => (key.shape().source(), key.shape().ring()),
            Rotation::MultiBit(key) => (key.shape().source(), key.shape().extended()),
        };
        let (size, glwe_words) = (source + 1, ring.glwe_words());
        let (count, tables) = (
            batch_len(inputs, size)?,
            batch_len(accumulators, glwe_words)?,
        );
        ensure!(
            tables == 1 || tables == count,
            "{tables} accumulators for {count} inputs"
        );
        let log2_modulus = ring.degree().ilog2() as usize + 1;
        Ok(in_parts(count, parallel, |part| {
            let lwes = &inputs[part.start * size..part.end * size];
            let table = |index| &accumulators[index % tables * glwe_words..][..glwe_words];
            let mut glwes: Vec<_> = part.map(|index| ring.fold(table(index))).collect();
            match &self.key {
                Rotation::Classic(key) => {
                    let switched = modulus_switch::switch(lwes, source, log2_modulus, false);
                    let switched = switched.expect("the sizes are checked");
                    key.rotate_each(&switched, &mut glwes, MissedDigits::Dropped);
                }
                Rotation::MultiBit(key) => {
                    key.rotate_each(&key.shape().switch_each(lwes), &mut glwes)
                }
            }
            let words = glwes.iter().flat_map(|glwe| ring.unfold(glwe));
            words.map(|word| rounded(word, self.log2_q)).collect()
        }))
    }
}

/// The GGSW of one secret bit, encrypted by tfhe-rs on 32-bit words and moved to the high bits.
fn narrow_ggsw(shape: KeyShape, recipe: &Recipe, bit: usize) -> Vec<u64> {
    let (ring, degree) = (shape.ring(), shape.ring().polynomial_size());
    let plaintexts = shape.plaintexts(bit, recipe.source, recipe.target);
    let plaintexts: Vec<u32> = plaintexts.into_iter().map(u32::from_high_bits).collect();
    let mut glwes = GlweCiphertextList::from_container(
        vec![0; shape.rows() * ring.glwe_words()],
        ring.glwe_size(),
        degree,
        CiphertextModulus::new_native(),
    );
    encrypt_glwe_ciphertext_list(
        &GlweSecretKey::from_container(secret_words::<u32>(recipe.target), degree),
        &mut glwes,
        &PlaintextList::from_container(plaintexts),
        recipe.noise.distribution::<u32>(),
        &mut generator(recipe.seed, bit),
    );
    glwes
        .as_ref()
        .iter()
        .map(|word| word.to_high_bits())
        .collect()
}
