from pathlib import Path
from typing import Annotated

import typer

from orpheus.cli import options, output
from orpheus.cli.commands.security import AllAttacksOption, EstimatorOption, TimeLimitOption
from orpheus.security.estimator import ALL_ATTACKS, DEFAULT_TIME_LIMIT_S, MAIN_ATTACKS, Estimator
from orpheus.security.live import POINTS_FILE, build_security_table
from orpheus.security.table import TABLE_PATH


def command(
    estimator: EstimatorOption = None,
    jobs: Annotated[int, typer.Option(min=1, max=1024, help="Sage processes.")] = 1,
    scheduler: options.SchedulerOption = None,
    all_attacks: AllAttacksOption = False,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT_S,
    output_format: output.FormatOption = output.Format.table,
) -> None:
    """Build the security table with the lattice-estimator.

    It needs SageMath, takes most of an hour of one core, and resumes where it stopped.

    Example: orpheus security_table --estimator ../lattice-estimator --jobs 8
    """
    with output.progress("attacks") as progress:
        table = build_security_table(
            Estimator.locate(estimator),
            attacks=ALL_ATTACKS if all_attacks else MAIN_ATTACKS,
            jobs=jobs,
            scheduler=scheduler,
            time_limit_s=time_limit,
            progress=progress,
        )
    path = Path(*TABLE_PATH)
    if output_format == output.Format.json:
        summary = table.model_dump(exclude={"rows"})
        output.show_json({"table": str(path), "points": str(POINTS_FILE), **summary})
    else:
        output.line(f"{path}: from {POINTS_FILE}, by lattice-estimator {table.estimator_commit}")
