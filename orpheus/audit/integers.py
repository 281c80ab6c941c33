"""Whether a project's sets can carry the integers that its code computes on."""

from dataclasses import replace

from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.libraries.tfhe_formats.validity import block_faults, integer_norm


def with_integers(sets: list[StatedSet], apis: dict[str, str]) -> list[StatedSet]:
    """`apis` are those of tfhe-rs that the code uses, each with the name that shows it.

    Which set reaches which call is not followed. So a set only fails if no other could serve.
    """
    if not apis:
        return sets
    user = apis.get("high-level") or apis["integer"]
    faults = {
        number: block_faults(each.parameters, is_high_level="high-level" in apis)
        for number, each in enumerate(sets)
        if each.parameters.pattern.name == "cjp" and each.parameters.arguments["message_modulus"]
    }
    is_sure, judged = all(faults.values()), list(sets)
    for number, own in faults.items():
        stated, why = sets[number], "; and ".join(own)
        if own and is_sure:
            remedy = "take message and carry moduli of 4, as `--message-modulus 4` gives at P = 16"
            judged[number] = replace(
                stated, faults=(f"{user} cannot use it: {why}",), remedy=remedy
            )
        elif own:
            reason = f"{stated.place}: {user} cannot use {stated.name}, and may be given it: {why}"
            judged[number] = replace(
                stated, unjudged=(*stated.unjudged, Unjudged(stated.name, reason))
            )
        else:
            judged[number] = _at_full_norm(stated, user)
    return judged


def _at_full_norm(stated: StatedSet, user: str) -> StatedSet:
    norm = integer_norm(stated.parameters)
    if float(stated.parameters.arguments["norm"] or 0) >= norm:
        return stated
    usual, *others = (
        replace(each, arguments={**each.arguments, "norm": float(norm)})
        for each in (stated.parameters, *(reading.parameters for reading in stated.readings))
    )
    readings = (replace(x, parameters=y) for x, y in zip(stated.readings, others, strict=True))
    said = f"norm = {norm}, which {user} reaches whatever the set says"
    return replace(
        stated, parameters=usual, readings=(*readings,), assumptions=(*stated.assumptions, said)
    )
