"""A wire's noise: a linear form over named sources, squared only when it is read."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from orpheus.parameters import BINARY, Number

#: A sparse polynomial: each term's exponent over N, and its coefficient.
Taps = tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False)
class Source:
    """One term of the noise that one node adds."""

    node: str
    term: str
    variance: Number
    #: Whether the coefficients of the node's output polynomial share this noise.
    correlated: bool = False
    #: The standard deviation of `variance` from one secret key to the next.
    key_spread: Number = 0.0
    #: If it is correlated, the share that comes from the secret's mean.
    coherence: float = BINARY.coherence
    #: What a polynomial of the secret multiplies this variance by, if the noise is not white.
    secret_gain: Number | None = None

    @property
    def name(self) -> str:
        return f"{self.node}.{self.term}"


@dataclass(frozen=True)
class Execution:
    """The label of an independent ciphertext from `another`. Every bound keeps it."""

    number: int


#: A source, and which other ciphertext it is in.
Origin = tuple[Source, tuple[Execution, ...]]


class Draw(NamedTuple):
    """One random variable: a coefficient of one execution of a source."""

    source: Source
    #: Different copies are independent executions.
    copy: tuple[object, ...] = ()
    #: The coefficient's index over N, in [0, 1).
    position: float = 0.0

    @property
    def executions(self) -> tuple[Execution, ...]:
        return tuple(label for label in self.copy if isinstance(label, Execution))


@dataclass(frozen=True)
class Noise:
    """Σ weight × draw. A draw that enters a sum twice has its weights added before squaring."""

    weights: Mapping[Draw, Number] = field(default_factory=dict)

    @staticmethod
    def total(parts: Iterable["Noise"]) -> "Noise":
        parts = list(parts)
        if (lazy := _Convolution.total([part.weights for part in parts])) is not None:
            return Noise(lazy)
        weights: dict[Draw, Number] = {}
        for part in parts:
            for draw, weight in part.weights.items():
                weights[draw] = weights.get(draw, 0.0) + weight
        return Noise(weights)

    @staticmethod
    def worst(cases: Iterable["Noise"], label: object) -> "Noise":
        """A bound on whichever of `cases` is chosen, as an independent copy named `label`."""
        return Noise.bounding((case.gains_by_origin() for case in cases), label)

    @staticmethod
    def bounding(cases: Iterable[Mapping[Origin, Number]], label: object) -> "Noise":
        """The same, from each case's `gains_by_origin`."""
        most: dict[Origin, Number] = {}
        for gains in cases:
            for origin, gain in gains.items():
                most[origin] = np.maximum(most.get(origin, 0.0), gain)
        return Noise({Draw(s, (*which, label)): np.sqrt(gain) for (s, which), gain in most.items()})

    def __add__(self, other: "Noise") -> "Noise":
        return Noise.total((self, other))

    def __mul__(self, factor: Number) -> "Noise":
        return Noise({draw: weight * factor for draw, weight in self.weights.items()})

    def copy(self, label: object) -> "Noise":
        """The noise of another ciphertext made the same way. Equal labels mean the same one."""
        return Noise({Draw(s, (*copy, label), at): w for (s, copy, at), w in self.weights.items()})

    def shifted(self, turn: float) -> "Noise":
        """The same polynomial's noise `turn`·N coefficients further on, where X^N = −1."""
        weights: dict[Draw, Number] = {}
        for draw, weight in self.weights.items():
            wraps, position = divmod(round(draw.position + turn, 12), 1)
            weights[draw._replace(position=round(position, 12))] = weight * (-1.0) ** wraps
        return Noise(weights)

    def convolved(self, taps: Taps) -> "Noise":
        """The sum of `shifted(turn) * factor` over the taps."""
        return Noise(_Convolution(self, taps)) if taps else Noise()

    def gains(self) -> dict[Source, Number]:
        """The multiple of each source's variance that this noise has: vᵀCv for weights v."""
        return dict(self._gains)

    def gains_by_origin(self) -> dict[Origin, Number]:
        """The same, with each other ciphertext apart."""
        # A convolution is of a rotation's own noise, and is slow to list.
        if isinstance(self.weights, _Convolution) or not any(d.executions for d in self.weights):
            return {(source, ()): gain for source, gain in self._gains.items()}
        groups: dict[Origin, dict[Draw, Number]] = {}
        for draw, weight in self.weights.items():
            groups.setdefault((draw.source, draw.executions), {})[draw] = weight
        return {origin: Noise(own)._gains[origin[0]] for origin, own in groups.items()}

    @cached_property
    def _has_lone_draws(self) -> bool:
        return len({(draw.source, draw.copy) for draw in self.weights}) == len(self.weights)

    @cached_property
    def _gains(self) -> dict[Source, Number]:
        if isinstance(self.weights, _Convolution) and self.weights.noise._has_lone_draws:
            # The covariance is invariant under rotation, so the taps scale every single draw alike.
            taps, own = self.weights.taps, self.weights.noise._gains
            return {s: gain * _gain_of(taps, s.correlated, s.coherence) for s, gain in own.items()}
        executions: dict[tuple[Source, object], list[tuple[float, Number]]] = {}
        for draw, weight in self.weights.items():
            executions.setdefault((draw.source, draw.copy), []).append((draw.position, weight))
        gains: dict[Source, Number] = {}
        for (source, _), coefficients in executions.items():
            gain: Number = sum(weight**2 for _, weight in coefficients)
            if source.correlated:
                # The secret's mean makes a share c of this noise a negacyclic random walk:
                # coefficients i ≠ j have covariance c·V·(1 − 2|i − j|/N).
                earlier: Number = 0.0
                moment: Number = 0.0
                for position, weight in sorted(coefficients, key=itemgetter(0)):
                    shared = earlier * (1 - 2 * position) + 2 * moment
                    gain = gain + 2 * source.coherence * weight * shared
                    earlier, moment = earlier + weight, moment + weight * position
            gains[source] = gains.get(source, 0.0) + gain
        return gains

    def terms(self) -> dict[Source, Number]:
        """The variance that each source contributes."""
        return {source: gain * source.variance for source, gain in self._gains.items()}

    @property
    def variance(self) -> Number:
        return sum(self.terms().values())

    @property
    def key_spread(self) -> Number:
        """The standard deviation of the variance over secret keys."""
        spreads = ((gain, source.key_spread) for source, gain in self._gains.items())
        return sum(gain * spread for gain, spread in spreads if np.count_nonzero(spread))


