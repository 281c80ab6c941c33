"""The methods. Each is a bundled program, or a pattern that the engine in `aes/` runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from orpheus import stream
from orpheus.ciphers.rijndael import SBOXES_A_BLOCK, SBOXES_A_KEY_EXPANSION
from orpheus.circuit.pattern import Argument

BLOCK_BYTES = 16
#: That of NIST SP 800-38A's examples. A public counter costs the same whatever it is.
_COUNTER = "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff"


@dataclass(frozen=True)
class Recipe:
    """A bundled AES program, for one block under round keys that the client sends."""

    name: str
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    #: In one run of the method's pattern.
    rotations_a_run: int = 1

    def rotations(self, expansion: str = "client") -> int:
        return _fewest_rotations(self.name, **self.arguments, expansion=expansion)


@cache
def _fewest_rotations(name: str, **arguments: Argument) -> int:
    from orpheus.program import load_program

    program = load_program(name, arguments)
    return min(each.rotations for method in program.methods for each in program.graph.map(method))


class _Count:
    """A field that is counted in the method's program if it is not given. That takes seconds."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, method: "Method", count: float | None) -> None:
        vars(method)[self._name] = count

    def __get__(self, method: "Method | None", owner: type) -> float:
        if method is None:
            raise AttributeError("a count has no default")
        given: float | None = vars(method)[self._name]
        if given is not None:
            return given
        assert method.program is not None
        count = method.program.rotations()
        if self._name == "setup_runs":
            count = method.program.rotations("server") - count
        return count // method.program.rotations_a_run


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    pattern: str
    p: int
    #: Runs of the pattern for 128 bits, and for what the server does once a key.
    runs: _Count = _Count()
    setup_runs: _Count = _Count()
    #: Where `runs` comes from.
    source: str  # type: ignore[misc]  # A descriptor is no default.
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    #: Whether `orpheus.aes` runs it whole.
    in_engine: bool = False
    #: What is priced and run in place of the pattern, which is then only its typical step.
    program: Recipe | None = None


def _in_engine(name: str, title: str, pattern: str, p: int) -> Method:
    expansion = SBOXES_A_KEY_EXPANSION / SBOXES_A_BLOCK
    source = "the pattern is one block of the engine"
    return Method(name, title, pattern, p, 1, expansion, source, in_engine=True)


def _stream(cipher: str, pattern: str, p: int) -> Method:
    warm_up = stream.rotations(cipher, 0)
    setup_runs = warm_up / (stream.rotations(cipher, BLOCK_BYTES) - warm_up)
    source = "the pattern is 128 bits of the engine"
    return Method(cipher, cipher.capitalize(), pattern, p, 1, setup_runs, source)


def _program(
    name: str, title: str, step: tuple[str, int, Mapping[str, Argument]], program: Recipe
) -> Method:
    pattern, p, arguments = step
    source = f"the program `{program.name}`"
    return Method(name, title, pattern, p, None, None, source, arguments, program=program)


METHODS = (
    _program(
        "boolean", "Boolean-circuit AES", ("gate", 2, {}), Recipe("aes_boolean", {"iv": _COUNTER})
    ),
    _program(
        "full-lut", "Full-LUT AES", ("tree_lut", 16, {}), Recipe("aes_full_lut", rotations_a_run=2)
    ),
    _program("p-encoding", "p-encoding AES", ("gadget", 11, {"norm": 16.0}), Recipe("aes_gadget")),
    _in_engine("hippogryph", "Hippogryph", "hippogryph", 17),
    _in_engine("circuit-bootstrap", "Circuit-bootstrapped AES", "aes_cbs", 2),
    _stream("kreyvium", "kreyvium", 2),
    _stream("transistor", "transistor_bits", 17),
)
