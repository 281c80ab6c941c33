"""The two jobs that need SageMath: building the table, and judging instances exactly."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from orpheus.progress import Progress
from orpheus.security.estimator import COST_MODEL, DEFAULT_TIME_LIMIT_S, MAIN_ATTACKS, Estimator
from orpheus.security.grid import table_instances
from orpheus.security.instance import Estimate, LweInstance
from orpheus.security.survey import survey
from orpheus.security.table import TABLE_PATH, SecurityTable

POINTS_FILE = Path("datasets", "security", "points.csv")
EXACT_FILE = Path("datasets", "security", "exact.csv")


def build_security_table(
    estimator: Estimator,
    *,
    attacks: Sequence[str] = MAIN_ATTACKS,
    jobs: int = 1,
    scheduler: str | None = None,
    time_limit_s: float = DEFAULT_TIME_LIMIT_S,
    progress: Progress = lambda done, total: None,
) -> SecurityTable:
    """Run the grid, resuming from `datasets/security/points.csv`, and save the table."""
    estimates = survey(
        table_instances(),
        POINTS_FILE,
        estimator,
        attacks=attacks,
        jobs=jobs,
        scheduler=scheduler,
        time_limit_s=time_limit_s,
        progress=progress,
    )
    table = SecurityTable.from_estimates(estimates, estimator.commit, COST_MODEL, attacks)
    table.write(Path(*TABLE_PATH))
    return table


def exact_security(
    instances: Iterable[LweInstance],
    estimator: Estimator,
    *,
    attacks: Sequence[str] | None = None,
    time_limit_s: float = DEFAULT_TIME_LIMIT_S,
) -> list[Estimate]:
    """The live estimator's answers, cached by its commit in `datasets/security/exact.csv`."""
    return survey(instances, EXACT_FILE, estimator, attacks=attacks, time_limit_s=time_limit_s)
