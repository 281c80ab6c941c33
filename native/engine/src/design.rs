//! A program's secrets and keys, under the names that `orpheus/program/pattern.py` gives them.

use orpheus_kernel::key::{MOST_BASE_LOG, Purpose};
use orpheus_kernel::material::Gadget;
use orpheus_kernel::ring::Ring;
use orpheus_keyset::error::{Result, refuse};
use orpheus_keyset::parameter_file::{File, StatedKey, check_key_bytes};
use orpheus_keyset::ring_key::RingKey;

#[derive(Clone)]
pub struct Design {
    pub json: String,
    /// The dimension of the short secret.
    pub n: usize,
    pub ks: StatedKey,
    pub pbs: RingKey,
    /// The automorphism keys, for packing or for circuit bootstrapping.
    pub trace: Option<RingKey>,
    /// The scheme switch, and the gadget of the selectors.
    pub selectors: Option<(RingKey, Gadget)>,
    /// The keyswitch from the AES engine's data secret, and that secret's dimension.
    pub import: Option<(StatedKey, usize)>,
}

impl Design {
    pub fn from_json(json: &str) -> Result<Self> {
        let file = File::from_json(json)?;
        let (degree, n) = (
            file.power_of_two("N", 32..=65536)?,
            file.integer("n", 1..=4096)?,
        );
        let ring = Ring::new(file.integer("k", 1..=16)?, degree).map_err(refuse)?;
        let ring_key = |name, purpose| RingKey::new(&file, name, purpose, ring);
        let selectors = || {
            let base_log = file.integer("selector_base_log", 1..=MOST_BASE_LOG)?;
            let gadget = Gadget::new(
                base_log,
                file.integer("selector_level", 1..=degree / 2)?,
                63,
            );
            Ok((
                ring_key("scheme_switch", Purpose::SchemeSwitch)?,
                gadget.map_err(refuse)?,
            ))
        };
        let import = || {
            Ok((
                file.key("import", &[32])?,
                file.integer("aes_n", 1..=1 << 18)?,
            ))
        };
        let design = Self {
            json: json.into(),
            n,
            ks: file.key("ks", &[32])?,
            pbs: ring_key("pbs", Purpose::Rotation { source: n })?,
            trace: file
                .has_key("trace")
                .then(|| ring_key("trace", Purpose::Trace))
                .transpose()?,
            selectors: file.has_key("scheme_switch").then(selectors).transpose()?,
            import: file.has_key("import").then(import).transpose()?,
        };
        let switches = [(design.ks, ring.dimension())]
            .into_iter()
            .chain(design.import);
        let bytes = switches.map(|(key, source)| 4 * source * key.gadget.level.0 * n);
        check_key_bytes(
            bytes
                .chain(design.own_keys().chain([design.pbs]).map(RingKey::bytes))
                .sum(),
        )?;
        Ok(design)
    }

    pub fn ring(&self) -> Ring {
        self.pbs.shape.ring()
    }

    /// The words of an LWE ciphertext under the ring's secret.
    pub fn lwe_words(&self) -> usize {
        self.ring().dimension() + 1
    }

    /// The keys that encrypt the ring's secret under itself, in the file's order.
    pub fn own_keys(&self) -> impl Iterator<Item = RingKey> {
        self.trace
            .into_iter()
            .chain(self.selectors.map(|selectors| selectors.0))
    }
}
