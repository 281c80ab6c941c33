"""TFHEpp's sets: one C++ struct for each level, and one for each keyswitch between two."""

import re
from collections.abc import Iterator
from typing import Any

from orpheus.audit.readers.conventions import TFHEPP
from orpheus.audit.readers.fields import is_relevant
from orpheus.audit.readers.source.arithmetic import bits_of
from orpheus.audit.readers.source.outline import Scope
from orpheus.audit.readers.source.program import Program
from orpheus.audit.readers.unknown import Symbol, Unknown

_NOISES = ("α", "alpha")
_PAIR = re.compile(r"lvl(\w)(\w)param")
#: What each kind of struct gives beside its key, and the members that must agree with those.
_GADGETS = {"l": "pbs_level", "Bgbit": "pbs_base_log", "t": "ks_level", "basebit": "ks_base_log"}
_TWINS = {"lₐ": "l", "Bgₐbit": "Bgbit"}
_READ = re.compile(r"key_value_\w+|errordist|plain_modulus\w*|α|alpha|Bgbit|basebit")


def sets_of(program: Program) -> Iterator[tuple[str, list[Scope], dict[str, Any]]]:
    """Each keyswitch from a ring to plain LWE makes a set. Every other level is a lone key."""
    structs = {
        scope: {name: program.value_of(values[-1]) for name, values in scope.names.items()}
        for scope in program.outline.scopes
        if scope.kind == "type" and scope.names.keys() & {"basebit", "n"}
    }
    levels = {
        scope: members
        for scope, members in structs.items()
        if {"n", "T"} <= members.keys() and members.keys() & {*_NOISES, "η"}
    }
    by_name, used = {scope.name: scope for scope in levels}, set()
    for scope, switch in structs.items():
        digits = _PAIR.fullmatch(scope.name)
        names = [f"lvl{x.replace('h', 'half')}param" for x in (digits.groups() if digits else "  ")]
        ring = switch.get("domainP", by_name.get(names[0]))
        short = switch.get("targetP", by_name.get(names[1]))
        if not (isinstance(ring, Scope) and isinstance(short, Scope) and "basebit" in switch):
            continue
        if "nbit" in levels.get(ring, ()) and short in levels and "nbit" not in levels[short]:
            used |= {ring, short}
            fields = _key(levels[short]) | _key(levels[ring]) | _gadgets(levels[ring], switch)
            if _noise(switch) not in (None, _noise(levels[short])):
                fields[f"{scope.name}'s own noise"] = _noise(switch)
            yield f"{short.name} and {ring.name}", [short, ring, scope], fields
    for scope, members in levels.items():
        if scope not in used and "baseP" not in members:
            yield scope.name, [scope], _key(members)


def _key(members: dict[str, Any]) -> dict[str, Any]:
    side = "glwe" if "nbit" in members else "lwe"
    word, digits = members["T"], (members.get("key_value_min", 0), members.get("key_value_max", 1))
    bits = bits_of(word.name) if isinstance(word, Symbol) else None
    secret = "binary" if digits == (0, 1) else "ternary" if digits == (-1, 1) else f"in {digits}"
    noise, kind = _noise(members), members.get("errordist")
    if noise is None or getattr(kind, "name", kind) not in (None, "ModularGaussian"):
        noise = Unknown("only Gaussian noise is modelled, and its errordist is another")
    fields = {
        "library": TFHEPP.name,
        f"{side}_secret": secret,
        f"{side}_alpha": noise,
        f"{side}_modulus": 2**bits if bits else Unknown("the width of its type T is not known"),
    }
    if side == "glwe":
        fields |= {"N": members["n"], "k": members.get("k", 1)}
    else:
        rank = members.get("k", 1)
        fields |= {"n": members["n"] if rank == 1 else Unknown("an LWE level with k above 1")}
        fields |= {"block_size": members.get("ell")}
    rest = {name: value for name, value in members.items() if not _READ.fullmatch(name)}
    return fields | {name: value for name, value in rest.items() if is_relevant(name)}


def _gadgets(ring: dict[str, Any], switch: dict[str, Any]) -> dict[str, Any]:
    members = ring | switch
    fields = {field: members.get(name) for name, field in _GADGETS.items()}
    is_twinned = all(
        ring.get(twin, ring.get(name)) == ring.get(name) for twin, name in _TWINS.items()
    )
    if not is_twinned or ring.get("l̅", 1) != 1:
        fields["pbs_level"] = Unknown("its mask and its body have different gadgets")
    return fields


def _noise(members: dict[str, Any]) -> Any:
    return next((members[name] for name in _NOISES if name in members), None)
