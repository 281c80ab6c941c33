//! Which of the user's calls a bootstrap belongs to.
//!
//! Most bootstraps run on a rayon worker, whose stack ends in rayon. The call is then on the stack
//! of another thread, which waits for it. With several such threads, it is one of their calls.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Mutex};

use super::stack::{Call, Stack, Symbols};
use super::threads::{self, Thread};
use crate::sink::{Kind, Sink, lock, named};

/// The numbers that stand for no call, and for calls at once that are not listed.
const UNKNOWN: u32 = 0;
const SEVERAL: u32 = 1;
/// The reader's limits.
const MAX_SITES: usize = 65_000;
const MAX_CALLS: usize = 16;

pub type Callers = Arc<BTreeSet<Call>>;

/// What is known of the process's threads.
#[derive(Default)]
struct Process {
    symbols: Symbols,
    /// The threads that are in a bootstrap. They have read their own stacks.
    inside: HashMap<Thread, Stack>,
    /// rayon's threads, which mostly wait with no call of the user's.
    workers: BTreeSet<Thread>,
    sampler: threads::Sampler,
}

static PROCESS: LazyLock<Mutex<Process>> = LazyLock::new(Mutex::default);

thread_local! {
    /// Those of the bootstrap that this thread is in. The tasks that it starts from there to fill a
    /// batch come from the same call.
    static CURRENT: RefCell<Option<Callers>> = const { RefCell::new(None) };
}

impl Process {
    fn callers(&mut self, own: &Stack) -> BTreeSet<Call> {
        if !own.is_stealing {
            return own.call.clone().into_iter().collect();
        }
        let alive = self.sampler.threads();
        self.workers.retain(|worker| alive.contains(worker));
        let (workers, others): (Vec<_>, Vec<_>) =
            alive.into_iter().partition(|t| self.workers.contains(t));
        let mut stacks = Vec::from_iter(self.inside.values().cloned());
        for threads in [others, workers] {
            for thread in threads
                .into_iter()
                .filter(|thread| !self.inside.contains_key(thread))
            {
                let stack = self.symbols.read(self.sampler.addresses(thread));
                if stack.is_stealing {
                    self.workers.insert(thread);
                }
                stacks.push(stack);
            }
            stacks.retain(|stack| stack.in_rayon && stack.call.is_some());
            if stacks.iter().any(|stack| stack.in_tfhe) {
                stacks.retain(|stack| stack.in_tfhe);
                break;
            }
        }
        // If none is in tfhe-rs, its frames were inlined into the user's.
        stacks.into_iter().filter_map(|stack| stack.call).collect()
    }
}

/// Takes a thread out of its bootstrap, after a panic too.
struct Inside(Thread);

impl Drop for Inside {
    fn drop(&mut self) {
        lock(&PROCESS).inside.remove(&self.0);
        CURRENT.set(None);
    }
}

/// The number that a trace gives to each set of calls.
#[derive(Default)]
pub struct Sites(Mutex<HashMap<Callers, u32>>);

impl Sites {
    /// Runs a bootstrap, and gives the calls that may have asked for it.
    pub fn around<T>(&self, run: impl FnOnce() -> T) -> (Callers, T) {
        if let Some(callers) = CURRENT.with_borrow(Clone::clone) {
            return (callers, run());
        }
        let mut addresses = Vec::new();
        backtrace::trace(|frame| {
            addresses.push(frame.ip() as usize);
            true
        });
        let inside = Inside(threads::current());
        let callers = {
            let mut process = lock(&PROCESS);
            let own = process.symbols.read(&addresses);
            process.inside.insert(inside.0, own.clone());
            if own.is_stealing {
                process.workers.insert(inside.0);
            }
            Arc::new(process.callers(&own))
        };
        CURRENT.set(Some(callers.clone()));
        (callers, run())
    }

    /// Concurrent calls meet in too many ways to list, so they are listed only for a wrong bootstrap.
    pub fn number(&self, callers: &Callers, is_wrong: bool, sink: &Sink) -> u32 {
        let mut numbers = lock(&self.0);
        match (callers.len(), numbers.get(callers)) {
            (0, _) => return UNKNOWN,
            (count, _) if count > MAX_CALLS || (count > 1 && !is_wrong) => return SEVERAL,
            (_, Some(&number)) => return number,
            _ if numbers.len() >= MAX_SITES => return UNKNOWN,
            _ => {}
        }
        let number = SEVERAL + 1 + numbers.len() as u32;
        numbers.insert(callers.clone(), number);
        let texts = callers
            .iter()
            .flat_map(|call| [&call.line, &call.function, &call.operation]);
        let texts: Result<Vec<_>, _> = texts.map(|text| named(&printable_end(text))).collect();
        sink.write(
            Kind::Site,
            texts.map(|texts| [&number.to_le_bytes(), &texts.concat()[..]].concat()),
        );
        number
    }
}

/// As much of its end as a record holds, with nothing that a terminal would act on.
fn printable_end(text: &str) -> String {
    let end = text[text.ceil_char_boundary(text.len().saturating_sub(255))..].chars();
    end.map(|letter| {
        if letter.is_alphanumeric() || letter.is_ascii_graphic() || letter == ' ' {
            letter
        } else {
            '?'
        }
    })
    .collect()
}
