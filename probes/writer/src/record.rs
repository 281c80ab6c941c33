//! The records of the probe format, version 1 (docs/probe-format.md).

use std::time::Duration;

use tfhe::shortint;

use crate::sink::{self, Kind};
use crate::types::{Expected, Message, Part, Probed, Sample, SecretKeys, ServerKey};

pub fn key(name: &str, keys: &impl SecretKeys) {
    for (fact, text) in keys.notes() {
        note(&fact, &text);
    }
    for coefficients in keys.secrets() {
        let payload = coefficients.and_then(|coefficients| {
            let mut payload = named(name)?;
            payload.extend(coefficients.iter().flat_map(|c| c.to_le_bytes()));
            Ok(payload)
        });
        sink::write(Kind::Key, payload);
    }
}

pub fn timing(name: &str, duration: Duration) {
    let seconds = duration.as_secs_f64().to_le_bytes();
    let payload = named(name).map(|start| [&start, &seconds[..]].concat());
    sink::write(Kind::Timing, payload);
}

pub fn note(name: &str, text: &str) {
    let payload = length(text).and_then(|_| Ok([&named(name)?, text.as_bytes()].concat()));
    sink::write(Kind::Note, payload);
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
        let blame = |reason| format!("probe {:?} {reason}", self.name);
        match ciphertext.parts(&self.expected) {
            Ok(parts) => parts.into_iter().for_each(|part| {
                sink::write(Kind::Ciphertext, self.payload(part).map_err(blame));
            }),
            Err(reason) => sink::write(Kind::Ciphertext, Err(blame(reason))),
        }
    }

    fn payload(&self, part: Part) -> Result<Vec<u8>, String> {
        let sample: Sample = part.sample(self.server)?;
        let slots = self.slots.or(sample.slots).filter(|&slots| slots > 0);
        let slots = slots.ok_or("needs `slots = ...`: the plaintexts around the torus")?;
        let flags = u8::from(!sample.expected.is_empty());
        let mut payload = [
            &(sample.dimension as u32).to_le_bytes()[..],
            &(sample.polynomial_size as u32).to_le_bytes(),
            &slots.to_le_bytes(),
            &self.margin.to_le_bytes(),
            &sample.offset.to_le_bytes(),
            &[sample.word_bytes as u8, flags],
            &[length(self.name)?, length(self.key)?],
            self.name.as_bytes(),
            self.key.as_bytes(),
            &sample.largest_word.to_le_bytes()[..sample.word_bytes],
        ]
        .concat();
        for message in sample.expected {
            payload.extend(message.reduced(slots).to_le_bytes());
        }
        payload.extend(sample.words);
        Ok(payload)
    }
}

fn length(text: &str) -> Result<u8, String> {
    u8::try_from(text.len()).map_err(|_| format!("{text:?} is over 255 bytes"))
}

fn named(name: &str) -> Result<Vec<u8>, String> {
    Ok([&[length(name)?], name.as_bytes()].concat())
}
