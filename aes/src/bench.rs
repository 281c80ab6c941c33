//! The engine measured from inside, under throwaway keys: its time, and its noise at every probe.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use orpheus_runtime::error::{Error, Result};
use orpheus_runtime::monitor::{Monitor, Probe};
use orpheus_runtime::seeded::Randomness;
use tfhe::shortint;

use crate::client::{ClientKey, KeyExpansion};
use crate::ctr::aes_ctr;
use crate::keystream::{StreamCipher, StreamKey};
use crate::modes::RoundKeys;
use crate::parameters::Parameters;
use crate::server::ServerKey;

/// Stock bootstraps timed after each batch of rotations.
const STOCK_RUNS: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// AES on encrypted blocks.
    Block,
    /// Transciphering, with consecutive public counters.
    Ctr,
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Timing {
    pub per_block: Duration,
    /// One `apply_lookup_table` at `PARAM_MESSAGE_2_CARRY_2_KS_PBS`, on one thread.
    pub stock_bootstrap: Duration,
    pub key_generation: Duration,
    /// What transciphering does once for each AES key. It is not part of `per_block`.
    pub set_up: Duration,
    pub server_key_bytes: usize,
}

/// Times `blocks` blocks, and checks their output against AES in the clear. Stock bootstraps are
/// timed between the batches, so that a machine's drift moves both figures alike.
pub fn bench(
    parameters: Parameters,
    mode: Mode,
    blocks: u32,
    monitor: &dyn Monitor,
) -> Result<Timing> {
    let trial = Trial::new(parameters, KeyExpansion::Client, Randomness::System)?;
    let (client, server) = shortint::gen_keys(shortint::parameters::PARAM_MESSAGE_2_CARRY_2_KS_PBS);
    let (input, table) = (client.encrypt(1), server.generate_lookup_table(|x| x));
    let stock = || {
        drop(std::hint::black_box(
            server.apply_lookup_table(&input, &table),
        ))
    };
    let yardstick = Yardstick {
        monitor,
        stock: &stock,
        times: Mutex::default(),
    };
    let start = Instant::now();
    if mode == Mode::Ctr {
        trial.server.prepare(&trial.round_keys, monitor)?;
    }
    let set_up = start.elapsed();
    let elapsed = trial.run(mode, blocks, &yardstick)?;
    let (paused, timed, runs) = *yardstick.times.lock().expect("no holder panics");
    Ok(Timing {
        per_block: elapsed.saturating_sub(paused) / blocks.max(1),
        stock_bootstrap: timed / runs.max(1),
        key_generation: trial.key_generation,
        set_up,
        server_key_bytes: trial.server_key_bytes,
    })
}

/// The errors, on the torus, of every ciphertext that passes each probe in `blocks` blocks.
pub fn probe_noise(
    parameters: Parameters,
    expansion: KeyExpansion,
    blocks: u32,
    randomness: Randomness,
    monitor: &dyn Monitor,
) -> Result<BTreeMap<&'static str, Vec<f64>>> {
    let trial = Trial::new(parameters, expansion, randomness)?;
    let recorder = Recorder::new(monitor, &trial.client, 0);
    trial.run(Mode::Block, blocks, &recorder)?;
    Ok(recorder.errors.into_inner().expect("no holder panics"))
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StreamTrial {
    pub warm_up: Duration,
    /// Of all the bytes, after the warm-up.
    pub transciphering: Duration,
    /// On the torus, of every ciphertext that passes each probe.
    pub errors: BTreeMap<&'static str, Vec<f64>>,
}

/// Transciphers so many bytes with a stream cipher, and checks what they decrypt to.
pub fn stream_trial(
    parameters: Parameters,
    bytes: usize,
    randomness: Randomness,
    monitor: &dyn Monitor,
) -> Result<StreamTrial> {
    let cipher = StreamCipher::of(&parameters.plan)?;
    let mut seeder = randomness.seeder("trial input");
    let [key, iv] = [(); 2].map(|()| seeder.seed().0.to_le_bytes());
    let plain: Vec<_> = (0..bytes).map(|_| seeder.seed().0 as u8).collect();
    let [mut server_key, mut sent, mut input, mut output, mut found] = [const { vec![] }; 5];
    let client = ClientKey::generate(parameters, randomness, &mut server_key, &())?;
    client.encrypt_stream_key(&key, Some(&iv), randomness, &mut sent)?;
    cipher.encrypt((&key, &iv), &mut &plain[..], &mut input, &())?;
    let (server, sent) = (
        ServerKey::read(&mut &server_key[..])?,
        StreamKey::read(&mut &sent[..])?,
    );
    let (recorder, start) = (
        Recorder::new(monitor, &client, cipher.rotations(0)),
        Instant::now(),
    );
    server.transcipher_stream((&sent, &iv), &mut &input[..], &mut output, &recorder)?;
    let (end, warm) = (Instant::now(), *recorder.warm.get().unwrap_or(&start));
    client.decrypt(&mut &output[..], &mut found, &())?;
    if found != plain {
        return Err(Error::WrongOutput);
    }
    Ok(StreamTrial {
        warm_up: warm - start,
        transciphering: end - warm,
        errors: recorder.errors.into_inner().expect("no holder panics"),
    })
}

