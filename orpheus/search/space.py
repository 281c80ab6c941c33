"""The variants of a pattern: one graph for each way to settle its choices."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

from orpheus.circuit import Circuit, Pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.parameters import Range
from orpheus.search.problem import Space


@dataclass(frozen=True)
class Variant:
    choices: Mapping[str, int | str]
    #: The graph at arbitrary values: good for its structure, not for its numbers.
    outline: Circuit
    ranges: Mapping[str, Range]

    def gadget_options(self, name: str, *, usual: bool = False) -> list[tuple[int, int]]:
        """Every (base_log, level) of one gadget."""
        pairs = product(
            *(
                self.ranges[variable].usual_values if usual else self.ranges[variable].values
                for variable in gadget_variables(name)
            )
        )
        return [(b, level) for b, level in pairs if b * level <= self.outline.gadgets[name]]

    @property
    def on_request(self) -> set[str]:
        """The choices that a user must name for this variant to be searched."""
        reserved, offered = self.outline.on_request, self.outline.choices
        return {n for n, own in reserved.items() if self.choices[n] in own and len(offered[n]) > 1}

    @property
    def shape_variables(self) -> list[str]:
        """The integers that belong to no gadget."""
        taken = {name for gadget in self.outline.gadgets for name in gadget_variables(gadget)}
        return [name for name in self.ranges if name not in taken]


def gadget_variables(gadget: str) -> tuple[str, str]:
    return f"{gadget}_base_log", f"{gadget}_level"


def variants(
    pattern: Pattern, arguments: Mapping[str, Argument], space: Space, *, unasked: bool = False
) -> list[Variant]:
    """The variants that `space` leaves, in the pattern's order of preference.

    With `unasked`, also those that a search takes only on request.
    """
    every = list(_settled(pattern, arguments, {}))
    known = dict.fromkeys(n for _, outline in every for n in (*outline.ranges, *outline.choices))
    for name in (*space.ranges, *space.choices):
        if name not in known:
            raise InputError(
                f"pattern {pattern.name} has no variable `{name}`; it has {', '.join(known)}"
            )
    for name in space.choices:
        if not any(name in outline.choices for _, outline in every):
            raise InputError(f"`{name}` is a number and not a choice: give it a range")
    named = {*space.ranges, *space.choices}
    # Asking for a choice is asking for a variant that has it.
    wanted = {name for choices, _ in every for name in choices if name in named}
    found = []
    for choices, outline in every:
        if wanted <= choices.keys() and all(space.allows(*choice) for choice in choices.items()):
            ranges = {name: space.range_of(name, own) for name, own in outline.ranges.items()}
            found.append(Variant(choices, outline, ranges))
    if not unasked:
        found = [variant for variant in found if variant.on_request <= named] or found
    if not found:
        offered = "; ".join(" ".join(f"{n}={o}" for n, o in c.items()) for c, _ in every[:32])
        raise InputError(f"no variant of {pattern.name} has those choices. It offers: {offered}")
    objections = [space.limits.objection(variant.outline) for variant in found]
    if all(objections):
        raise InputError(f"pattern {pattern.name} cannot run here: {objections[0]}")
    found = [variant for variant, objection in zip(found, objections, strict=True) if not objection]
    usable = [variant for variant in found if not _why_empty(variant)]
    if not usable:
        raise InputError(f"{_why_empty(found[0])}: widen the range")
    for variant in usable:
        pattern.check(arguments, variant.outline)
    return usable


def _settled(
    pattern: Pattern, arguments: Mapping[str, Argument], choices: dict[str, int | str]
) -> Iterator[tuple[dict[str, int | str], Circuit]]:
    # One choice at a time, because an option may decide which choices follow.
    outline = pattern.trace(arguments, choices, lambda *_: 0.0)
    unsettled = next((name for name in outline.choices if name not in choices), None)
    if unsettled is None:
        yield choices, outline
        return
    for option in outline.choices[unsettled]:
        yield from _settled(pattern, arguments, {**choices, unsettled: option})


def _why_empty(variant: Variant) -> str | None:
    for name, allowed in variant.ranges.items():
        if not allowed.values:
            return f"`{name}` can take no value from {allowed.low} to {allowed.high}"
    for gadget, most_bits in variant.outline.gadgets.items():
        if not variant.gadget_options(gadget):
            return f"{gadget}_base_log × {gadget}_level is over {most_bits} throughout"
    return None
