"""Many instances through the estimator: in parallel, resumable, one CSV row an attack."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from orpheus.errors import InputError, NegativeAnswer
from orpheus.machines.fleet import open_fleet
from orpheus.parameters import SecretDistribution
from orpheus.progress import Progress
from orpheus.security.estimator import (
    COST_MODEL,
    DEFAULT_TIME_LIMIT_S,
    Estimator,
    Outcome,
    attacks_for,
    run_attack,
    stop_processes,
)
from orpheus.security.instance import Estimate, LweInstance
from orpheus.storage.rows import Row, open_rows, row_refusal

POINTS_VERSION = 1
AttackCosts = dict[LweInstance, dict[str, float]]


def survey(
    instances: Iterable[LweInstance],
    points_file: Path,
    estimator: Estimator,
    *,
    attacks: Sequence[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    time_limit_s: float = DEFAULT_TIME_LIMIT_S,
    progress: Progress = lambda done, total: None,
) -> list[Estimate]:
    """Estimate each instance, running only the attacks that `points_file` does not yet hold.

    A failed attack is recorded, tried again by the next call, and fails this one: a minimum
    over fewer attacks would overstate security. Without `attacks`, an instance faces those that
    its noise calls for.
    """
    wanted = {instance: attacks or attacks_for(instance) for instance in instances}
    with open_rows(points_file, POINTS_VERSION) as log, open_fleet(scheduler, jobs) as fleet:
        known = attack_costs(log.rows, estimator.commit, points_file)
        tasks = [(i, a) for i in wanted for a in wanted[i] if a not in known.get(i, {})]
        queue = ((task, partial(run_attack, estimator, *task, time_limit_s)) for task in tasks)
        failures = []
        progress(0, len(tasks))
        try:
            for done, (task, answer) in enumerate(fleet.run({None: queue}, alone=False), 1):
                outcome = answer if isinstance(answer, Outcome) else Outcome(failure=str(answer))
                log.append(_row(*task, outcome, estimator))
                if outcome.failure:
                    failures.append(f"{task[1]} on {task[0]}: {outcome.failure}")
                progress(done, len(tasks))
        finally:
            fleet.everywhere(stop_processes)
        known = attack_costs(log.rows, estimator.commit, points_file)
    if failures:
        raise NegativeAnswer(
            f"{len(failures)} attack(s) gave no answer, so no level is claimed. Run again to "
            "retry them, with a longer --time-limit if need be:\n" + "\n".join(failures[:10])
        )
    return [cheapest(each, {a: known[each][a] for a in wanted[each]}) for each in wanted]


def cheapest(instance: LweInstance, costs: dict[str, float]) -> Estimate:
    """The attack that sets the instance's security."""
    attack = min(costs, key=costs.__getitem__)
    return Estimate(instance, costs[attack], attack)


def attack_costs(rows: Iterable[Row], commit: str, origin: object = "the points") -> AttackCosts:
    """The finished attacks of one estimator commit, by instance."""
    costs: AttackCosts = {}
    for number, row in enumerate(rows, 1):
        try:
            if row["estimator_commit"] == commit and row["bits"]:
                n, bits = float(row["n"]), float(row["bits"])
                if not n.is_integer() or math.isnan(bits):
                    raise ValueError("`n` must be a whole number, and `bits` a number")
                bound = int(float(row["bound_log2"])) if row.get("bound_log2") else None
                sigma, modulus = float(row["log2_sigma"]), float(row["log2_q"])
                secret = SecretDistribution.parse(row.get("secret") or "binary")
                instance = LweInstance(int(n), sigma, modulus, bound, secret)
                costs.setdefault(instance, {})[row["attack"]] = bits
        except (KeyError, ValueError, OverflowError, InputError) as error:
            raise row_refusal(origin, number, error) from error
    return costs


def _row(
    instance: LweInstance, attack: str, outcome: Outcome, estimator: Estimator
) -> dict[str, object]:
    return {
        **instance.to_json(),
        "attack": attack,
        "bits": None if outcome.bits is None else round(outcome.bits, 3),
        "failure": outcome.failure,
        "cost_model": COST_MODEL,
        "estimator_commit": estimator.commit,
    }
