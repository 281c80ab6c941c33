//! The programs of `examples/programs`, written with tfhe-rs's integer types under its default keys,
//! and tfhe-rs's own Kreyvium.
//!
//! Reads one job as JSON, and prints the decrypted outputs and the seconds of the evaluation alone.

use std::time::Instant;

use serde::Deserialize;
use tfhe::prelude::*;
use tfhe::transciphering::{
    KreyviumFheState, KreyviumPlainKey, KreyviumPlainState, StreamCipher, Transcipherer,
};
use tfhe::{ClientKey, ConfigBuilder, FheUint4, FheUint8, FheUint10, FheUint32, shortint};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Job {
    Compare {
        a: u32,
        b: u32,
    },
    Digits {
        pixels: Vec<u16>,
        weights: Vec<Vec<i16>>,
        biases: Vec<i16>,
    },
    Records {
        records: Vec<(u8, u8)>,
        least_age: u8,
        region: u8,
    },
    /// The warm-up and so many bytes.
    Kreyvium {
        bytes: usize,
    },
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

/// Lifted by 512. One sum adds all of its terms, with the carries of each column shared.
fn score(pixels: &[FheUint10], weights: &[i16], bias: i16) -> FheUint10 {
    let side = |sign: i16| -> FheUint10 {
        let copies = |(pixel, weight): (_, &i16)| {
            std::iter::repeat_n(pixel, (sign * weight).max(0) as usize)
        };
        pixels.iter().zip(weights).flat_map(copies).sum()
    };
    side(1) - side(-1) + (512 + bias) as u16
}

/// Gives the count of wrong blocks.
fn kreyvium(bytes: usize) -> (Vec<u32>, f64) {
    let (client, server) = shortint::gen_keys(shortint::parameters::PARAM_MESSAGE_2_CARRY_2_KS_PBS);
    let [key, iv] = [3, 5].map(|every| std::array::from_fn::<_, 128, _>(|at| at % every == 0));
    let plain = Vec::from_iter((0..bytes).map(|at| (at * 37) as u8));
    let sealed = KreyviumPlainState::new(key, iv)
        .encrypt(&plain)
        .expect("the stream is new");
    let sent = KreyviumPlainKey::from(key).encrypt(&client);
    let (blocks, seconds) =
        timed(|| KreyviumFheState::new(sent, iv, &server).transcipher(&server, &sealed));
    let expected = plain
        .iter()
        .flat_map(|byte| [0, 2, 4, 6].map(|at| u64::from(byte >> at & 3)));
    let pairs = blocks
        .expect("the streams are in step")
        .into_iter()
        .zip(expected);
    let right = pairs
        .filter(|(block, value)| client.decrypt(block) == *value)
        .count();
    (vec![(4 * bytes - right) as u32], seconds)
}

fn run(job: Job, key: &ClientKey) -> (Vec<u32>, f64) {
    match job {
        Job::Kreyvium { bytes } => kreyvium(bytes),
        Job::Compare { a, b } => {
            let [a, b] = [a, b].map(|value| FheUint32::encrypt(value, key));
            let ((sum, greater), seconds) = timed(|| (&a + &b, a.gt(&b)));
            (vec![sum.decrypt(key), greater.decrypt(key).into()], seconds)
        }
        Job::Digits {
            pixels,
            weights,
            biases,
        } => {
            // A pixel is one block. Widening it adds clear zeros, which the sums skip.
            let widened = |&pixel: &u16| FheUint10::cast_from(tfhe::FheUint2::encrypt(pixel, key));
            let pixels: Vec<_> = pixels.iter().map(widened).collect();
            let (digit, seconds) = timed(|| {
                let mut scores = weights
                    .iter()
                    .zip(biases)
                    .map(|(own, bias)| score(&pixels, own, bias));
                let mut best = scores.next().expect("there is a class");
                let mut digit = FheUint4::encrypt_trivial(0u8);
                for (other, score) in (1u8..).zip(scores) {
                    let wins = score.gt(&best);
                    digit = wins.select(&FheUint4::encrypt_trivial(other), &digit);
                    best = wins.select(&score, &best);
                }
                digit
            });
            (vec![digit.decrypt(key)], seconds)
        }
        Job::Records {
            records,
            least_age,
            region,
        } => {
            let encrypt = |value| FheUint8::encrypt(value, key);
            let records: Vec<_> = records
                .iter()
                .map(|record| (encrypt(record.0), encrypt(record.1)))
                .collect();
            let (least_age, region) = (encrypt(least_age), encrypt(region));
            let (count, seconds) = timed(|| {
                let matches = records
                    .iter()
                    .map(|record| record.0.ge(&least_age) & record.1.eq(&region));
                matches.map(FheUint8::cast_from).sum::<FheUint8>()
            });
            (vec![count.decrypt(key)], seconds)
        }
    }
}

fn main() -> Result<(), serde_json::Error> {
    let job = serde_json::from_reader(std::io::stdin())?;
    let (client, server) = tfhe::generate_keys(ConfigBuilder::default());
    tfhe::set_server_key(server);
    let (outputs, seconds) = run(job, &client);
    println!(
        "{}",
        serde_json::json!({ "outputs": outputs, "seconds": seconds })
    );
    Ok(())
}
