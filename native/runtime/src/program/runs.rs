//! The inputs of a run, gathered from the senders' files, a cipher's file, the server's own values
//! and the state.

use std::io::Read;
use std::sync::Arc;

use orpheus_ir::graph::{Digit, HALF, Node};

use super::encryption::Masks;
use super::executable::{Executable, KeySets};
use super::requests::RequestReader;
use crate::error::{Error, Fault, Result};
use crate::files::bytes::ByteReader;
use crate::plan::KeyPlan;
use crate::value::Value;

/// What the server has in the clear: the public inputs, the defaults, and where the state starts.
pub struct Known {
    pub(super) excesses: Vec<i64>,
    /// For each of the interface's inputs.
    has_default: Vec<bool>,
    hash: blake3::Hash,
}

/// Where an input of the graph comes from.
#[derive(Clone, Copy)]
pub(super) enum Route {
    Clear(u64),
    Sent {
        file: usize,
        masks: Masks,
        place: usize,
    },
}

#[derive(Clone)]
pub struct Run {
    pub(super) known: Arc<Known>,
    pub(super) routes: Arc<Vec<Route>>,
    /// The ciphertexts from each file.
    pub(super) requests: Vec<Arc<Vec<u64>>>,
    pub(super) transciphered: Vec<Value>,
    pub(super) stored: Vec<Value>,
}

/// The runs that a server is asked for. A file with a single run serves all of them.
pub struct Runs<'a> {
    files: Vec<RequestReader<'a>>,
    transciphered: Option<(ByteReader<'a>, usize)>,
    first: Run,
}

impl Known {
    /// `values` has one for each input of the source, even if nobody knows it.
    ///
    /// # Panics
    /// Unless the source takes them.
    pub fn new(executable: &Executable, values: &[i64], has_default: Vec<bool>) -> Self {
        let excesses = executable.compiled.source().excesses(values);
        assert_eq!(
            has_default.len(),
            executable.protocol.interface.source().inputs().len()
        );
        Self {
            hash: blake3::hash(bytemuck::cast_slice(&excesses)),
            excesses,
            has_default,
        }
    }
}

impl Run {
    /// The same with a state in place of its start. Each value is in the order of the source.
    pub fn with_state(
        &self,
        executable: &Executable,
        keys: KeySets,
        state: &[Option<&[u8]>],
    ) -> Result<Self> {
        let (source, plan) = (executable.compiled.source(), &executable.protocol.plan);
        let start = |&id: &u32| {
            plan.trivial(self.known.excesses[source.element(id) as usize] as u64 * HALF)
        };
        let mut stored = vec![];
        for (place, shape) in executable.states.iter().enumerate() {
            let nodes = &source.written().roles.stored[stored.len()..][..shape.bits];
            stored.extend(match state.get(place).copied().flatten() {
                Some(bytes) => (shape.read(plan, keys.own, bytes))
                    .map_err(|own| Error::InState(place, own.into()))?,
                None => nodes.iter().map(start).collect(),
            });
        }
        Ok(Self {
            stored,
            ..self.clone()
        })
    }

    /// A hash of all that decides its result, besides the graph and the keys.
    pub fn digest(&self) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.known.hash.as_bytes());
        for route in self.routes.iter() {
            let words = match *route {
                Route::Clear(phase) => [u64::MAX, phase],
                Route::Sent { file, place, .. } => [file as u64, place as u64],
            };
            hasher.update(bytemuck::cast_slice(&words));
        }
        let foreign = self
            .transciphered
            .iter()
            .chain(&self.stored)
            .map(Value::words);
        for words in self.requests.iter().map(|own| &own[..]).chain(foreign) {
            hasher.update(bytemuck::cast_slice(words));
        }
        hasher.finalize().into()
    }

    pub(super) fn value(&self, plan: &KeyPlan, node: &Node) -> Value {
        match *node {
            Node::Transciphered(place) => self.transciphered[place as usize].clone(),
            Node::Stored(place) => self.stored[place as usize].clone(),
            Node::Input(place) => match self.routes[place as usize] {
                Route::Clear(phase) => plan.trivial(phase),
                Route::Sent { file, masks, place } => masks
                    .ciphertext(plan.ring, &self.requests[file], place)
                    .into(),
            },
            _ => unreachable!("the executor computes the others"),
        }
    }
}

