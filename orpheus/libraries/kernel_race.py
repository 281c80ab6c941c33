"""Whole bootstraps of a shortint set under real keys, on the kernel and on stock tfhe-rs."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from orpheus import _native
from orpheus.errors import InputError, NegativeAnswer
from orpheus.libraries.build import this_build
from orpheus.machines.build import Build
from orpheus.machines.memory import available_bytes
from orpheus.operators.unrolled_rotation import UnrolledKey
from orpheus.progress import Progress


@dataclass(frozen=True)
class KernelBenchmark:
    """Times are medians of processor time, for one keyswitch, modulus switch and rotation."""

    parameters: str
    batch: int
    single_ms: float
    batch_ms: float
    tfhe_rs_ms: float
    #: All were right.
    decryptions: int
    instruction_set: str
    #: From tfhe-rs's server key to the kernel's, once, on one thread. An unrolled key has none.
    conversion_seconds: float
    key_bytes: int
    #: The rotation's multiply-adds, at the most that one core of this machine can do.
    multiply_add_limit_ms: float
    #: Reading the keys once, as fast as one core can. A batch shares this time.
    memory_limit_ms: float
    #: Of both sides. tfhe-rs is slower on the portable one, which flatters the kernel.
    build: Build

    @property
    def single_speedup(self) -> float:
        return self.tfhe_rs_ms / self.single_ms

    @property
    def batch_speedup(self) -> float:
        return self.tfhe_rs_ms / self.batch_ms

    def to_json(self) -> dict[str, object]:
        speedups = {"single_speedup": self.single_speedup, "batch_speedup": self.batch_speedup}
        return asdict(self) | speedups


def race_kernel(
    name: str,
    struct: Mapping[str, Any],
    unrolled: UnrolledKey | None,
    batch: int,
    rounds: int,
    progress: Progress,
) -> KernelBenchmark:
    """Race a set that is given as tfhe-rs serialises it, with the kernel's own key or tfhe-rs's."""
    if (needed := _peak_bytes(struct, batch)) > (available := available_bytes()):
        raise InputError(
            f"{name} needs {needed / 1e9:.1f} GB of memory and {available / 1e9:.1f} GB is "
            "available: run it on a larger machine"
        )
    try:
        unrolling = unrolled.native_unrolling if unrolled else None
        race = _native.race_kernel(json.dumps(struct), batch, rounds, progress, unrolling)
    except ValueError as error:
        raise InputError(f"cannot time {name}: {error}") from None
    ours = (race.single, race.batch)
    checked, wrong = sum(laps.checked for laps in ours), sum(laps.wrong for laps in ours)
    if wrong or race.tfhe_rs.wrong:
        raise NegativeAnswer(
            f"wrong decryptions at {name}: {wrong} of {checked} on the kernel, and "
            f"{race.tfhe_rs.wrong} of {race.tfhe_rs.checked} on tfhe-rs. "
            "`orpheus audit` says how often the set itself fails"
        )
    return KernelBenchmark(
        parameters=name,
        batch=batch,
        single_ms=median(race.single.ms),
        batch_ms=median(race.batch.ms),
        tfhe_rs_ms=median(race.tfhe_rs.ms),
        decryptions=checked + race.tfhe_rs.checked,
        instruction_set=race.instruction_set,
        conversion_seconds=race.conversion_seconds,
        key_bytes=race.key_bytes,
        multiply_add_limit_ms=1e3 * race.rotation_multiply_adds / race.multiply_adds_a_second,
        memory_limit_ms=1e3 * race.key_bytes / race.bytes_read_a_second,
        build=this_build(),
    )


def _peak_bytes(struct: Mapping[str, Any], batch: int) -> int:
    """The keys three times: tfhe-rs's, the kernel's, and the memory that is read for its limit."""
    n, k, degree = struct["lwe_dimension"], struct["glwe_dimension"], struct["polynomial_size"]
    bits = struct.get("grouping_factor", 1)
    ggsws = n if bits == 1 else n // bits * 2**bits
    rotation = ggsws * struct["pbs_level"] * (k + 1) ** 2 * degree
    keyswitch = k * degree * struct["ks_level"] * (n + 1)
    return int(8 * (3 * (rotation + keyswitch) + batch * max(n, k * degree)))
