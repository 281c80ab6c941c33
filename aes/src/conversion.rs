//! From the engine's bits to `FheUint8` values under an ordinary tfhe-rs key: the pattern
//! `to_uint8`. It reads the engine's ciphertext files, whichever method made them.
//!
//! Each bit is keyswitched to a short secret and bootstrapped into the ring of the tfhe-rs key, at
//! its weight in a block. The sums are as clean as that key's own bootstrap leaves them.

use std::io::{Read, Write};
use std::sync::Arc;

use orpheus_ir::Id;
use orpheus_ir::graph::Table;
use orpheus_runtime::error::{Kind, Result, refuse};
use orpheus_runtime::files::bytes::ByteReader;
use orpheus_runtime::files::container::{Reader, Writer};
use orpheus_runtime::files::parameters::File;
use orpheus_runtime::monitor::Monitor;
use orpheus_runtime::seeded::{Randomness, Secret};
use orpheus_runtime::{Circuit, Client, KeyPlan, Server, Value};
use tfhe::core_crypto::prelude::*;
use tfhe::integer::RadixCiphertext;
use tfhe::prelude::Tagged;
use tfhe::shortint::ciphertext::{Degree, NoiseLevel};
use tfhe::shortint::{AtomicPatternKind, CarryModulus, Ciphertext, MessageModulus, PBSOrder};
use tfhe::{FheUint8, FheUint8Id, Tag};

use crate::client::ClientKey;

const PATTERN: &str = "to_uint8";
const TAG_BYTES_LIMIT: usize = 1 << 16;
/// tfhe-rs's kinds of key that encrypt under the ring's secret, by their number in the file.
const KINDS: [AtomicPatternKind; 2] = [
    AtomicPatternKind::Standard(PBSOrder::KeyswitchBootstrap),
    AtomicPatternKind::KeySwitch32,
];

/// What the server needs to turn the engine's output into `FheUint8` values. It holds no secret.
pub struct ConversionKey {
    server: Server,
    moduli: Moduli,
    kind: AtomicPatternKind,
    tag: Tag,
}

/// Of a block of the tfhe-rs key.
#[derive(Clone, Copy)]
struct Moduli {
    message: u64,
    /// Message times carry.
    p: u64,
}

/// The data secret is the tfhe-rs key's, and the cipher's bits are imported.
fn plan(json: &str) -> Result<(Arc<KeyPlan>, Moduli)> {
    let file = File::from_json(json)?;
    if file.pattern != PATTERN {
        return Err(refuse(format!(
            "they are for the pattern {:?}, not {PATTERN}",
            file.pattern
        )));
    }
    let argument = |name| file.arguments.get(name).and_then(serde_json::Value::as_u64);
    let moduli = match (argument("p"), argument("message_modulus")) {
        (Some(p @ ..=256), Some(message @ (2 | 4))) if p >= message && p.is_power_of_two() => {
            Moduli { message, p }
        }
        _ => {
            return Err(refuse(
                "message_modulus must be 2 or 4, and p a power of two",
            ));
        }
    };
    let mut plan = KeyPlan::new(file, (Kind::ClientKey, Kind::ConversionKey), 256..=65536)?;
    plan.choose_modulus_switch()?;
    let (short, bit_ring) = (
        plan.short_secret("n")?,
        plan.file.subring("bit_N", plan.ring)?,
    );
    let switch = plan.import("ks", "data_n", short)?;
    plan.bootstraps = vec![plan.rotation("pbs", switch, bit_ring, "standard")?];
    Ok((Arc::new(plan), moduli))
}

