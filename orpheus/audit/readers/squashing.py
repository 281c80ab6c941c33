"""Noise squashing: a bootstrap into q = 2^128, and the compression of its results."""

from dataclasses import replace

from orpheus.audit.readers.parts import Part
from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.circuit import Circuit, Margin, ParameterSet, Pattern
from orpheus.operators import BootstrapKey
from orpheus.operators.list_packing import ListPacking, ListPackingKey
from orpheus.operators.modulus_switch import ModulusSwitch
from orpheus.operators.shortint import Compute
from orpheus.parameters import Gadget, Secret

_SWITCHES = {"Standard": "standard", "CenteredMeanNoiseReduction": "centered"}
#: A bound this far below any target shows that a squashed ciphertext decrypts.
_NEGLIGIBLE_LOG2_PERR = -256


def squashing_set(base: StatedSet, own: Part, packing: Part | None) -> StatedSet:
    """Its keys and the way into its bootstrap are judged. Of its result, only a bound is known."""
    given, left = base.parameters, list(base.unjudged)
    names = "p", "message_modulus", "norm", "threads", "ks32_log2_q"
    p, message, norm, threads, ks32_log2_q = (float(given.arguments[name] or 0) for name in names)
    switch = _SWITCHES.get(str(own.fields.get("modulus_switch_noise_reduction_params", "Standard")))
    grouping, noise = own.integer("grouping_factor", 4), dict(given.noise)
    noise["squashing"] = own.noise("glwe_noise_distribution", 128)
    if packing:
        noise["squashed_packing"] = packing.noise("packing_ks_key_noise_distribution", 128)

    def declare(c: Circuit, p: int, norm: float) -> None:
        keys = Compute.declare(c, p, int(message), norm, int(threads), int(ks32_log2_q))
        short, ring = keys.pbs.source, _ring(own, "squashing", "glwe_dimension", "polynomial_size")
        gadget = _gadget(own, "decomp_base_log", "decomp_level_count")
        c.key(BootstrapKey, "squashing", ring, 128, source=short, gadget=gadget, grouping=grouping)
        step = ModulusSwitch(short, ring.degree, switch or "standard", grouping)
        (x,) = c.apply(step, keys.operation(keys.loop(), "squashed_"), name="squashing_switch")
        c.probe("before_squashing", x, keys.block.rotation_margin(ring.degree, x.form.switch))
        if packing:
            fields = "packing_ks_glwe_dimension", "packing_ks_polynomial_size"
            target = _ring(packing, "squashed_packing", *fields)
            gadget = _gadget(packing, "packing_ks_base_log", "packing_ks_level")
            c.key(ListPackingKey, "squashed_packing", target, 128, source=ring, gadget=gadget)

    pattern = Pattern("noise_squashing", declare)
    parameters = ParameterSet(pattern, {"p": int(p), "norm": norm}, given.values, noise)
    why = None
    if switch is None:
        why = "its modulus switch is not modelled"
    elif own.integer("message_modulus") * own.integer("carry_modulus") != p:
        why = "its blocks have another modulus than the compute set's"
    elif (
        Margin(1 / (4 * p)).log2_perr(_variance_bound(parameters, packing)) > _NEGLIGIBLE_LOG2_PERR
    ):
        why = "its result has no noise formula, and a loose bound does not show that it decrypts"
    if why:
        reason = f"{own.place}: the failure probability of {own.name} is not judged, as {why}"
        left.append(Unjudged(own.name, reason))
    note = (
        "not judged: how little noise is left after noise squashing, which has no formula here. "
        "A protocol that floods that noise needs its own analysis"
    )
    name = f"{base.name.removesuffix(', whole')}, noise squashing"
    return replace(base, name=name, parameters=parameters, unjudged=(*left,), notes=(note,))


def _variance_bound(parameters: ParameterSet, packing: Part | None) -> float:
    """As if the rotation's FFT were in double precision. tfhe-rs's has twice as many bits."""
    keys = parameters.circuit.keys
    rotation, packer = keys["squashing"], keys.get("squashed_packing")
    assert isinstance(rotation, BootstrapKey)
    terms = list(rotation.rotation_noise().values())
    if packing and isinstance(packer, ListPackingKey):
        terms += ListPacking(packer, packing.integer("lwe_per_glwe")).added_noise().values()
    return float(sum(terms))


def _ring(part: Part, name: str, rank: str, degree: str) -> Secret:
    return Secret(name, part.integer(rank, 64) * part.integer(degree), part.integer(degree))


def _gadget(part: Part, base_log: str, level: str) -> Gadget:
    if part.integer(base_log) * part.integer(level) >= 128:
        raise part.refusal(f"{base_log} × {level} must be below 128")
    return Gadget(2.0 ** part.integer(base_log), part.integer(level))
