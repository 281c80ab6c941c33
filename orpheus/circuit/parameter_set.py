"""One set of numbers for one pattern."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from orpheus.circuit.declaration import Circuit
from orpheus.circuit.pattern import Argument, Pattern
from orpheus.errors import InputError
from orpheus.parameters import Distribution
from orpheus.parameters.keys import UnjudgedKey


@dataclass(frozen=True)
class ParameterSet:
    """A value for each of the pattern's variables, and a noise for each of its keys.

    Making one checks that a library could run it, and that it is right without noise. It says
    nothing on security or on the failure probability.
    """

    pattern: Pattern
    arguments: Mapping[str, Argument]
    values: Mapping[str, int | str]
    noise: Mapping[str, Distribution]
    circuit: Circuit = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        arguments = self.pattern.bind(self.arguments)
        outline = self.pattern.outline(arguments, self.values)
        self.pattern.check(arguments, outline)
        for name, allowed in outline.ranges.items():
            if name in self.values:
                allowed.check(name, self.values[name])
        circuit = self.pattern.trace(arguments, self.values, self._variance)
        for name, key in circuit.keys.items():
            if isinstance(key, UnjudgedKey) and not math.isclose(
                key.variance, self._variance(name), rel_tol=1e-3
            ):
                raise InputError(f"the pattern fixes the noise of key `{name}`: {key.noise}")
            if abs(key.log2_q - self.noise[name].log2_q) > 1e-9:
                raise InputError(
                    f"key `{name}` lives modulo 2^{key.log2_q:g}, but its noise is given out of "
                    f"2^{self.noise[name].log2_q:g}"
                )
        left_out = circuit.implied - self.values.keys()
        names = [name for name in (*circuit.ranges, *circuit.choices) if name not in left_out]
        for name in names:
            # A choice of one needs no stating.
            has_default = name in circuit.defaults or len(circuit.choices.get(name, ())) == 1
            if name not in self.values and not has_default:
                raise InputError(f"pattern {self.pattern.name} needs a value for `{name}`")
        for name in sorted((self.values.keys() - names) | (self.noise.keys() - circuit.keys)):
            raise InputError(f"pattern {self.pattern.name} has no variable or key `{name}`")
        for statement, holds in circuit.requirements.items():
            if not holds:
                raise InputError(f"the set breaks a requirement: {statement}")
        values = {n: self.values[n] if n in self.values else circuit.choices[n][0] for n in names}
        object.__setattr__(self, "arguments", arguments)
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "circuit", circuit)

    def _variance(self, key: str, *_: object) -> float:
        if key not in self.noise:
            raise InputError(f"pattern {self.pattern.name} needs the noise of key `{key}`")
        return self.noise[key].variance

    def on(self, library: str) -> "ParameterSet":
        """The same numbers, as the library of this name runs them."""
        pattern = self.pattern.on(library)
        if pattern is self.pattern:
            return self
        values, offered = dict(self.values), pattern.outline(self.arguments, self.values).choices
        for name in (self.circuit.implied & values.keys()) - offered.keys():
            if (option := values.pop(name)) != (usual := self.circuit.choices[name][0]):
                raise InputError(
                    f"{library} cannot run {name} = {option}: search again with "
                    f"--choice {name}={usual}"
                )
        return replace(self, pattern=pattern, values=values)

    @property
    def key_bytes(self) -> int:
        return int(sum(key.size_bytes for key in self.circuit.keys.values()))

    @property
    def ciphertext_bytes(self) -> int:
        """One of each ciphertext that is sent or stored."""
        return math.ceil(sum(wire.form.size_bytes for wire in self.circuit.sent))

    def __reduce__(self) -> tuple[object, ...]:
        """Sent to a cluster as its numbers; the graph is traced again there."""
        return ParameterSet, (self.pattern, self.arguments, self.values, self.noise)

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.values.items())
