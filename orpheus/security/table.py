"""The estimator's answers on a grid, and every other instance's security read from them.

Each row holds one ratio q/σ. Along a row, bits are nearly linear in n; across rows, the n that
gives a level is nearly linear in log2(q/σ). Both are interpolated. Past the grid the only rule
is that more dimension or more noise never helps an attacker.
"""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from orpheus.errors import InputError
from orpheus.parameters import BINARY, SecretDistribution
from orpheus.parameters.quantities import Number, Reals
from orpheus.security.grid import MAX_DIMENSION, MIN_DIMENSION, TABULATED_SECRETS
from orpheus.security.instance import Estimate, LweInstance, NotJudged
from orpheus.storage.documents import Document, Record
from orpheus.storage.places import bundled

TABLE_PATH = ("models", "security.json")
#: Names a folder that is laid out as `models`, whose tables replace the shipped ones.
TABLES_VARIABLE = "ORPHEUS_SECURITY_TABLES"
SHIPPED = "shipped"
MIN_TABLE_LOG2_Q, MAX_LOG2_Q, MIN_TABLE_LOG2_SIGMA = 16, 128, 1.5
#: OpenFHE's keys go lower, so the other secrets' tables are checked down to here.
_OTHERS_MIN_LOG2_Q, _OTHERS_MIN_LOG2_SIGMA = 12, 1.0
#: Higher up, another attack takes over in the noisiest rows and bends them down. One hull across
#: that bend would cost the levels in common use over a bit.
_CONVEX_UP_TO_BITS = 205


@dataclass(frozen=True)
class Security:
    """log2 of the cheapest attack's cost."""

    bits: float
    #: Whether the instance has at least `bits`, as when it lies past the grid on its safe side.
    is_lower_bound: bool = False
    #: The kind of attack that is cheapest: "lattice", "bkw", "arora-gb" or "parity".
    attack: str = "lattice"

    def __str__(self) -> str:
        return f"{'≥' if self.is_lower_bound else '≈'} {self.bits:.1f} bits"


class TableRow(Record):
    noise_gap: float = Field(gt=0, le=4096)
    dimensions: list[Annotated[int, Field(ge=1, le=2**32)]] = Field(min_length=2)
    bits: list[Annotated[float, Field(ge=0, le=2**32)]]

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if len(self.bits) != len(self.dimensions) or not (
            _ascends(self.bits) and _ascends(self.dimensions)
        ):
            raise ValueError("a row needs one level for each dimension, both ascending")
        return self


