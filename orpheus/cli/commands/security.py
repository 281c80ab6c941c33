from pathlib import Path
from typing import Annotated

import typer

from orpheus.cli import output
from orpheus.errors import InputError
from orpheus.parameters import TUniform
from orpheus.security import LweInstance, SecurityLevel, security_table
from orpheus.security.estimator import (
    ALL_ATTACKS,
    COST_MODEL,
    DEFAULT_TIME_LIMIT_S,
    MAIN_ATTACKS,
    Estimator,
)

EstimatorOption = Annotated[
    Path | None,
    typer.Option(help="Your checkout of the lattice-estimator. [default: $ORPHEUS_ESTIMATOR]"),
]
AllAttacksOption = Annotated[
    bool, typer.Option("--all-attacks", help="All eight attacks rather than the four that win.")
]
TimeLimitOption = Annotated[float, typer.Option(min=0.001, max=1e6, help="Seconds for an attack.")]


def command(
    n: Annotated[
        int | None, typer.Argument(metavar="[N]", help="The LWE dimension; k·N for a GLWE key.")
    ] = None,
    log2_sigma: Annotated[float | None, typer.Option(help="log2 of the absolute σ.")] = None,
    tuniform: Annotated[int | None, typer.Option(help="TUniform noise of this bound_log2.")] = None,
    log2_q: Annotated[int, typer.Option(min=2, max=2048, help="log2 of the modulus.")] = 64,
    curve: Annotated[
        str | None, typer.Option(metavar="BITS", help="Print the affine curve of a level instead.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Ask the live estimator.")] = False,
    estimator: EstimatorOption = None,
    all_attacks: AllAttacksOption = False,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT_S,
    output_format: output.FormatOption = output.Format.table,
) -> None:
    """The security of an LWE instance with a binary secret.

    Examples: orpheus security 800 --log2-sigma 46.7; orpheus security --curve 128
    """
    if curve is not None:
        if (n, log2_sigma, tuniform, exact) != (None, None, None, False):
            raise InputError("--curve describes a level, not an instance: give it alone")
        text, result = _curve(SecurityLevel.parse(curve), log2_q)
    elif n is None or (log2_sigma is None) == (tuniform is None):
        raise InputError("give N with either --log2-sigma or --tuniform, or give --curve BITS")
    else:
        if log2_sigma is None:
            log2_sigma = TUniform(tuniform or 0, min(log2_q, 128)).log2_sigma
        instance = LweInstance(n, log2_sigma, float(log2_q))
        if exact:
            attacks = ALL_ATTACKS if all_attacks else MAIN_ATTACKS
            text, result = _exact(instance, Estimator.locate(estimator), attacks, time_limit)
        else:
            text, result = _from_table(instance)
        text, result = f"{instance}: {text}", {**vars(instance), **result}
    if output_format == output.Format.json:
        output.show_json(result)
    else:
        print(text)


def _from_table(instance: LweInstance) -> tuple[str, dict[str, object]]:
    table = security_table()
    security = table.security(instance)
    return f"{security} (lattice-estimator {table.estimator_commit}, {table.cost_model})", {
        "security_bits": security.bits,
        "is_lower_bound": security.is_lower_bound,
        "estimator_commit": table.estimator_commit,
        "cost_model": table.cost_model,
    }


def _exact(
    instance: LweInstance, estimator: Estimator, attacks: tuple[str, ...], time_limit: float
) -> tuple[str, dict[str, object]]:
    from orpheus.security.live import exact_security

    (found,) = exact_security([instance], estimator, attacks=attacks, time_limit_s=time_limit)
    origin = f"(lattice-estimator {estimator.commit}, {COST_MODEL})"
    if found.bits == float("inf"):
        raise InputError(f"no attack has a finite cost on {instance} {origin}: drop --exact")
    return f"{found.bits:.2f} bits by {found.attack} {origin}", {
        "security_bits": found.bits,
        "attack": found.attack,
        "attacks": attacks,
        "estimator_commit": estimator.commit,
        "cost_model": COST_MODEL,
    }


def _curve(level: SecurityLevel, log2_q: int) -> tuple[str, dict[str, object]]:
    slope, intercept, first, last = level.affine_curve(log2_q)
    return (
        f"{level} at q = 2^{log2_q}: log2 σ = max(2, {intercept} − {-slope}·n), for n ≥ {first}",
        {"slope": slope, "intercept": intercept, "first_n": first, "last_sloped_n": last},
    )
