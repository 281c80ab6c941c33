"""Puts side keys together with a compute set, as sets that the audit can judge."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.interpret import interpret
from orpheus.audit.readers.parts import Part, unwrapped
from orpheus.audit.readers.record import Findings
from orpheus.audit.readers.squashing import squashing_set
from orpheus.audit.readers.tfhe_struct import read_tfhe_struct
from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.circuit import ParameterSet
from orpheus.circuit.loader import bundled_pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.libraries.tfhe_formats import shipped_parts, shipped_set

MAX_COMBINATIONS = 64
_SUFFIX = "MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128"
#: What a part is judged beside when nothing says more.
_DEFAULTS = {
    "compute": f"PARAM_{_SUFFIX}",
    "public": f"PARAM_PKE_{_SUFFIX}",
    "casting": f"PARAM_KEYSWITCH_{_SUFFIX}",
    "squashing": f"NOISE_SQUASHING_PARAM_{_SUFFIX}",
}
#: A kind of part, the kind that it needs, and how tfhe-rs's name for one becomes the other's.
_NEEDS = (
    ("public", "casting", ("PARAM_PKE_(?=TO)", "PARAM_KEYSWITCH_PKE_")),
    ("casting", "public", ("KEYSWITCH_PKE_", "PKE_")),
    ("squashed_compression", "squashing", ("SQUASHING_COMP_", "SQUASHING_")),
)
_OF_A_PART = "COMP_|NOISE_SQUASHING_|KEYSWITCH_|PKE_|TO_SMALL_|TO_BIG_|_ZKV."
#: tfhe-rs's names claim these. A label within a fifth past one is the compute path's own figure.
_CUSTOMARY = (-128, -64, -40)
_RERANDOMIZATIONS = {
    "None": "none",
    "DerivedCompactPublicKeyWithoutKeySwitch": "derived",
    "LegacyDedicatedCompactPublicKeyWithKeySwitch": "keyswitch",
}
_REMEDY = "`orpheus configuration` finds keys that suit one another"


def configurations(found: Findings, computes: Sequence[StatedSet], hints: Hints) -> list[StatedSet]:
    """One for each `MetaParameters`, and one for each way to combine the file's other parts."""
    sets, inside = list[StatedSet](), []
    for whole in (part for part in found.parts if part.kind == "whole"):
        with found.reading(whole.name):
            parts = dict(whole.inner())
            inside += [part.fields for part in parts.values()]
            own = [
                each for each in computes if (each.name, each.place) == (whole.name, whole.place)
            ]
            sets += _beside(own[0] if own else None, parts, hints, False, whole)
    by_kind: dict[str, list[Part]] = {}
    for part in found.parts:
        if "_KS_PBS_TO_" in part.name:
            reason = (
                f"{part.place}: {part.name} casts between two compute sets, which is not modelled"
            )
            found.left.append(Unjudged(part.name, reason))
        elif part.kind != "whole" and part.fields not in inside:
            by_kind.setdefault(part.kind, []).append(part)
            inside.append(part.fields)
    bases: Sequence[StatedSet | None] = computes or [None]
    combinations = ((base, chosen) for base in bases for chosen in product(*by_kind.values()))
    for number, (compute, chosen) in enumerate(combinations if by_kind else ()):
        if number == MAX_COMBINATIONS:
            reason = f"{chosen[0].place}: the keys combine in over {number} ways: split the file"
            found.left.append(Unjudged("combinations", reason))
            break
        with found.reading(chosen[0].name):
            parts = {part.kind: part for part in chosen}
            sets += _beside(compute, parts, hints, found.release.is_linked)
    return sets


def _beside(
    compute: StatedSet | None,
    parts: dict[str, Part],
    hints: Hints,
    has_default: bool,
    whole: Part | None = None,
) -> Iterator[StatedSet]:
    """`has_default` says whether the linked release's compute set may stand for a missing one."""
    rerandomization = _RERANDOMIZATIONS.get(str(whole and whole.fields.get("rerand_configuration")))
    if whole and rerandomization is None:
        raise whole.refusal("this kind of re-randomization is not modelled")
    if not parts and rerandomization == "none":
        return
    first = whole or next(iter(parts.values()))
    names = [whole.name] if whole else [part.name for part in parts.values()]
    base = _compute_for(compute, first, hints, is_due=not has_default)
    assumptions = [f"key `{role}` is {part.name}" for role, part in parts.items() if not whole]
    for kind, needed, (old, new) in _NEEDS:
        if kind in parts and needed not in parts:
            name = re.sub(old, new, parts[kind].name)
            name = (
                name if name != parts[kind].name and name in shipped_parts() else _DEFAULTS[needed]
            )
            parts[needed] = Part.of(name, first.place, shipped_parts()[name])
            assumptions.append(f"{parts[kind].name} is judged beside {name}, as none is given")
    if whole and whole.fields.get("backend", "Cpu") != "Cpu":
        assumptions.append("it is judged as the CPU runs it: a GPU's FFT errs differently")
    label = base.claimed_log2_perr
    claim = next((each for each in _CUSTOMARY if label and 1.2 * each <= label <= each), label)
    if claim != label:
        assumptions.append(f"the side keys claim 2^{claim}: the label is the compute set's alone")
    base = replace(
        base,
        name=f"{whole.name}, whole" if whole else " + ".join([base.name, *names]),
        place=first.place,
        claimed_log2_perr=claim,
        assumptions=(*base.assumptions, *assumptions),
        remedy=_REMEDY,
    )
    if parts.keys() & {"public", "compression"} or rerandomization != "none":
        transciphers = bool(whole and whole.fields.get("transciphering_parameters"))
        yield _configuration(base, parts, rerandomization or "none", transciphers)
    if "squashing" in parts:
        yield squashing_set(base, parts["squashing"], parts.get("squashed_compression"))


