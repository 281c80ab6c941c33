"""What a program's parameters achieve. Every figure is worked out, and none is read from a file."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from orpheus.assessment import KeyAssessment, assess_key
from orpheus.circuit import ParameterSet, Probe
from orpheus.errors import NegativeAnswer
from orpheus.parameter_file import ParameterFile, Targets
from orpheus.program.pattern import program_pattern
from orpheus.program.summary import Summary
from orpheus.program.transciphered import AesOutput
from orpheus.security.levels import DEFAULT_BITS


def as_keys_carry(file: ParameterFile) -> str:
    return json.dumps(file.to_json())


@dataclass(frozen=True, kw_only=True)
class Judged:
    """The part of a compiled program that its client can judge too."""

    summary: Summary = field(repr=False)
    #: For the worst point of each kind.
    parameters: ParameterSet
    targets: Targets
    aes: AesOutput | None = None

    @property
    def key_bytes(self) -> int:
        """In the server's memory."""
        return self.parameters.key_bytes

    @cached_property
    def keys(self) -> list[KeyAssessment]:
        noise = self.parameters.noise
        return [assess_key(key, noise[name]) for name, key in self.parameters.circuit.keys.items()]

    @property
    def security_bits(self) -> float:
        return min(key.security.bits for key in self.keys)

    @property
    def log2_perr(self) -> float:
        """Of the worst bootstrap or decryption."""
        return max(float(np.max(own)) for own in self.failures.values())

    @property
    def log2_perr_block(self) -> float:
        """Of one whole run: the sum over every bootstrap and decryption."""
        each = [np.ravel(own + np.log2(probe.count)) for probe, own in self.failures.items()]
        return min(float(np.logaddexp2.reduce(np.concatenate(each))), 0.0)

    @property
    def meets_its_target(self) -> bool:
        found = self.log2_perr_block if self.targets.per == "block" else self.log2_perr
        return found <= self.targets.log2_perr

    @property
    def parameter_file(self) -> ParameterFile:
        return ParameterFile.of(self.parameters, self.targets)

    @property
    def parameters_json(self) -> str:
        return as_keys_carry(self.parameter_file)

    @cached_property
    def failures(self) -> dict[Probe, Any]:
        """For each probe, log2 of the failure probability of each of its noises."""
        points = {name: own.as_arrays() for name, own in self.summary.points.items()}
        pattern = program_pattern(replace(self.summary, points=points), self.aes)
        pattern = pattern.on(self.parameters.pattern.backend)
        probes = replace(self.parameters, pattern=pattern).circuit.probes.values()
        return {
            probe: np.broadcast_to(
                probe.margin.log2_perr(probe.wire.noise.variance), np.shape(probe.count)
            )
            for probe in probes
            if probe.margin is not None
        }

    def refuse_if_biased(self) -> None:
        """For a program that has keys: those of version 1 were judged with no rounding counted."""
        # Under a billionth of every margin, a bias moves no probability by a bit.
        largest = max(np.max(own.bias * own.size) for own in self.summary.points.values())
        if largest < 2.0**-34 or self.meets_its_target:
            return
        points = {name: replace(own, bias=0.0) for name, own in self.summary.points.items()}
        unbiased = replace(self, summary=replace(self.summary, points=points))
        if self.log2_perr > unbiased.log2_perr + 1:
            raise NegativeAnswer(
                f"the roundings of this program add up, so it fails at 2^{self.log2_perr:.1f} and "
                "its results may be wrong: compile it again, and make new keys"
            )

    def refuse_unless(self, security: float | str, log2_perr: float) -> None:
        """The server wrote the file's targets, so the client brings its own."""
        claimed, wanted = (
            DEFAULT_BITS if isinstance(level, str) else level
            for level in (self.targets.security, security)
        )
        has = f"the program has {self.security_bits:.1f} bits of security"
        if self.security_bits < claimed:
            raise NegativeAnswer(f"{has}, and misses its own target: compile it again")
        fails = f"the program fails at 2^{self.log2_perr:.1f} a bootstrap"
        if not self.meets_its_target:
            raise NegativeAnswer(f"{fails}, and misses its own target: compile it again")
        if self.security_bits < wanted:
            raise NegativeAnswer(
                f"{has}, and keys are made for {wanted:g}: have it compiled for that level, or "
                "accept less with --security"
            )
        if self.log2_perr > log2_perr:
            raise NegativeAnswer(
                f"{fails}, and keys are made for 2^{log2_perr:g}, since failures reveal the secret "
                "key: have it compiled for that target, or accept more with --perr"
            )
