//! From a thread's return addresses to the user's call into tfhe-rs.

use std::collections::HashMap;
use std::ffi::c_void;
use std::path::Path;
use std::sync::Arc;

/// A call into tfhe-rs. The line is empty without debug information.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Call {
    pub line: String,
    pub function: String,
    pub operation: String,
}

/// What lies between the top of a stack and the user's innermost frame.
#[derive(Clone, Default)]
pub struct Stack {
    pub call: Option<Call>,
    pub in_tfhe: bool,
    pub in_rayon: bool,
    /// The top runs a stolen task, which may belong to another call than the one below it.
    pub is_stealing: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    User,
    Tfhe,
    Rayon,
    Other,
}

struct Frame {
    owner: Owner,
    function: String,
    line: String,
}

/// The frames at each address, inlined ones first.
#[derive(Default)]
pub struct Symbols(HashMap<usize, Arc<[Frame]>>);

impl Symbols {
    pub fn read(&mut self, addresses: &[usize]) -> Stack {
        let (mut stack, mut operation) = (Stack::default(), None);
        for &address in addresses {
            let frames = self.0.entry(address).or_insert_with(|| frames_at(address));
            for (index, frame) in frames.iter().enumerate() {
                match frame.owner {
                    Owner::Tfhe => {
                        stack.in_tfhe = true;
                        operation = Some((frames.clone(), index));
                    }
                    Owner::Rayon => {
                        stack.in_rayon = true;
                        stack.is_stealing |= frame.function.starts_with("wait_until");
                    }
                    Owner::User => {
                        stack.call = Some(Call {
                            line: frame.line.clone(),
                            function: frame.function.clone(),
                            operation: operation
                                .map(|(all, at)| all[at].function.clone())
                                .unwrap_or_default(),
                        });
                        return stack;
                    }
                    Owner::Other => {}
                }
            }
        }
        stack
    }
}

fn frames_at(address: usize) -> Arc<[Frame]> {
    let mut frames = Vec::new();
    backtrace::resolve(address as *mut c_void, |symbol| {
        let name = symbol
            .name()
            .map(|name| format!("{name:#}"))
            .unwrap_or_default();
        let line = symbol.filename().zip(symbol.lineno()).map(|(file, line)| {
            let here = std::env::current_dir().unwrap_or_default();
            format!(
                "{}:{line}",
                file.strip_prefix(here).unwrap_or(file).display()
            )
        });
        frames.push(Frame {
            owner: symbol
                .filename()
                .map_or_else(|| owner_of_name(&name), owner_of_file),
            function: last_name(&name),
            line: line.unwrap_or_default(),
        });
    });
    frames.into()
}

/// Where Rust and cargo keep other people's code, and where ours is in a clone.
const NOT_THE_USERS: [&str; 8] = [
    "/rustc/",
    "/rustlib/",
    "/rust/deps/",
    "/registry/src/",
    "/git/checkouts/",
    "/vendor/",
    "native/hook/src/",
    "probes/writer/src/",
];

fn owner_of_file(file: &Path) -> Owner {
    let file = file.to_string_lossy();
    match NOT_THE_USERS
        .iter()
        .find_map(|place| file.split_once(place))
    {
        None if file.ends_with(".rs") => Owner::User,
        Some((_, rest)) if rest.contains("tfhe-1.") || rest.starts_with("tfhe/") => Owner::Tfhe,
        Some((_, rest)) if rest.contains("rayon") => Owner::Rayon,
        _ => Owner::Other,
    }
}

/// By the first crate in the name, as in `<&tfhe::FheUint<Id> as core::ops::Add>::add`.
fn owner_of_name(name: &str) -> Owner {
    let Some((start, _)) = name.split_once("::") else {
        return Owner::Other;
    };
    let is_in_a_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    match start
        .rsplit(|letter| !is_in_a_name(letter))
        .next()
        .unwrap_or_default()
    {
        "tfhe" => Owner::Tfhe,
        "rayon" | "rayon_core" => Owner::Rayon,
        "std" | "core" | "alloc" | "backtrace" | "itertools" | "either" | "__rustc" => Owner::Other,
        "orpheus_hook" | "orpheus_probe" | "crossbeam_deque" | "crossbeam_epoch" => Owner::Other,
        _ => Owner::User,
    }
}

/// A function's own name, without its path, its generics or its closures.
fn last_name(name: &str) -> String {
    let mut depth = 0;
    let outside = name
        .replace("->", "")
        .chars()
        .filter(|&letter| {
            depth += i32::from(letter == '<');
            let is_outside = depth == 0;
            depth -= i32::from(letter == '>');
            is_outside
        })
        .collect::<String>();
    let mut parts = outside.rsplit("::").filter(|part| !part.is_empty());
    let own = parts.clone().find(|part| !part.starts_with('{'));
    own.or(parts.next().map(|_| "a closure"))
        .unwrap_or_default()
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_their_owner_and_their_function() {
        for (name, owner, function) in [
            ("ledger::transfer::{{closure}}", Owner::User, "transfer"),
            (
                "<ledger::Account as core::ops::Add>::add",
                Owner::User,
                "add",
            ),
            (
                "<&mut tfhe::FheUint<Id> as core::ops::Mul<B>>::mul",
                Owner::Tfhe,
                "mul",
            ),
            (
                "tfhe::ops::<impl core::ops::Shl<fn() -> u8> for X>::shl::<my::T>",
                Owner::Tfhe,
                "shl",
            ),
            (
                "rayon_core::registry::WorkerThread::wait_until_cold",
                Owner::Rayon,
                "wait_until_cold",
            ),
            (
                "<F as core::ops::FnOnce<A>>::call_once",
                Owner::Other,
                "call_once",
            ),
            ("start_thread", Owner::Other, "start_thread"),
        ] {
            assert!(owner_of_name(name) == owner, "{name}");
            assert_eq!(last_name(name), function);
        }
    }

    #[test]
    fn a_project_that_is_named_like_a_library_is_still_the_user_s() {
        let owner = |file: &str| owner_of_file(file.as_ref());
        assert!(owner("/home/a/tfhe-1.8-rayon/src/main.rs") == Owner::User);
        assert!(owner("/home/a/.cargo/registry/src/x/tfhe-1.8.2/src/lib.rs") == Owner::Tfhe);
        assert!(owner("/home/a/tfhe-1.8/vendor/rayon-core/src/lib.rs") == Owner::Rayon);
        assert!(owner("./nptl/pthread_create.c") == Owner::Other);
    }
}
