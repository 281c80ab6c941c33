//! AES-128, AES-192 and AES-256 under TFHE with an encrypted key, on ORPHEUS's kernel and
//! unmodified tfhe-rs. The same keys and files serve two [stream ciphers](StreamCipher).
//!
//! A parameter file from `orpheus parameter_generation` chooses the method and every size. This
//! crate checks that the file can run; whether it is secure and correct is for `orpheus audit`.
//! Work runs on the current rayon pool.
//!
//! ```no_run
//! use orpheus_aes::{ClientKey, KeyExpansion, Parameters, Randomness, ServerKey};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (aes_key, counter, aes_ctr_bytes) = ([0; 16], 0, [0u8; 16]);
//! let parameters = Parameters::from_json(&std::fs::read_to_string("hippogryph.json")?)?;
//! let (mut server_key, mut key, mut output, mut plain) = (vec![], vec![], vec![], vec![]);
//! let client = ClientKey::generate(parameters, Randomness::System, &mut server_key, &())?;
//! client.encrypt_key(aes_key, KeyExpansion::Client, Randomness::System, &mut key)?;
//!
//! let server = ServerKey::read(&mut &server_key[..])?;
//! let round_keys = server.round_keys(&mut &key[..], &())?;
//! server.transcipher(&round_keys, counter, &mut &aes_ctr_bytes[..], &mut output, &())?;
//!
//! client.decrypt(&mut &output[..], &mut plain, &())?;
//! # Ok(())
//! # }
//! ```

mod bench;
mod byte;
mod cbs;
mod cipher;
mod client;
mod compression;
mod conversion;
mod ctr;
mod encrypted_key;
mod field;
mod hippogryph;
mod keystream;
mod label;
mod method;
mod parameters;
mod schedule;
mod server;
mod stream;

use orpheus_keyset::{
    container, error, keys, keyswitch, monitor, parameter_file, ring_key, rotation,
};

pub use bench::{Mode, StreamTrial, Timing, bench, probe_noise, stream_trial};
pub use client::{ClientKey, KeyExpansion};
pub use compression::compression_shape;
pub use conversion::ConversionKey;
pub use ctr::aes_ctr;
pub use encrypted_key::EncryptedKey;
pub use error::{Error, Kind};
pub use keys::Randomness;
pub use keystream::{StreamCipher, StreamKey};
pub use label::key_check;
pub use monitor::{Monitor, Probe};
pub use parameters::Parameters;
pub use schedule::RoundKeys;
pub use server::{Reply, ServerKey};
#[doc(hidden)]
pub use stream::BitReader;
