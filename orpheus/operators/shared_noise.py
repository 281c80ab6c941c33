"""Bounds on sums and products of noise whose correlation is not known.

A wire's noise is cut into parts, by source and by execution. Different parts are independent. The
σ of equal parts add up, which holds whatever their correlation is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orpheus.circuit import Noise
from orpheus.circuit.noise import Draw, Execution, Source
from orpheus.parameters import Number


@dataclass(frozen=True)
class Shape:
    """The label of how noise lies in a GLWE ciphertext's polynomial."""

    #: How many polynomials of the secret have multiplied what was white noise. None for the noise
    #: of an LWE ciphertext, which is one number and not one for each coefficient.
    secret_powers: int | None


SCALAR, WHITE = Shape(None), Shape(0)


class Part(NamedTuple):
    source: Source
    executions: tuple[Execution, ...]
    shape: Shape


#: The multiple of its source's σ that each part has.
Parts = list[tuple[Part, Number]]


def parts_of(noise: Noise, shape: Shape | None = None) -> Parts:
    """With `shape`, every part is given that one."""
    groups: dict[Part, dict[Draw, Number]] = {}
    for draw, weight in noise.weights.items():
        shapes = (label for label in draw.copy if isinstance(label, Shape))
        own = shape or next(shapes, Shape(int(draw.source.correlated)))
        groups.setdefault(Part(draw.source, draw.executions, own), {})[draw] = weight
    return [(part, np.sqrt(Noise(own).gains()[part.source])) for part, own in groups.items()]


def scaled(parts: Parts, factor: Number) -> Parts:
    return [(part, np.abs(factor) * sigma) for part, sigma in parts]


def shaped_terms(added: Noise, **shapes: Shape) -> Parts:
    """A step's own noise, with a shape for each term."""
    return [(part._replace(shape=shapes[part.source.term]), s) for part, s in parts_of(added)]


def bound_on(parts: Iterable[tuple[Part, Number]]) -> Noise:
    """A bound on the sum of these parts."""
    return Noise.total(
        Noise({Draw(source, (*executions, shape)): sigma})
        for (source, executions, shape), sigma in parts
    )


def total_of(noises: Sequence[Noise]) -> Noise:
    """The sum of LWE wires' noise. A bound among them hides what it shares with the others."""
    # The lazy weights of a convolution are no such bound, and are slow to list.
    draws = (draw for each in noises if isinstance(each.weights, dict) for draw in each.weights)
    if any(SCALAR in draw.copy for draw in draws):
        return bound_on(part for each in noises for part in parts_of(each, SCALAR))
    return Noise.total(noises)
