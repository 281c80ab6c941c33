//! The secrets and keys that a parameter file asks for, and the bootstraps that they make.
//!
//! A cipher or a program declares its plan under the names that its pattern gives in Python. The
//! order of the declarations is that of the secrets and keys in their files.

use std::ops::RangeInclusive;

use orpheus_kernel::key::{KeyShape, MAX_BASE_LOG, Purpose};
use orpheus_kernel::material::{Gadget, Noise};
use orpheus_kernel::ring::Ring;
use orpheus_kernel::steps::slots;

use crate::error::{Kind, Result, refuse};
use crate::files::parameters::File;
use crate::steps::ring_key::RingKey;
use crate::steps::{
    Dimensions, KEYSWITCHES, Key, PACKINGS, PlannedKey, ROTATIONS, unrolled_rotation,
};
use crate::value::Value;

const MAX_KEY_BYTES: usize = 8 << 30;
/// The base_log and level of the key that compresses replies, and part of its format. They leave
/// the packing's noise far below the rounding's, for any set whose own rotations work.
const COMPRESSION_GADGET: (usize, usize) = (6, 3);
const MAX_COMPRESSION_DEGREE: usize = 16384;

/// A key's place in the plan.
pub type KeyId = usize;

#[derive(Clone, Copy)]
pub enum SecretId {
    /// The secret of inputs, outputs and sums, as polynomials of this ring.
    Data(Ring),
    /// The secret that a keyswitch goes to, by its place among the client's secrets.
    Short(usize),
    /// The data secret of another key set.
    Imported,
}

/// A keyswitch, with the short secret that it goes to.
#[derive(Clone, Copy)]
pub struct Switch {
    pub key: KeyId,
    pub short: usize,
}

/// A keyswitch, a modulus switch and a blind rotation.
#[derive(Clone, Copy)]
pub struct Bootstrap {
    pub switch: Switch,
    pub rotation: KeyId,
    pub ring: Ring,
    /// The accumulator's ring. In an extended bootstrap, a power of its X is that of `ring`.
    pub extended: Ring,
    /// An error of the accumulator's body below this many bits changes no digit.
    pub precision: usize,
    /// The pattern's probes, before the keyswitch and after the modulus switch.
    pub probes: [&'static str; 2],
}

/// What turns a rotation into a circuit bootstrap.
#[derive(Clone, Copy)]
pub struct CircuitBootstrap {
    pub trace: KeyId,
    pub scheme_switch: KeyId,
    /// Of the GGSW ciphertexts that it makes.
    pub gadget: Gadget,
}

/// What packs a program's replies and its state.
#[derive(Clone, Copy)]
pub struct Reply {
    pub key: KeyId,
    pub ring: Ring,
    /// The bits that a reply keeps of a mask's words, at degree 2048.
    pub bits: usize,
}

pub struct KeyPlan {
    pub file: File,
    /// Of the client's file and of the server's.
    pub kinds: (Kind, Kind),
    pub ring: Ring,
    /// Of a fresh ciphertext. It is that of the key `pbs` under the same secret, and so as secure.
    pub noise: Noise,
    pub is_centered: bool,
    /// The dimensions of the client's secrets. The data secret is the first.
    pub secrets: Vec<usize>,
    /// Each with the secret that it encrypts, and the one that it is under.
    pub keys: Vec<(Box<dyn PlannedKey>, SecretId, SecretId)>,
    pub bootstraps: Vec<Bootstrap>,
    pub packing: Option<KeyId>,
    pub circuit_bootstrap: Option<CircuitBootstrap>,
    /// The keyswitch of transciphered bits, and their dimension.
    pub import: Option<(KeyId, usize)>,
    pub compression: Option<(KeyId, KeyShape)>,
    pub reply: Option<Reply>,
}

impl KeyPlan {
    /// With no key yet, and a centered modulus switch.
    pub fn new(file: File, kinds: (Kind, Kind), degrees: RangeInclusive<usize>) -> Result<Self> {
        let ring = Ring::new(file.integer("k", 1..=64)?, file.power_of_two("N", degrees)?);
        let ring = ring.map_err(refuse)?;
        Ok(Self {
            noise: file.key("pbs", &[64])?.noise,
            file,
            kinds,
            ring,
            is_centered: true,
            secrets: vec![ring.dimension()],
            keys: vec![],
            bootstraps: vec![],
            packing: None,
            circuit_bootstrap: None,
            import: None,
            compression: None,
            reply: None,
        })
    }

