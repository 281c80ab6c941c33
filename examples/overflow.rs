//! A tfhe-rs program with a real noise overflow, and the probes that find it.
//!
//! ```text
//! orpheus probe --pattern cjp --arg norm=1 -- cargo run --release --example overflow
//! ```
//!
//! It runs rounds of unchecked arithmetic with no bootstrap in between. The message stays the
//! same, but the noise grows ninefold each round.

use orpheus_probe::{key, probe};
use tfhe::shortint::gen_keys;
use tfhe::shortint::parameters::PARAM_MESSAGE_2_CARRY_2;

fn main() {
    let (client, server) = gen_keys(PARAM_MESSAGE_2_CARRY_2);
    key!(&client);
    let identity = server.generate_lookup_table(|x| x);

    let (runs, mut noisy) = (64, Vec::new());
    for run in 0..runs {
        let message = run % 4;
        let fresh = client.encrypt(message);
        probe!("fresh", &fresh, expect = message);

        let mut value = server.apply_lookup_table(&fresh, &identity);
        probe!("after rotation", &value, expect = message);
        probe!(
            "before rotation",
            &value,
            expect = message,
            at_rotation = &server
        );

        for round in 1..=3 {
            // 9x − 8m is m again, with nine times the noise.
            value = server.unchecked_scalar_mul(&value, 9);
            server.unchecked_scalar_add_assign(&mut value, (32 - 8 * message) as u8);
            probe!(format!("round {round}"), &value, expect = message);
        }
        noisy.push((message, value));
    }

    // These come after all the arithmetic: a bootstrap's own rounding can tip a value that was
    // just inside the margin, and would then be the trace's first failure.
    let mut wrong = 0;
    for (message, value) in noisy {
        let result = server.apply_lookup_table(&value, &identity);
        probe!("result", &result, expect = message);
        wrong += u64::from(client.decrypt_message_and_carry(&result) != message);
    }
    println!("{wrong} of {runs} results are wrong");
}
