//! `watch`: a record of each bootstrap under a server key (docs/probe-format.md).

mod judge;
mod sites;
mod stack;
mod threads;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use orpheus_hook::{Error, Observer, Request, Seen, ServerKey, hooked};

use crate::keys::ClientKey;
use crate::parameters::describe;
use crate::sink::{self, Kind, Sink};
use judge::{Fault, Judge};
use sites::Sites;

/// The same key, writing a trace of its bootstraps: their noise, their time, and the line that asked
/// for each. It takes and gives the server key of `shortint`, of `integer` or of the high-level API,
/// accelerated or not.
///
/// The trace is complete when the last clone of the key is dropped, or when the process ends.
///
/// # Errors
/// If the two keys are not a pair, or the file cannot be written or is not a trace. Or if the
/// program also casts, generates random numbers or squashes noise, which need the stock key: see
/// [`split`](crate::split).
pub fn watch<Key: ServerKey>(
    server_key: Key,
    client_key: &impl ClientKey,
    trace: impl AsRef<Path>,
) -> Result<Key, Error> {
    let (client_key, side_keys) = (client_key.shortint(), server_key.side_keys());
    // Everything that can refuse comes before an older trace is replaced.
    let server_key = hooked(server_key, |_| ())?;
    let judge = Judge::new(client_key, server_key.shortint())?;
    let sink = Sink::open(trace.as_ref(), false).map_err(Error)?;
    let mut notes = describe(judge.set);
    notes.push((
        "arg.message_modulus".into(),
        judge.set.message_modulus().0.to_string(),
    ));
    if let Some(keys) = side_keys {
        notes.push(("has_public_key".into(), keys.casting.to_string()));
        notes.push(("has_compression".into(), keys.compression.to_string()));
    }
    for (name, text) in notes {
        sink.write(Kind::Note, sink::note(&name, &text));
    }
    let shape = [judge.slots, judge.steps, judge.set.max_noise_level().get()];
    sink.write(Kind::Watch, Ok(shape.map(u64::to_le_bytes).concat()));
    let watcher = Watcher {
        sites: Sites::default(),
        judge,
        sink,
        start: Instant::now(),
    };
    hooked(server_key, |hook| hook.set_observer(Arc::new(watcher)))
}

struct Watcher {
    judge: Judge,
    sites: Sites,
    sink: Arc<Sink>,
    start: Instant,
}

impl Observer for Watcher {
    fn observe(&self, request: &Request, run: &mut dyn FnMut() -> Seen) {
        if !self.sink.is_open() {
            return drop(run());
        }
        let (callers, seen) = self.sites.around(run);
        let found = self.judge.examine(request, &seen.rotation_input);
        let site = self
            .sites
            .number(&callers, found.fault != Fault::None, &self.sink);
        let flags = u8::from(seen.by_engine) | u8::from(request.accumulator.is_none()) << 1;
        let level = u32::try_from(request.input.noise_level().get()).unwrap_or(u32::MAX);
        let message = if sink::holds_secrets() {
            found.message as u32
        } else {
            u32::MAX
        };
        let payload = [
            &site.to_le_bytes()[..],
            &(seen.start - self.start).as_secs_f64().to_le_bytes(),
            &seen.time.as_secs_f32().to_le_bytes(),
            &(found.input_error as f32).to_le_bytes(),
            &(found.rotation_error as f32).to_le_bytes(),
            &level.to_le_bytes(),
            &message.to_le_bytes(),
            &[seen.width as u8, found.fault as u8, flags],
        ];
        self.sink.write(Kind::Bootstrap, Ok(payload.concat()));
    }
}
