"""Which lattice attack sets a key's level. The tables omit it, so it is read from the survey."""

import math
from functools import cache

from orpheus.assessment import KeyAssessment
from orpheus.parameters import SecretDistribution
from orpheus.security.grid import GAUSSIAN_SECRETS
from orpheus.security.instance import Estimate
from orpheus.security.live import points_file
from orpheus.security.survey import POINTS_VERSION, attack_costs, cheapest
from orpheus.security.table import security_table
from orpheus.storage.places import bundled
from orpheus.storage.rows import read_rows


def cheapest_attack(key: KeyAssessment) -> str:
    """The estimator's name for it, at the surveyed instance that is nearest to this key."""
    if key.security.attack != "lattice" or key.is_ceiling:
        return key.security.attack
    secret, gap = key.distribution, key.noise.log2_q - key.noise.log2_sigma
    if secret.kind == "gaussian":
        width = secret.variance
        secret = min(GAUSSIAN_SECRETS, key=lambda each: abs(math.log(each.variance / width)))

    def distance(point: Estimate) -> float:
        ratios = point.instance.n / key.dimension, point.instance.noise_gap / gap
        return math.hypot(*map(math.log, ratios))

    nearest = min(_points(secret), key=distance, default=None)
    return nearest.attack if nearest else key.security.attack


@cache
def _points(secret: SecretDistribution) -> list[Estimate]:
    path = bundled(*points_file(secret).parts)
    rows = read_rows(path, POINTS_VERSION) if path.is_file() else []
    costs = attack_costs(rows, security_table(secret).estimator_commit, path)
    return [cheapest(instance, own) for instance, own in costs.items()]
