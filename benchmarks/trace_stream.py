"""Time and memory to read a million probed ciphertexts, beside only receiving their bytes.

    python benchmarks/trace_stream.py [CIPHERTEXTS] [DIMENSION]

The trace comes through a pipe, so that it needs no disk: at the defaults it is 16 GB.
"""

import resource
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

import numpy as np

from orpheus.trace.format import CIPHERTEXT_HEADER, FILE_HEADER, MAGIC, RECORD_HEADER, VERSION, Kind
from orpheus.trace.reader import CHUNK_BYTES
from orpheus.trace.tally import tally_stream

BLOCK, PROBES, SIGMA = 1000, 4, 2.0**-15


def record(kind: Kind, payload: bytes) -> bytes:
    return RECORD_HEADER.pack(kind, len(payload)) + payload


def write_parts(folder: Path, dimension: int) -> None:
    """A trace's start, a block of real ciphertexts to repeat, and its end."""
    rng = np.random.default_rng(0)
    key = rng.integers(2, size=dimension, dtype=np.uint64)
    start = FILE_HEADER.pack(MAGIC, VERSION) + record(Kind.KEY, b"\0" + key.astype("<i2").tobytes())
    (folder / "start").write_bytes(start)
    with (folder / "block").open("wb") as block:
        for index in range(BLOCK):
            mask = rng.integers(2**64, size=dimension, dtype=np.uint64)
            body = (int(mask @ key) + round(rng.normal(0, SIGMA) * 2**64)) % 2**64
            header = CIPHERTEXT_HEADER.pack(dimension, 1, 32, 0, 0, 8, 1, 1, 0)
            description = header + str(index % PROBES).encode() + struct.pack("<QQ", 2**64 - 1, 0)
            block.write(
                record(Kind.CIPHERTEXT, description + mask.tobytes() + struct.pack("<Q", body))
            )
    (folder / "end").write_bytes(record(Kind.END, b""))


def seconds(folder: Path, count: int, consume: Callable[[IO[bytes], int], None]) -> float:
    started = time.perf_counter()
    parts = ["start", *["block"] * (count // BLOCK), "end"]
    with subprocess.Popen(["cat", *parts], cwd=folder, stdout=subprocess.PIPE) as source:
        assert source.stdout is not None
        consume(source.stdout, count)
    return time.perf_counter() - started


def receive(stream: IO[bytes], count: int) -> None:
    while stream.read(CHUNK_BYTES):
        pass


def analyse(stream: IO[bytes], count: int) -> None:
    tally = tally_stream(stream, "trace")
    assert tally.ciphertexts == count
    assert all(0.8 < probe.noise.sigma / SIGMA < 1.2 for probe in tally.probes.values())


def main(count: int = 1_000_000, dimension: int = 2048) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_parts(folder, dimension)
        for size in (count // 10, count):
            baseline, taken = seconds(folder, size, receive), seconds(folder, size, analyse)
            gigabytes = (folder / "block").stat().st_size * size / BLOCK / 1e9
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{size} ciphertexts, {gigabytes:.1f} GB: {taken:.1f} s, "
                f"{taken / baseline:.1f} times receiving alone; peak memory {peak:.0f} MiB"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
