"""OpenFHE's sets: by name, from a program's own numbers, or as the JSON of a saved context."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.keys_alone import declared
from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.errors import InputError
from orpheus.libraries.openfhe.context import Context, gate_inputs
from orpheus.libraries.openfhe.shipped import shipped_sets
from orpheus.parameters import Gaussian, Secret
from orpheus.parameters.primes import transform_prime

_FOR_FUNCTIONS = "the noise of OpenFHE's look-up tables (EvalFunc and its kin) is not modelled"
_METHODS = ("AP", "GINX", "LMKCDEY")


@dataclass(frozen=True)
class Use:
    """What a program does with a context."""

    #: The `p` of its gates, if some have more than two inputs.
    p: int | None = None
    has_functions: bool = False


def is_context(tree: object) -> bool:
    return isinstance(tree, dict) and list(tree) == ["value0"]


def read_context(tree: object, path: Path, hints: Hints) -> StatedSet:
    try:
        context = Context.from_file(tree)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    stated = _stated(path.stem, str(path), context, hints.p or 2, hints)
    said = [] if hints.p else ["its gates have two inputs: --p 6 or 8 gives three or four"]
    return replace(stated, assumptions=(*stated.assumptions, *said))


def named_set(
    name: str, place: str, hints: Hints, method: object = None, use: Use | None = None
) -> StatedSet:
    """`method` is the bootstrap that a program asks for, if not the set's own."""
    if method not in (None, *_METHODS):
        raise InputError(f"{place}: cannot tell which context this call builds from {name}")
    shipped, use = shipped_sets()[name], use or Use()
    context = shipped.context.model_copy(update={"method": method} if method else {})
    stated = _for_use(name, place, context, hints, replace(use, p=max(use.p or 2, shipped.p)))
    quantum = Unjudged("quantum", f"{place}: {name} is only checked against classical attacks")
    return replace(
        stated,
        claimed_security=shipped.claimed_bits,
        claimed_log2_perr=shipped.claimed_log2_perr,
        assumptions=(
            *stated.assumptions,
            f"{name} is as OpenFHE 1.6 has it; other releases differ",
        ),
        unjudged=(*stated.unjudged, *[quantum] * shipped.is_quantum),
    )


def from_members(members: Mapping[str, Any], place: str, hints: Hints, use: Use) -> StatedSet:
    """A `BinFHEContextParams`. A `modKS` of 0 stands for Q."""
    names = {"n": "latticeParam", "q": "mod", "std": "stdDev", "baseG": "gadgetBase"}
    bits, order = (_number(members, name, place) for name in ("numberBits", "cyclOrder"))
    if not (2 <= bits <= 62 and 4 <= order <= 2**17):
        raise InputError(f"{place}: numberBits must be from 2 to 62, and cyclOrder at most 2^17")
    ring = {"N": int(order) // 2, "Q": transform_prime(2 ** int(bits), int(order) // 2)}
    given = {usual: _number(members, name, place) for usual, name in names.items()}
    switching = 0 if members.get("modKS") == "PRIME" else _number(members, "modKS", place)
    # The struct has no defaults, so a secret that is not set is not known.
    numbers = {"keyDist": None, **members, **given, **ring}
    return from_numbers(numbers, place, hints, use, switching)


def from_numbers(
    numbers: Mapping[str, Any], place: str, hints: Hints, use: Use, q_ks: float = 0
) -> StatedSet:
    """The form that takes each number as an argument. Its keyswitch works modulo Q."""
    given = {name: _number(numbers, name, place) for name in ("n", "N", "q", "Q")}
    fields = {
        "q_ks": q_ks or given["Q"],
        "ks_base": _number(numbers, "baseKS", place),
        "bases": {_number(numbers, "baseG", place): given["n"]},
        "sigmas": (_number(numbers, "std", place),) * 3,
        "method": numbers.get("method", "GINX"),
        "key_dist": numbers.get("keyDist", "UNIFORM_TERNARY"),
    }
    context = _context(given | fields, place)
    return _for_use(f"context with n = {context.n}", place, context, hints, use)


def for_functions(arguments: Mapping[str, Any], place: str) -> StatedSet:
    """The set that this form builds, in `binfhecontext.cpp`. Its name only picks n."""
    name, given = arguments["set"], {"logQ": 11, "N": 0, **arguments}
    log2_q, degree = (_number(given, each, place) for each in ("logQ", "N"))
    if name not in ("TOY", "STD128") or not 11 <= log2_q <= 29:
        raise InputError(f"{place}: this form takes TOY or STD128, and a logQ from 11 to 29")
    bits, least = (27, 1024) if log2_q == 11 else (54, 2048)
    n, degree = 32 if name == "TOY" else 1305, max(degree, least)
    # No formula reads the gadgets, and Q is just under this power of two.
    fields = {"n": n, "N": degree, "q": 2 * degree, "Q": 2**bits, "q_ks": 2**35, "ks_base": 32}
    context = _context(fields | {"bases": {2: n}, "sigmas": (3.19,) * 3}, place)
    return _keys_alone(f"{name} for functions", place, context, _FOR_FUNCTIONS)


def _number(given: Mapping[str, Any], name: str, place: str) -> float:
    value = given.get(name)
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(
            f"{place}: the context's {name} is not known: write its value in its place"
        )
    return value


def _context(fields: Mapping[str, Any], place: str) -> Context:
    try:
        context = Context.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{place}: the context's {first['loc'][0]}: {first['msg']}") from error
    if context.N.bit_count() != 1:
        raise InputError(f"{place}: the context's N must be a power of two, not {context.N}")
    return context


def _for_use(name: str, place: str, context: Context, hints: Hints, use: Use) -> StatedSet:
    if use.has_functions:
        return _keys_alone(name, place, context, _FOR_FUNCTIONS)
    return _stated(name, place, context, hints.p or use.p or 2, hints)


def _stated(name: str, place: str, context: Context, p: int, hints: Hints) -> StatedSet:
    try:
        parameters = context.parameter_set(p, hints.norm)
    except InputError as error:
        return _keys_alone(name, place, context, str(error))
    is_narrowed = parameters.arguments["norm"] != hints.norm
    worst_use = context.parameter_set(p, gate_inputs(p)) if is_narrowed else None
    return StatedSet(name, place, parameters, None, None, worst_use=worst_use)


def _keys_alone(name: str, place: str, context: Context, why: str) -> StatedSet:
    keys = {}
    for key, each in context.instances().items():
        owner, degree = ("glwe", context.N) if key == "pbs" else ("lwe", 1)
        secret = Secret(owner, each.n, degree, distribution=each.secret)
        keys[key] = secret, Gaussian(each.log2_sigma, each.log2_q)
    reason = f"{place}: the failure probability of {name} is not judged: {why}"
    stated = StatedSet(name, place, declared(keys), None, None, no_formula=f"{place}: {why}")
    return replace(stated, unjudged=(Unjudged(name, reason),))
