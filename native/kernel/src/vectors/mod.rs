//! Vectors of `f64`. The kernel is written once over [`Vectors`], and the instruction set is chosen
//! when the program runs.

mod emulated;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

use bytemuck::Pod;
#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};

use crate::error::Error;
use emulated::Emulated;

/// The most lanes of any vector.
pub(crate) const MAX_LANES: usize = 8;
/// The environment variable that names an instruction set for the whole process.
const VARIABLE: &str = "ORPHEUS_INSTRUCTIONS";
/// Without the instruction, a fused multiply-add is a slow library call.
const PORTABLE_FUSES: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// Arithmetic on `W` lanes, 4 or 8. A value of the type proves that the CPU has its instructions.
pub(crate) trait Vectors<const W: usize>: Copy {
    type Reals: Pod;

    /// From a place that need not be aligned.
    #[inline(always)]
    fn load(self, values: &[f64; W]) -> Self::Reals {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(values))
    }

    fn splat(self, value: f64) -> Self::Reals;
    fn add(self, a: Self::Reals, b: Self::Reals) -> Self::Reals;
    fn sub(self, a: Self::Reals, b: Self::Reals) -> Self::Reals;
    fn mul(self, a: Self::Reals, b: Self::Reals) -> Self::Reals;
    /// a·b + c
    fn mul_add(self, a: Self::Reals, b: Self::Reals, c: Self::Reals) -> Self::Reals;
    /// a·b − c
    fn mul_sub(self, a: Self::Reals, b: Self::Reals, c: Self::Reals) -> Self::Reals;
    /// c − a·b
    fn neg_mul_add(self, a: Self::Reals, b: Self::Reals, c: Self::Reals) -> Self::Reals;
    /// To the nearest integer, for values below 2^51.
    fn round(self, a: Self::Reals) -> Self::Reals;
    /// What is left of a value once it is rounded. That is exact.
    #[inline(always)]
    fn fraction(self, a: Self::Reals) -> Self::Reals {
        self.sub(a, self.round(a))
    }
    fn transpose(self, rows: [Self::Reals; W]) -> [Self::Reals; W];
}

/// Work that can run on any vectors. `with` and all that it calls must be inlined, or they are
/// compiled without the instruction set.
pub(crate) trait Job {
    type Output;

    fn with<const W: usize, V: Vectors<W>>(self, vectors: V) -> Self::Output;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    Avx512,
    Avx2,
    Portable,
    /// AVX-512's arithmetic, to the bit, on any CPU. It is slow, and serves tests.
    Emulated512,
}

impl InstructionSet {
    /// The fastest first.
    pub const ALL: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Portable, Self::Emulated512];

    /// The one that `ORPHEUS_INSTRUCTIONS` names, or else the fastest that this CPU has.
    pub fn chosen() -> Result<Self, Error> {
        static CHOSEN: LazyLock<Result<InstructionSet, String>> = LazyLock::new(|| {
            let wanted = std::env::var_os(VARIABLE).unwrap_or_default();
            let mut sets = InstructionSet::available();
            sets.find(|set| wanted.is_empty() || wanted == set.name())
                .ok_or_else(|| {
                    let names: Vec<_> = InstructionSet::available().map(|set| set.name()).collect();
                    let names = names.join(", ");
                    format!("{VARIABLE} is {wanted:?}: unset it, or use one of this CPU's: {names}")
                })
        });
        CHOSEN.clone().map_err(Error::Invalid)
    }

    /// Those that this CPU has, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|set| match set {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => V4::is_available(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => V3::is_available(),
            other => matches!(other, Self::Portable | Self::Emulated512),
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Portable => "portable",
            Self::Emulated512 => "emulated512",
        }
    }

    pub fn lanes(self) -> usize {
        match self {
            Self::Avx512 | Self::Emulated512 => 8,
            Self::Avx2 | Self::Portable => 4,
        }
    }

    /// Runs an `#[inline(always)]` closure, compiled with these instructions.
    ///
    /// # Panics
    /// If the CPU lacks them.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => V4::try_new().expect("the CPU has AVX-512").vectorize(work),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => V3::try_new().expect("the CPU has AVX2").vectorize(work),
            _ => work(),
        }
    }

    /// Runs a job on the set's own lanes, or on 4 in place of 8.
    pub(crate) fn dispatch<J: Job>(self, lanes: usize, job: J) -> J::Output {
        match (self, lanes) {
            #[cfg(target_arch = "x86_64")]
            (Self::Avx512, 8) => x86::on_avx512(job),
            #[cfg(target_arch = "x86_64")]
            (Self::Avx512 | Self::Avx2, _) => x86::on_avx2(job),
            (Self::Portable, _) => job.with::<4, _>(Emulated::<PORTABLE_FUSES>),
            (_, 8) => job.with::<8, _>(Emulated::<true>),
            _ => job.with::<4, _>(Emulated::<true>),
        }
    }
}
