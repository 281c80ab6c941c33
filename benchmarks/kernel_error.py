"""The kernel's FFT error on real ciphertexts, over what its rotation declares, by degree.

    python benchmarks/kernel_error.py

ORPHEUS_INSTRUCTIONS chooses the path. `usual` is the term `fft` of the library `orpheus`; `ring` is
what circuit bootstrapping declares; `most` includes the allowance for tfhe-rs's worst FFT plan.
"""

import numpy as np

from orpheus.circuit import ParameterSet, load_pattern
from orpheus.libraries.tfhe_rs.runs import NativeBench
from orpheus.libraries.tfhe_rs.stand_ins import StandIn
from orpheus.operators import BootstrapKey
from orpheus.operators.ring_product import Product
from orpheus.parameters import Gaussian

KEYS, ROTATIONS = 32, 80


def ratios(degree: int) -> list[float]:
    """With a gadget so wide, and a key so quiet, that no other term shows."""
    gadgets = {"pbs_base_log": 29, "pbs_level": 1, "ks_base_log": 4, "ks_level": 4}
    gadgets |= {"keyswitch_bits": 64}
    parameters = ParameterSet(
        load_pattern("cjp").on("orpheus"),
        {"p": 2},
        {"n": 256, "k": 1, "N": degree, **gadgets, "modulus_switch": "standard"},
        {"ks": Gaussian(2), "pbs": Gaussian(2)},
    )
    stand_in = StandIn.within(parameters.circuit.nodes["blind_rotation"], key_bytes=1)
    squares = []
    for seed in range(KEYS):
        bench = NativeBench(parameters.noise, seed)
        (output,) = stand_in.operator.run(bench, *stand_in.inputs(bench, ROTATIONS))
        squares.append(np.mean(bench.errors(output) ** 2) * stand_in.scale)
    key, terms = parameters.circuit.keys["pbs"], stand_in.node.operator.added_noise()
    assert isinstance(key, BootstrapKey)
    ring = 256 * Product(key.target, key.gadget, 2).fft_error
    declared = terms["fft"], ring, terms["fft"] + terms["fft_allowance"]
    return [
        float((np.mean(squares) - terms["key_noise"] - terms["rounding"]) / each)
        for each in declared
    ]


if __name__ == "__main__":
    print("     N  usual   ring   most")
    for degree in (1 << log for log in range(5, 15)):
        print(f"{degree:6}", *(f"{ratio:6.2f}" for ratio in ratios(degree)), flush=True)
