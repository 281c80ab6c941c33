"""What operators run on: secrets, keys, a clock, and ciphertexts with known plaintexts."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from orpheus.circuit.form import Form
from orpheus.parameters import Distribution, Key, Secret, SecretDistribution, TUniform, Words
from orpheus.parameters.quantities import Reals, to_torus

Made = TypeVar("Made")
Recipe = tuple[Words, Words, tuple[str, float], int]


@dataclass(frozen=True)
class Batch:
    """Ciphertexts, one a row with the body last, and the phases they would have without noise."""

    secret: Secret
    ciphertexts: Words
    expected: Words
    #: The real phases, where the rows are not plain LWE ciphertexts under `secret`.
    phases: Words | None = None

    def __len__(self) -> int:
        return len(self.ciphertexts)

    def moved(self, plaintexts: Words) -> "Batch":
        """Adding a clear constant gives each LWE ciphertext a new message and keeps its noise."""
        rows = self.ciphertexts.copy()
        rows[:, -1] += plaintexts - self.expected
        return Batch(self.secret, rows, plaintexts)


class Bench(ABC):
    """One seeded draw of secrets and keys. They serve measurements and protect nothing."""

    def __init__(
        self,
        noise: Mapping[str, Distribution],
        seed: int | np.random.Generator,
        blank: bool = False,
    ) -> None:
        self.noise = noise
        self.random = np.random.default_rng(seed)
        #: Keys are random words of the right shape: good for timing, useless for noise.
        self.blank = blank
        #: Whether a batch is spread over all cores.
        self.parallel = False
        #: How many ciphertexts an operator without inputs makes.
        self.batch_size = 1
        #: The time spent inside `clock()` so far.
        self.seconds = 0.0
        #: If set, the clock stops while other programs have the processor: it counts this
        #: process's processor time, as shared by this many cores.
        self.cores: int | None = None
        self._made: dict[object, Any] = {}

    @abstractmethod
    def run(self, step: Any, *inputs: Batch) -> Sequence[Batch]:
        """Run a bundled operator."""

    @abstractmethod
    def rotate(self, key: Any, inputs: Batch, accumulators: Words) -> Words:
        """The blind rotation alone, which users' operators build on."""

    def once(self, label: object, make: Callable[[], Made]) -> Made:
        """Make a key or a table on first use, and keep it."""
        if label not in self._made:
            self._made[label] = make()
        made: Made = self._made[label]
        return made

    def forget(self) -> None:
        """Free the secrets and the keys."""
        self._made.clear()

    def bits(self, secret: Secret) -> Words:
        """The secret's coefficients, modulo 2^64."""
        return self.once(("secret", secret.name), lambda: self._draw_bits(secret))

    def seed(self) -> int:
        return int(self.random.integers(2**63))

    def recipe(self, key: Key, source: Secret) -> Recipe | None:
        """What the library needs to encrypt `source` as `key`; nothing for a blank key."""
        if self.blank:
            return None
        return self.bits(source), self.bits(key.target), self.noise[key.name].sampler, self.seed()

    @contextmanager
    def clock(self) -> Iterator[None]:
        """Time what runs inside, as the step's work."""
        used, start = time.process_time(), time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        if self.cores is not None:
            # The lesser of the two, since a step may start threads of its own.
            seconds = min(seconds, (time.process_time() - used) / self.cores)
        self.seconds += seconds

    def noiseless(self, form: Form, expected: Words) -> Batch:
        """Encryptions of `expected` with a uniform mask and no error."""
        bits = self.bits(form.secret)
        rows = self.random.integers(2**64, size=(len(expected), len(bits) + 1), dtype=np.uint64)
        rows <<= np.uint64(max(64 - int(form.log2_q), 0))
        rows[:, -1] = rows[:, :-1] @ bits + expected
        return Batch(form.secret, rows, expected)

    def draw_noise(self, key: Key, shape: int | tuple[int, ...]) -> Words:
        """Errors for encryptions under `key`, in the high bits if its modulus is below 2^64."""
        noise = self.noise[key.name]
        if isinstance(noise, TUniform):
            draws = self.random.integers(2 ** (noise.bound_log2 + 2), size=shape, dtype=np.uint64)
            errors = (draws >> 1) + (draws & 1) - np.uint64(2**noise.bound_log2)
        else:
            gaussian = self.random.normal(0, 2**noise.log2_sigma, shape)
            errors = gaussian.round().astype(np.int64).view(np.uint64)
        return errors << np.uint64(64 - int(noise.log2_q))

    def errors(self, batch: Batch) -> Reals:
        """Each ciphertext's noise, on the torus."""
        phases, rows = batch.phases, batch.ciphertexts
        if phases is None:
            phases = rows[:, -1] - rows[:, :-1] @ self.bits(batch.secret)
        return to_torus(phases - batch.expected)

    def _draw_bits(self, secret: Secret) -> Words:
        if secret.parent is not None:
            return self.bits(secret.parent)[secret.parent_positions()]
        dimension, distribution = int(secret.dimension), secret.distribution
        # A distribution with a structure, or with no list of values, is drawn as it is.
        if secret.balanced and type(distribution) is SecretDistribution:
            drawn = self.random.permutation(np.resize(distribution.values, dimension))
        else:
            drawn = distribution.draw(dimension, self.random)
        return drawn.astype(np.uint64)


def as_rows(words: bytes, count: int) -> Words:
    """A batch as the native module returns it."""
    return np.frombuffer(words, np.uint64).reshape(count, -1)
