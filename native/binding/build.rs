//! Tells the module which tfhe-rs it is built on. For a wheel, also copies the shipped patterns,
//! programs, models and datasets to where maturin puts them, as `orpheus/bundled`. At the wheel's top
//! level they would collide with other packages.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const WORKSPACE: &str = "../..";
const SHIPPED: [&str; 15] = [
    "patterns",
    "programs",
    "models/aes",
    "models/stream",
    "models/security",
    "models/security.json",
    "models/openfhe/reference",
    "models/orpheus/reference",
    "models/tfhe-rs/reference",
    "models/tfhe-rs/zen5",
    "datasets/openfhe/reference",
    "datasets/orpheus/reference",
    "datasets/security",
    "datasets/tfhe-rs/reference",
    "datasets/tfhe-rs/zen5",
];

fn main() -> io::Result<()> {
    println!("cargo::rustc-env=TFHE_VERSION={}", locked_tfhe_version()?);
    // maturin sets this. A plain cargo build makes no wheel, and need not follow the data.
    println!("cargo::rerun-if-env-changed=PYO3_BUILD_EXTENSION_MODULE");
    if env::var_os("PYO3_BUILD_EXTENSION_MODULE").is_none() {
        return Ok(());
    }
    let bundled = PathBuf::from(env::var_os("OUT_DIR").expect("set by cargo")).join("bundled");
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
