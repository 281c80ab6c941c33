//! From the engine's bits to `FheUint8` values under an ordinary tfhe-rs key: the pattern
//! `to_uint8`. It reads the engine's ciphertext files, whichever method made them.
//!
//! Each bit is keyswitched to a short secret and bootstrapped into the ring of the tfhe-rs key, at
//! its weight in a block. The sums are as clean as that key's own bootstrap leaves them.

use std::io::{Read, Write};

use rayon::prelude::*;
use tfhe::core_crypto::prelude::*;
use tfhe::integer::RadixCiphertext;
use tfhe::prelude::Tagged;
use tfhe::shortint::ciphertext::{Degree, NoiseLevel};
use tfhe::shortint::{AtomicPatternKind, CarryModulus, Ciphertext, MessageModulus, PBSOrder};
use tfhe::{FheUint8, FheUint8Id, Tag};

use crate::byte::{Byte, HALF, Lwe, QUARTER};
use crate::client::ClientKey;
use crate::container::{KeySet, Reader, Writer};
use crate::error::{Kind, Result, refuse};
use crate::keys::{
    Randomness, Secret, read_keyswitch_key, write_keyswitch_key, write_rotation_key,
};
use crate::keyswitch::Keyswitch;
use crate::monitor::{Monitor, proceed};
use crate::rotation::{RotationKey, read_rotation_key, sample};
use crate::stream::ByteReader;

mod design;

use design::Design;

const TAG_BYTES_LIMIT: usize = 1 << 16;
/// tfhe-rs's kinds of key that encrypt under the ring's secret, by their number in the file.
const KINDS: [AtomicPatternKind; 2] = [
    AtomicPatternKind::Standard(PBSOrder::KeyswitchBootstrap),
    AtomicPatternKind::KeySwitch32,
];

/// What the server needs to turn the engine's output into `FheUint8` values. It holds no secret.
pub struct ConversionKey {
    design: Design,
    key_set: KeySet,
    kind: AtomicPatternKind,
    tag: Tag,
    ks: Keyswitch,
    pbs: RotationKey,
}