def _compute_for(given: StatedSet | None, part: Part, hints: Hints, is_due: bool) -> StatedSet:
    """Beside a compute set that is not modelled, a part still gets its own key's security."""
    name = re.sub(_OF_A_PART, "", part.name) if part.name in shipped_parts() else ""
    if given is None and not is_due:
        try:
            given = _shipped(name if shipped_set(name) else _DEFAULTS["compute"], hints)
            if not any(dict(part.fields) == unwrapped(x) for x in shipped_parts().values()):
                reason = (
                    f"{part.place}: the failure probability of {part.name} depends on its compute "
                    "set, which is not given: put that set in this file, or audit the folder"
                )
                given = replace(given, unjudged=(Unjudged(part.name, reason),))
        except InputError:
            given = None
    elif given is not None:
        # What the file says of the compute set is reported there.
        given = replace(given, assumptions=(), unjudged=(), loose_claims=(), readings=())
    arguments = given.parameters.arguments if given else {}
    is_suited = (arguments.get("key_order"), arguments.get("log2_q")) == ("big", 64)
    if given and is_suited and arguments.get("message_modulus"):
        return given
    reason = (
        f"{part.place}: the failure probability of {part.name} is not judged, as its compute set "
        "is not a shortint set under the big key that the audit models"
    )
    stand_in = _shipped(_DEFAULTS["compute"], Hints())
    return replace(stand_in, claimed_log2_perr=None, unjudged=(Unjudged(part.name, reason),))


def _shipped(name: str, hints: Hints) -> StatedSet:
    stated = interpret(read_tfhe_struct(name, name, shipped_set(name) or {}), hints)
    said = f"the compute set is {name}, as no other is given"
    return replace(stated, assumptions=(*stated.assumptions, said))


def _configuration(
    base: StatedSet, parts: Mapping[str, Part], rerandomization: str, transciphers: bool
) -> StatedSet:
    compute, pattern, left = base.parameters, bundled_pattern("configuration"), []
    arguments: dict[str, Argument] = {
        name: value for name, value in compute.arguments.items() if name in pattern.parameters
    }
    arguments |= {"public_key": "none", "compression": False, "rerandomization": rerandomization}
    values, noise = dict(compute.values), dict(compute.noise)
    noise["oprf"], notes = noise["pbs"], []
    message, p = compute.arguments["message_modulus"], compute.arguments["p"]

    def leave(part: Part, why: str) -> None:
        reason = f"{part.place}: the failure probability of {part.name} is not judged, as {why}"
        left.append(Unjudged(part.name, reason))

    def casting_key(name: str, part: Part, like: str) -> None:
        values[f"{name}_base_log"] = part.integer("ks_base_log")
        values[f"{name}_level"], noise[name] = part.integer("ks_level"), noise[like]

    if public := parts.get("public"):
        destination = str(parts["casting"].fields["destination_key"]).lower()
        casting_key("casting", parts["casting"], "ks" if destination == "small" else "pbs")
        arguments["public_key"] = destination
        values["public_n"] = public.integer("encryption_lwe_dimension")
        noise["public"] = public.noise("encryption_noise_distribution")
        if public.integer("message_modulus") * public.integer("carry_modulus") != p:
            leave(public, "its blocks have another modulus than the compute set's")
        if public.fields.get("expansion_kind", "RequiresCasting") != "RequiresCasting":
            leave(public, "it is not cast")
        if public.fields.get("zk_scheme", "ZkNotSupported") != "ZkNotSupported":
            notes.append(
                "not judged: zero-knowledge proofs, and the larger noise that one lets a dishonest "
                "sender use"
            )
    if rerandomization == "derived":
        noise["derived_public"] = noise["pbs"]
    elif "rerandomizing" in parts and rerandomization == "keyswitch":
        casting_key("rerandomizing", parts["rerandomizing"], "pbs")
    if own := parts.get("compression"):
        storage, most = own.integer("storage_log_modulus", 64), int(values["N"]).bit_length()
        if storage > most:
            leave(own, "it stores more bits than the rotation reads, and so rounds twice")
        if isinstance(message, int) and message**2 != p:
            leave(own, "tfhe-rs decompresses only blocks with as much carry as message")
            arguments |= {"p": 16, "message_modulus": 4}
        arguments |= {
            "compression": True,
            "storage_log_modulus": min(storage, most),
            "lwe_per_glwe": own.integer("lwe_per_glwe"),
            "decompression_grouping": own.integer("decompression_grouping_factor", 4),
        }
        for name, field in _COMPRESSION.items():
            values[name] = own.integer(field)
        noise["packing"] = own.noise("packing_ks_key_noise_distribution")
        noise["decompression"] = noise["pbs"]
    notes.append(
        "not judged: the pseudo-randomness of the OPRF's outputs, which rests on LWR"
        + (", and transciphering, whose keys are encrypted as `pbs` is" if transciphers else "")
    )
    try:
        parameters = ParameterSet(pattern, arguments, values, noise)
    except InputError as error:
        raise InputError(f"{base.place}: in {base.name}, {error}") from error
    return replace(base, parameters=parameters, unjudged=(*base.unjudged, *left), notes=(*notes,))


_COMPRESSION = {
    "packing_k": "packing_ks_glwe_dimension",
    "packing_N": "packing_ks_polynomial_size",
    "packing_base_log": "packing_ks_base_log",
    "packing_level": "packing_ks_level",
    "decompression_base_log": "br_base_log",
    "decompression_level": "br_level",
}
