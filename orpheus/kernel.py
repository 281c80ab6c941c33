"""The kernel's bootstrap, timed beside stock tfhe-rs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from orpheus.audit.readers import Hints, read_sets
from orpheus.circuit import ParameterSet
from orpheus.errors import InputError
from orpheus.libraries.kernel_race import KernelBenchmark, race_kernel
from orpheus.libraries.tfhe_formats import shipped_set
from orpheus.libraries.tfhe_formats.export import tfhe_struct
from orpheus.operators.unrolled_rotation import UnrolledKey
from orpheus.progress import Progress

__all__ = ["DEFAULT_SET", "KernelBenchmark", "bench"]

#: The set of tfhe-rs's `ConfigBuilder::default()`.
DEFAULT_SET = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"
MAX_BATCH = 1024
MAX_ROUNDS = 1000


def bench(
    parameters: str | Path | ParameterSet = DEFAULT_SET,
    *,
    batch: int = 16,
    rounds: int = 15,
    progress: Progress = lambda done, total: None,
) -> KernelBenchmark:
    """Time a whole bootstrap under new keys: alone, in a batch, and on stock tfhe-rs.

    `parameters` is a set, a file that holds one, or the name of a tfhe-rs constant. Every result
    is decrypted, and a wrong one raises `NegativeAnswer`.
    """
    for what, count, limit in (("batch", batch, MAX_BATCH), ("rounds", rounds, MAX_ROUNDS)):
        if not (isinstance(count, int) and 1 <= count <= limit):
            raise InputError(f"{what} must be a whole number from 1 to {limit}, not {count}")
    name = "the given set" if isinstance(parameters, ParameterSet) else str(parameters)
    return race_kernel(name, *_contestants(parameters, name), batch, rounds, progress)


def _contestants(
    source: str | Path | ParameterSet, name: str
) -> tuple[dict[str, Any], UnrolledKey | None]:
    """The set that tfhe-rs runs, and the kernel's own key if it has one."""
    # A constant is run as it ships, also where the audit has no formula for it.
    is_name = isinstance(source, str) and not Path(source).exists()
    if is_name and (shipped := shipped_set(name.rpartition(":")[2].upper())):
        return shipped, None
    parameters = source if isinstance(source, ParameterSet) else _only_set(source)
    key = parameters.circuit.keys.get("pbs")
    try:
        if not isinstance(key, UnrolledKey):
            return tfhe_struct(parameters)[1], None
        # tfhe-rs takes one bit a step, and needs a key in the whole of the table's ring.
        own = ("unrolling", "pbs_extension", "pbs_body_base_log", "pbs_body_level")
        values = {name: value for name, value in parameters.values.items() if name not in own}
        return tfhe_struct(replace(parameters, values=values | {"N": int(key.degree)}))[1], key
    except InputError as error:
        # The export's remedies are for another command.
        cause = str(error).partition(": ")[0]
        raise InputError(
            f"cannot time {name}: {cause}. Give a set of the pattern cjp that shortint can hold"
        ) from None


def _only_set(source: str | Path) -> ParameterSet:
    sets = read_sets(source, Hints())
    if len(sets) > 1:
        raise InputError(f"{source} holds {len(sets)} sets: put the one to time in its own file")
    return sets[0].parameters
