"""Concrete's side of `program_race.py`. It runs in Concrete's own environment, and prints JSON.

TWIN is a file with SAMPLES, a list of inputs from which Concrete takes its ranges, and VARIANTS.
Each of those is a spelling: a function, what encodes its inputs, and what decodes its results.

    TWIN                          the names of the spellings
    TWIN SPELLING                 a line for each set of options that is tried
    TWIN SPELLING OPTIONS INPUTS  once the keys are made, a line; then a run for each line it reads
"""

import importlib
import inspect
import json
import os
import runpy
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy as np

# Only Concrete's convolutions need PyTorch.
if find_spec("torch") is None:
    sys.modules["torch"] = MagicMock()
fhe = importlib.import_module("concrete.fhe")

FIXED = {
    "p_error": 2.0**-128,
    "global_p_error": None,
    "loop_parallelize": False,
    "dump_artifacts_on_unexpected_failures": False,
}
#: Each option, the operations that it bears on, and its values.
OPTIONS: list[tuple[str, list[str], list[Any]]] = [
    ("comparison_strategy_preference", ["equal", "less", "greater"], list(fhe.ComparisonStrategy)),
    ("bitwise_strategy_preference", ["bitwise"], list(fhe.BitwiseStrategy)),
    ("min_max_strategy_preference", ["minimum", "maximum"], list(fhe.MinMaxStrategy)),
    ("multivariate_strategy_preference", ["<lambda>"], list(fhe.MultivariateStrategy)),
    ("relu_on_bits_chunk_size", ["relu"], [1, 2, 4]),
    ("if_then_else_chunk_size", ["where"], [1, 2, 4]),
    ("optimize_tlu_based_on_original_bit_width", [""], [True]),
    ("multi_parameter_strategy", [""], ["precision_and_norm2"]),
]


def say(answer: object) -> None:
    print(json.dumps(answer), flush=True)


def several(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def encoded(spelling: Any, inputs: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(np.array(x) if np.ndim(x) else x for x in spelling.encode(**inputs))


def circuit_of(spelling: Any, samples: list[dict[str, Any]], options: dict[str, Any]) -> Any:
    statuses = dict.fromkeys(inspect.signature(spelling.function).parameters, "encrypted")
    inputset = [encoded(spelling, sample) for sample in samples]
    return fhe.Compiler(spelling.function, statuses).compile(inputset, **FIXED, **options)


def survey(spelling: Any, samples: list[dict[str, Any]]) -> None:
    """One option after another, keeping the value that Concrete's own estimate likes best."""
    found: list[tuple[float, dict[str, Any], str]] = []

    def attempt(options: dict[str, Any]) -> None:
        try:
            circuit = circuit_of(spelling, samples, options)
        except (RuntimeError, ValueError, MemoryError):
            return
        found.append((circuit.complexity, options, str(circuit)))
        key_bytes = circuit.size_of_bootstrap_keys + circuit.size_of_keyswitch_keys
        figures = {"key_bytes": key_bytes, "bootstraps": circuit.programmable_bootstrap_count}
        say({"options": options, "complexity": circuit.complexity, **figures})
        circuit.cleanup()

    attempt({})
    for option, operations, values in OPTIONS:
        _, best, text = min(found, key=lambda each: each[0], default=(0.0, {}, ""))
        if not found or any(operation in text for operation in operations):
            for value in values:
                attempt(best | {option: getattr(value, "value", value)})


def serve(circuit: Any, spelling: Any, inputs: dict[str, Any]) -> None:
    """Each call transforms the keys again, so the time of a call that does nothing is taken off."""
    circuit.keygen()
    keys, sent = circuit.client.evaluation_keys, circuit.encrypt(*encoded(spelling, inputs))
    idle = fhe.Compiler(lambda bit: bit + 1, {"bit": "encrypted"}).compile([0, 1], **FIXED)
    bit = idle.encrypt(0)
    say({})
    for _ in sys.stdin:
        start = time.process_time()
        idle.server.run(bit, evaluation_keys=keys)
        middle = time.process_time()
        results = circuit.server.run(*several(sent), evaluation_keys=keys)
        seconds = time.process_time() - middle - (middle - start)
        outputs = spelling.decode(*several(circuit.decrypt(*several(results))))
        say({"seconds": seconds, "outputs": outputs})


def main(path: str, name: str | None = None, *rest: str) -> None:
    sys.path.insert(0, str(Path(path).parent))
    twin = runpy.run_path(path)
    if name is None:
        say(list(twin["VARIANTS"]))
    elif rest:
        spelling, (options, inputs) = twin["VARIANTS"][name], map(json.loads, rest)
        serve(circuit_of(spelling, twin["SAMPLES"], options), spelling, inputs)
    else:
        survey(twin["VARIANTS"][name], twin["SAMPLES"])


if __name__ == "__main__":
    main(*sys.argv[1:])
    # Concrete's runtime can hang as the interpreter closes.
    os._exit(0)
