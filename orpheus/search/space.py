"""The variants of a pattern: one graph for each way to settle its choices.

A key's modulus sets its security, its subroutines and the bits of its gadget. So an integer that
sets one is settled like a choice.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product

from orpheus.circuit import Circuit, Pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.parameters import Range
from orpheus.search.problem import Space

MAX_VARIANTS = 4096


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
    every = list(islice(_settled(pattern, arguments, space, {}), MAX_VARIANTS + 1))
    if len(every) > MAX_VARIANTS:
        raise InputError(
            f"{', '.join(every[0][0])} have over {MAX_VARIANTS:,} combinations: narrow the moduli "
            "with --range"
        )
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
            open_ranges = {name: own for name, own in outline.ranges.items() if name not in choices}
            ranges = {name: space.range_of(name, own) for name, own in open_ranges.items()}
            found.append(Variant(choices, outline, ranges))
    if not unasked:
        found = [variant for variant in found if variant.on_request <= named] or found
    if not found:
        offered = "; ".join(" ".join(f"{n}={o}" for n, o in c.items()) for c, _ in every[:32])
        raise InputError(f"no variant of {pattern.name} has those choices. It offers: {offered}")
    objections = [space.limits.objection(variant.outline) for variant in found]
    if all(objections):
        raise InputError(
            f"pattern {pattern.name} cannot run here: {objections[0]}. The library `paper` takes "
            "every pattern"
        )
    found = [variant for variant, objection in zip(found, objections, strict=True) if not objection]
    usable = [variant for variant in found if not _why_empty(variant)]
    if not usable:
        raise InputError(f"{_why_empty(found[0])}: widen the range")
    for variant in usable:
        pattern.check(arguments, variant.outline)
    return usable


def variables_of(pattern: Pattern, arguments: Mapping[str, Argument]) -> set[str]:
    """The integers and the choices of all its variants."""
    every = islice(_settled(pattern, arguments, Space(), {}), MAX_VARIANTS)
    return {name for _, outline in every for name in (*outline.ranges, *outline.choices)}


def _settled(
    pattern: Pattern, arguments: Mapping[str, Argument], space: Space, choices: dict[str, int | str]
) -> Iterator[tuple[dict[str, int | str], Circuit]]:
    # One choice at a time, because an option may decide which choices follow.
    outline = pattern.trace(arguments, choices, lambda *_: 0.0)
    unsettled = next((name for name in outline.choices if name not in choices), None)
    if unsettled is not None:
        options: Sequence[int | str] = outline.choices[unsettled]
    elif unsettled := _modulus_variable(pattern, arguments, choices, outline):
        options = space.range_of(unsettled, outline.ranges[unsettled]).values
        if not options:
            raise InputError(f"`{unsettled}` can take no value in its range: widen it")
    else:
        yield choices, outline
        return
    for option in options:
        yield from _settled(pattern, arguments, space, {**choices, unsettled: option})


def _modulus_variable(
    pattern: Pattern,
    arguments: Mapping[str, Argument],
    choices: dict[str, int | str],
    outline: Circuit,
) -> str | None:
    """An unsettled integer that some key's modulus depends on."""
    of_gadgets = {name for gadget in outline.gadgets for name in gadget_variables(gadget)}
    ranges = {n: r for n, r in outline.ranges.items() if n not in choices and n not in of_gadgets}
    # The outline has each at its first usual value.
    moved = {n: r.values[-1 if r.usual_values[0] != r.values[-1] else 0] for n, r in ranges.items()}

    def moduli(values: Mapping[str, int]) -> list[float]:
        circuit = pattern.trace(arguments, {**choices, **values}, lambda *_: 0.0)
        return [key.curve_log2_q for key in circuit.keys.values()]

    first = [key.curve_log2_q for key in outline.keys.values()]
    if moduli(moved) == first:
        return None
    return next((n for n in moved if moduli({n: moved[n]}) != first), next(iter(moved)))


def _why_empty(variant: Variant) -> str | None:
    for name, allowed in variant.ranges.items():
        if not allowed.values:
            return f"`{name}` can take no value from {allowed.low} to {allowed.high}"
    for gadget, most_bits in variant.outline.gadgets.items():
        if not variant.gadget_options(gadget):
            return f"{gadget}_base_log × {gadget}_level is over {most_bits} throughout"
    return None
