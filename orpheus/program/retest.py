"""The real noise at a program's worst nodes, against the declared."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from orpheus.parameters.quantities import log2_sigma_of
from orpheus.program.compiled import Compiled, Point
from orpheus.program.trial import throwaway_keys
from orpheus.progress import Progress

#: A node is measured with about this many rotations, on no fewer and no more samples than these.
_ROTATIONS, _SAMPLES = 4000, (32, 1000)
#: About so many encryptions take as long as a rotation.
_ENCRYPTIONS = 32
#: A measurement contradicts the declared noise when it is higher by this many standard errors.
_DISAGREEMENT = 4.0


@dataclass(frozen=True)
class Measured:
    """A variance on the torus."""

    variance: float
    declared: float
    #: Of `variance`, over `variance`.
    relative_error: float

    @classmethod
    def of(cls, errors: list[float], declared: float) -> "Measured":
        squares = np.square(errors)
        variance = float(squares.mean())
        # Products of Gaussians scatter more than Gaussians, and a few samples may not show it.
        scatter = max(float(squares.std()) / variance if variance else 0.0, math.sqrt(2))
        return cls(variance, declared, scatter / math.sqrt(len(errors)))

    @property
    def passed(self) -> bool:
        # A constant is rounded to a word, which leaves an error that no formula has.
        allowed = self.declared * math.exp(_DISAGREEMENT * self.relative_error)
        return self.variance <= allowed + 2.0**-110

    def to_json(self) -> dict[str, float]:
        variances = {"log2_sigma": self.variance, "declared_log2_sigma": self.declared}
        return {name: round(log2_sigma_of(max(v, 2.0**-128)), 3) for name, v in variances.items()}


@dataclass(frozen=True)
class NodeRetest:
    point: Point
    samples: int
    #: The value itself, and then where the margin applies: at a rotation, or else in a reply.
    at_node: Measured
    at_rotation: Measured | None
    in_reply: Measured | None

    @property
    def passed(self) -> bool:
        return all(own.passed for own in (self.at_node, self.at_rotation, self.in_reply) if own)


@dataclass(frozen=True)
class Retest:
    nodes: list[NodeRetest]

    @property
    def passed(self) -> bool:
        return all(node.passed for node in self.nodes)

    def to_json(self) -> dict[str, Any]:
        nodes = [
            {
                "probe": each.point.probe,
                "node": each.point.name,
                "samples": each.samples,
                "at_node": each.at_node.to_json(),
                "at_rotation": each.at_rotation and each.at_rotation.to_json(),
                "in_reply": each.in_reply and each.in_reply.to_json(),
                "passed": each.passed,
            }
            for each in self.nodes
        ]
        return {"passed": self.passed, "nodes": nodes}


def retest(
    compiled: Compiled,
    *,
    samples: int | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Retest:
    """Runs the part of the program that each probe's noisiest node depends on, on real keys.

    The noise of transciphered inputs is the AES engine's, and is not measured here.
    """
    points = [point for point in compiled.points if point.probe != "transciphered"]
    sizes = [compiled.functions[point.function].mapping.cone_size(point.node) for point in points]
    costs = [rotations for rotations, _ in sizes]
    counts = [
        samples or int(np.clip(_ROTATIONS // max(rotations + inputs // _ENCRYPTIONS, 1), *_SAMPLES))
        for rotations, inputs in sizes
    ]
    nodes, done, total = [], 0, int(np.dot(costs, counts))

    def show(before: int, more: int) -> None:
        if progress:
            progress(before + more, total)

    with throwaway_keys(compiled, seed=seed) as (client, server, *_):
        for point, cost, count in zip(points, costs, counts, strict=True):
            kind, parties = (
                compiled.summary.points[point.probe].kind,
                (client.native, server.native),
            )
            measure = compiled.functions[point.function].executable.measure
            own, last = measure(
                parties, (point.node, kind, point.size), count, seed, partial(show, done)
            )
            at_node, at_margin = (
                Measured.of(own, point.own_variance),
                Measured.of(last, point.variance),
            )
            ends = (None, at_margin) if kind == "decryption" else (at_margin, None)
            nodes.append(NodeRetest(point, count, at_node, *ends))
            done += cost * count
    return Retest(nodes)
