//! A template for a Rust library: the pattern `cjp` on tfhe-rs's `shortint`, as an outside program.
//! Keep `Request` and `main`, and replace `run`. The protocol is in docs/adding-a-library.md.
//!
//! ```text
//! cargo build --release --workspace
//! orpheus data_generation target/release/rust_library my-machine cjp 4 --range N=512:2048
//! ```

use std::collections::HashMap;
use std::process::ExitCode;
use std::str::FromStr;
use std::time::Instant;

use orpheus_probe::{key, probe, timing};
use tfhe::Seed;
use tfhe::core_crypto::commons::generators::DeterministicSeeder;
use tfhe::core_crypto::prelude::{DefaultRandomGenerator, UnsignedInteger};
use tfhe::shortint::engine::ShortintEngine;
use tfhe::shortint::parameters::*;

/// The `name=value` words of the command line.
struct Request(HashMap<String, String>);

impl Request {
    fn get<T: FromStr>(&self, name: &str) -> Result<T, String> {
        let text = self.0.get(name).ok_or(format!("`{name}` is missing"))?;
        text.parse()
            .map_err(|_| format!("cannot use {name}={text}"))
    }

    /// Refuses what the program does not implement, so that it never measures something else.
    fn only(&self, name: &str, value: &str) -> Result<(), String> {
        match self.get::<String>(name)? {
            given if given == value => Ok(()),
            given => Err(format!("{name}={given} is not implemented")),
        }
    }

    fn noise<T: UnsignedInteger>(&self, key: &str) -> Result<DynamicDistribution<T>, String> {
        self.only(&format!("key_log2_q.{key}"), &T::BITS.to_string())?;
        if let Ok(bound) = self.get(&format!("key_bound_log2.{key}")) {
            return Ok(DynamicDistribution::new_t_uniform(bound));
        }
        let log2_sigma: f64 = self.get(&format!("key_log2_sigma.{key}"))?;
        let on_torus = StandardDev((log2_sigma - T::BITS as f64).exp2());
        Ok(DynamicDistribution::new_gaussian_from_std_dev(on_torus))
    }
}

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    if words == ["--version"] {
        println!("{}", env!("CARGO_PKG_VERSION"));
        return ExitCode::SUCCESS;
    }
    let pairs = words.iter().filter_map(|word| word.split_once('='));
    match run(&Request(pairs.map(|(k, v)| (k.into(), v.into())).collect())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(reason) => {
            eprintln!("{reason}");
            ExitCode::FAILURE
        }
    }
}

fn run(request: &Request) -> Result<(), String> {
    request.only("pattern", "cjp")?;
    request.only("arg.key_order", "big")?;
    request.only("grouping", "1")?;
    let (p, norm): (u64, f64) = (request.get("arg.p")?, request.get("arg.norm")?);
    if !p.is_power_of_two() || norm.fract() != 0.0 || norm > 255.0 {
        return Err("shortint takes a power of two for P, and a whole norm up to 255".into());
    }
    let mut seeder = DeterministicSeeder::<DefaultRandomGenerator>::new(Seed(request.get("seed")?));
    ShortintEngine::with_thread_local_mut(|e| *e = ShortintEngine::new_from_seeder(&mut seeder));
    let (client, server) = tfhe::shortint::gen_keys(parameters(request, p)?);
    key!(&client);

    let identity = server.generate_lookup_table(|message| message);
    let mut x = server.apply_lookup_table(&client.encrypt(0), &identity);
    let mut message = 0;
    for run in 0..request.get::<u64>("runs")? {
        // Probes stay outside the timed parts.
        let start = Instant::now();
        server.unchecked_scalar_mul_assign(&mut x, norm as u8);
        let mut taken = start.elapsed();

        // A clear constant gives the product a new message, and keeps its noise.
        let change = (run % p).wrapping_sub(message * norm as u64);
        let body = x.ct.get_mut_body().data;
        *body = body.wrapping_add(change.wrapping_mul((1 << 63) / p));
        message = run % p;
        probe!("after_dot_product", &x, expect = message);
        probe!(
            "before_rotation",
            &x,
            expect = message,
            at_rotation = &server
        );

        let start = Instant::now();
        server.apply_lookup_table_assign(&mut x, &identity);
        taken += start.elapsed();
        probe!("after_rotation", &x, expect = message);
        timing!("total", taken);
    }
    Ok(())
}

fn parameters(request: &Request, p: u64) -> Result<ShortintParameterSet, String> {
    // The two parameter types share these fields, but no trait.
    macro_rules! set {
        ($kind:ident { $($own:tt)* }) => {
            $kind {
                lwe_dimension: LweDimension(request.get("n")?),
                glwe_dimension: GlweDimension(request.get("k")?),
                polynomial_size: PolynomialSize(request.get("N")?),
                lwe_noise_distribution: request.noise("ks")?,
                glwe_noise_distribution: request.noise("pbs")?,
                pbs_base_log: DecompositionBaseLog(request.get("pbs_base_log")?),
                pbs_level: DecompositionLevelCount(request.get("pbs_level")?),
                ks_base_log: DecompositionBaseLog(request.get("ks_base_log")?),
                ks_level: DecompositionLevelCount(request.get("ks_level")?),
                message_modulus: MessageModulus(p),
                carry_modulus: CarryModulus(1),
                max_noise_level: MaxNoiseLevel::new(request.get::<f64>("arg.norm")? as u64),
                log2_p_fail: 0.0,
                ciphertext_modulus: CiphertextModulus::new_native(),
                modulus_switch_noise_reduction_params: match request.only("modulus_switch", "centered") {
                    Ok(()) => ModulusSwitchType::CenteredMeanNoiseReduction,
                    Err(_) => ModulusSwitchType::Standard,
                },
                $($own)*
            }
            .into()
        };
    }
    Ok(match request.get("keyswitch_bits")? {
        32 => set!(KeySwitch32PBSParameters {
            post_keyswitch_ciphertext_modulus: CiphertextModulus32::new_native()
        }),
        _ => set!(ClassicPBSParameters {
            encryption_key_choice: EncryptionKeyChoice::Big
        }),
    })
}
