//! Tells the module which tfhe-rs it is built on, and how. For a wheel, also copies the shipped
//! patterns, programs, models and datasets to where maturin puts them, as `orpheus/bundled`. At the
//! wheel's top level they would collide with other packages.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const WORKSPACE: &str = "../..";
const SHIPPED: [&str; 13] = [
    "patterns",
    "programs",
    "models/aes",
    "models/stream",
    "models/security",
    "models/security.json",
    "models/openfhe/reference",
    "models/orpheus/reference",
    "models/tfhe-rs/reference",
    "datasets/openfhe/reference",
    "datasets/orpheus/reference",
    "datasets/security",
    "datasets/tfhe-rs/reference",
];

fn main() -> io::Result<()> {
    println!("cargo::rustc-env=TFHE_VERSION={}", locked_tfhe_version()?);
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("set by cargo"));
    let build = if is_tuned(&out) { "tuned" } else { "portable" };
    println!("cargo::rustc-env=BUILD={build}");
    // maturin sets this. A plain cargo build makes no wheel, and need not follow the data.
    println!("cargo::rerun-if-env-changed=PYO3_BUILD_EXTENSION_MODULE");
    if env::var_os("PYO3_BUILD_EXTENSION_MODULE").is_none() {
        return Ok(());
    }
    let bundled = out.join("bundled");
    if bundled.exists() {
        fs::remove_dir_all(&bundled)?;
    }
    for path in SHIPPED {
        let source = Path::new(WORKSPACE).join(path);
        println!("cargo::rerun-if-changed={}", source.display());
        copy(&source, &bundled.join(path))?;
    }
    Ok(())
}

/// Whether this is the profile `tuned`, compiled for this processor. Cargo tells a build script
/// neither its LTO nor its profile's name, but `out` lies in `PROFILE/build`.
fn is_tuned(out: &Path) -> bool {
    let scripts = out.ancestors().find(|folder| folder.ends_with("build"));
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let last_cpu = flags.rsplit_once("target-cpu=").map(|(_, rest)| rest);
    scripts.is_some_and(|folder| folder.ends_with("tuned/build"))
        && last_cpu.is_some_and(|rest| rest.split('\x1f').next() == Some("native"))
}

/// tfhe-rs does not export its version, so it is read from the lock file.
fn locked_tfhe_version() -> io::Result<String> {
    let path = Path::new(WORKSPACE).join("Cargo.lock");
    println!("cargo::rerun-if-changed={}", path.display());
    let lock = fs::read_to_string(path)?;
    let mut entry = lock.lines().skip_while(|&line| line != r#"name = "tfhe""#);
    let version = entry
        .nth(1)
        .and_then(|line| line.strip_prefix("version = "));
    let version = version.ok_or_else(|| io::Error::other("Cargo.lock has no version of tfhe"))?;
    Ok(version.trim_matches('"').into())
}

fn copy(source: &Path, target: &Path) -> io::Result<()> {
    if source.is_dir() {
        for entry in fs::read_dir(source)? {
            let name = entry?.file_name();
            copy(&source.join(&name), &target.join(&name))?;
        }
    } else if source
        .extension()
        .is_some_and(|kind| kind == "py" || kind == "json" || kind == "csv")
    {
        fs::create_dir_all(target.parent().expect("a file inside `bundled`"))?;
        fs::copy(source, target)?;
    }
    Ok(())
}
