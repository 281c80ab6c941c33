"""The security table and emitted sets against the live estimator.

Needs ORPHEUS_ESTIMATOR and SageMath. Answers are kept in datasets/security/, so a second run
takes seconds. Exits with 1 if a table overstates a level or an emitted key falls short.
"""

import math
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from orpheus.assessment import instance_of
from orpheus.generation import parameter_generation
from orpheus.parameters import TERNARY, SecretDistribution
from orpheus.security import LweInstance, security_table
from orpheus.security.estimator import ALL_ATTACKS, MAIN_ATTACKS, Estimator, run_attack
from orpheus.security.grid import rough_dimension
from orpheus.security.judge import lattice_security, with_exact_noise
from orpheus.security.other_attacks import bkw_bits
from orpheus.security.survey import attack_costs, survey
from orpheus.storage.rows import read_rows

FOLDER = Path(__file__).parent.parent / "datasets" / "security"
#: (pattern, P, PERR, level, noise)
EMITTED = [
    ("cjp", 2, -10, 80, "gaussian"),
    ("cjp", 17, -64, 100, "tuniform"),
    ("cjp", 2, -40, 128, "gaussian"),
    ("cjp", 16, -40, 128, "gaussian"),
    ("cjp", 16, -128, 128, "gaussian"),
    ("cjp", 16, -128, 128, "tuniform"),
    ("gate", 2, -64, 128, "gaussian"),
    ("cjp", 8, -128, 192, "gaussian"),
    ("cjp", 16, -256, 256, "gaussian"),
]
#: Off the grid, at the modulus of noise squashing.
WIDE = [LweInstance(3072, 30, 128), LweInstance(4096, 29.2, 128), LweInstance(4608, 8, 128)]
#: The slow hybrid attacks are strongest on short keys, so those face all eight.
ALL_ATTACKS_UP_TO = 600
#: (log2(q/σ), about this many bits, log2 q): the table's corners and its middle, at n from 259 up.
SPREAD = [
    (4, 128, 64),
    (4, 196, 32),
    (6, 112, 16),
    (8, 80, 64),
    (8, 128, 21),
    (11, 80, 32),
    (11, 128, 64),
    (14, 128, 16),
    (14, 196, 64),
    (17, 128, 32),
    (20, 62, 64),
    (25, 96, 64),
    (50, 128, 64),
]


def off_grid_instances(count: int = 12) -> list[LweInstance]:
    random = np.random.default_rng(0)
    instances: list[LweInstance] = []
    while len(instances) < count:
        log2_q = float(random.choice([16, 21, 32, 48, 64]))
        gap = round(random.uniform(4, log2_q - 2), 2)
        if (n := rough_dimension(random.uniform(82, 190), gap)) >= 256:
            instances.append(LweInstance(n, round(log2_q - gap, 2), log2_q))
    return instances


def check_table(instances: list[LweInstance], file: str, estimator: Estimator) -> bool:
    """The table holds the lattice attacks alone, so it is held against those."""
    found = survey(instances, FOLDER / file, estimator, attacks=MAIN_ATTACKS)
    errors = [security_table().security(each.instance).bits - each.bits for each in found]
    for each, error in zip(found, errors, strict=True):
        print(f"{each.instance}: {each.bits:.2f} bits by {each.attack}, table {error:+.2f}")
    print(f"table minus estimator: {min(errors):+.2f} to {max(errors):+.2f} bit")
    return max(errors) <= 0.5


def other_secrets_instances() -> list[LweInstance]:
    """Every second one has σ = 3.19 and a small modulus, as in OpenFHE."""
    random = np.random.default_rng(1)
    secrets = ["ternary"] * 12 + ["gaussian:3.19"] * 8 + ["gaussian:1.5", "gaussian:6"] * 2
    instances = []
    for place, secret in enumerate(map(SecretDistribution.parse, secrets)):
        log2_sigma = round(math.log2(3.19) if place % 2 else random.uniform(3, 20), 3)
        gap = random.uniform(10, 30 if place % 2 else 42)
        n = rough_dimension(random.uniform(85, 260 if place % 2 else 190), gap, secret)
        instances.append(LweInstance(n, log2_sigma, round(log2_sigma + gap, 1), None, secret))
    return instances


def check_other_secrets(estimator: Estimator) -> bool:
    path, errors = FOLDER / "held_out_other_secrets.csv", []
    for each in survey(other_secrets_instances(), path, estimator):
        errors.append(with_exact_noise(each.instance).bits - each.bits)
        print(f"{each.instance}: {each.bits:.2f} bits by {each.attack}, ours {errors[-1]:+.2f}")
    print(f"ours minus the estimator: {min(errors):+.2f} to {max(errors):+.2f} bit")
    return max(map(abs, errors)) <= 1


