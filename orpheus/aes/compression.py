"""The modulus that a key set's replies are compressed to, and how often they then fail."""

import math
from dataclasses import asdict, dataclass

from pydantic import ValidationError

from orpheus import _native
from orpheus.aes.output import bit_target, output_log2_sigma
from orpheus.assessment import assess_probe
from orpheus.circuit import ParameterSet, load_pattern
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile

#: What the file can hold. At the last, the rounding adds next to nothing.
LOG2_MODULI = range(2, 17)
#: A set that states no target keeps the failure probability that it has, down to this one.
_MIN_DEFAULT_TARGET = -128.0


@dataclass(frozen=True)
class Compression:
    """The failure figures are None for an unchecked set whose noise cannot be worked out."""

    rank: int
    degree: int
    log2_modulus: int
    #: That a bit of the noisiest AES output decrypts wrongly, and the most that the set allows.
    log2_perr: float | None = None
    log2_target: float | None = None

    @classmethod
    def of_engine(cls, parameter_file: str) -> "Compression":
        """The least modulus that meets the target of the JSON that the engine's keys carry."""
        rank, degree, *_ = _native.AesParameters(parameter_file).compression
        try:
            file = ParameterFile.model_validate_json(parameter_file)
            own = max(_log2_perr(file.parameter_set()), _MIN_DEFAULT_TARGET)
            target = bit_target(file.targets) if file.targets else own
            for log2_modulus in LOG2_MODULI:
                log2_perr = _log2_perr(reply_parameters(parameter_file, log2_modulus))
                if log2_perr <= target:
                    break
        except (InputError, ValidationError):
            return cls(rank, degree, LOG2_MODULI[-1])
        return cls(rank, degree, log2_modulus, log2_perr, target)

    @property
    def log2_perr_byte(self) -> float | None:
        return None if self.log2_perr is None else min(self.log2_perr + math.log2(8), 0.0)

    @property
    def warnings(self) -> list[str]:
        if self.log2_perr is None or self.log2_target is None:
            return ["this set's noise is unknown, so a compressed reply may be wrong: audit it"]
        if self.log2_perr > self.log2_target:
            return [f"a compressed bit misses this set's target of 2^{self.log2_target:.1f}"]
        return []

    def to_json(self) -> dict[str, float | None]:
        return asdict(self) | {"log2_perr_byte": self.log2_perr_byte}

    def __str__(self) -> str:
        words = f"Compressed to the modulus 2^{self.log2_modulus}, a bit"
        if self.log2_perr is None:
            return f"{words} has an unknown failure probability"
        return f"{words} fails at 2^{self.log2_perr:.1f} and a byte at 2^{self.log2_perr_byte:.1f}"


def reply_parameters(parameter_file: str, log2_modulus: int) -> ParameterSet:
    """The set of the pattern `compressed_reply` that the engine runs after this one."""
    engine = ParameterFile.model_validate_json(parameter_file).parameter_set()
    rank, degree, base_log, level = _native.AesParameters(parameter_file).compression
    arguments = {"p": 2, "rank": rank, "degree": degree, "log2_modulus": log2_modulus}
    return ParameterSet(
        load_pattern("compressed_reply"),
        {**arguments, "in_log2_sigma": output_log2_sigma(engine)},
        {"k": rank, "N": degree, "packing_base_log": base_log, "packing_level": level},
        # The engine gives the packing's key the noise of its rotation key.
        {"packing": engine.noise["pbs"]},
    )


def _log2_perr(parameters: ParameterSet) -> float:
    probes = parameters.circuit.probes.values()
    return max(found for probe in probes if (found := assess_probe(probe).log2_perr) is not None)
