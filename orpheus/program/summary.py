"""What the search needs to know of a mapped program: where it can fail, and its work."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from orpheus import _native
from orpheus.operators.backends.kernel import MAX_MULTI_BIT_TOGETHER
from orpheus.parameters import Number
from orpheus.program.operators import Gains


@dataclass(frozen=True)
class Points:
    """The points of one kind and margin. Each array has an entry for each distinct noise."""

    #: "rotation", "transciphered" or "decryption".
    kind: str
    #: A rotation's windows, or an output's period.
    size: Number
    gains: Gains
    #: The most CMuxes' worth of variance that comes from one selector.
    heaviest: Number
    #: The most that the rounding of encodings and tables moves the phase, on the torus.
    bias: Number
    count: Number
    #: The mapped node with each noise, and the source's node that it was made for.
    nodes: NDArray[np.int64]
    origins: NDArray[np.int64]

    def worst(self) -> Self:
        """One point that is as bad as any of these in every respect."""
        most = Gains(*(float(np.max(gain)) for gain in self.gains))
        return replace(
            self,
            size=int(np.max(self.size)),
            gains=most,
            heaviest=float(np.max(self.heaviest)),
            bias=float(np.max(self.bias)),
            count=int(np.sum(self.count)),
        )


@dataclass(frozen=True)
class Summary:
    #: By the name of their probe.
    points: dict[str, Points]
    has_selectors: bool = False
    #: The busiest thread's work. Rotations are by the size of their batch, on average.
    batches: tuple[tuple[int, int], ...] = ()
    passes: int = 0
    selections: int = 0
    #: Tables by their bits, and accumulators by their windows, each with how many there are.
    readings: tuple[tuple[int, int], ...] = ()
    packings: tuple[tuple[int, int], ...] = ()
    #: The share of its rotations during which other cores are busy too.
    busy: float = 0.0
    #: The bits that the selectors' gadget must have, to give the finest fraction.
    fraction_bits: int = 0

    @classmethod
    def of(cls, mapping: _native.ProgramMapping, threads: int) -> Self:
        groups, work = defaultdict(list), mapping.work(threads)
        for kind, size, *rest in mapping.risks():
            groups[kind, probe_name(kind, size)].append((size, *rest))
        points = {name: _points(kind, rows) for (kind, name), rows in groups.items()}
        rotations = sum(count for _, count in work.rotations)
        busy = sum(count for (_, is_busy), count in work.rotations if is_busy) / max(rotations, 1)
        return cls(
            points,
            mapping.has_selectors,
            _batches([(size, count) for (size, _), count in work.rotations]),
            work.passes,
            work.selects,
            tuple(work.reads),
            tuple(work.packs),
            busy,
            mapping.fraction_bits,
        )

    def worst(self) -> Self:
        return replace(self, points={name: own.worst() for name, own in self.points.items()})


def probe_name(kind: str, size: int) -> str:
    name = {
        "rotation": f"before_rotation_{size}",
        "decryption": f"decryption_{(size - 1).bit_length()}_bits",
    }
    return name.get(kind, kind)


def _points(kind: str, rows: list[tuple[Any, ...]]) -> Points:
    size, gains, heaviest, bias, count, nodes, origins = map(np.array, zip(*rows, strict=True))
    return Points(kind, size, Gains(*gains.T), heaviest, bias, count, nodes, origins)


def _batches(rotations: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """A batch's time a rotation is about linear in 1/size, so a few classes of size price all."""
    classes = defaultdict(list)
    for size, count in rotations:
        classes[min(size, MAX_MULTI_BIT_TOGETHER).bit_length()].append((size, count))
    merged = []
    for own in classes.values():
        total = sum(count for _, count in own)
        merged.append((round(total / sum(count / size for size, count in own)), total))
    return tuple(merged)
