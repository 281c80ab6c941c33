"""Packing by automorphisms: the trace's small keys do the work of a packing keyswitch.

Entries whose windows have one width are moved to their windows' starts, sharing every step of the
trace that they can. A running sum over that width then fills the windows, and adds up the noise.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from orpheus.circuit import Noise, Wire
from orpheus.operators.packing import PackedTables, apply_packing
from orpheus.operators.tables import Encoding, whole_windows
from orpheus.operators.trace import AutomorphismKeys
from orpheus.parameters import BINARY, Number, Terms, Work

#: The FFT's error at the lowest frequencies, over the declared mean. Real ciphertexts give 0.8 to
#: 1, by the degree and the instruction set.
_LOW_FREQUENCY_ERROR = 1.05


class Gains(NamedTuple):
    """How many times a table's noisiest coefficient has each term of one automorphism.

    The first digit is apart: halving gives it a quarter of its variance, or half in a sum of two.
    """

    automorphisms: Number
    rounding: Number
    key_noise: Number
    first_key_noise: Number
    fft: Number
    first_fft: Number


@dataclass(frozen=True)
class AutomorphismPacking(PackedTables[AutomorphismKeys]):
    def added_noise(self) -> Terms:
        key, gains, level = self.key, self._gains(), self.key.gadget.level
        key_noise = (gains.first_key_noise + (level - 1) * gains.key_noise) / level
        fft = (gains.first_fft + (level - 1) * gains.fft) / level
        return Terms(
            key_noise=key_noise * key.product.gain * key.variance,
            rounding=gains.rounding * key.target.squared_norm * key.gadget.rounding_variance(),
            fft=fft * key.product.fft_error,
        )

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        # The terms are for distinct ciphertexts. One that fills m windows is rounded alike in all,
        # and m equal errors have at most m times the variance of m independent ones.
        tables = (inputs[at : at + self.entries] for at in range(0, len(inputs), self.entries))
        repeats = max(max(Counter(table).values()) for table in tables)
        scale = {"rounding": repeats**0.5}
        own = {d: w * scale.get(d.source.term, 1) for d, w in added.weights.items()}
        return super().noise(Noise(own), *inputs)

    def work(self) -> Sequence[Work]:
        key, count = self.key, self.tables * self._gains().automorphisms
        moved = count * (key.target.rank + 1) * key.target.degree
        return [*key.product.work(count), Work("packing_automorphism", moved), key.read_work]

    def _gains(self) -> Gains:
        degree, centered = self.key.target.degree, self.switch == "centered"
        degrees, where = np.unique(degree, return_inverse=True)
        layout = centered, self.entries, self.key.target.distribution.coherence
        table = np.array([gains_of(self.index.p, int(n), *layout) for n in degrees])
        return Gains(*table.T[:, where.reshape(np.shape(degree))])


@cache
def gains_of(
    p: int, degree: int, centered: bool, entries: int, coherence: float = BINARY.coherence
) -> Gains:
    """Walks the steps as the library does. Windows in step with the ring share far more of them.

    >>> [gains_of(p, 2048, True, 16).automorphisms for p in (16, 17)]
    [22, 141]
    """
    # A degree too small for the windows is ruled out by a requirement, but still gets here.
    degree = max(degree, 1 << (2 * p - 1).bit_length())
    windows = [(s, w) for m, s, w in whole_windows(p, degree, centered) if m < entries]
    count, gains, coefficients = 0, np.zeros((5, degree)), np.arange(degree)
    for width in {width for _, width in windows}:
        places = {start for start, own in windows if own == width}
        for distance in (degree >> step for step in range(1, degree.bit_length())):
            joined = Counter(place % distance for place in places)
            places, count = set(joined), count + len(joined)
            for place, inputs in joined.items():
                # Later steps leave this one's noise on every `distance`-th coefficient alone.
                ahead = coefficients - place
                summed = ahead // distance - (ahead - width) // distance
                # The secret's mean makes a share of the FFT's error the same on all of these, but
                # where X^N = −1 cuts in. In the rounding, that share alternates and cancels.
                pairs = summed * (summed - 1) * (1 - 2 / (3 * p))
                fft, first = summed + _LOW_FREQUENCY_ERROR * coherence * pairs, inputs / 4
                rounding = (1 - coherence) * summed + coherence * (summed % 2)
                gains += [rounding, summed, first * summed, fft, first * fft]
    return Gains(count, *gains.max(axis=1).tolist())


def automorphism_packing(
    tables: Sequence[Sequence[Wire]],
    key: AutomorphismKeys,
    index: Encoding,
    switch: str | None,
    *,
    name: str = "packing",
) -> tuple[Wire, ...]:
    """As `packing`, with a key from `automorphism_keys`: the wires are under the ring's secret."""
    return apply_packing(AutomorphismPacking, tables, key, index, switch, name)
