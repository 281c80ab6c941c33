//! One side of `benchmarks/accelerate.py`: `FheUint64`'s operations under one key.
//!
//! Its argument is a `Side` as JSON. For each line `OPERATION COUNT` that it reads, it runs and checks
//! the operation so many times, and prints a line.

use std::error::Error;
use std::io::stdin;

use orpheus_bootstrap::{accelerate, is_accelerated};
use serde::Deserialize;
use tfhe::prelude::*;
use tfhe::shortint::parameters::{ClassicPBSParameters, KeySwitch32PBSParameters};
use tfhe::{ConfigBuilder, FheUint64, generate_keys, set_server_key};

const A: u64 = 0x9E37_79B9_7F4A_7C15;
const B: u64 = 27;

#[derive(Deserialize)]
enum Set {
    #[serde(rename = "KeySwitch32PBSParameters")]
    KeySwitch32(KeySwitch32PBSParameters),
    #[serde(rename = "ClassicPBSParameters")]
    Classic(ClassicPBSParameters),
}

#[derive(Deserialize)]
struct Side {
    /// tfhe-rs's default, if not given.
    set: Option<Set>,
    #[serde(default)]
    accelerated: bool,
    trace: Option<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let side: Side = serde_json::from_str(&std::env::args().nth(1).ok_or("give a side")?)?;
    let (key, mut server_key) = generate_keys(match side.set {
        Some(Set::KeySwitch32(set)) => ConfigBuilder::with_custom_parameters(set),
        Some(Set::Classic(set)) => ConfigBuilder::with_custom_parameters(set),
        None => ConfigBuilder::default(),
    });
    if side.accelerated {
        server_key = accelerate(server_key)?;
        assert!(is_accelerated(&server_key));
    }
    if let Some(trace) = side.trace {
        server_key = orpheus_probe::watch(server_key, &key, trace)?;
    }
    set_server_key(server_key);
    let (a, b) = (&FheUint64::encrypt(A, &key), &FheUint64::encrypt(B, &key));
    println!("ready");
    for line in stdin().lines() {
        let line = line?;
        let (operation, count) = line
            .split_once(' ')
            .ok_or("give an operation and a count")?;
        for _ in 0..count.parse()? {
            let (found, expected): (u64, u64) = match operation {
                "add" => ((a + b).decrypt(&key), A.wrapping_add(B)),
                "multiply" => ((a * b).decrypt(&key), A.wrapping_mul(B)),
                "compare" => (a.gt(b).decrypt(&key).into(), (A > B).into()),
                "max" => (a.max(b).decrypt(&key), A.max(B)),
                "shift" => ((a << b).decrypt(&key), A << B),
                "divide" => ((a / b).decrypt(&key), A / B),
                _ => return Err("no such operation".into()),
            };
            assert_eq!(found, expected, "{operation}");
        }
        println!("done");
    }
    Ok(())
}
