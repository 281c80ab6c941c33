"""What is said of keys when they are made, and the least level at which they are."""

import json
import math
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from pydantic import ValidationError

from orpheus import _native
from orpheus.assessment import Assessment, assess, assess_probe
from orpheus.ciphers.rijndael import ROUNDS
from orpheus.circuit import ParameterSet
from orpheus.errors import InputError, NegativeAnswer
from orpheus.parameter_file import ParameterFile
from orpheus.security.levels import DEFAULT_BITS, LOWEST_BITS, SecurityLevel
from orpheus.security.sampler import SEED_BITS, seed_warnings

_USUAL_MARGIN = 10
DEFAULT_PERR = "2^-128"
#: What holds for every key set of the engine. docs/threat-model.md has the reasons.
KEYGEN_NOTES = (
    "if another tool encrypts the data, never let it use an IV twice under one cipher key: the two "
    "plaintexts' XOR would be public",
)


@dataclass(frozen=True)
class KeyLevels:
    """Each figure is None where it could not be worked out."""

    security_bits: float | None = None
    #: Per bootstrap, and per run of the pattern.
    log2_perr: float | None = None
    log2_perr_block: float | None = None

    @classmethod
    def of(cls, parameters: ParameterSet, *, plain: bool = False) -> "KeyLevels":
        probes = [assess_probe(each, plain=plain) for each in parameters.circuit.probes.values()]
        failure, bits = Assessment([], probes), None
        with suppress(InputError):
            bits = assess(parameters).security_bits
        return cls(bits, failure.log2_perr, failure.log2_perr_block)

    @classmethod
    def of_engine(cls, parameter_file: str) -> "KeyLevels":
        """From the JSON that the engine's keys carry. An unchecked set may have no figures."""
        try:
            return cls.of(ParameterFile.model_validate_json(parameter_file).parameter_set())
        except (InputError, ValidationError):
            return cls()

    @classmethod
    def of_tfhe_key(cls, key: _native.TfheClientKey) -> "KeyLevels":
        from orpheus.audit.readers import Hints
        from orpheus.audit.readers.interpret import interpret
        from orpheus.audit.readers.tfhe_struct import read_tfhe_struct

        def read(hints: Hints) -> "KeyLevels":
            record = read_tfhe_struct("", "", json.loads(key.parameters_json))
            record.cells.pop("log2_perr", None)
            return cls.of(interpret(record, hints).parameters, plain=True)

        with suppress(InputError):
            return read(Hints())
        with suppress(InputError):
            # The drift technique has no failure formula, and leaves the secrets as they are.
            return replace(read(Hints(modulus_switch="standard")), log2_perr=None)
        return cls()

    def with_rounds(self, rounds: int) -> "KeyLevels":
        """The AES patterns declare ten rounds, and each further one fails as often as those."""
        if self.log2_perr_block is None:
            return self
        longer = self.log2_perr_block + math.log2(rounds / ROUNDS)
        return replace(self, log2_perr_block=min(longer, 0.0))

    @property
    def security(self) -> str:
        if self.security_bits is None:
            return "a security level that ORPHEUS cannot judge"
        return f"{self.security_bits:.1f} bits of security"

    def refuse_if_weak(self, subject: str) -> None:
        if (self.security_bits or 0) < LOWEST_BITS:
            raise NegativeAnswer(
                f"{subject} has {self.security}, and keys are made from {LOWEST_BITS} bits up: "
                "take stronger parameters, or add --unchecked to go on all the same"
            )

    def refuse_under(self, security: str | float, subject: str) -> None:
        """Someone else may have chosen the parameters, so the keys' owner brings the target."""
        level = SecurityLevel.parse(security).bits
        wanted = DEFAULT_BITS if isinstance(level, str) else level
        if (self.security_bits or 0) < wanted:
            raise NegativeAnswer(
                f"{subject} has {self.security}, and keys are made for {wanted:g}: take stronger "
                "parameters, or accept less with --security"
            )

    def refuse_failures_over(self, log2_perr: float, subject: str) -> None:
        if self.log2_perr is None or self.log2_perr > log2_perr:
            raise NegativeAnswer(
                f"{subject} has {self}, and keys are made for 2^{log2_perr:g}, since failures "
                "reveal the secret key: take a set for that target, or accept more with --perr"
            )

    def security_warnings(self, subject: str) -> list[str]:
        bits = self.security_bits or 0
        if bits >= DEFAULT_BITS:
            # Sets for 128 bits, and tfhe-rs's own, have a few more as their margin.
            return seed_warnings(round(bits)) if bits > DEFAULT_BITS + _USUAL_MARGIN else []
        return [f"{subject} has {self.security}: do not count on {DEFAULT_BITS} bits"]

    def failure_warnings(self, unit: str) -> list[str]:
        """A wrong result depends on the secret, so a failure should be as rare as a break."""
        if self.log2_perr is None or self.log2_perr <= -min(self.security_bits or 0, SEED_BITS):
            return []
        return [
            f"{unit} fails at 2^{self.log2_perr_block:.1f}, which is unsafe if an attacker can see "
            "decryptions or tell when one is wrong: failures reveal the secret key. Take a set "
            "for 2^-128 there"
        ]

    def to_json(self) -> dict[str, float | None]:
        return asdict(self)

    def __str__(self) -> str:
        if self.log2_perr is None:
            return f"{self.security}, and an unknown failure probability"
        return f"{self.security}, and a failure probability of 2^{self.log2_perr:.1f} a bootstrap"