impl<'a> Runs<'a> {
    /// Reads the headers, and refuses an input that is missing or doubled.
    ///
    /// # Panics
    /// Unless there is a cipher's file just if the program reads one.
    pub fn new(
        executable: &Executable,
        keys: KeySets,
        known: Arc<Known>,
        requests: Vec<&'a mut dyn Read>,
        transciphered: Option<&'a mut dyn Read>,
    ) -> Result<Self> {
        let (protocol, bytes) = (&executable.protocol, executable.transciphered_bytes());
        assert_eq!(transciphered.is_some(), bytes > 0);
        let open =
            |(place, file)| RequestReader::new(protocol, file, keys.own).map_err(in_file(place));
        let files = Result::<Vec<_>>::from_iter(requests.into_iter().enumerate().map(open))?;
        let dimension = protocol.plan.import.map_or(0, |import| import.1);
        let bits = transciphered.map(|file| ByteReader::new(file, keys.aes, dimension));
        let bits = bits.transpose().map_err(in_file(files.len()))?;
        let first = Run {
            routes: Arc::new(routes(executable, &known, &files)?),
            known,
            requests: vec![],
            transciphered: vec![],
            stored: vec![],
        };
        Ok(Self {
            files,
            transciphered: bits.map(|reader| (reader, bytes)),
            first: first.with_state(executable, keys, &[])?,
        })
    }

    pub fn each(mut self, mut take: impl FnMut(Run) -> Result<()>) -> Result<()> {
        // Each file's run, and its next, which is read ahead to tell a single run from many.
        let (mut run, mut ahead) = (self.first.clone(), vec![]);
        for (place, file) in self.files.iter_mut().enumerate() {
            let first = file.next().map_err(in_file(place))?;
            run.requests.push(Arc::new(first.ok_or(Error::UnevenRuns)?));
            ahead.push(file.next().map_err(in_file(place))?);
        }
        let long = Vec::from_iter((0..ahead.len()).filter(|&place| ahead[place].is_some()));
        let mut record = self.record()?;
        if self.transciphered.is_some() && record.is_none() {
            return long.is_empty().then_some(()).ok_or(Error::UnevenRuns);
        }
        loop {
            run.transciphered = record.unwrap_or_default();
            take(run.clone())?;
            record = self.record()?;
            let mut go_on = Vec::from_iter(long.iter().map(|&place| ahead[place].is_some()));
            go_on.extend(self.transciphered.as_ref().map(|_| record.is_some()));
            match (go_on.contains(&true), go_on.contains(&false)) {
                (false, _) => return Ok(()),
                (true, true) => return Err(Error::UnevenRuns),
                (true, false) => {}
            }
            for &place in &long {
                let next = self.files[place].next().map_err(in_file(place))?;
                let words = std::mem::replace(&mut ahead[place], next);
                run.requests[place] = Arc::new(words.expect("all go on"));
            }
        }
    }

    /// The bits of a cipher's next record.
    fn record(&mut self) -> Result<Option<Vec<Value>>> {
        let Some((reader, record)) = &mut self.transciphered else {
            return Ok(None);
        };
        let bits = reader.read(*record).map_err(in_file(self.files.len()))?;
        match bits.len() / 8 {
            0 => Ok(None),
            left if left < *record => Err(Error::PartialRecord {
                left,
                record: *record,
            }),
            _ => Ok(Some(bits.into_iter().map(Value::from).collect())),
        }
    }
}

fn in_file(place: usize) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::Read(_) => error,
        _ => Error::InFile(place, error.into()),
    }
}

/// Each input comes from just one file, or else is its default.
fn routes(
    executable: &Executable,
    known: &Known,
    files: &[RequestReader<'_>],
) -> Result<Vec<Route>> {
    let (compiled, interface) = (&executable.compiled, &executable.protocol.interface);
    let mut is_default = vec![];
    for (input, &id) in interface.source().inputs().iter().enumerate() {
        let is_ciphers = interface.source().transciphered(id).is_some();
        let mut senders =
            (0..files.len()).filter(|&file| files[file].is_given[input] && !is_ciphers);
        is_default.push(match (senders.next(), senders.next()) {
            (Some(one), Some(other)) => {
                return Err(Error::Input(input, Fault::Doubled(one, other)));
            }
            (None, _) if !(is_ciphers || known.has_default[input]) => {
                return Err(Error::Input(input, Fault::Missing));
            }
            (sender, _) => sender.is_none(),
        });
    }
    let mut sent = vec![None; interface.inputs().len()];
    for (file, own) in files.iter().enumerate() {
        for (place, &digit) in own.carried.iter().enumerate() {
            sent[digit] = Some(Route::Sent {
                file,
                masks: own.masks,
                place,
            });
        }
    }
    let is_clear = interface.known_from(&is_default);
    let route = |(digit, place): (&Digit, &Option<usize>)| match *place {
        Some(place) if !is_clear[interface.inputs()[place].element as usize] => {
            sent[place].ok_or(Error::SplitInputs)
        }
        _ => Ok(Route::Clear(digit.encode_from(&known.excesses))),
    };
    compiled
        .graph()
        .inputs
        .iter()
        .zip(compiled.places())
        .map(route)
        .collect()
}
