"""`orpheus kernel`: ORPHEUS's own bootstrap."""

from typing import Annotated

import typer

from orpheus import kernel
from orpheus.cli.output import Format, FormatOption, progress, show, show_json, warn
from orpheus.libraries.build import baseline_warnings

command = typer.Typer(
    no_args_is_help=True,
    help="""ORPHEUS's own bootstrap, which runs under tfhe-rs's keys.

    Example: orpheus kernel bench
    """,
)


@command.command()
def bench(
    parameters: Annotated[
        str, typer.Option(metavar="FILE|NAME", help="A file with one set, or a tfhe-rs constant.")
    ] = kernel.DEFAULT_SET,
    batch: Annotated[
        int, typer.Option(help=f"Ciphertexts in a batch, up to {kernel.MAX_BATCH}.")
    ] = 16,
    format: FormatOption = Format.table,
) -> None:
    """Time a whole bootstrap on one thread beside stock tfhe-rs, and check the decryptions.

    Example: orpheus kernel bench --parameters PARAM_MESSAGE_2_CARRY_2_KS_PBS --batch 16
    """
    with progress("rounds") as advance:
        result = kernel.bench(parameters, batch=batch, progress=advance)
    for warning in baseline_warnings():
        warn(warning)
    if format is Format.json:
        show_json(result.to_json())
        return
    arithmetic, memory = result.multiply_add_limit_ms, result.memory_limit_ms
    rows = {
        "Set": result.parameters,
        "tfhe-rs": f"{result.tfhe_rs_ms:.2f} ms a bootstrap, on one thread, {result.build} build",
        "Kernel, alone": f"{result.single_ms:.2f} ms, {result.single_speedup:.2f} times as fast",
        f"In a batch of {batch}": f"{result.batch_ms:.2f} ms, "
        f"{result.batch_speedup:.2f} times as fast",
        "Decryptions": f"{result.decryptions}, all right",
        "Instructions": result.instruction_set,
        "Key conversion": f"{result.conversion_seconds:.2f} s, once, "
        f"for {result.key_bytes / 1e6:.0f} MB",
        "Multiply-add limit": f"{arithmetic:.2f} ms for the rotation, "
        f"{arithmetic / result.batch_ms:.0%} of the time in a batch",
        "Memory limit": f"{memory:.2f} ms to read the keys, "
        f"{memory / result.single_ms:.0%} of the time alone",
    }
    show(*(f"{label:20}{text}" for label, text in rows.items()))
