"""The noise inside the real engine, against what `patterns/hippogryph.py` declares."""

import numpy as np
import pytest

from orpheus import aes
from orpheus.aes.parameters import parameter_path
from orpheus.ciphers.rijndael import mix_columns_terms
from orpheus.circuit import Noise
from orpheus.parameter_file import read_parameters

CRITICAL = ["recomposer", "tree", "decomposer"]
#: The formulas average over keys, and the weight of a 48-bit secret varies by 14 %.
SEEDS = range(16)


def gaussian(log2_sigma, log2_q):
    return {"distribution": "gaussian", "log2_sigma": log2_sigma, "log2_q": log2_q}


def typical_variances(circuit):
    """The declaration takes the S-box's noisiest row; random data meet the average one."""
    rows = [wire.noise for wire in circuit.nodes["low_rotation_extraction"].outputs]
    excess = max(row.variance for row in rows) - np.mean([row.variance for row in rows])
    return {
        name: probe.wire.noise.variance - excess * (name in ("substituted", "decomposer"))
        for name, probe in circuit.probes.items()
    }


def average_mixed(circuit):
    """The variance of a bit that enters an S-box, over all bits and rounds."""
    bits = [wire.noise for wire in circuit.nodes["decomposer_extraction"].outputs]
    mixed = [
        Noise.total(bits[bit % 4].copy((byte, bit // 4)) for byte, bit in terms).variance
        for terms in mix_columns_terms()
    ]
    words = [set()] * 4
    for i in range(4, 40):
        words.append(words[i - 4] ^ ({i} if i % 4 == 0 else words[i - 1]))
    key = np.mean([len(word) for word in words]) * np.mean([bit.variance for bit in bits])
    # The first round's inputs are fresh.
    return 0.9 * np.mean(mixed) + key


def mean_squares(runs):
    return {name: np.mean([run[name] ** 2 for run in runs]) for name in runs[0]}


@pytest.mark.long
@pytest.mark.parametrize(
    ("switch", "in_rings"), [("centered", False), ("standard", False), ("centered", True)]
)
def test_every_probe_where_each_step_has_a_share(changed, switch, in_rings):
    # Keyswitch, modulus switch and the steps before them all count here, so none can hide.
    values = {"N": 512, "bit_N": 128, "n": 48, "bit_n": 32, "modulus_switch": switch}
    gadgets = {"bit_ks": (4, 3), "ks": (4, 4), "bit_pbs": (16, 1), "pbs": (16, 1)}
    gadgets |= {"tree_pbs": (20, 1), "packing": (14, 1)}
    noise = {"ks": gaussian(13.0, 32), "bit_ks": gaussian(16.5, 32)}
    if in_rings:
        values |= {"keyswitch": "ring", "keyswitch_bits": 64, "packing": "automorphisms"}
        values |= {"n": 64, "lwe_N": 32, "bit_lwe_N": 32}
        gadgets |= {"packing": (18, 1)}
        noise = {"ks": gaussian(45.0, 64), "bit_ks": gaussian(48.5, 64)}
    for key, (base_log, level) in gadgets.items():
        values |= {f"{key}_base_log": base_log, f"{key}_level": level}
    path = changed(values, noise)
    circuit = read_parameters(path).circuit
    runs = [aes.probe_noise(path, unchecked=True, seed=seed) for seed in SEEDS]
    measured, typical = mean_squares(runs), typical_variances(circuit)

    # Declared for the noisiest bit of MixColumns, under the noisiest bit of a round key.
    assert measured["mixed"] < typical["mixed"]
    assert measured["mixed"] / average_mixed(circuit) == pytest.approx(1, abs=0.15)
    typical["recomposer"] += measured["mixed"] - typical["mixed"]
    if switch == "centered":
        # A probe also sees the body's own rounding, which moves no phase over a window's edge.
        for name, degree in zip(CRITICAL, ("bit_N", "N", "N"), strict=True):
            typical[name] += 1 / (12 * (2 * values[degree]) ** 2)
    for name in [*CRITICAL, "nibble", "substituted"]:
        assert len(runs[0][name]) == circuit.probes[name].count
        assert measured[name] / typical[name] == pytest.approx(1, abs=0.15), name


@pytest.mark.long
def test_the_shipped_set_at_full_size():
    path = parameter_path("hippogryph-128")
    circuit = read_parameters(path).circuit
    errors = aes.probe_noise(path, seed=0)
    assert [name for name, p in circuit.probes.items() if p.margin] == [*CRITICAL, "decryption"]
    for name in CRITICAL:
        ratio = np.mean(errors[name] ** 2) / circuit.probes[name].wire.noise.variance
        assert ratio == pytest.approx(1, abs=3 * np.sqrt(2 / len(errors[name])) + 0.05), name
