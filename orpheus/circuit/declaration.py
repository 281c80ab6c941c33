"""The object that a pattern declares itself on."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from orpheus.circuit.failure import Margin
from orpheus.circuit.graph import Form, Node, Operator, Probe, Wire
from orpheus.errors import InputError
from orpheus.parameters import Gadget, Key, Number, Range, Secret, Words

Option = TypeVar("Option", str, int)
DeclaredKey = TypeVar("DeclaredKey", bound=Key)
#: The variance of a key, from its name, its secret's dimension and log2 of its modulus.
KeyVariance = Callable[[str, Number, int], Number]

LARGEST_DIMENSION = 65536
DIMENSIONS = Range(256, 4096, usual=(450, 1250), limits=(256, LARGEST_DIMENSION))
RANKS = Range(1, 8, limits=(1, 64))
DEGREES = Range(256, 65536, powers_of_two=True, limits=(32, 131072))


class Circuit:
    """A pattern's graph for given values: one set's, or arrays of candidates'.

    A variable that `values` lacks takes its first usual value, which is how the variables of a
    pattern are found out.
    """

    def __init__(self, values: Mapping[str, Any], key_variance: KeyVariance) -> None:
        self._values, self._key_variance = values, key_variance
        self._repeat: Number = 1
        self.ranges: dict[str, Range] = {}
        self.choices: dict[str, tuple[Any, ...]] = {}
        #: The choices that a set may leave out.
        self.implied: set[str] = set()
        #: The most bits that each gadget may keep.
        self.gadgets: dict[str, int] = {}
        #: Conditions on the values, each under its statement.
        self.requirements: dict[str, Any] = {}
        #: Conditions that good sets usually meet; only calibration heeds them.
        self.habits: list[Any] = []
        self.keys: dict[str, Key] = {}
        self.secrets: dict[str, Secret] = {}
        self.nodes: dict[str, Node] = {}
        self.probes: dict[str, Probe] = {}
        #: Each loop's first wire, with the plaintexts that a run may start from.
        self.loops: dict[Wire, Words] = {}
        self._loop_ends: dict[Wire, Wire] = {}

    def integer(self, name: str, values: Range) -> Number:
        """A searched integer."""
        _register(self.ranges, name, values, "variable")
        value: Number = self._values[name] if name in self._values else values.usual_values[0]
        return value

    def choice(self, name: str, options: Sequence[Option], *, implied: bool = False) -> Option:
        """A searched choice. Unlike an integer it is never an array, so it may steer an `if`.

        Declaring a choice early, with fewer options, narrows it for the operators that follow.
        With `implied`, a set that does not state the choice means the first option. So a pattern
        can gain a choice, and its stored sets and datasets keep their meaning.
        """
        if implied:
            self.implied.add(name)
        if name in self.choices and set(self.choices[name]) <= set(options):
            options = self.choices[name]
        _register(self.choices, name, tuple(options), "choice")
        value: Option = self._values.get(name, options[0])
        if value not in options:
            allowed = " or ".join(map(str, options))
            raise InputError(f"{name} must be {allowed} here, not {value!r}")
        return value

    def require(self, condition: Any, statement: str) -> None:
        """Rule out the values for which `condition` is false."""
        self.requirements[statement] = self.requirements.get(statement, True) & condition

    def lwe_secret(self, name: str, n: str = "n", *, values: Range = DIMENSIONS) -> Secret:
        """A secret whose dimension is the variable `n`."""
        return _register(self.secrets, name, Secret(name, self.integer(n, values)), "secret")

    def ring_secret(
        self,
        name: str,
        k: str = "k",
        degree: str = "N",
        *,
        ranks: Range = RANKS,
        degrees: Range = DEGREES,
    ) -> Secret:
        """A secret of `k` polynomials of `degree` coefficients; both name variables."""
        rank, size = self.integer(k, ranks), self.integer(degree, degrees)
        # Several polynomials pay off only while their bits are needed for security.
        self.habits.append((rank * size >= 1024) & ((rank == 1) | (rank * size <= 8192)))
        return _register(self.secrets, name, Secret(name, rank * size, size), "secret")

    def subring_secret(
        self, name: str, parent: Secret, degree: str, *, degrees: Range = DEGREES
    ) -> Secret:
        """The bits of `parent` over a smaller ring, so that samples are projections of its own."""
        size = self.integer(degree, degrees)
        self.require(size <= parent.degree, f"{degree} is at most the degree of `{parent.name}`")
        secret = Secret(name, parent.dimension, size, parent)
        return _register(self.secrets, name, secret, "secret")

    def gadget(self, name: str, base_logs: Range, levels: Range, most_bits: int = 63) -> Gadget:
        """The variables `<name>_base_log` and `<name>_level`."""
        _register(self.gadgets, name, most_bits, "gadget")
        base_log = self.integer(f"{name}_base_log", replace(base_logs, limits=(1, 63)))
        level = self.integer(f"{name}_level", replace(levels, limits=(1, 63)))
        self.require(base_log * level <= most_bits, f"{name}_base_log × {name}_level ≤ {most_bits}")
        return Gadget(2.0**base_log, level)

    def key(
        self, kind: type[DeclaredKey], name: str, target: Secret, log2_q: int = 64, **fields: Any
    ) -> DeclaredKey:
        """A key encrypted under `target`. Security decides its noise."""
        variance = self._key_variance(name, target.dimension, log2_q)
        key = kind(name, target, log2_q, variance, **fields)
        declared: Key = key
        _register(self.keys, name, declared, "key")
        return key

    def apply(self, operator: Operator, *inputs: Wire, name: str) -> tuple[Wire, ...]:
        """Add a node, and return its outputs. A name that is taken gets a number."""
        unique, number = name, 1
        while unique in self.nodes:
            number += 1
            unique = f"{name}_{number}"
        node = _register(self.nodes, unique, Node(unique, operator, inputs, self._repeat), "node")
        forms = operator.outputs(*(wire.form for wire in inputs))
        node.outputs = tuple(Wire(self, form, node, index) for index, form in enumerate(forms))
        return node.outputs

    def probe(
        self,
        name: str,
        wire: Wire,
        margin: Margin | None = None,
        *,
        most_log2_sigma: float | None = None,
    ) -> Wire:
        """Read the noise on `wire`, against a margin or a ceiling on σ out of q = 2^64."""
        ceiling = None if most_log2_sigma is None else 4.0 ** (most_log2_sigma - 64)
        _register(self.probes, name, Probe(name, wire, margin, self._repeat, ceiling), "probe")
        return wire

    @contextmanager
    def repeat(self, times: Number) -> Iterator[None]:
        """Count the nodes and probes declared inside this many times."""
        outer, self._repeat = self._repeat, self._repeat * times
        yield
        self._repeat = outer

    def loop(self, form: Form, plaintexts: Words) -> Wire:
        """The input of a pattern that feeds on its own output; `close` says which."""
        wire = Wire(self, form)
        self.loops[wire] = plaintexts
        return wire

    def close(self, start: Wire, end: Wire) -> None:
        if start not in self.loops or start.form.secret is not end.form.secret:
            raise InputError("`close` takes a wire from `loop`, then one under the same secret")
        self._loop_ends[start] = end

    def loop_end(self, start: Wire) -> Wire:
        if start not in self._loop_ends:
            raise InputError("a loop is never closed: call `close(start, end)`")
        return self._loop_ends[start]


_Item = TypeVar("_Item")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


def _register(known: dict[str, _Item], name: str, item: _Item, kind: str) -> _Item:
    # Names become CSV columns and JSON keys, so they are plain identifiers.
    if not _NAME.fullmatch(name):
        raise InputError(f"a {kind}'s name takes letters, digits and _ only, not {name!r}")
    if known.setdefault(name, item) != item:
        raise InputError(f"the {kind} `{name}` is declared twice: rename one")
    return item
