//! The whole path of a service on `FheUint64`, under the configuration in `parameters.rs` beside this
//! file. With a count of rounds, it takes turns with tfhe-rs's stock configuration.
//!
//! Each line is a configuration, a figure's name and its value. A wrong result ends the program.

mod parameters;

use std::time::Instant;

use tfhe::prelude::*;
use tfhe::safe_serialization::safe_serialized_size;
use tfhe::shortint::parameters::*;
use tfhe::{
    ClientKey, CompactCiphertextList, CompactPublicKey, CompressedCiphertextListBuilder,
    CompressedServerKey, Config, ConfigBuilder, FheUint64, ServerKey, set_server_key,
};

const A: u64 = 0xdead_beef_0123_4567;
const B: u64 = 0x0fed_cba9_8765_4321;

fn stock_config() -> Config {
    ConfigBuilder::default()
        .use_dedicated_compact_public_key_parameters((
            PARAM_PKE_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
            PARAM_KEYSWITCH_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        ))
        .enable_compression(COMP_PARAM_MESSAGE_2_CARRY_2_KS_PBS)
        .build()
}

struct Service {
    name: &'static str,
    client: ClientKey,
    public: CompactPublicKey,
    server: ServerKey,
}

impl Service {
    fn new(name: &'static str, config: Config) -> tfhe::Result<Self> {
        let client = ClientKey::generate(config);
        let (public, seeded) = (
            CompactPublicKey::new(&client),
            CompressedServerKey::new(&client),
        );
        let server = seeded.decompress();
        set_server_key(server.clone());
        let value = FheUint64::encrypt(A, &client);
        let compact = CompactCiphertextList::builder(&public)
            .push(A)
            .build_packed();
        let list = |count| {
            let values = std::iter::repeat_n(value.clone(), count);
            let mut builder = CompressedCiphertextListBuilder::new();
            values.for_each(|each| _ = builder.push(each));
            builder.build()
        };
        let stored = (&value + 1u64).compress();
        assert_eq!(
            A + 1,
            FheDecrypt::<u64>::decrypt(&stored.decompress(), &client)
        );
        let sizes = [
            ("server_key", safe_serialized_size(&server)),
            ("compressed_server_key", safe_serialized_size(&seeded)),
            ("public_key", safe_serialized_size(&public)),
            ("fhe_uint64", safe_serialized_size(&value)),
            ("stored_fhe_uint64", safe_serialized_size(&stored)),
            ("compact_fhe_uint64", safe_serialized_size(&compact)),
            ("compressed_fhe_uint64", safe_serialized_size(&list(1)?)),
            (
                "fhe_uint64_in_a_long_list",
                safe_serialized_size(&list(8)?).map(|size| size / 8),
            ),
        ];
        for (figure, size) in sizes {
            println!("{name} {figure} {}", size.expect("it is plain data"));
        }
        Ok(Self {
            name,
            client,
            public,
            server,
        })
    }

    fn run(&self) -> tfhe::Result<()> {
        set_server_key(self.server.clone());
        let mut last = Instant::now();
        let mut lap = |step| {
            let seconds = std::mem::replace(&mut last, Instant::now()).elapsed();
            println!("{} seconds_to_{step} {}", self.name, seconds.as_secs_f64());
        };
        let mut sent = CompactCiphertextList::builder(&self.public);
        let inputs = sent.push(A).push(B).build_packed().expand()?;
        let [a, b] = [0, 1].map(|at| inputs.get::<FheUint64>(at).map(Option::unwrap));
        let (a, b) = (a?, b?);
        lap("encrypt_and_expand");
        let result = (&a + &b).max(&a) ^ (&a - &b);
        lap("compute");
        let list = CompressedCiphertextListBuilder::new()
            .push(result)
            .build()?;
        lap("compress");
        let result: FheUint64 = list.get(0)?.expect("it has one value");
        let found: u64 = result.decrypt(&self.client);
        lap("decompress_and_decrypt");
        assert_eq!(found, (A + B).max(A) ^ (A - B));
        Ok(())
    }
}

fn main() -> tfhe::Result<()> {
    let rounds = std::env::args().nth(1);
    let mut services = vec![Service::new("orpheus", parameters::orpheus_config())?];
    if rounds.is_some() {
        services.push(Service::new("stock", stock_config())?);
    }
    for _ in 0..rounds.map_or(1, |count| count.parse().expect("a count of rounds")) {
        services.iter().try_for_each(Service::run)?;
    }
    Ok(())
}
