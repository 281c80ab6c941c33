"""A stream cipher measured under throwaway keys: its time, and its noise at every probe."""

from dataclasses import dataclass

import numpy as np

from orpheus import _native
from orpheus.aes.parameters import STREAMS, engine_parameters
from orpheus.errors import InputError, NegativeAnswer
from orpheus.parameters.quantities import Reals
from orpheus.runtime import thread_count
from orpheus.runtime.files import PathLike

#: The outputs are held in memory, some 130 kB a byte.
MAX_BYTES = 4096


@dataclass(frozen=True)
class Trial:
    warm_up_seconds: float
    #: Of all the bytes, after the warm-up.
    seconds: float
    #: On the torus, of every ciphertext that passes each of the pattern's probes.
    errors: dict[str, Reals]


def trial(
    parameters: PathLike,
    count: int = 16,
    *,
    threads: int | None = 1,
    unchecked: bool = False,
    seed: int | None = None,
) -> Trial:
    """Transcipher `count` random bytes, and check what they decrypt to."""
    if not 1 <= count <= MAX_BYTES:
        raise InputError(f"a trial takes from 1 to {MAX_BYTES} bytes, not {count}")
    native = engine_parameters(parameters, unchecked, STREAMS)
    try:
        warm_up, seconds, errors = _native.stream_trial(native, count, thread_count(threads), seed)
    except _native.WrongOutput as error:
        raise NegativeAnswer(str(error)) from None
    return Trial(warm_up, seconds, {name: np.array(values) for name, values in errors.items()})
