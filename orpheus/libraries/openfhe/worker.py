"""Runs gates on OpenFHE: one JSON request on standard input, one answer on standard output.

It is started as a script by the interpreter that has the `openfhe` package, so it imports nothing
of ORPHEUS. That package has no accessors for a key's or a ciphertext's numbers, and takes only
named sets, so all three go through its JSON files.
"""

import importlib
import json
import random
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

openfhe: Any = None
GATES: dict[int, dict[str, Callable[[list[int]], object]]] = {
    2: {
        "AND": all,
        "OR": any,
        "NAND": lambda bits: not all(bits),
        "NOR": lambda bits: not any(bits),
        "XOR": lambda bits: sum(bits) == 1,
        "XNOR": lambda bits: sum(bits) != 1,
    },
    3: {"AND3": all, "OR3": any},
    4: {"AND4": all, "OR4": any},
}
#: The working directory is a private folder.
FILE = Path("object.json")


def as_json(thing: Any) -> Any:
    openfhe.SerializeToFile(str(FILE), thing, openfhe.JSON)
    return json.loads(FILE.read_text())


def loaded(reader: Callable[[str, Any], tuple[Any, bool]], tree: Any) -> Any:
    FILE.write_text(json.dumps(tree))
    thing, is_read = reader(str(FILE), openfhe.JSON)
    if not is_read:
        raise ValueError("OpenFHE could not read the file")
    return thing


class Circuit:
    """Random gates under fresh keys, each fed by the outputs of earlier ones."""

    def __init__(self, context: Any, inputs: int, takes_copies: bool, seed: int) -> None:
        self.context, self.inputs, self.random = context, inputs, random.Random(seed)
        self.takes_copies = takes_copies
        self.key = context.KeyGen()
        context.BTKeyGen(self.key)
        secret = as_json(self.key)["value0"]["ptr_wrapper"]["data"]["s"]
        self.secret = [_centered(value, secret["m"]["v"]) for value in secret["v"]]
        self.latest = [deque((self.fresh(bit) for _ in range(inputs)), inputs) for bit in (0, 1)]
        self.seen: dict[str, Any] = {"ms": [], "errors": [], "wrong": 0}

    def fresh(self, bit: int) -> Any:
        return self.context.Encrypt(self.key, bit, openfhe.SMALL_DIM, 2 * self.inputs)

    def evaluate(self, gate: str, operands: list[Any]) -> Any:
        given = operands if self.inputs == 2 else [operands]
        return self.context.EvalBinGate(getattr(openfhe.BINGATE, gate), *given)

    def decrypt(self, ciphertext: Any) -> int:
        return int(self.context.Decrypt(self.key, ciphertext, 2 * self.inputs))

    def step(self) -> None:
        gate, function = self.random.choice(list(GATES[self.inputs].items()))
        bits = [self.random.getrandbits(1) for _ in range(self.inputs)]
        operands = [self.latest[bit][place] for place, bit in enumerate(bits)]
        if self.takes_copies and len(self.seen["ms"]) % 2:
            # The worst case: the errors add up, where those of independent inputs partly cancel.
            negated = self.context.EvalNOT(operands[0])
            bits, operands = bits[:1] * self.inputs, [self.context.EvalNOT(negated) for _ in bits]
        started = time.perf_counter()
        result = self.evaluate(gate, operands)
        self.seen["ms"].append(1e3 * (time.perf_counter() - started))
        self.seen["wrong"] += self.decrypt(result) != bool(function(bits))
        # A wrong gate still gives a clean bit, which is filed under what it really is.
        errors = [_centered(self.phase(result) - bit / (2 * self.inputs), 1) for bit in (0, 1)]
        bit = int(abs(errors[1]) < abs(errors[0]))
        self.seen["errors"].append(errors[bit])
        self.latest[bit].append(result)

    def phase(self, ciphertext: Any) -> float:
        numbers = as_json(ciphertext)["value0"]["ptr_wrapper"]["data"]
        modulus = numbers["a"]["m"]["v"]
        masked = sum(a * s for a, s in zip(numbers["a"]["v"], self.secret, strict=True))
        return float((numbers["b"]["v"] - masked) % modulus / modulus)

    def answers(self, gate: str, bodies: Iterable[int]) -> list[int]:
        """The gate's output on inputs without a mask. The first has each of these bodies.

        The others are copies of it, or else zero.
        """
        tree, found = as_json(self.fresh(0)), []
        numbers = tree["value0"]["ptr_wrapper"]["data"]
        numbers["a"]["v"] = [0] * len(self.secret)
        for body in bodies:
            operands = []
            for numbers["b"]["v"] in [body] + [body * self.takes_copies] * (self.inputs - 1):
                operands.append(loaded(openfhe.DeserializeLWECiphertext, tree))
            found.append(self.decrypt(self.evaluate(gate, operands)))
        return found


def _centered(value: Any, modulus: int) -> Any:
    return value - modulus * round(value / modulus)


def _circuit(tree: Any, inputs: int, takes_copies: bool = False, *, seed: int = 0) -> Circuit:
    context = loaded(openfhe.DeserializeBinFHECryptoContext, tree)
    return Circuit(context, inputs, takes_copies, seed)


def gates(circuits: list[list[Any]], count: int, seed: int, burst: int) -> list[Any]:
    """Each circuit is the arguments of `_circuit`. They alternate, `burst` gates at a time."""
    running = [_circuit(*each, seed=seed) for each in circuits]
    for done in range(0, count, burst):
        for circuit in running:
            for _ in range(min(burst, count - done)):
                circuit.step()
    return [circuit.seen for circuit in running]


def windows(
    tree: Any, inputs: int, bodies: dict[str, list[int]], takes_copies: bool = False
) -> dict[str, list[int]]:
    circuit = _circuit(tree, inputs, takes_copies)
    return {gate: circuit.answers(gate, own) for gate, own in bodies.items()}


def named(sets: list[tuple[str, int, str]]) -> list[Any]:
    """The context of each (name, place in OpenFHE's list, method)."""
    trees = []
    for name, place, method in sets:
        # The Python package has names for only some of the sets.
        if int(openfhe.BINFHE_PARAMSET.__members__.get(name, place)) != place:
            raise ValueError(f"{name} is not set number {place}")
        context = openfhe.BinFHEContext()
        context.GenerateBinFHEContext(openfhe.BINFHE_PARAMSET(place), getattr(openfhe, method))
        trees.append(as_json(context))
    return trees


def version() -> str:
    return str(openfhe.__version__)


if __name__ == "__main__":
    # This folder is first on the path, and one of its modules might hide another.
    del sys.path[0]
    openfhe = importlib.import_module("openfhe")
    request = json.load(sys.stdin)
    jobs: list[Callable[..., Any]] = [gates, windows, named, version]
    job = next(each for each in jobs if each.__name__ == request["job"])
    json.dump(job(**request["arguments"]), sys.stdout)
