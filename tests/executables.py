"""Builds the Rust and C++ programs that tests run."""

import functools
import json
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent


@functools.cache
def _artifacts():
    # The whole workspace, so that tfhe keeps the features it was first compiled with. Only bins and
    # examples, so that the binding is not compiled again.
    build = ["cargo", "build", "--release", "--workspace", "--bins", "--examples"]
    done = subprocess.check_output([*build, "--message-format=json"], cwd=ROOT, text=True)
    return [message for message in map(json.loads, done.splitlines()) if "target" in message]


def rust_program(name):
    return {m["target"]["name"]: m["executable"] for m in _artifacts() if m.get("executable")}[name]


def rust_library(name):
    files = (f for m in _artifacts() if m["target"]["name"] == name for f in m.get("filenames", []))
    return Path(next(file for file in files if file.endswith(".rlib")))


def compile_cpp(source, output, *flags):
    strict = ["-std=c++17", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-pthread"]
    include = f"-I{ROOT / 'probes/include'}"
    subprocess.run(["c++", *strict, include, *flags, source, "-o", output], check=True)
    return str(output)


def heed_ctrl_c():
    """For `preexec_fn`: the children of a background job inherit SIGINT as ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