impl ConversionKey {
    /// Client: writes the key that converts from `engine`'s files to `target`'s integers.
    ///
    /// `parameters` is a parameter file of the pattern `to_uint8`. Its shapes are checked against
    /// both keys; the noise that it assumes at each end is not, and `orpheus aes conversion-key`
    /// works that out.
    ///
    /// The sections are: the kind and the tag of `target`, the keyswitch key, the rotation key.
    pub fn write(
        parameters: &str,
        engine: &ClientKey,
        target: &tfhe::ClientKey,
        randomness: Randomness,
        sink: &mut dyn Write,
    ) -> Result<()> {
        let design = Design::from_json(parameters)?;
        let integer: &tfhe::integer::ClientKey = target.as_ref();
        let shortint: &tfhe::shortint::ClientKey = integer.as_ref();
        let (key_set, data) = engine.data_secret();
        design.check(data.lwe_dimension().0, integer.parameters())?;
        let kind = integer.parameters().atomic_pattern();
        let kind = KINDS.iter().position(|&known| known == kind);
        let kind = kind.ok_or_else(|| refuse("the tfhe-rs key must encrypt under its big key"))?;
        let (bits, tag) = (shortint.encryption_key(), target.tag().data());
        if tag.len() > TAG_BYTES_LIMIT || bits.as_ref().len() != design.ring.dimension() {
            return Err(refuse(
                "the tfhe-rs key is damaged, or has a tag over 64 KiB",
            ));
        }
        let view = Secret::from_container(design.places().map(|i| bits.as_ref()[i]).collect());

        let mut seeder = randomness.seeder("conversion");
        let mut generator = SecretRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
        let short = Secret::generate_new_binary(LweDimension(design.n), &mut generator);
        let (seeder, ring) = (seeder.as_mut(), design.bit_ring);
        let mut writer = Writer::new(sink, Kind::ConversionKey, key_set, parameters)?;
        writer.write(&[kind as u32, tag.len() as u32])?;
        writer.write(tag)?;
        writer.end_section()?;
        write_keyswitch_key(design.ks, (data, &short), seeder, &mut writer)?;
        write_rotation_key(design.pbs, (&short, &view), ring, seeder, &mut writer)
    }

    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::ConversionKey)?;
        let design = Design::from_json(&reader.parameters)?;
        let kind = KINDS[reader.count(KINDS.len() - 1)?];
        let (mut tag, length) = (Tag::default(), reader.count(TAG_BYTES_LIMIT)?);
        tag.set_data(&reader.read(length)?);
        reader.end_section()?;
        let ks = read_keyswitch_key(design.ks, (design.data_n, design.n), &mut reader)?;
        let ks = Keyswitch::Lwe(ks);
        let pbs = read_rotation_key(design.pbs, design.n, design.bit_ring, &mut reader)?;
        reader.end()?;
        Ok(Self {
            design,
            key_set: reader.key_set,
            kind,
            tag,
            ks,
            pbs,
        })
    }

    /// The name of the engine's key set whose files this key converts.
    pub fn key_set(&self) -> String {
        self.key_set.short()
    }

    /// Hands each byte of a ciphertext file to `each`, in order, and returns their count.
    pub fn convert(
        &self,
        source: &mut dyn Read,
        each: &mut dyn FnMut(FheUint8) -> Result<()>,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let convert = |byte: &Byte| {
            proceed(monitor)?;
            let value = self.uint8(byte);
            monitor.advance(1);
            Ok(value)
        };
        self.over_blocks(source, &mut |bytes| {
            let values: Result<Vec<_>> = bytes.par_iter().with_max_len(1).map(convert).collect();
            values?.into_iter().try_for_each(&mut *each)
        })
    }

    /// Reads a ciphertext file through and returns its count of bytes, to find a fault before
    /// [`Self::convert`] has spent minutes on the bytes ahead of it.
    pub fn count_bytes(&self, source: &mut dyn Read) -> Result<u64> {
        self.over_blocks(source, &mut |_| Ok(()))
    }

    fn over_blocks(
        &self,
        source: &mut dyn Read,
        work: &mut dyn FnMut(&[Byte]) -> Result<()>,
    ) -> Result<u64> {
        let mut reader = ByteReader::new(source, self.key_set, self.design.data_n)?;
        let mut total = 0;
        loop {
            let bytes = reader.read(rayon::current_num_threads().div_ceil(16))?;
            if bytes.is_empty() {
                return Ok(total);
            }
            work(&bytes)?;
            total += bytes.len() as u64;
        }
    }

    fn uint8(&self, byte: &Byte) -> FheUint8 {
        let bits_a_block = self.design.message_modulus.ilog2() as usize;
        let signs = self.signs(byte, bits_a_block);
        let blocks = signs.chunks(bits_a_block).map(|signs| self.block(signs));
        let radix = RadixCiphertext::from(blocks.collect::<Vec<_>>());
        FheUint8::from_raw_parts(radix, FheUint8Id, self.tag.clone(), Default::default())
    }

    fn block(&self, signs: &[Lwe]) -> Ciphertext {
        let (message, p) = (self.design.message_modulus, self.design.p);
        let dimension = self.design.ring.dimension();
        // The constant brings each bit's ∓2^i half steps up to 0 or 2^i steps.
        let mut words = vec![0; dimension + 1];
        words[dimension] = (message - 1) * self.half_step();
        for term in signs {
            for (place, &word) in self.design.places().chain([dimension]).zip(term.as_ref()) {
                words[place] = words[place].wrapping_add(word);
            }
        }
        Ciphertext::new(
            Lwe::from_container(words, CiphertextModulus::new_native()),
            Degree::new(message - 1),
            NoiseLevel::NOMINAL,
            MessageModulus(message),
            CarryModulus(p / message),
            self.kind,
        )
    }

    /// For bit i of a block, −2^i half steps if it is 0 and +2^i if it is 1, under the bit ring's
    /// secret.
    fn signs(&self, byte: &Byte, bits_a_block: usize) -> Vec<Lwe> {
        let weighted = |(i, short): (usize, Vec<u64>)| {
            let centered = self.design.centered_switch;
            // A bit moves by 1/4, to the middle of the half turn that a constant accumulator holds.
            let switched = self.pbs.switch_modulus(short, QUARTER, centered);
            let size = self.half_step() << (i % bits_a_block);
            (switched, self.pbs.constant(size.wrapping_neg()))
        };
        let shorts = self.ks.switch_each(&byte.0).into_iter();
        let pairs: Vec<_> = shorts.enumerate().map(weighted).collect();
        self.pbs
            .rotate_together(&pairs)
            .iter()
            .map(sample)
            .collect()
    }

    fn half_step(&self) -> u64 {
        HALF / self.design.p / 2
    }
}
