//! The process's one trace file.

use std::ffi::c_int;
use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

const MAGIC: &[u8] = b"\x89ORPH\r\n\x1a";
const VERSION: u32 = 1;
const RECORD_LIMIT: usize = 64 << 20;
const OWNER_ONLY: u32 = 0o600;

pub enum Kind {
    Key = 1,
    Ciphertext = 2,
    Timing = 3,
    Note = 4,
    End = 5,
}

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

static TRACE: LazyLock<Mutex<Option<File>>> = LazyLock::new(|| {
    let path = std::env::var_os("ORPHEUS_TRACE").filter(|path| !path.is_empty());
    Mutex::new(path.and_then(|path| {
        open(path.as_ref())
            .inspect_err(|error| complain(&format!("cannot write {}: {error}", path.display())))
            .ok()
    }))
});

fn trace() -> MutexGuard<'static, Option<File>> {
    TRACE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_open() -> bool {
    trace().is_some()
}

/// Writes a record, or gives the trace up with the reason why there is none.
///
/// A probe never stops its program. The missing end record tells the reader what happened.
pub fn write(kind: Kind, payload: Result<Vec<u8>, String>) {
    let record = payload.and_then(|payload| match payload.len() {
        size @ ..=RECORD_LIMIT => Ok([
            &(kind as u32).to_le_bytes()[..],
            &(size as u32).to_le_bytes(),
            &payload,
        ]
        .concat()),
        _ => Err("a record is over 64 MiB".into()),
    });
    let mut trace = trace();
    let Some(file) = trace.as_mut() else { return };
    // Unbuffered, so that a crash loses at most the record being written.
    let written = record.and_then(|bytes| file.write_all(&bytes).map_err(|e| e.to_string()));
    if let Err(reason) = written {
        complain(&reason);
        *trace = None;
    }
}

fn complain(reason: &str) {
    let _ = writeln!(io::stderr(), "orpheus-probe: {reason}; tracing stops here");
}

fn open(path: &Path) -> io::Result<File> {
    let mut file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(OWNER_ONLY)
        .open(path)?;
    if file.metadata()?.is_file() {
        file.try_lock()
            .map_err(|_| io::Error::other("another process is writing it"))?;
        let mut start = Vec::new();
        File::open(path)?
            .take(MAGIC.len() as u64)
            .read_to_end(&mut start)?;
        if !MAGIC.starts_with(&start) {
            return Err(io::Error::other("it exists and is not a trace"));
        }
        file.set_permissions(Permissions::from_mode(OWNER_ONLY))?;
        if std::env::var_os("ORPHEUS_TRACE_APPEND").is_none_or(|value| value != "1") {
            file.set_len(0)?;
        }
    }
    file.write_all(&[MAGIC, &VERSION.to_le_bytes()].concat())?;
    atexit(finish);
    Ok(file)
}

extern "C" fn finish() {
    // Taken first, so that threads still running write nothing after the end.
    if let Some(mut file) = trace().take() {
        let _ = file.write_all(&(Kind::End as u64).to_le_bytes());
    }
}
