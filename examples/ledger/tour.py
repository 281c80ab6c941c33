"""Runs the ledger's service and its client in two folders, and checks each call against the clear.

Half-way, the service gets a new version of the program. The client changes nothing.
"""

import argparse
import random
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from client import Ledger

HERE = Path(__file__).resolve().parent
FEE, FREE_FROM = 3, 5000
#: Each thread has accounts of its own, so that the clear ledger needs no order between threads.
THREADS, ACCOUNTS = 4, 3


def orpheus(folder: Path, *words: object) -> None:
    command = [Path(sys.executable).with_name("orpheus"), "program", *map(str, words)]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def service(folder: Path) -> Iterator[int]:
    """It listens on this machine alone, at the port that is given back."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        descriptor, port = listening.fileno(), listening.getsockname()[1]
        options = ["--app-dir", str(HERE), "--fd", str(descriptor), "--log-level", "warning"]
        command = [sys.executable, "-m", "uvicorn", "service:app", *options]
        process = subprocess.Popen(command, cwd=folder, pass_fds=[descriptor])
    try:
        yield port
    finally:
        process.terminate()
        process.wait()


def check(found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"the service gives {found}, and the clear ledger {expected}")


def make_calls(ledger: Ledger, clear: dict[str, int], count: int, is_upgraded: bool) -> None:
    draw = random.Random(f"{clear} {is_upgraded}")
    for name in clear:
        ledger.open(name)
    for _ in range(count):
        (one, other), amount = draw.sample(list(clear), 2), draw.randint(100, 10_000)
        if draw.random() < 0.3:
            ledger.deposit(one, amount)
            clear[one] += amount - (0 if is_upgraded and amount >= FREE_FROM else FEE)
        else:
            check(ledger.transfer(one, other, amount), is_done := amount <= clear[one])
            clear[one] -= amount * is_done
            clear[other] += amount * is_done
        check(ledger.balance(one), clear[one])
    check({name: ledger.balance(name) for name in clear}, clear)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000, help="deposits and transfers")
    each = -(-parser.parse_args().calls // (2 * THREADS))
    books = [{f"{thread}-{at}": 0 for at in range(ACCOUNTS)} for thread in range(THREADS)]
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        server, client = Path(theirs), Path(ours)
        compiling = "compile", HERE / "ledger.py", "--output", "ledger.json"
        orpheus(server, *compiling)
        orpheus(server, "client", "ledger.json", "--output", client / "ledger-client.json")
        orpheus(client, "keygen", "ledger-client.json")
        shutil.move(client / "program-server.key", server)
        for is_upgraded in (False, True):
            if is_upgraded:
                orpheus(server, *compiling, "--keep", "ledger.json", f"--arg=free_from={FREE_FROM}")
            with service(server) as port, ThreadPoolExecutor(THREADS) as threads:
                ledger = Ledger("127.0.0.1", port, client)
                for done in [
                    threads.submit(make_calls, ledger, b, each, is_upgraded) for b in books
                ]:
                    done.result()
    print(f"{2 * THREADS * each} calls, and the balance after each, agree with the clear ledger.")


if __name__ == "__main__":
    main()
