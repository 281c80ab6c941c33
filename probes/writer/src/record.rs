//! What the macros write (docs/probe-format.md).

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use orpheus_hook::ServerKey;
use tfhe::shortint;

use crate::decrypt::errors;
use crate::sink::{self, Kind, Sink, lock, named};
use crate::types::{Expected, Message, Part, Probed, Sample, SecretKeys};

static TRACE: LazyLock<Option<Arc<Sink>>> = LazyLock::new(|| {
    let path = std::env::var_os("ORPHEUS_TRACE").filter(|path| !path.is_empty())?;
    let appends = std::env::var_os("ORPHEUS_TRACE_APPEND").is_some_and(|value| value == "1");
    let sink = Sink::open(path.as_ref(), appends);
    sink.inspect_err(|reason| sink::complain(reason)).ok()
});

/// The latest secret of each name and size, with its number in the trace.
type Secrets = HashMap<(String, usize), (u32, Arc<[i16]>)>;
static SECRETS: LazyLock<Mutex<(u32, Secrets)>> = LazyLock::new(Mutex::default);
/// The number of each probe that the trace has described.
static PROBES: LazyLock<Mutex<HashMap<Vec<u8>, u64>>> = LazyLock::new(Mutex::default);

pub fn is_open() -> bool {
    TRACE.as_ref().is_some_and(|trace| trace.is_open())
}

fn write(kind: Kind, payload: Result<Vec<u8>, String>) {
    if let Some(trace) = &*TRACE {
        trace.write(kind, payload);
    }
}

pub fn key(name: &str, keys: &impl SecretKeys) {
    for (fact, text) in keys.notes() {
        note(&fact, &text);
    }
    for secret in keys.secrets() {
        match secret {
            Ok(secret) if sink::holds_secrets() => {
                let bytes = Vec::from_iter(secret.iter().flat_map(|c| c.to_le_bytes()));
                write(Kind::Key, named(name).map(|start| [start, bytes].concat()));
            }
            Ok(secret) => {
                let (count, secrets) = &mut *lock(&SECRETS);
                let place = (name.to_owned(), secret.len());
                if secrets.get(&place).is_none_or(|known| *known.1 != *secret) {
                    *count += 1;
                    secrets.insert(place, (*count, secret.into()));
                }
            }
            Err(reason) => write(Kind::Key, Err(reason)),
        }
    }
}

pub fn timing(name: &str, duration: Duration) {
    let seconds = duration.as_secs_f64().to_le_bytes();
    let payload = named(name).map(|start| [&start, &seconds[..]].concat());
    write(Kind::Timing, payload);
}

pub fn note(name: &str, text: &str) {
    write(Kind::Note, sink::note(name, text));
}

/// One use of `probe!`. Each option is a method.
#[derive(Default)]
pub struct Probe<'a> {
    name: &'a str,
    key: &'a str,
    expected: Vec<Message>,
    slots: Option<u64>,
    margin: f64,
    server: Option<&'a shortint::ServerKey>,
}

impl<'a> Probe<'a> {
    pub fn new(name: &'a str) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    pub fn key(self, key: &'a str) -> Self {
        Self { key, ..self }
    }

    pub fn expect(self, expected: impl Expected) -> Self {
        let expected = expected.messages();
        Self { expected, ..self }
    }

    pub fn slots(self, slots: u64) -> Self {
        let slots = Some(slots);
        Self { slots, ..self }
    }

    pub fn margin(self, margin: f64) -> Self {
        Self { margin, ..self }
    }

    pub fn at_rotation(self, server: &'a impl ServerKey) -> Self {
        let server = Some(server.shortint());
        Self { server, ..self }
    }

    pub fn write(self, ciphertext: &impl Probed) {
        let parts = ciphertext.parts(&self.expected);
        let written =
            parts.and_then(|parts| parts.into_iter().try_for_each(|part| self.write_part(part)));
        if let Err(reason) = written {
            write(Kind::Errors, Err(format!("probe {:?} {reason}", self.name)));
        }
    }

    fn write_part(&self, part: Part) -> Result<(), String> {
        let sample = part.sample(self.server)?;
        let slots = self.slots.or(sample.slots).filter(|&slots| slots > 0);
        let slots = slots.ok_or("needs `slots = ...`: the plaintexts around the torus")?;
        match sink::holds_secrets() {
            true => write(Kind::Ciphertext, Ok(self.whole(&sample, slots)?)),
            false => write(Kind::Errors, Ok(self.errors(&sample, slots)?)),
        }
        Ok(())
    }

    fn errors(&self, sample: &Sample, slots: u64) -> Result<Vec<u8>, String> {
        let size = sample.dimension * sample.polynomial_size;
        let secret = lock(&SECRETS).1.get(&(self.key.to_owned(), size)).cloned();
        let (key, secret) = secret.ok_or_else(|| {
            format!(
                "needs a key named {:?} of {size} coefficients: give it to `key!` first",
                self.key
            )
        })?;
        let is_trivial = sample.words[..size].iter().all(|&word| word == 0);
        let probe = self.described(sample, slots)?;
        let mut payload = [
            &probe.to_le_bytes()[..],
            &key.to_le_bytes(),
            &[is_trivial.into()],
        ]
        .concat();
        payload.extend(
            errors(sample, &secret, slots)
                .as_flattened()
                .iter()
                .flat_map(|e| e.to_le_bytes()),
        );
        Ok(payload)
    }

    /// The probe's number, once the trace has its description.
    fn described(&self, sample: &Sample, slots: u64) -> Result<u64, String> {
        let description = [
            &(sample.polynomial_size as u32).to_le_bytes()[..],
            &slots.to_le_bytes(),
            &self.margin.to_le_bytes(),
            &[u8::from(!sample.expected.is_empty())],
            &named(self.name)?,
            &sample.largest_word.to_le_bytes(),
        ]
        .concat();
        let mut probes = lock(&PROBES);
        let next = probes.len() as u64;
        Ok(
            *probes.entry(description).or_insert_with_key(|description| {
                write(
                    Kind::Probe,
                    Ok([&next.to_le_bytes(), &description[..]].concat()),
                );
                next
            }),
        )
    }

    fn whole(&self, sample: &Sample, slots: u64) -> Result<Vec<u8>, String> {
        let (name, key) = (named(self.name)?, named(self.key)?);
        let mut payload = [
            &(sample.dimension as u32).to_le_bytes()[..],
            &(sample.polynomial_size as u32).to_le_bytes(),
            &slots.to_le_bytes(),
            &self.margin.to_le_bytes(),
            &sample.offset.to_le_bytes(),
            &[
                sample.word_bytes as u8,
                u8::from(!sample.expected.is_empty()),
            ],
            &[name[0], key[0]],
            &name[1..],
            &key[1..],
            &sample.largest_word.to_le_bytes()[..sample.word_bytes],
        ]
        .concat();
        for message in &sample.expected {
            payload.extend(message.reduced(slots).to_le_bytes());
        }
        for word in &sample.words {
            payload.extend(&word.to_le_bytes()[..sample.word_bytes]);
        }
        Ok(payload)
    }
}
