"""What a program must know of the AES engine whose output it reads."""

from dataclasses import dataclass
from typing import Self

from orpheus.aes.output import output_log2_sigma
from orpheus.aes.parameters import ANY_CIPHER
from orpheus.errors import InputError
from orpheus.parameter_file import ParameterFile


@dataclass(frozen=True)
class AesOutput:
    parameters: ParameterFile
    #: The dimension of its secret, and its largest σ out of 2^64.
    dimension: int
    log2_sigma: float

    @classmethod
    def of(cls, parameters: ParameterFile) -> Self:
        if parameters.pattern not in ANY_CIPHER.patterns:
            raise InputError(f"{parameters.pattern!r} is not a pattern of the AES engine")
        engine = parameters.parameter_set()
        secret = engine.circuit.probes["decryption"].wire.form.secret
        return cls(parameters, int(secret.dimension), output_log2_sigma(engine))