fn data_dimension(plan: &KeyPlan) -> usize {
    plan.import.map_or(0, |import| import.1)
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
        let (plan, moduli) = plan(parameters)?;
        let integer: &tfhe::integer::ClientKey = target.as_ref();
        let shortint: &tfhe::shortint::ClientKey = integer.as_ref();
        let set = integer.parameters();
        let (message, carry) = (set.message_modulus().0, set.carry_modulus().0);
        for (name, stated, found) in [
            (
                "in_dimension",
                data_dimension(&plan),
                engine.plan.ring.dimension(),
            ),
            ("out_rank", plan.ring.rank(), set.glwe_dimension().0),
            ("out_degree", plan.ring.degree(), set.polynomial_size().0),
            ("message_modulus", moduli.message as usize, message as usize),
            (
                "p",
                moduli.p as usize,
                message.saturating_mul(carry) as usize,
            ),
        ] {
            if stated != found {
                return Err(refuse(format!(
                    "{name} is {stated}, and the keys need {found}"
                )));
            }
        }
        if !set.ciphertext_modulus().is_native_modulus() {
            return Err(refuse("the tfhe-rs key must work modulo 2^64"));
        }
        let kind = KINDS
            .iter()
            .position(|&known| known == set.atomic_pattern());
        let kind = kind.ok_or_else(|| refuse("the tfhe-rs key must encrypt under its big key"))?;
        let (bits, tag) = (shortint.encryption_key(), target.tag().data());
        if tag.len() > TAG_BYTES_LIMIT || bits.as_ref().len() != plan.ring.dimension() {
            return Err(refuse(
                "the tfhe-rs key is damaged, or has a tag over 64 KiB",
            ));
        }
        let mut seeder = randomness.seeder("conversion");
        let data = Secret::from_container(bits.as_ref().to_vec());
        let client = Client::draw(plan, Some(data), seeder.as_mut());
        let mut writer = Writer::new(sink, Kind::ConversionKey, engine.key_set, parameters)?;
        writer.write(&[kind as u32, tag.len() as u32])?;
        writer.write(tag)?;
        writer.end_section()?;
        client.write_keys(Some(engine), seeder.as_mut(), &mut writer, &())
    }

    pub fn read(source: &mut dyn Read) -> Result<Self> {
        let mut reader = Reader::new(source, Kind::ConversionKey)?;
        let (plan, moduli) = plan(&reader.parameters)?;
        let kind = KINDS[reader.count(KINDS.len() - 1)?];
        let (mut tag, length) = (Tag::default(), reader.count(TAG_BYTES_LIMIT)?);
        tag.set_data(&reader.read(length)?);
        reader.end_section()?;
        let server = Server::read(plan, reader)?;
        Ok(Self {
            server,
            moduli,
            kind,
            tag,
        })
    }

    /// The name of the engine's key set whose files this key converts.
    pub fn key_set(&self) -> String {
        self.server.key_set.short()
    }

    /// Hands each byte of a ciphertext file to `each`, in order, and returns their count.
    pub fn convert(
        &self,
        source: &mut dyn Read,
        each: &mut dyn FnMut(FheUint8) -> Result<()>,
        monitor: &dyn Monitor,
    ) -> Result<u64> {
        let (mut reader, mut total) = (self.reader(source)?, 0);
        loop {
            let bits = reader.read(rayon::current_num_threads().next_multiple_of(16))?;
            if bits.is_empty() {
                return Ok(total);
            }
            total += bits.len() as u64 / 8;
            let blocks = self.blocks(bits, monitor)?;
            for byte in blocks.chunks(8 / self.moduli.message.ilog2() as usize) {
                let radix = RadixCiphertext::from(byte.to_vec());
                each(FheUint8::from_raw_parts(
                    radix,
                    FheUint8Id,
                    self.tag.clone(),
                    Default::default(),
                ))?;
            }
        }
    }

    /// Reads a ciphertext file through, to find a fault before [`Self::convert`] does.
    pub fn count_bytes(&self, source: &mut dyn Read) -> Result<u64> {
        self.reader(source)?.count()
    }

    fn reader<'a>(&self, source: &'a mut dyn Read) -> Result<ByteReader<'a>> {
        ByteReader::new(
            source,
            self.server.key_set,
            data_dimension(&self.server.plan),
        )
    }

    fn blocks(&self, bits: Vec<Vec<u64>>, monitor: &dyn Monitor) -> Result<Vec<Ciphertext>> {
        let (Moduli { message, p }, bytes) = (self.moduli, bits.len() / 8);
        let mut circuit = Circuit::default();
        let bits = circuit.transciphered(bits.into_iter().map(Value::from));
        let block = |bits: &[_]| {
            let weighted = |(i, &bit): (usize, &Id)| {
                (
                    circuit.lookup(0, bit, Table::of_top_bit(1, 1u64 << i, 2 * p)),
                    1,
                )
            };
            let terms = Vec::from_iter(bits.iter().enumerate().map(weighted));
            circuit.sum(terms, 0)
        };
        let blocks = Vec::from_iter(bits.chunks(message.ilog2() as usize).map(block));
        let ciphertext = |value: &Value| {
            Ciphertext::new(
                LweCiphertext::from_container(
                    value.words().to_vec(),
                    CiphertextModulus::new_native(),
                ),
                Degree::new(message - 1),
                NoiseLevel::NOMINAL,
                MessageModulus(message),
                CarryModulus(p / message),
                self.kind,
            )
        };
        let blocks = circuit.run(&self.server, blocks, bytes, monitor)?;
        Ok(blocks.iter().map(ciphertext).collect())
    }
}
