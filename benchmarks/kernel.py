"""The kernel's bootstrap beside stock tfhe-rs's, on one thread, from N = 512 to 8192.

python benchmarks/kernel.py [BATCH]

The sets are tfhe-rs's own. Exits with 1 if the kernel loses on one.
"""

import sys

from orpheus.kernel import DEFAULT_SET, bench
from orpheus.libraries.build import require_tuned
from orpheus.libraries.tfhe_formats import shipped_set

SETS = [
    "V1_0_PARAM_MESSAGE_1_CARRY_1_KS_PBS_GAUSSIAN_2M40",
    "V1_8_PARAM_MESSAGE_1_CARRY_1_KS_PBS_TUNIFORM_2M128",
    "V1_0_PARAM_MESSAGE_2_CARRY_1_KS_PBS_GAUSSIAN_2M128",
    DEFAULT_SET,
    "PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128",
    "V1_0_PARAM_MESSAGE_3_CARRY_2_KS_PBS_GAUSSIAN_2M128",
    "V1_0_PARAM_MESSAGE_2_CARRY_3_KS_PBS_GAUSSIAN_2M128",
    "V0_11_PARAM_MESSAGE_6_CARRY_0_KS_PBS_GAUSSIAN_2M64",
    "V1_8_PARAM_MESSAGE_3_CARRY_3_KS_PBS_TUNIFORM_2M128",
]
SHAPE = ("lwe_dimension", "glwe_dimension", "polynomial_size", "pbs_base_log", "pbs_level")


def main(batch: int = 16) -> int:
    require_tuned()
    print(f"| Set | n, k, N | Gadget | tfhe-rs, ms | Alone, ms | Ratio | In {batch}, ms | Ratio |")
    print("|---" * 8 + "|")
    ratios = []
    for name in SETS:
        n, k, degree, base_log, level = map((shipped_set(name) or {}).get, SHAPE)
        result = bench(name, batch=batch)
        ratios += [result.single_speedup, result.batch_speedup]
        print(
            f"| {name} | {n}, {k}, {degree} | {base_log} × {level} | {result.tfhe_rs_ms:.2f} "
            f"| {result.single_ms:.2f} | {result.single_speedup:.2f} "
            f"| {result.batch_ms:.2f} | {result.batch_speedup:.2f} |",
            flush=True,
        )
    print(f"\nInstructions: {result.instruction_set}. Least ratio: {min(ratios):.2f}")
    return int(min(ratios) <= 1)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
