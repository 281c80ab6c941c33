"""The object that a pattern declares itself on."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from orpheus.circuit.graph import Graph
from orpheus.circuit.names import register
from orpheus.errors import InputError
from orpheus.parameters import (
    BINARY,
    Gadget,
    Gaussian,
    Key,
    Number,
    Range,
    Secret,
    SecretDistribution,
)
from orpheus.parameters.keys import FixedNoiseKey, UnjudgedKey

DeclaredKey = TypeVar("DeclaredKey", bound=Key)
DeclaredFixedNoiseKey = TypeVar("DeclaredFixedNoiseKey", bound=FixedNoiseKey)
#: The variance of a key, from its name, its secret's dimension, log2 of its modulus, and its
#: secret's distribution and ring degree.
KeyVariance = Callable[[str, Number, float, SecretDistribution, Number], Number]

#: The back ends, by their libraries' names. `orpheus.operators.backends` has their formulas.
TFHE_RS, KERNEL = "tfhe-rs", "orpheus"

MAX_DIMENSION = 65536
DIMENSIONS = Range(256, 4096, usual=(450, 1250), limits=(256, MAX_DIMENSION))
RANKS = Range(1, 8, limits=(1, 64))
DEGREES = Range(256, 65536, powers_of_two=True, limits=(32, 131072))


class Circuit(Graph):
    """A pattern's graph for given values: one set's, or arrays of candidates'.

    A variable that `values` lacks takes its first usual value, which is how the variables of a
    pattern are found out.
    """

    def __init__(
        self, values: Mapping[str, Any], key_variance: KeyVariance, backend: str = TFHE_RS
    ) -> None:
        super().__init__(values)
        self._key_variance = key_variance
        self.backend = backend
        self.ranges: dict[str, Range] = {}
        #: The most bits that each gadget may keep.
        self.gadgets: dict[str, int] = {}
        #: Soft constraints that good sets usually meet. Only calibration's sampling uses them.
        self.soft_constraints: list[Any] = []
        self.keys: dict[str, Key] = {}
        self.secrets: dict[str, Secret] = {}

    def integer(self, name: str, values: Range) -> Number:
        """A searched integer. It may be a modulus's logarithm."""
        register(self.ranges, name, values, "variable")
        value: Number = self._values[name] if name in self._values else values.usual_values[0]
        return value

    def lwe_secret(
        self,
        name: str,
        n: str = "n",
        *,
        values: Range = DIMENSIONS,
        distribution: SecretDistribution | str = BINARY,
    ) -> Secret:
        """A secret whose dimension is the variable `n`."""
        secret = Secret(name, self.integer(n, values), distribution=_parsed(distribution))
        return register(self.secrets, name, secret, "secret")

    def ring_secret(
        self,
        name: str,
        k: str = "k",
        degree: str = "N",
        *,
        ranks: Range = RANKS,
        degrees: Range = DEGREES,
        distribution: SecretDistribution | str = BINARY,
    ) -> Secret:
        """A secret of `k` polynomials of `degree` coefficients; both name variables."""
        rank, size = self.integer(k, ranks), self.integer(degree, degrees)
        # Several polynomials pay off only while their bits are needed for security.
        self.soft_constraints.append((rank * size >= 1024) & ((rank == 1) | (rank * size <= 8192)))
        secret = Secret(name, rank * size, size, distribution=_parsed(distribution))
        return register(self.secrets, name, secret, "secret")

    def subring_secret(
        self, name: str, parent: Secret, degree: str, *, degrees: Range = DEGREES
    ) -> Secret:
        """The bits of `parent` over a smaller ring, so that samples are projections of its own."""
        size = self.integer(degree, degrees)
        self.require(size <= parent.degree, f"{degree} is at most the degree of `{parent.name}`")
        secret = Secret(name, parent.dimension, size, parent, distribution=parent.distribution)
        return register(self.secrets, name, secret, "secret")

    def gadget(self, name: str, base_logs: Range, levels: Range, most_bits: int = 63) -> Gadget:
        """The variables `<name>_base_log` and `<name>_level`, whose product has a limit."""
        register(self.gadgets, name, most_bits, "gadget")
        base_log = self.integer(f"{name}_base_log", replace(base_logs, limits=(1, 63)))
        level = self.integer(f"{name}_level", replace(levels, limits=(1, 63)))
        self.require(base_log * level <= most_bits, f"{name}_base_log × {name}_level ≤ {most_bits}")
        return Gadget(2.0**base_log, level)

    def key(
        self,
        kind: type[DeclaredKey],
        name: str,
        target: Secret,
        log2_q: float = 64,
        *,
        size_bytes: Number | None = None,
        **fields: Any,
    ) -> DeclaredKey:
        """A key encrypted under `target`. Security decides its noise.

        `size_bytes` is what the server holds of it, unless `kind` has a property of that name.
        """
        variance = self._variance(name, target, log2_q)
        key = kind(name, target, log2_q, variance, stated_bytes=size_bytes, **fields)
        if kind.size_bytes is Key.size_bytes:
            _ = key.size_bytes  # Without one, it is refused at the line that declares it.
        elif size_bytes is not None:
            raise InputError(f"a {kind.__name__} works out its own size: drop `size_bytes`")
        return self._declared(key)

    def unjudged_key(
        self,
        name: str,
        target: Secret,
        log2_q: float,
        *,
        sigma: float,
        size_bytes: Number,
        problem: str,
    ) -> Key:
        """A key with this absolute σ that rests on another `problem` than LWE, such as NTRU.

        Its security is not judged, so the pattern's ranges and requirements must keep it safe.
        """
        if not sigma > 0:
            raise InputError(f"the σ of key `{name}` must be positive, not {sigma}")
        noise = Gaussian(math.log2(sigma), log2_q)
        return self._declared(
            UnjudgedKey(
                name, target, log2_q, noise.variance, noise, problem, stated_bytes=size_bytes
            )
        )

    def fixed_noise_key(
        self,
        kind: type[DeclaredFixedNoiseKey],
        name: str,
        target: Secret,
        sigma: float,
        max_log2_q: Number,
        **fields: Any,
    ) -> DeclaredFixedNoiseKey:
        """A key with this absolute σ. Security decides its modulus, up to 2^`max_log2_q`."""
        secure = self._variance(name, target, kind.CURVE_LOG2_Q)
        variance = np.maximum(secure, sigma**2 * 4.0**-max_log2_q)
        log2_q = np.log2(sigma) - np.log2(variance) / 2
        return self._declared(kind(name, target, log2_q, variance, sigma, **fields))

    def _variance(self, name: str, target: Secret, log2_q: float) -> Number:
        return self._key_variance(
            name, target.dimension, log2_q, target.distribution, target.ring_degree
        )

    def _declared(self, key: DeclaredKey) -> DeclaredKey:
        declared: Key = key
        register(self.keys, key.name, declared, "key")
        return key


def _parsed(distribution: SecretDistribution | str) -> SecretDistribution:
    return SecretDistribution.parse(distribution) if isinstance(distribution, str) else distribution
