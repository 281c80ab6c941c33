//! Whether this program has one of the calls that tfhe-rs refuses under a hook.
//!
//! They match on the key's variant and panic, before a hook could step in. Nothing in a key says
//! that they will be made: any key can generate random numbers. But the linker keeps a panic's
//! message only if the program can reach it, so the program's own file tells.

use std::sync::LazyLock;

use findshlibs::{IterationControl, Segment, SharedLibrary, TargetSharedLibrary};

use crate::Error;

/// The keys that a high-level server key holds beside the compute key.
#[derive(Clone, Copy)]
pub struct SideKeys {
    pub casting: bool,
    pub compression: bool,
    pub squashing: bool,
}

struct Calls {
    random: bool,
    casting: bool,
    expansion: bool,
    squashing: bool,
    wop_pbs: bool,
}

static CALLS: LazyLock<Result<Calls, String>> = LazyLock::new(|| {
    let program = own_file().ok_or("no loaded file holds this code")?;
    let bytes = std::fs::read(&program).map_err(|e| format!("{}: {e}", program.display()))?;
    // From tfhe 1.8.2. They are in capitals here, or each would find itself.
    let has = |words: &str| memchr::memmem::find(&bytes, words.to_lowercase().as_bytes()).is_some();
    Ok(Calls {
        random: has("ATOMIC PATTERN DOES NOT SUPPORT OPRF"),
        casting: has("ATOMIC PATTERN DOES NOT SUPPORT KEY SWITCHING"),
        expansion: has("THAT REQUIRES CASTING WITHOUT CASTING"),
        squashing: has("ATOMIC PATTERN BETWEEN NOISE SQUASHING KEY AND SERVER KEY"),
        wop_pbs: has("IS NOT SUPPORTED BY THE CHOSEN ATOMIC PATTERN"),
    })
});

/// The executable or the shared library that this code, and so tfhe-rs, is linked into.
fn own_file() -> Option<std::path::PathBuf> {
    let (address, mut found) = (findshlibs::Avma(own_file as *const () as usize), None);
    TargetSharedLibrary::each(|library| {
        if library
            .segments()
            .any(|s| s.is_load() && s.contains_avma(library, address))
        {
            found = Some(library.name().into());
            return IterationControl::Break;
        }
        IterationControl::Continue
    });
    found
}

pub fn refuse_calls_that_panic(side_keys: Option<SideKeys>) -> Result<(), Error> {
    let trouble = match &*CALLS {
        Ok(calls) => {
            // Expanding a list casts only with a casting key. Any other cast is a `KeySwitchingKey`'s.
            let may_cast = side_keys.is_none_or(|keys| keys.casting || !calls.expansion);
            let may_squash = side_keys.is_none_or(|keys| keys.squashing);
            let found = [
                (calls.random, "random generation"),
                (
                    calls.casting && may_cast,
                    "casting (a list's `expand`, or a `KeySwitchingKey`)",
                ),
                (calls.squashing && may_squash, "noise squashing"),
                (calls.wop_pbs, "the WoP bootstrap"),
            ];
            let names = Vec::from_iter(found.iter().filter(|call| call.0).map(|call| call.1));
            if names.is_empty() {
                return Ok(());
            }
            format!("this program has {}", names.join(" and "))
        }
        Err(reason) => format!(
            "this program cannot be read ({reason}), and may have casting or random generation"
        ),
    };
    Err(Error(format!(
        "{trouble}, which tfhe-rs runs only under a stock key. First write \
         `let (server_key, stock_key) = split(server_key)?;`, with `split` from this crate. Then give \
         those calls the stock key, as in `tfhe::with_server_key_as_context(stock_key.clone(), || ...)`"
    )))
}
