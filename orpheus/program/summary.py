"""What the search needs to know of a mapped program: where it can fail, and its work."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from orpheus import _native
from orpheus.operators.backends.kernel import MAX_MULTI_BIT_TOGETHER
from orpheus.parameter_file import ParameterFile
from orpheus.parameters import Number
from orpheus.program.operators import Gains

#: The noise that `Summary.with_room` allows for: the CMuxes of two bits at the mapper's least usual
#: limit and of a table, and a sum of 64 inputs at the mapper's finest unit.
_ROOM, _ROOM_HEAVIEST = Gains(2.0**56, 0, 0, 0, 64, 2.0**62), 4
_SILENT = Gains(0, 0, 0, 0, 0)


@dataclass(frozen=True)
class Points:
    """The points of one kind and margin. Each array has an entry for each distinct noise."""

    #: "rotation", "transciphered", "decryption" or "state".
    kind: str
    #: A rotation's windows, or an output's period.
    size: Number
    gains: Gains
    #: The most CMuxes' worth of variance that comes from one selector.
    heaviest: Number
    #: The most that the rounding of encodings and tables moves the phase, on the torus.
    bias: Number
    count: Number
    #: The function and the mapped node with each noise, and the source's node that it was made for.
    functions: NDArray[np.int64]
    nodes: NDArray[np.int64]
    origins: NDArray[np.int64]

    @classmethod
    def standing_in(
        cls,
        kind: str,
        size: int,
        gains: Gains,
        heaviest: float = 0,
        bias: float = 0,
        count: int = 1,
    ) -> Self:
        """Points with no node behind them."""
        return cls(kind, size, gains, heaviest, bias, count, *[np.zeros(1, np.int64)] * 3)

    def as_arrays(self) -> Self:
        """The pattern judges these by their own noise, and one point by the search's ceilings."""
        gains = Gains(*map(np.atleast_1d, self.gains))
        return replace(self, gains=gains, count=np.atleast_1d(self.count))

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
    #: The ciphertexts that go into replies and the state.
    packed: int = 0
    #: The bits that a reply keeps of a mask's words. Without it, there is no public key, and
    #: replies are whole ciphertexts.
    reply_bits: int | None = None
    #: Whether the rotation's key may be for an extended ring.
    may_extend: bool = True

    @classmethod
    def of(cls, mappings: Sequence[_native.ProgramMapping], threads: int) -> Self:
        """Of one call of each function."""
        groups, works = defaultdict(list), [mapping.work(threads) for mapping in mappings]
        for function, mapping in enumerate(mappings):
            for kind, size, *rest in mapping.risks():
                groups[kind, probe_name(kind, size)].append((function, size, *rest))
        batches = [(*shape, count) for work in works for shape, count in work.rotations]
        rotations = sum(count for *_, count in batches)
        return cls(
            {name: _points(kind, rows) for (kind, name), rows in groups.items()},
            any(mapping.has_selectors for mapping in mappings),
            _batches([(size, count) for size, _, count in batches]),
            sum(work.passes for work in works),
            sum(work.selects for work in works),
            tuple(each for work in works for each in work.reads),
            tuple(sorted(each for work in works for each in work.packs)),
            sum(count for _, is_busy, count in batches if is_busy) / max(rotations, 1),
            max(mapping.fraction_bits for mapping in mappings),
            sum(mapping.encrypted_outputs for mapping in mappings),
        )

    def under(self, file: ParameterFile) -> Self:
        """With the keys of these parameters, which an earlier version may have needed."""
        has_selectors, bits = "scheme_switch" in file.noise, file.values.get("reply_bits")
        idle = ((2, 0),) if "trace" in file.noise and not has_selectors else ()
        points = dict(self.points)
        if "import" in file.noise:
            points.setdefault("transciphered", Points.standing_in("transciphered", 1, _SILENT))
        return replace(
            self,
            points=points,
            has_selectors=has_selectors,
            packings=self.packings or idle,
            may_extend="pbs_extension" in file.values,
            reply_bits=bits if isinstance(bits, int) else None,
        )

    def with_room(self) -> Self:
        """As noisy as selectors need be for any logic, so that its keys serve later versions."""
        points = self.worst().points
        for kind, size in (("rotation", 1), ("decryption", 2), ("state", 1)):
            own = points.get(name := probe_name(kind, size), Points.standing_in(kind, size, _ROOM))
            gains = Gains(*map(max, own.gains, _ROOM))
            points[name] = replace(
                own, gains=gains, heaviest=np.maximum(own.heaviest, _ROOM_HEAVIEST)
            )
        return replace(self, points=points)

    def worst(self) -> Self:
        return replace(self, points={name: own.worst() for name, own in self.points.items()})


def probe_name(kind: str, size: int) -> str:
    name = {
        "rotation": f"before_rotation_{size}",
        "decryption": f"decryption_{(size - 1).bit_length()}_bits",
    }
    return name.get(kind, kind)


def _points(kind: str, rows: list[tuple[Any, ...]]) -> Points:
    functions, size, gains, *figures, nodes, origins = map(np.array, zip(*rows, strict=True))
    heaviest, bias, count = figures
    return Points(kind, size, Gains(*gains.T), heaviest, bias, count, functions, nodes, origins)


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