/// A client and a server in one process.
struct Trial {
    client: ClientKey,
    server: ServerKey,
    key: [u8; 16],
    round_keys: RoundKeys,
    randomness: Randomness,
    key_generation: Duration,
    server_key_bytes: usize,
}

impl Trial {
    fn new(parameters: Parameters, by: KeyExpansion, randomness: Randomness) -> Result<Self> {
        let (mut server_key, mut encrypted_key) = (Vec::new(), Vec::new());
        let start = Instant::now();
        let client = ClientKey::generate(parameters, randomness, &mut server_key, &())?;
        let key_generation = start.elapsed();
        let server = ServerKey::read(&mut &server_key[..])?;
        let key = randomness.seeder("trial key").seed().0.to_le_bytes();
        client.encrypt_key(key, by, randomness, &mut encrypted_key)?;
        let round_keys = server.round_keys(&mut &encrypted_key[..], &())?;
        let server_key_bytes = server_key.len();
        Ok(Self {
            client,
            server,
            key,
            round_keys,
            randomness,
            key_generation,
            server_key_bytes,
        })
    }

    fn run(&self, mode: Mode, blocks: u32, monitor: &dyn Monitor) -> Result<Duration> {
        let first = self.randomness.seeder("trial input").seed().0;
        let inputs = (0..blocks).map(|i| first.wrapping_add(i.into()).to_be_bytes());
        let inputs: Vec<[u8; 16]> = inputs.collect();
        let (mut input, mut output, mut plain) = (Vec::new(), Vec::new(), Vec::new());
        match mode {
            Mode::Block => {
                self.client.encrypt(
                    &mut inputs.as_flattened(),
                    &mut input,
                    self.randomness,
                    &(),
                )?;
            }
            Mode::Ctr => input.resize(16 * inputs.len(), 0),
        }
        let (keys, source) = (&self.round_keys, &mut &input[..]);
        let start = Instant::now();
        match mode {
            Mode::Block => self
                .server
                .encrypt_blocks(keys, source, &mut output, monitor)?,
            Mode::Ctr => self
                .server
                .transcipher(keys, first, source, &mut output, monitor)?,
        };
        let elapsed = start.elapsed();
        self.client.decrypt(&mut &output[..], &mut plain, &())?;
        let (zeros, mut expected) = (vec![0; 16 * inputs.len()], vec![]);
        aes_ctr(&self.key, first, &mut &zeros[..], &mut expected, &())?;
        if plain == expected {
            Ok(elapsed)
        } else {
            Err(Error::WrongOutput)
        }
    }
}

struct Yardstick<'a> {
    monitor: &'a dyn Monitor,
    stock: &'a (dyn Fn() + Sync),
    /// All the time taken from the engine, the timed part of it, and that part's bootstraps.
    times: Mutex<(Duration, Duration, u32)>,
}

impl Monitor for Yardstick<'_> {
    fn advance(&self, steps: usize) {
        self.monitor.advance(steps);
    }

    fn cancelled(&self) -> bool {
        self.monitor.cancelled()
    }

    fn batch_done(&self) {
        let pause = Instant::now();
        // The first run only warms the caches: timing it would flatter the engine.
        (self.stock)();
        let start = Instant::now();
        (0..STOCK_RUNS).for_each(|_| (self.stock)());
        let mut times = self.times.lock().expect("no holder panics");
        *times = (
            times.0 + pause.elapsed(),
            times.1 + start.elapsed(),
            times.2 + STOCK_RUNS,
        );
    }
}

struct Recorder<'a> {
    monitor: &'a dyn Monitor,
    client: &'a ClientKey,
    errors: Mutex<BTreeMap<&'static str, Vec<f64>>>,
    /// The rotations of a stream cipher's warm-up that are still to come, and when it ended.
    warm_up: AtomicU64,
    warm: OnceLock<Instant>,
}

impl<'a> Recorder<'a> {
    fn new(monitor: &'a dyn Monitor, client: &'a ClientKey, warm_up: u64) -> Self {
        Self {
            monitor,
            client,
            errors: Mutex::default(),
            warm_up: AtomicU64::new(warm_up),
            warm: OnceLock::new(),
        }
    }
}

impl Monitor for Recorder<'_> {
    fn advance(&self, steps: usize) {
        self.monitor.advance(steps);
        if self.warm_up.fetch_sub(steps as u64, Relaxed) == steps as u64 {
            self.warm.get_or_init(Instant::now);
        }
    }

    fn cancelled(&self) -> bool {
        self.monitor.cancelled()
    }

    fn probe(&self, probe: Probe<'_>) {
        let error = self.client.error(&probe);
        self.errors
            .lock()
            .expect("no holder panics")
            .entry(probe.name)
            .or_default()
            .push(error);
    }
}
