"""The kernel's FFT error on real ciphertexts, over what its rotation declares, by degree.

    python benchmarks/kernel_error.py

ORPHEUS_INSTRUCTIONS chooses the path. `usual` is the term `fft` of the library `orpheus`; `ring` is
what circuit bootstrapping declares; `most` includes the allowance for tfhe-rs's worst FFT plan.
The other columns are multi-bit rotations, each over its error with fused multiply-adds.
"""

import numpy as np

from orpheus.circuit import ParameterSet, load_pattern
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.stand_ins import StandIn
from orpheus.operators import BootstrapKey
from orpheus.operators.ring_product import Product
from orpheus.parameters import Gaussian

KEYS, ROTATIONS = 32, 80


UNROLLED = {"pbs_body_base_log": 29, "pbs_body_level": 1, "pbs_extension": 1}
MULTI_BIT = {
    "pairs": UNROLLED | {"unrolling": 2},
    "triples": UNROLLED | {"unrolling": 3},
    "extended": UNROLLED | {"unrolling": 2, "pbs_extension": 4},
    "group 2": {"grouping": 2},
    "group 4": {"grouping": 4},
}


def error(degree: int, **values: int) -> tuple[float, BootstrapKey]:
    """With a gadget so wide, and a key so quiet, that no other term shows."""
    values |= {"pbs_base_log": 29, "pbs_level": 1, "ks_base_log": 4, "ks_level": 4}
    values |= {"keyswitch_bits": 64, "n": 240, "k": 1, "N": degree}
    parameters = ParameterSet(
        load_pattern("cjp").on("orpheus"),
        {"p": 2},
        {**values, "modulus_switch": "standard"},
        {"ks": Gaussian(2), "pbs": Gaussian(2)},
    )
    stand_in = StandIn.within(parameters.circuit.nodes["blind_rotation"], key_bytes=1)
    squares = []
    for seed in range(KEYS):
        bench = NativeBench(parameters.noise, seed)
        (output,) = stand_in.operator.run(bench, *stand_in.inputs(bench, ROTATIONS))
        squares.append(np.mean(bench.errors(output) ** 2) * stand_in.scale)
    key = parameters.circuit.keys["pbs"]
    assert isinstance(key, BootstrapKey)
    others = sum(own for term, own in key.rotation_noise().items() if "fft" not in term)
    return float(np.mean(squares) - others), key


def ratios(degree: int) -> list[float]:
    measured, key = error(degree)
    terms, ring = key.rotation_noise(), key.steps * Product(key.target, key.gadget, 2).fft_error
    found = [
        measured / each for each in (terms["fft"], ring, terms["fft"] + terms["fft_allowance"])
    ]
    for values in MULTI_BIT.values() if degree <= 4096 else ():
        measured, key = error(degree, **values)
        shares, terms = key.typical_shares(), key.rotation_noise()
        found.append(
            measured / sum(own * shares.get(t, 1) for t, own in terms.items() if "fft" in t)
        )
    return [float(ratio) for ratio in found]


if __name__ == "__main__":
    print(*(f"{name:>8}" for name in ("N", "usual", "ring", "most", *MULTI_BIT)))
    for degree in (1 << log for log in range(5, 15)):
        print(f"{degree:8}", *(f"{ratio:8.2f}" for ratio in ratios(degree)), flush=True)
