"""Runs lattice-estimator attacks under SageMath: one JSON request a line, one answer a line.

It is started as a script, perhaps by another interpreter, so it imports nothing of ORPHEUS.
"""

import importlib
import json
import math
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

#: Arora-GB counts as infinite past this many bits, as the estimator's lattice attacks do.
_MAX_ALGEBRAIC_BITS = 1024


def load_attacks(estimator: Any) -> dict[str, Callable[[Any], Any]]:
    """The attacks of `LWE.estimate`, which we call singly because it hides their exceptions."""
    lwe = estimator.LWE
    guessing = importlib.import_module("estimator.lwe_guess").guess_composition
    cost = {"red_cost_model": estimator.RC.MATZOV}
    primal = {**cost, "red_shape_model": estimator.Simulator.GSA}

    def arora_gb(problem: Any) -> Any:
        # The search for how many bits to guess never tries none, which is best on narrow noise.
        costs = lwe.arora_gb(problem), guessing(lwe.arora_gb)(problem)
        return min(costs, key=lambda cost: cost["rop"])

    return {
        "dual_hybrid": partial(lwe.dual_hybrid, **cost),
        "dual": partial(lwe.dual, **cost),
        "bdd": partial(lwe.primal_bdd, **primal),
        "usvp": partial(lwe.primal_usvp, **primal),
        "bdd_hybrid": partial(lwe.primal_hybrid, mitm=False, babai=False, **primal),
        "bdd_mitm_hybrid": partial(lwe.primal_hybrid, mitm=True, babai=True, **primal),
        "bkw": lwe.coded_bkw,
        "arora-gb": arora_gb,
    }


def secret_of(distributions: Any, name: str, n: int) -> Any:
    kind, _, figure = name.partition(":")
    if kind == "gaussian":
        return distributions.DiscreteGaussian(float(figure))
    if kind == "sparse":
        return distributions.SparseTernary(int(figure) - int(figure) // 2, int(figure) // 2, n)
    return distributions.Uniform({"binary": 0, "ternary": -1}[kind], 1)


def attack_bits(estimator: Any, request: dict[str, Any]) -> float:
    """log2 of the operations that one attack takes on one instance."""
    n, bound = request["n"], request["bound_log2"]
    if bound is None:
        noise = estimator.ND.DiscreteGaussian(2.0 ** request["log2_sigma"])
    else:
        noise = estimator.ND.TUniform(bound)
        if request["attack"] == "arora-gb" and 2 ** (bound + 1) >= _max_degree(n):
            # The estimator would first work out n to the power of that degree.
            return math.inf
    secret = secret_of(estimator.ND, request["secret"], n)
    problem = estimator.LWE.Parameters(n=n, q=round(2 ** request["log2_q"]), Xs=secret, Xe=noise)
    operations = load_attacks(estimator)[request["attack"]](problem.normalize())["rop"]
    sage = importlib.import_module("sage.all")
    return math.inf if operations == sage.oo else float(sage.RR(operations).log2())


@cache
def _max_degree(n: int) -> int:
    """The degree from which a Gröbner basis, at C(n + degree, degree)², is out of reach."""
    too_dear = (d for d in range(2 * n) if math.comb(n + d, d) ** 2 >> _MAX_ALGEBRAIC_BITS)
    return next(too_dear, 2 * n)


def _shorten_hilbert_series() -> None:
    """Arora-GB seeks a series' first negative term, among 2n terms that take it hours to compute.

    Its `prec` stops the series earlier, which changes no cost under the limit.
    """
    algebra: Any = sys.modules.get("estimator.gb")
    if algebra is None:
        return
    whole = algebra.gb_cost

    def shortened(n: int, equations: list[tuple[int, int]], omega: float = 2) -> Any:
        terms = _max_degree(int(n))
        return whole(n, [each for each in equations if each[0] < terms], omega, terms)

    algebra.gb_cost = shortened


def _evaluate_constants() -> None:
    """`dual_hybrid` spends nine tenths of its time on symbolic π and e, and then rounds them.

    With the two as numbers its costs are the same: `security_check.py same` compares them.
    """
    dual: Any = sys.modules.get("estimator.lwe_dual")
    for name in {"pi", "e"} & set(dir(dual)):
        setattr(dual, name, importlib.import_module("sage.all").RR(getattr(dual, name)))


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
    _shorten_hilbert_series()
    _evaluate_constants()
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
