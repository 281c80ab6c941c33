//! A trace's file.

use std::ffi::c_int;
use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Once, PoisonError, Weak};

const MAGIC: &[u8] = b"\x89ORPH\r\n\x1a";
const VERSION: u32 = 2;
const MAX_RECORD: usize = 64 << 20;
const OWNER_ONLY: u32 = 0o600;

/// Each feature writes some of them.
#[allow(dead_code)]
pub enum Kind {
    Key = 1,
    Ciphertext = 2,
    Timing = 3,
    Note = 4,
    End = 5,
    Probe = 6,
    Errors = 7,
    Watch = 8,
    Site = 9,
    Bootstrap = 10,
}

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

/// A key in a static or a thread-local is never dropped, so these are finished at exit.
static OPEN: Mutex<Vec<Weak<Sink>>> = Mutex::new(Vec::new());

pub struct Sink(Mutex<Option<File>>);

impl Sink {
    pub fn open(path: &Path, appends: bool) -> Result<Arc<Self>, String> {
        static AT_EXIT: Once = Once::new();
        let file = open(path, appends)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        let sink = Arc::new(Self(Mutex::new(Some(file))));
        AT_EXIT.call_once(|| _ = atexit(finish_all));
        let mut open = lock(&OPEN);
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&sink));
        Ok(sink)
    }

    pub fn is_open(&self) -> bool {
        lock(&self.0).is_some()
    }

    /// Writes a record, or gives the trace up with the reason why there is none.
    ///
    /// A probe never stops its program. The missing end record tells the reader what happened.
    pub fn write(&self, kind: Kind, payload: Result<Vec<u8>, String>) {
        let record = payload.and_then(|payload| match payload.len() {
            size @ ..=MAX_RECORD => Ok([
                &(kind as u32).to_le_bytes()[..],
                &(size as u32).to_le_bytes(),
                &payload,
            ]
            .concat()),
            _ => Err("a record is over 64 MiB".into()),
        });
        let mut trace = lock(&self.0);
        let Some(file) = trace.as_mut() else { return };
        // Unbuffered, so that a crash loses at most the record being written.
        let written = record.and_then(|bytes| file.write_all(&bytes).map_err(|e| e.to_string()));
        if let Err(reason) = written {
            complain(&reason);
            *trace = None;
        }
    }

    fn finish(&self) {
        // Taken first, so that threads still running write nothing after the end.
        if let Some(mut file) = lock(&self.0).take() {
            let _ = file.write_all(&(Kind::End as u64).to_le_bytes());
        }
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        self.finish();
    }
}

extern "C" fn finish_all() {
    lock(&OPEN)
        .iter()
        .filter_map(Weak::upgrade)
        .for_each(|sink| sink.finish());
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the user asked for keys, ciphertexts and messages.
pub fn holds_secrets() -> bool {
    static ASKED: LazyLock<bool> = LazyLock::new(|| {
        std::env::var_os("ORPHEUS_TRACE_SECRETS").is_some_and(|value| value == "1")
    });
    *ASKED
}

pub fn complain(reason: &str) {
    let _ = writeln!(io::stderr(), "orpheus-probe: {reason}; tracing stops here");
}

/// A text after its length.
pub fn named(text: &str) -> Result<Vec<u8>, String> {
    let length = u8::try_from(text.len()).map_err(|_| format!("{text:?} is over 255 bytes"))?;
    Ok([&[length], text.as_bytes()].concat())
}

pub fn note(name: &str, text: &str) -> Result<Vec<u8>, String> {
    Ok([&named(name)?, &named(text)?[1..]].concat())
}

fn open(path: &Path, appends: bool) -> io::Result<File> {
    let mut file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(OWNER_ONLY)
        .open(path)?;
    if file.metadata()?.is_file() {
        file.try_lock()
            .map_err(|_| io::Error::other("another process or key is writing it"))?;
        let mut start = Vec::new();
        File::open(path)?
            .take(MAGIC.len() as u64)
            .read_to_end(&mut start)?;
        if !MAGIC.starts_with(&start) {
            return Err(io::Error::other("it exists and is not a trace"));
        }
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
        if !appends {
            file.set_len(0)?;
        }
    }
    file.write_all(&[MAGIC, &VERSION.to_le_bytes()].concat())?;
    Ok(file)
}
