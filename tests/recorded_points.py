"""The estimator's answers that ship in datasets/security/."""

from orpheus.security.survey import attack_costs, cheapest
from orpheus.storage.places import bundled
from orpheus.storage.rows import read_rows


def recorded(name):
    costs = attack_costs(read_rows(bundled("datasets", "security", name), 1), "27a581b")
    return [cheapest(instance, each) for instance, each in costs.items()]
