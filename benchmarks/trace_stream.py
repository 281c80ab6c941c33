"""Time and memory to read a million watched bootstraps, beside only splitting their records.

python benchmarks/trace_stream.py [BOOTSTRAPS]
"""

import resource
import struct
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from orpheus.trace.format import BOOTSTRAP, FILE_HEADER, MAGIC, RECORD_HEADER, VERSIONS, Kind
from orpheus.trace.tally import tally_file

BLOCK, SIGMA = 10_000, 2.0**-10


def record(kind: Kind, payload: bytes) -> bytes:
    return RECORD_HEADER.pack(kind, len(payload)) + payload


def write(path: Path, count: int) -> None:
    rng, block = np.random.default_rng(0), np.ones(BLOCK, BOOTSTRAP)
    block["fault"], block["level"] = 0, rng.integers(1, 6, BLOCK)
    with path.open("wb") as file:
        file.write(FILE_HEADER.pack(MAGIC, VERSIONS[-1]))
        file.write(record(Kind.WATCH, struct.pack("<QQQ", 32, 4096, 5)))
        for first in range(0, count, BLOCK):
            block["start"] = first + np.arange(BLOCK)
            block["input_error"], block["rotation_error"] = rng.normal(0, SIGMA, (2, BLOCK))
            file.writelines(record(Kind.BOOTSTRAP, each.tobytes()) for each in block)
        file.write(record(Kind.END, b""))


def split(path: Path) -> None:
    with path.open("rb") as file:
        file.read(FILE_HEADER.size)
        while header := file.read(RECORD_HEADER.size):
            file.read(RECORD_HEADER.unpack(header)[1])


def main(count: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for size in (count // 10, count):
            write(path := Path(folder, "trace"), size)
            start = time.process_time()
            split(path)
            middle, tally = time.process_time(), tally_file(path)
            taken = time.process_time() - middle
            assert tally.ciphertexts == size
            assert all(0.9 < probe.noise.sigma / SIGMA < 1.1 for probe in tally.probes.values())
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(
                f"{size} bootstraps, {path.stat().st_size / 1e6:.0f} MB: {taken:.1f} s, "
                f"{taken / (middle - start):.1f} times splitting alone; peak memory {peak:.0f} MiB"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
