//! The sizes of a multi-bit key, and what it encrypts.

use crate::ensure;
use crate::error::Error;
use crate::key::{KeyShape, Purpose};
use crate::ring::Ring;

/// tfhe-rs has groups of up to four bits.
pub const MAX_GROUPING: usize = 4;
/// So many frequencies share a leaf of the transform on every instruction set.
pub const MAX_EXTENSION: usize = 16;

/// Half as many leave the key's reading a tenth of the time, and more outgrow the second-level cache.
const TOGETHER: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct MultiBitShape {
    /// Of the classic key with the same secrets and gadgets.
    pub(crate) classic: KeyShape,
    pub(super) grouping: usize,
    /// Whether the value 0 has a GGSW. Without one, it is the gadget matrix less the others.
    pub(super) has_zero: bool,
    /// The accumulator's: X^extension takes the place of the key's variable.
    pub(super) extended: Ring,
}

impl MultiBitShape {
    /// An unrolled key: 2^g − 1 GGSWs for g bits. Zeros fill the secret's last group.
    pub fn unrolled(classic: KeyShape, grouping: usize, extension: usize) -> Result<Self, Error> {
        assert!(matches!(classic.purpose, Purpose::Rotation { .. }));
        ensure!(
            (2..=3).contains(&grouping),
            "an unrolled rotation takes 2 or 3 bits a step, not {grouping}"
        );
        ensure!(
            extension.is_power_of_two() && extension <= MAX_EXTENSION,
            "an extension is a power of two up to {MAX_EXTENSION}, not {extension}"
        );
        Ok(Self {
            classic,
            grouping,
            has_zero: false,
            extended: Ring::new(classic.ring.rank(), extension * classic.ring.degree())?,
        })
    }

    /// tfhe-rs's key: 2^g GGSWs for g bits.
    pub fn of_tfhe_rs(classic: KeyShape, grouping: usize) -> Result<Self, Error> {
        let source = classic.source();
        ensure!(
            (2..=MAX_GROUPING).contains(&grouping) && source.is_multiple_of(grouping),
            "a multi-bit rotation takes groups of 2 to {MAX_GROUPING} bits that divide n = {source}, not of {grouping}"
        );
        Ok(Self {
            grouping,
            has_zero: true,
            ..Self::unrolled(classic, 2, 1)?
        })
    }

    pub fn source(self) -> usize {
        self.classic.source()
    }

    pub fn steps(self) -> usize {
        self.source().div_ceil(self.grouping)
    }

    /// The GGSWs of one step.
    pub fn terms(self) -> usize {
        (1 << self.grouping) - usize::from(!self.has_zero)
    }

    /// The key's ring.
    pub fn ring(self) -> Ring {
        self.classic.ring
    }

    /// The accumulator's ring.
    pub fn extended(self) -> Ring {
        self.extended
    }

    pub fn extension(self) -> usize {
        self.extended.degree() / self.ring().degree()
    }

    /// How many accumulators go through a leaf together at most, and so read its key once.
    pub fn together(self) -> usize {
        (TOGETHER / self.extension()).max(1)
    }

    /// All its GGSWs, as the classic key of [`Self::indicators`].
    pub fn ggsws(self) -> KeyShape {
        let (mut shape, source) = (self.classic, self.steps() * self.terms());
        shape.purpose = Purpose::Rotation { source };
        shape
    }

    /// What each GGSW holds. As in tfhe-rs, a group's first bit is the highest of its value.
    pub fn indicators(self, secret: &[u64]) -> Vec<u64> {
        let of_group = |bits: &[u64]| {
            let own = (0..self.grouping).fold(0, |v, i| 2 * v + bits.get(i).unwrap_or(&0));
            (u64::from(!self.has_zero)..1 << self.grouping).map(move |v| u64::from(v == own))
        };
        secret.chunks(self.grouping).flat_map(of_group).collect()
    }

    /// In memory.
    pub fn bytes(self) -> usize {
        self.ggsws().bytes()
    }

    /// The `f64` values of one step.
    pub(super) fn step_len(self) -> usize {
        self.terms() * self.classic.rows() * self.ring().glwe_words()
    }

    /// How many values have a complement above them.
    pub(super) fn angles(self) -> usize {
        1 << (self.grouping - 1)
    }
}
