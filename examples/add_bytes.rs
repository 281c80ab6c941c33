//! An ordinary tfhe-rs program, with no tie to ORPHEUS: it adds the `FheUint8` values of a file
//! from `orpheus aes convert`. `transcipher_and_add.sh` shows the whole path.
//!
//! ```text
//! add_bytes keygen KEY        write a new client key, on tfhe-rs's default parameters
//! add_bytes show KEY VALUES   decrypt each value
//! add_bytes sum KEY VALUES    add them under encryption, modulo 256, and decrypt the sum
//! ```

use std::error::Error;
use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;

use tfhe::prelude::*;
use tfhe::safe_serialization::{safe_deserialize, safe_deserialize_conformant, safe_serialize};
use tfhe::{ClientKey, ConfigBuilder, FheUint8, FheUint8ConformanceParams, ServerKey};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BYTES_LIMIT: u64 = 1 << 26;

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["keygen", path] => {
            let mut private = File::options();
            let file = private
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(path)?;
            safe_serialize(
                &ClientKey::generate(ConfigBuilder::default()),
                file,
                BYTES_LIMIT,
            )?;
        }
        ["show", key, path] => {
            let (client, values) = read(key, path)?;
            let bytes: Vec<u8> = values.iter().map(|value| value.decrypt(&client)).collect();
            println!("{bytes:?}");
        }
        ["sum", key, path] => {
            let (client, values) = read(key, path)?;
            // A real server is sent this key, and never sees the client's.
            tfhe::set_server_key(ServerKey::new(&client));
            let zero = FheUint8::encrypt_trivial(0u8);
            let sum: u8 = values
                .iter()
                .fold(zero, |sum, value| &sum + value)
                .decrypt(&client);
            println!("{sum}");
        }
        _ => return Err("usage: add_bytes keygen KEY | show KEY VALUES | sum KEY VALUES".into()),
    }
    Ok(())
}

/// The values lie one after another, and each is checked against the key's parameters.
fn read(key: &str, path: &str) -> Result<(ClientKey, Vec<FheUint8>)> {
    let client: ClientKey = safe_deserialize(&fs::read(key)?[..], BYTES_LIMIT)?;
    let shape = FheUint8ConformanceParams::from(client.computation_parameters());
    let (bytes, mut values) = (fs::read(path)?, Vec::new());
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        values.push(safe_deserialize_conformant(&mut rest, BYTES_LIMIT, &shape)?);
    }
    Ok((client, values))
}
