from typing import Annotated

import typer

from orpheus.cli import output
from orpheus.measure.calibration import DEFAULT_MINUTES, calibrate
from orpheus.report.tables import section


def command(
    machine: Annotated[
        str, typer.Argument(metavar="MACHINE", help="The name that you give this machine.")
    ],
    minutes: Annotated[float, typer.Option(help="The time that it may take.")] = DEFAULT_MINUTES,
    threads: Annotated[
        int, typer.Option(help="Above 1, also measure multi-bit rotations on this many cores.")
    ] = 1,
    output_format: output.FormatOption = output.Format.table,
) -> None:
    """Measure this machine and train its models, for every pattern, configuration and program.

    It serves the libraries tfhe-rs and orpheus. An interrupted run resumes where it stopped.

    Example: orpheus calibrate my-server
    """
    with output.progress("seconds") as progress:
        result = calibrate(
            machine, minutes=minutes, threads=threads, progress=progress, warn=output.warn
        )
    if output_format == output.Format.json:
        output.show_json(result.to_json())
        return
    output.line(f"Machine {result.machine} is {result.fingerprint}; {result.build} build")
    for library, models in result.models.items():
        rows = [
            (
                name,
                f"{model.holdout['latency'].sets} sets",
                *(f"{goal} {each.mean_error:.1%}" for goal, each in model.holdout.items()),
            )
            for name, model in models.items()
        ]
        output.show(*section(f"Mean error on held-out sets, for the library {library}", rows))
    if not result.complete:
        output.line("The models are ready. Time ran out first, so another run would refine them.")
