"""Builds the Rust and C++ programs that tests run."""

import functools
import json
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent


@functools.cache
def _rust_programs():
    # The whole workspace, so that tfhe keeps the features it was first compiled with.
    build = [
        "cargo",
        "build",
        "--release",
        "--workspace",
        "--bins",
        "--examples",
        "--message-format=json",
    ]
    done = subprocess.run(build, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    messages = map(json.loads, done.stdout.splitlines())
    return {m["target"]["name"]: m["executable"] for m in messages if m.get("executable")}


def rust_program(name):
    return _rust_programs()[name]


def compile_cpp(source, output, *flags):
    strict = ["-std=c++17", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-pthread"]
    include = f"-I{ROOT / 'probes/include'}"
    subprocess.run(["c++", *strict, include, *flags, source, "-o", output], check=True)
    return str(output)


def heed_ctrl_c():
    """For `preexec_fn`: the children of a background job inherit SIGINT as ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
