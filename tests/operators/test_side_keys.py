"""Public-key encryption, casting, compression and storage on real ciphertexts, from both sides."""

import numpy as np
import pytest
from rig import AverageBench, assert_leads, typical_variance

from orpheus.circuit import ParameterSet, load_pattern
from orpheus.libraries.tfhe_rs.whole_runs import probed_errors
from orpheus.parameters import Gaussian, TUniform

GADGETS = {"pbs": (20, 2), "ks": (6, 4), "casting": (6, 4), "packing": (8, 3)}
GADGETS |= {"decompression": (20, 2), "rerandomizing": (12, 3)}
SHAPE = {"n": 16, "k": 1, "N": 256, "public_n": 256, "packing_k": 2, "packing_N": 32}
SHAPE |= {"keyswitch_bits": 32, "modulus_switch": "standard"}


def small_set(name, arguments, changes):
    """A change is a gadget as (base_log, level), a key's noise, or a value."""
    pattern, values = load_pattern(name), dict(SHAPE)
    for key, change in (*GADGETS.items(), *changes.items()):
        if isinstance(change, tuple):
            values |= {f"{key}_base_log": change[0], f"{key}_level": change[1]}
        elif not isinstance(change, Gaussian | TUniform):
            values[key] = change
    arguments = pattern.bind({"p": 4, "message_modulus": 2} | arguments)
    outline = pattern.outline(arguments, values)
    noise = {name: Gaussian(2.0, key.log2_q) for name, key in outline.keys.items()}
    noise |= {key: each for key, each in changes.items() if isinstance(each, Gaussian | TUniform)}
    values = {n: v for n, v in values.items() if n in outline.ranges or n in outline.choices}
    return ParameterSet(pattern, arguments, values, noise)


BIG, COARSE = {"destination": "big"}, {"storage_log_modulus": 7, "lwe_per_glwe": 12}
#: A pattern, its arguments, the changes, a probe, and the term that leads there.
CASES = [
    ("public_key", {}, {"public": TUniform(54)}, "after_casting", "public.fresh"),
    ("public_key", BIG, {"public": Gaussian(53.0)}, "after_casting", "public.fresh"),
    ("public_key", {}, {"casting": Gaussian(16.0, 32)}, "after_casting", "casting.key_noise"),
    ("public_key", BIG, {"casting": (4, 2)}, "after_casting", "casting.rounding"),
    ("compression", {}, {"packing": Gaussian(44.0)}, "before_decompression", "packing.key_noise"),
    ("compression", {}, {"packing": (4, 2)}, "before_decompression", "packing.rounding"),
    ("compression", {}, {"pbs": (11, 1)}, "before_decompression", "blind_rotation.rounding"),
    (
        "compression",
        {},
        {"decompression": (12, 1)},
        "after_decompression",
        "decompression.rounding",
    ),
    ("configuration", COARSE, {}, "before_second_decompression", "second_storage.rounding"),
    (
        "configuration",
        {"lwe_per_glwe": 12, "decompression_grouping": 2},
        {"packing": Gaussian(44.5)},
        "before_second_decompression",
        "second_packing.key_noise",
    ),
    (
        "configuration",
        {"rerandomization": "derived", "compression": False},
        {"derived_public": TUniform(52)},
        "before_rotation",
        "zero.fresh",
    ),
    (
        "configuration",
        {"rerandomization": "keyswitch", "compression": False},
        {"rerandomizing": (5, 2)},
        "before_rotation",
        "rerandomizing.rounding",
    ),
    ("stored_ciphertext", {}, {}, "stored", "modulus_switch.rounding"),
]


@pytest.mark.parametrize(("name", "arguments", "changes", "leading_probe", "term"), CASES)
def test_every_probe_where_one_term_leads(name, arguments, changes, leading_probe, term):
    parameters = small_set(name, arguments, changes)
    probes = parameters.circuit.probes
    noise = probes[leading_probe].wire.noise
    assert_leads({s.name: v for s, v in noise.terms().items()}[term], noise.variance, 0.7)
    runs = [
        probed_errors(parameters.circuit, AverageBench(parameters.noise, seed), 1)
        for seed in range(160)
    ]
    for name, probe in probes.items():
        errors = np.concatenate([run[name] for run in runs])
        # A quarter of some terms is fixed by the key, so 160 keys give an error of about 0.05.
        assert np.mean(errors**2) / typical_variance(probe) == pytest.approx(1, abs=0.2), name