@dataclass(frozen=True, eq=False)
class _Convolution(Mapping[Draw, Number]):
    """The weights of `noise.convolved(taps)`, computed lazily: often only gains are needed."""

    noise: Noise
    taps: Taps

    @staticmethod
    def total(parts: list[Mapping[Draw, Number]]) -> "_Convolution | None":
        """Their sum, if all are convolutions of one noise."""
        alike = [part for part in parts if isinstance(part, _Convolution)]
        if len(alike) < len(parts) or len({id(part.noise) for part in alike}) != 1:
            return None
        return _Convolution(alike[0].noise, tuple(tap for part in alike for tap in part.taps))

    @cached_property
    def _listed(self) -> Mapping[Draw, Number]:
        return Noise.total(self.noise.shifted(turn) * factor for turn, factor in self.taps).weights

    def __getitem__(self, draw: Draw) -> Number:
        return self._listed[draw]

    def __iter__(self) -> Iterator[Draw]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)


@lru_cache(maxsize=4096)
def _gain_of(taps: Taps, correlated: bool, coherence: float) -> Number:
    """What the taps multiply the variance of one such draw by."""
    unit = Noise({Draw(Source("", "", 1.0, correlated, coherence=coherence)): 1.0})
    return Noise(dict(_Convolution(unit, taps))).variance
