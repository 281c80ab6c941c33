"""OpenFHE's shipped sets: their numbers, and their claims beside what ORPHEUS finds.

python benchmarks/openfhe_sets.py record   read the numbers from the library
python benchmarks/openfhe_sets.py table    print each set's claims beside what is found
python benchmarks/openfhe_sets.py noise    real gates of some sets against the formulas
"""

import json
import math
import sys

import numpy as np

from orpheus.assessment import assess
from orpheus.libraries.openfhe import Context, run_gates, shipped
from orpheus.libraries.openfhe.context import RECORD, gate_inputs
from orpheus.security.judge import with_exact_noise

MEASURED, GATES = ("STD128", "STD128_3"), 2000


def record() -> None:
    lines = [
        f"{json.dumps(name)}: {Context.from_file(tree).model_dump_json()}"
        for name, tree in shipped.files_from_library(shipped.NAMES).items()
    ]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def table() -> None:
    print(
        "| Set | Bits claimed | Bits found | Failure claimed | Plain formula | Found | On copies |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, each in shipped.shipped_sets().items():
        if each.context.method != "GINX" or each.claimed_bits is None:
            continue
        keys = map(with_exact_noise, each.context.instances().values())
        weakest = min(keys, key=lambda key: key.bits)
        bits = f"{'≥ ' * weakest.is_lower_bound}{weakest.bits:.1f}"
        parameters, claim = each.context.parameter_set(each.p), each.claimed_log2_perr
        plain, perr = (assess(parameters, plain=is_plain).log2_perr for is_plain in (True, False))
        assert perr is not None
        on_copies = assess(each.context.parameter_set(each.p, gate_inputs(each.p))).log2_perr
        cells = [
            f"`{name}`",
            f"{each.claimed_bits:g}",
            _marked(bits, weakest.bits < each.claimed_bits),
            "none" if claim is None else f"2^{claim:g}",
            f"2^{plain:.1f}",
            _marked(f"2^{perr:.1f}", claim is not None and perr > claim),
            f"2^{on_copies:.1f}",
        ]
        print(f"| {' | '.join(cells)} |")


def noise() -> None:
    for name in MEASURED:
        each = shipped.shipped_sets()[name]
        parameters = each.context.parameter_set(each.p)
        (gates,) = run_gates([parameters], GATES)
        predicted = float(parameters.circuit.probes["after_gate"].wire.noise.variance)
        ratio = float(np.mean(np.square(gates.errors))) / predicted
        print(
            f"{name}: measured variance over predicted {ratio:.3f} ± {math.sqrt(2 / GATES):.3f}, "
            f"{gates.wrong} of {GATES} gates wrong",
            flush=True,
        )


def _marked(cell: str, is_short: bool) -> str:
    return f"**{cell}**" if is_short else cell


if __name__ == "__main__":
    {"record": record, "table": table, "noise": noise}[sys.argv[1]]()
