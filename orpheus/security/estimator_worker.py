"""Runs lattice-estimator attacks under SageMath: one JSON request a line, one answer a line.

It is started as a script, perhaps by another interpreter, so it imports nothing of ORPHEUS.
"""

import importlib
import json
import math
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any


def load_attacks(estimator: Any) -> dict[str, Callable[[Any], Any]]:
    """The attacks of `LWE.estimate`, which we call singly because it hides their exceptions."""
    lwe = estimator.LWE
    guessing = importlib.import_module("estimator.lwe_guess").guess_composition
    cost = {"red_cost_model": estimator.RC.MATZOV}
    primal = {**cost, "red_shape_model": estimator.Simulator.GSA}
    return {
        "dual_hybrid": partial(lwe.dual_hybrid, **cost),
        "dual": partial(lwe.dual, **cost),
        "bdd": partial(lwe.primal_bdd, **primal),
        "usvp": partial(lwe.primal_usvp, **primal),
        "bdd_hybrid": partial(lwe.primal_hybrid, mitm=False, babai=False, **primal),
        "bdd_mitm_hybrid": partial(lwe.primal_hybrid, mitm=True, babai=True, **primal),
        "bkw": lwe.coded_bkw,
        "arora-gb": guessing(lwe.arora_gb),
    }


def attack_bits(estimator: Any, request: dict[str, Any]) -> float:
    """log2 of the operations that one attack takes on one instance."""
    problem = estimator.LWE.Parameters(
        n=request["n"],
        q=round(2 ** request["log2_q"]),
        Xs=estimator.ND.Uniform(0, 1),
        Xe=estimator.ND.DiscreteGaussian(2.0 ** request["log2_sigma"]),
    )
    operations = load_attacks(estimator)[request["attack"]](problem.normalize())["rop"]
    sage = importlib.import_module("sage.all")
    return math.inf if operations == sage.oo else float(sage.RR(operations).log2())


def main(checkout: str) -> None:
    # Sage and the estimator print; answers keep the real standard output to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    sys.path[0] = checkout
    try:
        estimator = importlib.import_module("estimator")
    except Exception as error:
        print(json.dumps({"error": f"{type(error).__name__}: {error}"}), file=answers)
        return
    print(json.dumps({"ready": True}), file=answers)
    for line in sys.stdin:
        answer: dict[str, float | str]
        try:
            answer = {"bits": attack_bits(estimator, json.loads(line))}
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    main(sys.argv[1])
