"""OpenFHE's sets: by name, or as the JSON that it saves a context in."""

from dataclasses import replace
from pathlib import Path

from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.keys_alone import declared
from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.errors import InputError
from orpheus.libraries.openfhe.context import Context
from orpheus.libraries.openfhe.shipped import shipped_sets
from orpheus.parameters import Gaussian, Secret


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


def named_set(name: str, place: str, hints: Hints, method: str | None = None) -> StatedSet:
    """`method` is the bootstrap that a program asks for, if not the set's own."""
    shipped = shipped_sets()[name]
    context = shipped.context.model_copy(update={"method": method} if method else {})
    stated = _stated(name, place, context, hints.p or shipped.p, hints)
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


def _stated(name: str, place: str, context: Context, p: int, hints: Hints) -> StatedSet:
    try:
        parameters = context.parameter_set(p, hints.norm)
    except InputError as error:
        keys = {}
        for key, each in context.instances().items():
            degree = context.N if key == "pbs" else 1
            secret = Secret(
                "glwe" if key == "pbs" else "lwe", each.n, degree, distribution=each.secret
            )
            keys[key] = secret, Gaussian(each.log2_sigma, each.log2_q)
        reason = f"{place}: the failure probability of {name} is not judged: {error}"
        stated = StatedSet(name, place, declared(keys), None, None, no_formula=f"{place}: {error}")
        return replace(stated, unjudged=(Unjudged(name, reason),), exact_noise=True)
    return StatedSet(name, place, parameters, None, None, exact_noise=True)