class SecurityTable(Document):
    FORMAT: ClassVar[str] = "orpheus-security-table"

    estimator_commit: str
    cost_model: str
    attacks: list[str]
    rows: list[TableRow] = Field(min_length=2)

    @model_validator(mode="after")
    def _is_sorted(self) -> Self:
        if not _ascends([row.noise_gap for row in self.rows]):
            raise ValueError("rows must ascend in noise_gap")
        return self

    @classmethod
    def from_estimates(
        cls, estimates: Sequence[Estimate], commit: str, cost_model: str, attacks: Sequence[str]
    ) -> Self:
        rows = []
        ordered = sorted(estimates, key=lambda e: (e.instance.noise_gap, e.instance.n))
        for gap, points in groupby(ordered, key=lambda e: e.instance.noise_gap):
            row = [(point.instance.n, point.bits) for point in points]
            hull = _lower_hull([point for point in row if point[1] <= _CONVEX_UP_TO_BITS])
            hull[-1:] = _lower_hull([point for point in row if point[0] >= hull[-1][0]])
            dimensions, bits = [n for n, _ in hull], [level for _, level in hull]
            rows.append(TableRow(noise_gap=gap, dimensions=dimensions, bits=bits))
        return cls(estimator_commit=commit, cost_model=cost_model, attacks=list(attacks), rows=rows)

    def security(self, instance: LweInstance) -> Security:
        """The level against lattice attacks alone. Refuses what the table cannot vouch for."""
        self._check_covers(instance)
        n, gap = instance.n, max(instance.noise_gap, self.rows[0].noise_gap)
        noisier, quieter = next(p for p in pairwise(self.rows) if gap <= p[1].noise_gap)
        share = (gap - noisier.noise_gap) / (quieter.noise_gap - noisier.noise_gap)
        low = max(noisier.bits[0], quieter.bits[0])
        high = min(noisier.bits[-1], quieter.bits[-1])
        levels = np.unique(np.clip([*noisier.bits, *quieter.bits], low, high))
        dimensions = (1 - share) * _dimension(noisier, levels) + share * _dimension(quieter, levels)
        if n < dimensions[0]:
            # Broken beyond the estimator's range, which stops at a block size of 40.
            return Security(float(np.interp(n, quieter.dimensions, quieter.bits, left=0.0)))
        is_past_grid = bool(n > dimensions[-1]) or gap > instance.noise_gap
        return Security(math.floor(np.interp(n, dimensions, levels) * 100) / 100, is_past_grid)

    def level_curve(self, bits: float) -> tuple[Reals, Reals]:
        """Ascending dimensions, and the largest log2(q/σ) that has `bits` at each."""
        rows = [row for row in self.rows if row.bits[0] <= bits <= row.bits[-1]]
        if not rows:
            raise InputError(f"the security table does not reach {bits:g} bits")
        needed = np.maximum.accumulate([float(_dimension(row, bits)) for row in rows])
        return needed, np.array([row.noise_gap for row in rows])

    def _check_covers(self, instance: LweInstance) -> None:
        min_log2_q, min_log2_sigma = MIN_TABLE_LOG2_Q, MIN_TABLE_LOG2_SIGMA
        if instance.secret != BINARY:
            min_log2_q, min_log2_sigma = _OTHERS_MIN_LOG2_Q, _OTHERS_MIN_LOG2_SIGMA
        if not MIN_DIMENSION <= instance.n <= MAX_DIMENSION:
            covers = f"n from {MIN_DIMENSION} to {MAX_DIMENSION}"
        elif not min_log2_q <= instance.log2_q <= MAX_LOG2_Q:
            covers = f"q from 2^{min_log2_q} to 2^{MAX_LOG2_Q}"
        elif instance.log2_sigma < -2:
            raise InputError(
                f"{instance} is outside the security table: σ is absolute, so for σ/q = "
                f"2^{instance.log2_sigma:g} give {instance.log2_sigma + instance.log2_q:g}"
            )
        elif instance.log2_sigma < min_log2_sigma:
            covers = f"an absolute σ of 2^{min_log2_sigma} or more"
        elif instance.noise_gap > self.rows[-1].noise_gap:
            covers = f"q/σ up to 2^{self.rows[-1].noise_gap}"
        else:
            return
        raise InputError(
            f"{instance} is outside the security table, which covers {covers}: "
            "ask the estimator itself with `orpheus security --exact`"
        )


def table_path(secret: SecretDistribution) -> tuple[str, ...]:
    own = "models", "security", f"{secret.name.replace(':', '-')}.json"
    return TABLE_PATH if secret == BINARY else own


def security_table(secret: SecretDistribution = BINARY) -> SecurityTable:
    """A secret's shipped table, unless the user has named a folder with another."""
    if secret not in TABULATED_SECRETS:
        raise NotJudged.secret(secret)
    path = named_tables().get(secret) or bundled(*table_path(secret))
    return _read(path, path.stat().st_mtime_ns)


def named_tables() -> dict[SecretDistribution, Path]:
    """The user's tables. Nothing is taken from the working directory unless it is named."""
    folder = os.environ.get(TABLES_VARIABLE)
    if not folder:
        return {}
    paths = {each: Path(folder, *table_path(each)[1:]).resolve() for each in TABULATED_SECRETS}
    found = {secret: path for secret, path in paths.items() if path.is_file()}
    if not found:
        raise InputError(
            f"{TABLES_VARIABLE} names {folder}, which has neither security.json nor a table in "
            "security/: name the folder that `orpheus security_table` wrote, or unset it"
        )
    return found


def table_origin() -> str:
    """What a result says of the tables behind it: "shipped", or the files that replace those."""
    return ", ".join(map(str, named_tables().values())) or SHIPPED


def table_warnings() -> list[str]:
    if (origin := table_origin()) == SHIPPED:
        return []
    return [f"security is judged by {origin}, as {TABLES_VARIABLE} asks, not by the shipped tables"]


@cache
def _read(path: Path, modified: int) -> SecurityTable:
    return SecurityTable.read(path)


def _lower_hull(points: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """The lower convex hull of the points.

    The estimator's search sometimes misses its optimum, by four bits at small n, and always
    upward. The true cost is smooth and slightly convex, so a point above a chord is such a miss.
    """
    hull: list[tuple[int, float]] = []
    for n, bits in points:
        while len(hull) > 1:
            (n0, bits0), (n1, bits1) = hull[-2:]
            if (bits1 - bits0) * (n - n0) < (bits - bits0) * (n1 - n0):
                break
            hull.pop()
        hull.append((n, bits))
    return hull


def _dimension(row: TableRow, bits: Number) -> Reals:
    return np.asarray(np.interp(bits, row.bits, row.dimensions))


def _ascends(values: Sequence[float]) -> bool:
    return all(a < b for a, b in pairwise(values))