    /// Takes the file's choice of modulus switch.
    pub fn choose_modulus_switch(&mut self) -> Result<()> {
        let options = [("centered", true), ("standard", false)];
        self.is_centered = self.file.choice("modulus_switch", &options, None)?;
        Ok(())
    }

    /// The key `{prefix}ks`, from the data secret to a new one of dimension `{prefix}n`.
    pub fn keyswitch(&mut self, prefix: &str, default: &str) -> Result<Switch> {
        let (short, source) = (
            self.short_secret(&format!("{prefix}n"))?,
            self.ring.dimension(),
        );
        let plan = self.file.choice("keyswitch", KEYSWITCHES, Some(default))?;
        let target = self.secrets[short];
        let key = plan(
            &self.file,
            &format!("{prefix}ks"),
            Dimensions { source, target },
        )?;
        let key = self.add(key, SecretId::Data(self.ring), SecretId::Short(short))?;
        Ok(Switch { key, short })
    }

    pub fn short_secret(&mut self, dimension: &str) -> Result<usize> {
        self.secrets.push(self.file.integer(dimension, 1..=16384)?);
        Ok(self.secrets.len() - 1)
    }

    /// The plain keyswitch `name`, from another key set's data secret of dimension `dimension`.
    pub fn import(&mut self, name: &str, dimension: &str, short: usize) -> Result<Switch> {
        let (source, target) = (
            self.file.integer(dimension, 1..=1 << 18)?,
            self.secrets[short],
        );
        let key = KEYSWITCHES[0].1(&self.file, name, Dimensions { source, target })?;
        let key = self.add(key, SecretId::Imported, SecretId::Short(short))?;
        self.import = Some((key, source));
        Ok(Switch { key, short })
    }

    /// The rotation key `name`, which follows `switch` and goes into `ring`.
    pub fn rotation(
        &mut self,
        name: &str,
        switch: Switch,
        ring: Ring,
        default: &str,
    ) -> Result<Bootstrap> {
        let (file, shape) = (&self.file, (self.secrets[switch.short], ring));
        let bits = |gadget: Gadget| gadget.base_log.0 * gadget.level.0;
        let (extended, precision, key): (_, _, Box<dyn PlannedKey>) =
            match unrolled_rotation::plan(file, name, shape)? {
                // It decomposes the accumulator itself, and not a difference of two.
                Some(key) => (key.shape.extended(), bits(key.body) - 1, Box::new(key)),
                None => {
                    let plan = file.choice("blind_rotation", ROTATIONS, Some(default))?;
                    (ring, bits(file.gadget(name, 64)?), plan(file, name, shape)?)
                }
            };
        Ok(Bootstrap {
            switch,
            rotation: self.add(key, SecretId::Short(switch.short), SecretId::Data(ring))?,
            ring,
            extended,
            precision,
            probes: ["after_xor", "before_rotation"],
        })
    }

    pub fn packing(&mut self, name: &str, default: &str) -> Result<()> {
        self.refuse_extension()?;
        let plan = self.file.choice("packing", PACKINGS, Some(default))?;
        let (key, data) = (
            plan(&self.file, name, self.ring)?,
            SecretId::Data(self.ring),
        );
        self.packing = Some(self.add(key, data, data)?);
        Ok(())
    }

