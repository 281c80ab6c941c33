"""Small sets for tests. They are quick to run and not secure."""

from pathlib import Path

from orpheus.assessment import assess_probe
from orpheus.circuit import ParameterSet, load_pattern
from orpheus.parameters import Gaussian

DATA = Path(__file__).parent / "data"


def cjp_set(
    *,
    n=64,
    k=1,
    N=256,
    pbs=(23, 1),
    ks=(4, 4),
    switch="centered",
    lwe_noise=Gaussian(40),  # noqa: B008
    glwe_noise=Gaussian(14),  # noqa: B008
    grouping=1,
    pattern="cjp",
    **arguments,
):
    values = {
        "n": n,
        "k": k,
        "N": N,
        "pbs_base_log": pbs[0],
        "pbs_level": pbs[1],
        "ks_base_log": ks[0],
        "ks_level": ks[1],
        "modulus_switch": "standard" if grouping > 1 else switch,
        "keyswitch_bits": 32 if lwe_noise.log2_q <= 32 else 64,
        "grouping": grouping,
    }
    arguments = {"p": 4, **arguments, **({"threads": 2} if grouping > 1 else {})}
    if lwe_noise.log2_q < 32:
        arguments["ks32_log2_q"] = lwe_noise.log2_q
    noise = {"ks": lwe_noise, "pbs": glwe_noise}
    return ParameterSet(load_pattern(pattern), arguments, values, noise)


def unrolled(parameters, bits=2, body=None, extension=None):
    """The same set on the kernel, with each rotation key unrolled. `body` is the body's gadget."""
    pattern, values = parameters.pattern.on("orpheus"), {**parameters.values, "unrolling": bits}
    for name in pattern.outline(parameters.arguments, values).ranges.keys() - values.keys():
        key, _, part = name.partition("_body_")
        if part:
            values[name] = body[part == "level"] if body else values[f"{key}_{part}"]
        else:
            values[name] = extension or 1
    return ParameterSet(pattern, parameters.arguments, values, parameters.noise)


def failure_of(parameters, **how):
    """log2 of the failure probability, which unlike security is known for any dimension."""
    return assess_probe(parameters.circuit.probes["before_rotation"], **how).log2_perr
