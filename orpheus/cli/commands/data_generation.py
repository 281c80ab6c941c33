from typing import Annotated

import typer

from orpheus.cli import options, output
from orpheus.measure.data_generation import DEFAULT_RUNS, DataGeneration, data_generation


def command(
    library: options.LibraryArgument,
    machine: options.MachineArgument,
    pattern: options.PatternArgument,
    modulus: Annotated[int, typer.Argument(metavar="MODULUS", help=options.MODULUS_HELP)],
    max_n_sets: Annotated[
        int | None,
        typer.Option(
            "--max_n_sets",
            help="How many sets the dataset should hold. [default: 180, or what fits in 5 minutes]",
        ),
    ] = None,
    n_tests: Annotated[
        int, typer.Option("--n_tests", help="How many calm timings each set should get.")
    ] = DEFAULT_RUNS,
    threads: options.ThreadsOption = None,
    ranges: options.RangesOption = None,
    arguments: options.ArgumentsOption = None,
    scheduler: options.SchedulerOption = None,
    output_format: output.FormatOption = output.Format.table,
    choices: options.ChoicesOption = None,
) -> None:
    """Measure the time and the noise of many sets on this machine, for its cost model.

    An idle machine is quickest. An interrupted run resumes where it stopped.

    Example: orpheus data_generation tfhe-rs my-server cjp 16
    """
    with output.progress("measuring") as progress:
        result = data_generation(
            library,
            machine,
            pattern,
            modulus,
            max_n_sets=max_n_sets,
            n_tests=n_tests,
            arguments=options.pattern_arguments(arguments, threads=threads),
            space=options.search_space(ranges, choices),
            scheduler=scheduler,
            progress=progress,
            warn=output.warn,
        )
    if output_format == output.Format.json:
        output.show_json({**_json(result), "other_kinds": list(map(_json, result.other_kinds))})
        return
    for each in (result, *result.other_kinds):
        output.line(f"{each.path}: {each.rows} rows, {each.measured} new")
        output.line(f"  machine {each.machine} is {each.fingerprint}")


def _json(result: DataGeneration) -> dict[str, object]:
    return {
        "machine": result.machine,
        "dataset": str(result.path),
        "rows": result.rows,
        "new_rows": result.measured,
        "skipped": result.skipped,
        "fingerprint": result.fingerprint.model_dump(),
    }
