"""The two jobs that need SageMath: building a table, and judging instances exactly."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from orpheus.errors import InputError
from orpheus.parameters import BINARY, SecretDistribution
from orpheus.progress import Progress
from orpheus.security.estimator import COST_MODEL, DEFAULT_TIME_LIMIT_S, MAIN_ATTACKS, Estimator
from orpheus.security.grid import TABULATED_SECRETS, table_instances
from orpheus.security.instance import Estimate, LweInstance
from orpheus.security.survey import survey
from orpheus.security.table import SecurityTable, table_path

POINTS_FILE = Path("datasets", "security", "points.csv")


def points_file(secret: SecretDistribution) -> Path:
    """The estimator's answers that a secret's table is built from."""
    own = f"points-{table_path(secret)[-1].removesuffix('.json')}.csv"
    return POINTS_FILE if secret == BINARY else POINTS_FILE.with_name(own)


def build_security_table(
    estimator: Estimator,
    *,
    secret: SecretDistribution = BINARY,
    attacks: Sequence[str] = MAIN_ATTACKS,
    jobs: int = 1,
    scheduler: str | None = None,
    time_limit_s: float = DEFAULT_TIME_LIMIT_S,
    progress: Progress = lambda done, total: None,
) -> SecurityTable:
    """Run a secret's grid, resuming from its points in `datasets/security/`, and save the table."""
    if secret not in TABULATED_SECRETS:
        raise InputError(f"a table is for {', '.join(map(str, TABULATED_SECRETS))}, not {secret}")
    estimates = survey(
        table_instances(secret),
        points_file(secret),
        estimator,
        attacks=attacks,
        jobs=jobs,
        scheduler=scheduler,
        time_limit_s=time_limit_s,
        progress=progress,
    )
    table = SecurityTable.from_estimates(estimates, estimator.commit, COST_MODEL, attacks)
    table.write(Path(*table_path(secret)))
    return table


def exact_security(
    instances: Iterable[LweInstance],
    estimator: Estimator,
    *,
    attacks: Sequence[str] | None = None,
    time_limit_s: float = DEFAULT_TIME_LIMIT_S,
    cache: str | Path | None = None,
) -> list[Estimate]:
    """The live estimator's answers. Only a `cache` that is named may stand in for it."""
    with TemporaryDirectory() as folder:
        answers = Path(cache or Path(folder, "exact.csv"))
        return survey(instances, answers, estimator, attacks=attacks, time_limit_s=time_limit_s)
