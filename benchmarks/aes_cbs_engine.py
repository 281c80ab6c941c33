"""AES by circuit bootstrapping against its targets, in stock bootstraps timed in the same run.

    python benchmarks/aes_cbs_engine.py [BLOCKS]

One CTR block for each shipped set, then BLOCKS consecutive ones (16 unless given), on one thread.
"""

import sys

from orpheus import aes
from orpheus.aes.parameters import parameter_path
from orpheus.cost import load_cost_model
from orpheus.parameter_file import read_parameters


def report(name: str, blocks: int, target: int) -> None:
    result = aes.bench(name, mode="ctr", blocks=blocks)
    model = load_cost_model("tfhe-rs", "reference", "aes_cbs")
    predicted = model.predicted_ms(read_parameters(parameter_path(name))) / 1000
    print(
        f"{name}, {blocks} CTR block(s): {result.stock_bootstraps:,.0f} stock bootstraps a block "
        f"(target {target:,}), {result.seconds_per_block:.1f} s over {result.stock_pbs_ms:.1f} ms; "
        f"a whole block is predicted at {predicted:.1f} s; "
        f"keys in {result.key_generation_seconds:.1f} s, {result.server_key_bytes / 1e6:.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    if not all(word.isdigit() for word in sys.argv[1:]):
        sys.exit(__doc__)
    report("aes-cbs-128", 1, 1000)
    report("aes-cbs-40", 1, 750)
    report("aes-cbs-128", int(sys.argv[1]) if sys.argv[1:] else 16, 900)
