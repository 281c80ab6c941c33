//! tfhe-rs's side of `benchmarks/program_race.py`: its radix integers, under its default keys.
//!
//! The arguments are a workload's name and its inputs. For each line that it reads, it runs the
//! workload and prints the outputs.

use std::error::Error;
use std::io::stdin;

use tfhe::ConfigBuilder;
use tfhe::integer::prelude::ServerKeyDefaultCMux;
use tfhe::integer::{IntegerCiphertext, RadixCiphertext as Radix, ServerKey};

type Workload = fn(&ServerKey, &[Radix]) -> Vec<Radix>;

fn auction(key: &ServerKey, bids: &[Radix]) -> Vec<Radix> {
    let bidder = |number: u8| key.create_trivial_radix::<_, Radix>(number, 2);
    let (mut price, mut winner) = (bids[0].clone(), bidder(0));
    for (number, bid) in (1..).zip(&bids[1..]) {
        let wins = key.gt_parallelized(bid, &price);
        price = key.select_parallelized(&wins, bid, &price);
        winner = key.select_parallelized(&wins, &bidder(number), &winner);
    }
    vec![price, winner]
}

/// Each value has only the blocks that it needs. Widening adds clear zeros, which products skip.
fn chi_squared(key: &ServerKey, n: &[Radix]) -> Vec<Radix> {
    let wide = |x: &Radix, bits: usize| {
        key.extend_radix_with_trivial_zero_blocks_msb(x, bits / 2 - x.blocks().len())
    };
    let times = |x, y, bits| key.mul_parallelized(&wide(x, bits), &wide(y, bits));
    let [u, v] = [&n[0], &n[2]].map(|x| {
        let terms = [x, x, &n[1]].map(|term| wide(term, 18));
        key.sum_ciphertexts_parallelized(&terms)
            .expect("there are terms")
    });
    let left = key.scalar_left_shift_parallelized(&wide(&times(&n[0], &n[2], 32), 34), 2u32);
    let right = wide(&times(&n[1], &n[1], 32), 34);
    let (difference, is_negative) = key.unsigned_overflowing_sub_parallelized(&left, &right);
    let opposite = key.neg_parallelized(&difference);
    let root = key.select_parallelized(&is_negative, &opposite, &difference);
    let twice_squared = |x| key.scalar_left_shift_parallelized(&wide(&times(x, x, 36), 38), 1u32);
    vec![
        times(&root, &root, 68),
        twice_squared(&u),
        times(&u, &v, 36),
        twice_squared(&v),
    ]
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (bits, workload): (usize, Workload) = match arguments.next().as_deref() {
        Some("add64") => (64, |key, x| vec![key.add_parallelized(&x[0], &x[1])]),
        Some("mul64") => (64, |key, x| vec![key.mul_parallelized(&x[0], &x[1])]),
        Some("div16") => (16, |key, x| {
            <[_; 2]>::from(key.div_rem_parallelized(&x[0], &x[1])).into()
        }),
        Some("hamming") => (64, |key, x| {
            vec![key.count_ones_parallelized(&key.bitxor_parallelized(&x[0], &x[1]))]
        }),
        Some("auction") => (16, auction),
        Some("chi_squared") => (16, chi_squared),
        _ => return Err("no such workload".into()),
    };
    let (client, server) = tfhe::generate_keys(ConfigBuilder::default());
    let (client, server) = (client.into_raw_parts().0, server.into_raw_parts().0);
    let inputs = arguments.map(|text| text.parse().map(|x: u64| client.encrypt_radix(x, bits / 2)));
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    println!("[]");
    for line in stdin().lines() {
        line?;
        let outputs = workload(&server, &inputs);
        let clear = outputs.iter().map(|x| client.decrypt_radix::<u128>(x));
        println!("{:?}", Vec::from_iter(clear));
    }
    Ok(())
}
