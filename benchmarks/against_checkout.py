"""The runtime's speed against another checkout of ORPHEUS, whose extension is built.

    python benchmarks/against_checkout.py FOLDER [ROUNDS]

The other checkout makes every key, program and input, so this also shows that its files run here.
The two then run at once on one core, where they take turns every few milliseconds, so the machine's
drift slows them alike. Each figure is the median ratio of their processor times.
The first is for a stock bootstrap, which compares the two builds if the checkouts differ in that.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from orpheus import _native, aes, program, stream
from orpheus.kernel import DEFAULT_SET
from orpheus.libraries.tfhe_formats import shipped_set

ROOT = Path(__file__).resolve().parent.parent
KEY, IV, DATA = bytes(range(16)), bytes(range(16, 32)), b"Hello, Eurydice."
OUTPUT = f"out-{os.getpid()}"
STOCK = "stock bootstrap"
CIPHERS = ("aes-cbs-128", "hippogryph-128", "kreyvium-128", "transistor-128")
#: Each with its method, and how many runs take a second or two.
PROGRAMS = {"compare.v": ("gadgets", 8), "digits.py": ("selectors", 1)}


def make(name: str) -> None:
    if name in PROGRAMS:
        source, (method, runs) = ROOT / "examples/programs" / name, PROGRAMS[name]
        compiled = program.compile_program(source, methods=[method]).compiled
        compiled.write("program.json")
        inputs = [compiled.program.random_inputs(seed) for seed in range(runs)]
        program.Client.generate(compiled, "client", "server").encrypt(inputs, "in")
    elif name in CIPHERS[:2]:
        aes.Client.generate(name, "client", "server").encrypt_key(KEY, "key")
        Path("in").write_bytes(DATA)
    else:
        stream.Client.generate(name, "client", "server").encrypt_key(KEY, "key", iv=IV)
        Path("data").write_bytes(DATA)
        stream.encrypt(name.removesuffix("-128"), KEY, IV, "data", "in")


def load(name: str) -> Callable[[], object]:
    """What is timed, with its keys in memory."""
    if name == STOCK:
        stopwatch = _native.ShortintStopwatch([json.dumps(shipped_set(DEFAULT_SET))])
        return lambda: [stopwatch.bootstrap_ms(0) for _ in range(100)]
    if name in PROGRAMS:
        server = program.Server(program.Compiled.read("program.json"), "server", threads=1)
        return lambda: server.evaluate("in", OUTPUT)
    cipher = (aes.Server if name in CIPHERS[:2] else stream.Server)("server", "key", threads=1)
    return lambda: cipher.transcipher(IV, "in", OUTPUT)


def result(name: str) -> object:
    if name == STOCK:
        return None
    if name in PROGRAMS:
        return program.Client(program.Compiled.read("program.json"), "client").decrypt(OUTPUT)
    aes.Client("client").decrypt(OUTPUT, f"{OUTPUT}.plain")
    return Path(f"{OUTPUT}.plain").read_bytes()


def serve(name: str) -> None:
    """Runs once for each line of its input, and prints the seconds and the decrypted result."""
    if name != STOCK and not Path("in").exists():
        make(name)
    run = load(name)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for _ in sys.stdin:
        start = time.process_time()
        run()
        print(time.process_time() - start, result(name), flush=True)


def compare(name: str, other: Path, rounds: int) -> None:
    def timed(*workers: subprocess.Popen[str]) -> list[list[str]]:
        for worker in workers:
            print(file=worker.stdin, flush=True)
        return [each.stdout.readline().split(maxsplit=1) for each in workers if each.stdout]

    with tempfile.TemporaryDirectory() as folder:
        workers = []
        for checkout in (other, ROOT):
            command, pipe = (
                [sys.executable, str(Path(__file__).resolve()), "--serve", name],
                subprocess.PIPE,
            )
            env = os.environ | {"PYTHONPATH": str(checkout)}
            workers.append(
                subprocess.Popen(command, cwd=folder, env=env, stdin=pipe, stdout=pipe, text=True)
            )
            # The first run loads keys, and does what a cipher does once for each key.
            timed(workers[-1])
        ratios = []
        for _ in range(rounds):
            (theirs, expected), (ours, found) = timed(*workers)
            if found != expected:
                sys.exit(f"{name} gives another result")
            ratios.append(float(ours) / float(theirs))
        for worker in workers:
            worker.communicate()
    spread = f"{min(ratios):.3f} to {max(ratios):.3f}"
    print(f"{name}: {statistics.median(ratios):.3f} times the other's time ({spread})", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--serve", job]:
            serve(job)
        case [checkout, *count]:
            for job in (STOCK, *CIPHERS, *PROGRAMS):
                compare(job, Path(checkout).resolve(), int(count[0]) if count else 3)
        case _:
            sys.exit(__doc__)
