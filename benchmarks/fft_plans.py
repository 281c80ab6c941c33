"""The FFT's error under every plan that tfhe-rs may pick, over what the formulas declare.

A process chooses its plan by a benchmark, so a claim must cover the worst. Exits with 1 if a
measured error is more than 3 % over its declared terms, which is the sampling error.
"""

import sys
from typing import Any

import numpy as np

from orpheus import _native
from orpheus.circuit import Circuit, Form, Wire
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.operators import (
    Encoding,
    bootstrap_key,
    modulus_switch,
    multi_value,
    packing,
    packing_key,
)
from orpheus.operators.glwe import glwe_batch
from orpheus.parameters import Gaussian

#: (k, N, base_log, level), with so little key noise and rounding that the FFT's error is all.
ROTATIONS = [
    (1, 256, 20, 3),
    (6, 256, 20, 3),
    (4, 512, 20, 3),
    (1, 1024, 20, 3),
    (2, 1024, 25, 2),
    (1, 2048, 29, 1),
    (1, 2048, 12, 5),
    (2, 2048, 20, 3),
    (1, 4096, 20, 3),
    (1, 8192, 20, 3),
]
PACKINGS = [(1, 512, 28, 1), (1, 2048, 28, 1), (2, 1024, 20, 2)]
SHAPES = {"rotation": ROTATIONS, "packing": PACKINGS}
SILENT, DIGIT, KEYS = Gaussian(-20), Encoding(17), 4


def declared(step: str, k: int, degree: int, base_log: int, level: int) -> Wire:
    values = {"n": 64, "k": k, "N": degree, "key_base_log": base_log, "key_level": level}
    c = Circuit(values, lambda *_: SILENT.variance)
    short, ring = c.lwe_secret("lwe"), c.ring_secret("glwe")
    x = c.loop(Form(short), DIGIT.plaintexts)
    if step == "packing":
        return packing([[x] * 17], packing_key(c, "key", short, ring), DIGIT, "centered")[0]
    key = bootstrap_key(c, "key", short, ring)
    (entry,) = multi_value(modulus_switch(x, key), key, [[0]], DIGIT, DIGIT)
    assert entry.node is not None
    return entry.node.inputs[0]


def error_over_formula(wire: Wire, plan: str, keys: int = KEYS) -> tuple[float, float]:
    """The measured variance over the term `fft`, and over that term with its allowance."""
    assert wire.node is not None
    _native.pin_fft_plans(plan)
    operator: Any = wire.node.operator.shortened(1e-9)[0]
    ring, squares = wire.form.secret, []
    for seed in range(keys):
        bench = NativeBench({"key": SILENT}, seed)
        bench.parallel = True
        count = max(48, 100_000 // int(ring.dimension))
        inputs = operator.noiseless_inputs(bench, count, *(w.form for w in wire.node.inputs))
        glwes = operator.run(bench, *inputs)[0].ciphertexts
        zeros = np.zeros((count, int(ring.degree)), np.uint64)
        errors = bench.errors(glwe_batch(bench, ring, glwes, zeros))
        # A rotation leaves ± half a step in every coefficient.
        half_step = 1 / (2 * DIGIT.period)
        squares.append(np.mean((errors - np.round(errors / half_step) * half_step) ** 2))
    terms = operator.added_noise()
    measured = float(np.mean(squares)) - terms["rounding"]
    return measured / terms["fft"], measured / (terms["fft"] + terms["fft_allowance"])


def main() -> bool:
    print("step, (k, N, base_log, level): over `fft` by plan; the worst over `fft` + allowance")
    most = 0.0
    for step in sys.argv[1:] or SHAPES:
        for shape in SHAPES[step]:
            wire = declared(step, *shape)
            plain, covered = zip(
                *(error_over_formula(wire, plan) for plan in _native.fft_plans()), strict=True
            )
            most = max(most, *covered)
            print(
                f"{step}, {shape}: {min(plain):.2f} to {max(plain):.2f}; {max(covered):.2f}",
                flush=True,
            )
    return most <= 1.03


if __name__ == "__main__":
    sys.exit(not main())
