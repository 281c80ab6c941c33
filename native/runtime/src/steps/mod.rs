//! The steps of a bootstrap. Each is one file, which says what its key is in a parameter file, how
//! the client makes that key, and how the server applies it.
//!
//! A step's line in a table below opens it to every cipher and every program: a parameter file
//! then chooses it by that name.

mod automorphism_packing;
mod kernel_rotation;
mod lwe_keyswitch;
mod packing_keyswitch;
pub mod ring_key;
mod ring_keyswitch;
mod standard_rotation;
pub mod unrolled_rotation;

use orpheus_kernel::ring::Ring;
use orpheus_kernel::rotation::{MissedDigits, TOGETHER};
use orpheus_kernel::windows::Windows;
use tfhe::core_crypto::prelude::Seeder;

use crate::error::Result;
use crate::files::container::{Reader, Writer};
use crate::files::parameters::File;
use crate::monitor::Monitor;
use crate::seeded::Secret;

/// Reads a key's entries from a parameter file. It gets the key's name, and its shape.
pub type Plan<Shape> = fn(&File, &str, Shape) -> Result<Box<dyn PlannedKey>>;

/// By the choice `keyswitch`.
pub const KEYSWITCHES: &[(&str, Plan<Dimensions>)] =
    &[("lwe", lwe_keyswitch::plan), ("ring", ring_keyswitch::plan)];
/// By the choice `blind_rotation`, for one bit a step. Its shape is the short secret's dimension, and the ring.
pub const ROTATIONS: &[(&str, Plan<(usize, Ring)>)] = &[
    ("standard", standard_rotation::plan),
    ("kernel", kernel_rotation::plan),
];
/// By the choice `packing`.
pub const PACKINGS: &[(&str, Plan<Ring>)] = &[
    ("keyswitch", packing_keyswitch::plan),
    ("automorphisms", automorphism_packing::plan),
];

/// Of a keyswitch's two secrets.
#[derive(Clone, Copy)]
pub struct Dimensions {
    pub source: usize,
    pub target: usize,
}

/// A key as a parameter file states it.
pub trait PlannedKey: Send + Sync {
    /// In the server's memory.
    fn bytes(&self) -> usize;

    /// Encrypts the first secret under the second.
    fn write(
        &self,
        secrets: (&Secret, &Secret),
        seeder: &mut dyn Seeder,
        writer: &mut Writer<'_>,
        monitor: &dyn Monitor,
    ) -> Result<()>;

    fn read(&self, reader: &mut Reader<'_>) -> Result<Key>;
}

/// A key on the server. Each works on one thread, and on 64-bit words, masks first.
pub enum Key {
    Keyswitch(Box<dyn Keyswitch>),
    Rotation(Box<dyn BlindRotation>),
    Packing(Box<dyn Packing>),
    /// For the trace and the scheme switch.
    Ring(orpheus_kernel::key::Key),
}

pub trait Keyswitch: Send + Sync {
    fn switch(&self, inputs: &[&[u64]]) -> Vec<Vec<u64>>;
}

pub trait BlindRotation: Send + Sync {
    /// Multiplies each GLWE by X^(−phase) of its own ciphertext, which is already switched to 2N.
    fn rotate(&self, switched: &[&[u64]], accumulators: &mut [Vec<u64>], missed: MissedDigits);

    /// How many share one reading of the key at most.
    fn together(&self) -> usize {
        TOGETHER
    }
}

pub trait Packing: Send + Sync {
    /// A GLWE for each table, with `table[m]` in the window of message m, and zero in the rest.
    fn pack(&self, windows: &Windows, tables: &[Vec<Vec<u64>>]) -> Vec<Vec<u64>>;
}
