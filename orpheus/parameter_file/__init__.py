"""The parameter file: what `parameter_generation --format json` prints."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, StrictInt

from orpheus.circuit import ParameterSet, Pattern, load_pattern
from orpheus.circuit.declaration import TFHE_RS
from orpheus.circuit.loader import bundled_pattern, bundled_patterns
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.parameters import Distribution, Gaussian, TUniform
from orpheus.parameters.quantities import plainly
from orpheus.parameters.targets import Per
from orpheus.storage.documents import Document, Record


def _whole(value: object) -> object:
    """Some tools write every number with a decimal point."""
    return plainly(value) if isinstance(value, float) else value


#: Whole for a power of two.
Log2Modulus = Annotated[int | float, Field(ge=1, le=128), BeforeValidator(_whole)]


class GaussianRecord(Record):
    distribution: Literal["gaussian"] = "gaussian"
    log2_sigma: float
    log2_q: Log2Modulus


class TUniformRecord(Record):
    distribution: Literal["tuniform"] = "tuniform"
    bound_log2: int
    log2_q: Log2Modulus


class Targets(Record):
    """What the set was asked to meet."""

    log2_perr: float
    per: Per = "bootstrap"
    security: float | Literal["tfhe-rs"]


class ParameterFile(Document):
    """The part of the file that is read back. Its other figures are derived, and never trusted."""

    FORMAT: ClassVar[str] = "orpheus-parameters"

    pattern: str
    arguments: dict[str, Argument]
    values: dict[str, Annotated[StrictInt | str, BeforeValidator(_whole)]]
    noise: dict[
        str, Annotated[GaussianRecord | TUniformRecord, Field(discriminator="distribution")]
    ]
    targets: Targets | None = None
    #: What it was made for. A set for the kernel is judged by the kernel's noise.
    library: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {n: v for n, v in super().to_json().items() if (n, v) != ("library", None)}

    @classmethod
    def of(cls, parameters: ParameterSet, targets: Targets | None = None) -> "ParameterFile":
        return cls(
            pattern=parameters.pattern.name,
            arguments=dict(parameters.arguments),
            values=dict(parameters.values),
            noise={key: _record(noise) for key, noise in parameters.noise.items()},
            targets=targets,
            library=None if parameters.pattern.backend == TFHE_RS else parameters.pattern.backend,
        )

    def parameter_set(self, pattern: str | Path | Pattern | None = None) -> ParameterSet:
        """A user's own pattern must be passed in: a file never chooses code to run."""
        if pattern is None and self.pattern not in bundled_patterns():
            raise InputError(
                f"the set is for pattern {self.pattern!r}, which does not ship with ORPHEUS: "
                "give that pattern's file too"
            )
        declared = bundled_pattern(self.pattern) if pattern is None else load_pattern(pattern)
        if declared.name != self.pattern:
            raise InputError(f"the set is for pattern {self.pattern!r}, not {declared.name}")
        noise = {key: _distribution(record) for key, record in self.noise.items()}
        return ParameterSet(declared.on(self.library or ""), self.arguments, self.values, noise)


def read_parameters(path: str | Path, pattern: str | Path | Pattern | None = None) -> ParameterSet:
    """The set in a parameter file."""
    return ParameterFile.read(Path(path)).parameter_set(pattern)


def set_as_json(parameters: ParameterSet) -> dict[str, Any]:
    """Just the numbers, for a set that is listed beside another."""
    return ParameterFile.of(parameters).model_dump(mode="json", include={"values", "noise"})


def _record(noise: Distribution) -> GaussianRecord | TUniformRecord:
    if isinstance(noise, TUniform):
        return TUniformRecord(bound_log2=noise.bound_log2, log2_q=noise.log2_q)
    return GaussianRecord(log2_sigma=noise.log2_sigma, log2_q=noise.log2_q)


def _distribution(record: GaussianRecord | TUniformRecord) -> Distribution:
    if isinstance(record, TUniformRecord):
        return TUniform(record.bound_log2, record.log2_q)
    return Gaussian(record.log2_sigma, record.log2_q)
