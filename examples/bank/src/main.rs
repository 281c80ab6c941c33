//! A bank that cannot read its balances, written with tfhe-rs. ORPHEUS adds three lines, marked below.
//!
//! | Command | Does |
//! |---|---|
//! | `bank open BALANCE...` | Makes the keys and the accounts, in `state/` |
//! | `bank serve [fast] [watched]` | Makes the transfers `FROM TO AMOUNT`, one a line of standard input |
//! | `bank retune` | Moves to the parameters in `keys.rs`, and keeps the accounts |
//! | `bank balances` | Decrypts the accounts |
//!
//! One program plays both parts. A real client would keep `client.key` and encrypt the amounts.

mod keys;

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, stdin};
use std::os::unix::fs::DirBuilderExt;
use std::time::Instant;

use tfhe::prelude::*;
use tfhe::safe_serialization::{safe_deserialize, safe_serialize};
use tfhe::{ClientKey, ConfigBuilder, FheUint64, ServerKey, generate_keys, set_server_key};

type Done = Result<(), Box<dyn Error>>;
const MAX_BYTES: u64 = 1 << 30;

/// Under another name first, so that a crash leaves the old file whole.
macro_rules! save {
    ($name:expr, $value:expr) => {{
        let mut file = BufWriter::new(File::create("state/next")?);
        safe_serialize($value, &mut file, MAX_BYTES)?;
        file.into_inner()?.sync_all()?;
        fs::rename("state/next", format!("state/{}", $name))?;
    }};
}

macro_rules! load {
    ($name:expr) => {
        safe_deserialize(
            BufReader::new(File::open(format!("state/{}", $name))?),
            MAX_BYTES,
        )?
    };
}

/// Nothing moves if the funds do not suffice, and the bank does not learn whether they did.
fn transfer(from: &mut FheUint64, to: &mut FheUint64, amount: &FheUint64) {
    let suffices = amount.le(&*from);
    let moved = suffices.select(amount, &FheUint64::encrypt_trivial(0u64));
    *from -= &moved;
    *to += &moved;
}

fn serve(options: &[&str]) -> Done {
    let (client_key, mut server_key): (ClientKey, ServerKey) =
        (load!("client.key"), load!("server.key"));
    if options.contains(&"fast") {
        server_key = orpheus_bootstrap::accelerate(server_key)?; // ORPHEUS
    }
    if options.contains(&"watched") {
        server_key = orpheus_probe::watch(server_key, &client_key, "state/run.trace")?; // ORPHEUS
    }
    set_server_key(server_key);
    for line in stdin().lines() {
        let numbers: Result<Vec<u64>, _> = line?.split_whitespace().map(str::parse).collect();
        let [payer, payee, amount] = numbers?[..] else {
            return Err("a transfer is FROM TO AMOUNT".into());
        };
        if payer == payee {
            return Err("a transfer needs two accounts".into());
        }
        let (mut from, mut to) = (load!(payer), load!(payee));
        let (amount, start) = (FheUint64::encrypt(amount, &client_key), Instant::now());
        transfer(&mut from, &mut to, &amount);
        println!("transfer: {:.2} s", start.elapsed().as_secs_f64());
        save!(payer, &from);
        save!(payee, &to);
    }
    Ok(())
}

fn open(balances: &[&str]) -> Done {
    fs::DirBuilder::new().mode(0o700).create("state")?;
    let (client_key, server_key) = generate_keys(ConfigBuilder::default());
    save!("client.key", &client_key);
    save!("server.key", &server_key);
    for (account, balance) in balances.iter().enumerate() {
        save!(
            account,
            &FheUint64::encrypt(balance.parse::<u64>()?, &client_key)
        );
    }
    Ok(())
}

fn retune() -> Done {
    let old: ClientKey = load!("client.key");
    let (client_key, server_key) = orpheus_bootstrap::rekey(&old, keys::orpheus_config())?; // ORPHEUS
    save!("client.key", &client_key);
    save!("server.key", &server_key);
    Ok(())
}

fn balances() -> Done {
    let client_key: ClientKey = load!("client.key");
    for account in
        (0..).take_while(|account| fs::exists(format!("state/{account}")).unwrap_or(false))
    {
        let balance: FheUint64 = load!(account);
        let balance: u64 = balance.decrypt(&client_key);
        println!("account {account}: {balance}");
    }
    Ok(())
}

fn main() -> Done {
    let words = Vec::from_iter(std::env::args().skip(1));
    match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["open", balances @ ..] => open(balances),
        ["serve", options @ ..] => serve(options),
        ["retune"] => retune(),
        ["balances"] => balances(),
        _ => Err("give open, serve, retune or balances".into()),
    }
}