def check_ternary_attacks(estimator: Estimator) -> bool:
    """The primal hybrids gain most on a short secret of few values: these are OpenFHE's shapes."""
    shapes = [(554, 3.19, 15), (580, 2.0, 14.5), (820, 3.19, 15), (1024, 3.19, 27)]
    instances = [LweInstance(n, round(math.log2(s), 3), q, None, TERNARY) for n, s, q in shapes]
    path, errors = FOLDER / "all_attacks_ternary.csv", []
    for each in survey(instances, path, estimator, attacks=ALL_ATTACKS, time_limit_s=3600):
        errors.append(lattice_security(each.instance).bits - each.bits)
        print(f"{each.instance}: {each.bits:.2f} bits by {each.attack}, ours {errors[-1]:+.2f}")
    return max(map(abs, errors)) <= 0.5


def check_same(estimator: Estimator) -> bool:
    """`held_out.csv` is from the estimator as it is. Our worker gives it π and e as numbers."""
    recorded = attack_costs(read_rows(FOLDER / "held_out.csv", 1), estimator.commit)
    changes = [
        abs((run_attack(estimator, instance, "dual_hybrid", 600).bits or 0) - costs["dual_hybrid"])
        for instance, costs in recorded.items()
    ]
    print(f"dual_hybrid changes by {max(changes):.3f} bit at most, on {len(changes)} instances")
    # The file holds three decimals.
    return max(changes) <= 0.001


def check_all_attacks(estimator: Estimator) -> bool:
    instances = [LweInstance(rough_dimension(bits, gap), q - gap, q) for gap, bits, q in SPREAD]
    errors = []
    for each in survey(instances, FOLDER / "all_attacks.csv", estimator, attacks=ALL_ATTACKS):
        errors.append(with_exact_noise(each.instance).bits - each.bits)
        print(f"{each.instance}: {each.bits:.2f} bits by {each.attack}, ours {errors[-1]:+.2f}")
    print(f"ours minus the least of eight attacks: {min(errors):+.2f} to {max(errors):+.2f} bit")
    return max(errors) <= 0.5


def check_bkw(estimator: Estimator) -> bool:
    """Its cost jumps with q, and an attacker may switch to any smaller q."""
    instances = [
        LweInstance(max(rough_dimension(bits, gap), 256), log2_sigma, gap + log2_sigma)
        for gap in (4, 6, 8, 10, 12, 14, 17)
        for bits in (80, 128, 192, 256)
        for log2_sigma in (2, 4, 6, 8, 11)
    ]
    others = [
        LweInstance(rough_dimension(bits, gap, secret), log2_sigma, gap + log2_sigma, None, secret)
        for secret in map(SecretDistribution.parse, ("ternary", "gaussian:3.19"))
        for gap in (6, 8, 11, 13.5)
        for bits in (112, 256)
        for log2_sigma in (2, 4, 7)
    ]
    found = survey(instances, FOLDER / "bkw.csv", estimator, attacks=["bkw"])
    found += survey(others, FOLDER / "bkw_other_secrets.csv", estimator, attacks=["bkw"])
    spare = [
        each.bits - float(bkw_bits(each.instance.n, each.instance.noise_gap, each.instance.secret))
        for each in found
    ]
    print(f"the estimator's BKW is {min(spare):.1f} bits or more over our floor, of {len(spare)}")
    return min(spare) >= 0


def check_emitted(estimator: Estimator) -> bool:
    spare = []
    for pattern, p, perr, level, noise in EMITTED:
        parameters = parameter_generation(
            "tfhe-rs", "reference", pattern, perr, p, security=level, noise=noise, hints=False
        ).parameters
        for name, key in parameters.circuit.keys.items():
            instance = instance_of(key, parameters.noise[name])
            attacks = ALL_ATTACKS if instance.n <= ALL_ATTACKS_UP_TO else MAIN_ATTACKS
            (found,) = survey([instance], FOLDER / "emitted.csv", estimator, attacks=attacks)
            spare.append(found.bits - level)
            print(
                f"{pattern} P={p} 2^{perr} at {level}, {name} ({instance}): {found.bits:.2f} bits "
                f"by {found.attack} of {len(attacks)} attacks",
                flush=True,
            )
    print(f"least margin over the level asked for, of {len(spare)} keys: {min(spare):+.2f} bit")
    return min(spare) >= 0


if __name__ == "__main__":
    checks: dict[str, Callable[[Estimator], bool]] = {
        "table": partial(check_table, off_grid_instances(), "held_out.csv"),
        "wide": partial(check_table, WIDE, "held_out_wide.csv"),
        "other-secrets": check_other_secrets,
        "bkw": check_bkw,
        "same": check_same,
        "ternary-attacks": check_ternary_attacks,
        "attacks": check_all_attacks,
        "emitted": check_emitted,
    }
    results = [checks[name](Estimator.locate()) for name in sys.argv[1:] or checks]
    sys.exit(not all(results))