    pub fn circuit_bootstrap(&mut self) -> Result<()> {
        self.refuse_extension()?;
        let base_log = self.file.integer("selector_base_log", 1..=MAX_BASE_LOG)?;
        let level = self
            .file
            .integer("selector_level", 1..=self.ring.degree() / 2)?;
        let gadget = Gadget::new(base_log, level, 63);
        let gadget = gadget.map_err(|error| refuse(format!("selector: {error}")))?;
        let mut key =
            |name, purpose| self.own_key(RingKey::new(&self.file, name, purpose, self.ring)?);
        self.circuit_bootstrap = Some(CircuitBootstrap {
            trace: key("trace", Purpose::Trace)?,
            scheme_switch: key("scheme_switch", Purpose::SchemeSwitch)?,
            gadget,
        });
        Ok(())
    }

    /// The key of the pattern `compressed_reply`. It takes the data secret as polynomials of the
    /// highest degree, so that the most bits share a mask. It must be the plan's last.
    pub fn compression(&mut self) -> Result<()> {
        let (dimension, (base_log, level)) = (self.ring.dimension(), COMPRESSION_GADGET);
        let degree = MAX_COMPRESSION_DEGREE.min(1 << dimension.trailing_zeros());
        let ring = Ring::new(dimension / degree, degree).map_err(refuse)?;
        let gadget = Gadget::new(base_log, level, 63).map_err(refuse)?;
        let shape = KeyShape::new(Purpose::Trace, ring, gadget).map_err(refuse)?;
        let noise = self.noise;
        self.compression = Some((self.own_key(RingKey { shape, noise })?, shape));
        Ok(())
    }

    /// The key `reply`. It takes the data secret as one polynomial, with zeros up to a power of two,
    /// so that the most outputs share the shortest mask.
    pub fn reply(&mut self) -> Result<()> {
        let ring = Ring::new(1, self.ring.dimension().next_power_of_two()).map_err(refuse)?;
        self.reply = Some(Reply {
            key: self.own_key(RingKey::new(&self.file, "reply", Purpose::Trace, ring)?)?,
            bits: self.file.integer("reply_bits", 5..=16)?,
            ring,
        });
        Ok(())
    }

    /// The ciphertext of a public phase, with no mask and no noise.
    pub fn trivial(&self, phase: u64) -> Value {
        let mut words = vec![0; self.ring.dimension()];
        words.push(phase);
        words.into()
    }

    /// The words of an LWE ciphertext under the data secret.
    pub fn lwe_words(&self) -> usize {
        self.ring.dimension() + 1
    }

    /// Of the modulus that a bootstrap switches to: 2N, over the levels that share the rotation.
    pub fn log2_modulus(&self, bootstrap: &Bootstrap) -> usize {
        let tables = self.circuit_bootstrap.map_or(1, |own| slots(own.gadget));
        (2 * bootstrap.extended.degree() / tables).ilog2() as usize
    }

    /// Only a clear table can be laid out in the larger ring, and only samples are taken from it.
    fn refuse_extension(&self) -> Result<()> {
        match self
            .bootstraps
            .iter()
            .all(|each| each.extended == each.ring)
        {
            true => Ok(()),
            false => Err(refuse(
                "an extended bootstrap takes no packing and no circuit bootstrap",
            )),
        }
    }

    fn own_key(&mut self, key: RingKey) -> Result<KeyId> {
        let data = SecretId::Data(key.shape.ring());
        self.add(key.used_as(Key::Ring), data, data)
    }

    fn add(
        &mut self,
        key: Box<dyn PlannedKey>,
        source: SecretId,
        target: SecretId,
    ) -> Result<KeyId> {
        self.keys.push((key, source, target));
        if self.keys.iter().map(|key| key.0.bytes()).sum::<usize>() > MAX_KEY_BYTES {
            return Err(refuse(
                "their keys would take over 8 GiB, the engine's limit",
            ));
        }
        Ok(self.keys.len() - 1)
    }
}
