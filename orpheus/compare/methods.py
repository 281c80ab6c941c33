"""The methods. Each is a bundled program, or the pattern of a cipher in `aes/`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from orpheus import stream
from orpheus.ciphers.rijndael import SBOXES_PER_BLOCK, SBOXES_PER_KEY_EXPANSION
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
    rotations_per_run: int = 1

    def rotations(self, expansion: str = "client") -> int:
        return _min_rotations(self.name, **self.arguments, expansion=expansion)

    @property
    def setup_runs(self) -> int:
        """Runs of the pattern that a key expansion on the server adds."""
        return (self.rotations("server") - self.rotations()) // self.rotations_per_run


@cache
def _min_rotations(name: str, **arguments: Argument) -> int:
    from orpheus.program import load_program

    program = load_program(name, arguments)
    return min(each.rotations for method in program.methods for each in program.graph.map(method))


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    pattern: str
    p: int
    #: Where the counts come from.
    source: str
    #: Runs of the pattern for what the server does once a key. A program counts its own.
    setup_runs: float = 0
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    #: What is priced and run in place of the pattern, which is then only its typical step.
    program: Recipe | None = None


def _aes(name: str, title: str, pattern: str, p: int) -> Method:
    expansion = SBOXES_PER_KEY_EXPANSION / SBOXES_PER_BLOCK
    source = "the pattern is one block of the engine"
    return Method(name, title, pattern, p, source, expansion)


def _stream(cipher: str, pattern: str, p: int) -> Method:
    warm_up = stream.rotations(cipher, 0)
    setup_runs = warm_up / (stream.rotations(cipher, BLOCK_BYTES) - warm_up)
    source = "the pattern is 128 bits of the engine"
    return Method(cipher, cipher.capitalize(), pattern, p, source, setup_runs)


def _program(
    name: str, title: str, step: tuple[str, int, Mapping[str, Argument]], program: Recipe
) -> Method:
    pattern, p, arguments = step
    source = f"the program `{program.name}`"
    return Method(name, title, pattern, p, source, arguments=arguments, program=program)


METHODS = (
    _program(
        "boolean", "Boolean-circuit AES", ("gate", 2, {}), Recipe("aes_boolean", {"iv": _COUNTER})
    ),
    _program(
        "full-lut",
        "Full-LUT AES",
        ("tree_lut", 16, {}),
        Recipe("aes_full_lut", rotations_per_run=2),
    ),
    _program("p-encoding", "p-encoding AES", ("gadget", 11, {"norm": 16.0}), Recipe("aes_gadget")),
    _aes("hippogryph", "Hippogryph", "hippogryph", 17),
    _aes("circuit-bootstrap", "Circuit-bootstrapped AES", "aes_cbs", 2),
    _stream("kreyvium", "kreyvium", 2),
    _stream("transistor", "transistor_bits", 17),
)
