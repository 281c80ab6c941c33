from pathlib import Path
from typing import Annotated

import typer

from orpheus.cli import options, output
from orpheus.cli.commands.security import AllAttacksOption, EstimatorOption, TimeLimitOption
from orpheus.parameters import SecretDistribution
from orpheus.security.estimator import ALL_ATTACKS, DEFAULT_TIME_LIMIT_S, MAIN_ATTACKS, Estimator
from orpheus.security.grid import TABULATED_SECRETS
from orpheus.security.live import build_security_table, points_file
from orpheus.security.table import TABLES_VARIABLE, table_path


def command(
    estimator: EstimatorOption = None,
    jobs: Annotated[
        int, typer.Option(min=1, max=1024, help="How many Sage processes to run at once.")
    ] = 1,
    scheduler: options.SchedulerOption = None,
    all_attacks: AllAttacksOption = False,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT_S,
    output_format: output.FormatOption = output.Format.table,
    secret: Annotated[
        str, typer.Option(help=f"The secret: one of {', '.join(map(str, TABULATED_SECRETS))}.")
    ] = "binary",
) -> None:
    """Build a security table with the lattice-estimator.

    It needs SageMath, takes most of an hour of one core, and resumes where it stopped.

    Example: orpheus security_table --estimator ../lattice-estimator --jobs 8
    """
    distribution = SecretDistribution.parse(secret)
    with output.progress("attacks", is_even=False) as progress:
        table = build_security_table(
            Estimator.locate(estimator),
            secret=distribution,
            attacks=ALL_ATTACKS if all_attacks else MAIN_ATTACKS,
            jobs=jobs,
            scheduler=scheduler,
            time_limit_s=time_limit,
            progress=progress,
        )
    path, points = Path(*table_path(distribution)), points_file(distribution)
    if output_format == output.Format.json:
        summary = table.model_dump(exclude={"rows"})
        output.show_json({"table": str(path), "points": str(points), **summary})
    else:
        output.line(f"{path}: from {points}, by lattice-estimator {table.estimator_commit}")
        output.line(f"To judge by it, set {TABLES_VARIABLE}={Path(path.parts[0]).resolve()}")
