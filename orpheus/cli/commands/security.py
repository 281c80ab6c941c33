from pathlib import Path
from typing import Annotated

import typer

from orpheus.cli import output
from orpheus.errors import InputError
from orpheus.parameters import SecretDistribution, TUniform
from orpheus.security import LweInstance, Security, SecurityLevel, security_table
from orpheus.security.estimator import (
    ALL_ATTACKS,
    COST_MODEL,
    DEFAULT_TIME_LIMIT_S,
    Estimator,
    attacks_for,
)
from orpheus.security.grid import GAUSSIAN_SECRETS
from orpheus.security.judge import as_sampled, lattice_security, parity_weakness, with_exact_noise
from orpheus.security.ring import RING_LOSS_BITS, in_ring, ring_loss_bits
from orpheus.security.sampler import MAX_LOG2_SIGMA, seed_warnings
from orpheus.security.table import table_origin, table_warnings

#: A dimension that this divides is most likely a ring's.
_USUAL_RING = 256
EstimatorOption = Annotated[
    Path | None,
    typer.Option(help="Your checkout of the lattice-estimator. [default: $ORPHEUS_ESTIMATOR]"),
]
AllAttacksOption = Annotated[
    bool, typer.Option("--all-attacks", help="Run all eight attacks, not only those that can win.")
]
TimeLimitOption = Annotated[
    float, typer.Option(min=0.001, max=1e6, help="The seconds that one attack may take.")
]


def command(
    n: Annotated[
        int | None, typer.Argument(metavar="[N]", help="The LWE dimension; k·N for a GLWE key.")
    ] = None,
    log2_sigma: Annotated[float | None, typer.Option(help="log2 of the absolute σ.")] = None,
    tuniform: Annotated[int | None, typer.Option(help="TUniform noise of this bound_log2.")] = None,
    log2_q: Annotated[
        float, typer.Option(min=2, max=2048, help="log2 of the modulus, whole or not.")
    ] = 64,
    curve: Annotated[
        str | None,
        typer.Option(
            metavar="BITS", help="Print the least secure noise for this level, as a line in n."
        ),
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Ask the lattice-estimator itself, not the table.")
    ] = False,
    estimator: EstimatorOption = None,
    all_attacks: AllAttacksOption = False,
    time_limit: TimeLimitOption = DEFAULT_TIME_LIMIT_S,
    output_format: output.FormatOption = output.Format.table,
    ring_degree: Annotated[
        int,
        typer.Option(
            min=1, max=2**20, help="A GLWE key's N. Above 1, attacks on the ring count too."
        ),
    ] = 1,
    secret: Annotated[
        str,
        typer.Option(
            metavar="KIND", help="The secret: binary, ternary, gaussian:SIGMA, sparse:H or block:L."
        ),
    ] = "binary",
    cache: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --exact, keep the answers here, and reuse them."),
    ] = None,
) -> None:
    """Say how many bits of security one LWE key has.

    Examples: orpheus security 800 --log2-sigma 46.7; orpheus security --curve 128
    """
    kind = SecretDistribution.parse(secret)
    if cache is not None and not exact:
        raise InputError("--cache keeps the estimator's own answers: add --exact")
    if curve is not None:
        if (n, log2_sigma, tuniform, exact) != (None, None, None, False):
            raise InputError("--curve describes a level, not an instance: give it alone")
        text, result = _curve(SecurityLevel.parse(curve).under(kind), log2_q, ring_degree)
    elif n is None or (log2_sigma is None) == (tuniform is None):
        raise InputError("give N with either --log2-sigma or --tuniform, or give --curve BITS")
    else:
        if log2_sigma is None:
            log2_sigma = TUniform(tuniform or 0, min(log2_q, 128)).log2_sigma
        instance = LweInstance(n, log2_sigma, float(log2_q), tuniform, kind)
        if exact:
            can_win = attacks_for(instance)
            attacks = ALL_ATTACKS if all_attacks else can_win
            lattice, origin = _exact(
                instance, Estimator.locate(estimator), attacks, time_limit, cache
            )
        else:
            lattice, origin = _from_table(instance)
        text, result = _instance(instance, ring_degree, lattice, origin, exact)
    if not exact:
        result["security_table"] = table_origin()
        for warning in table_warnings():
            output.warn(warning)
    if output_format == output.Format.json:
        output.show_json(result)
    else:
        output.line(text)


def _from_table(instance: LweInstance) -> tuple[Security, dict[str, object]]:
    found = lattice_security(instance)
    is_gaussian = instance.secret.kind == "gaussian"
    table = security_table(GAUSSIAN_SECRETS[0] if is_gaussian else instance.secret)
    origin = {"estimator_commit": table.estimator_commit, "cost_model": table.cost_model}
    return found, {**origin}


def _exact(
    instance: LweInstance,
    estimator: Estimator,
    attacks: tuple[str, ...],
    time_limit: float,
    cache: Path | None,
) -> tuple[Security, dict[str, object]]:
    from orpheus.security.live import exact_security

    (found,) = exact_security(
        [instance], estimator, attacks=attacks, time_limit_s=time_limit, cache=cache
    )
    if found.bits == float("inf"):
        raise InputError(
            f"no attack has a finite cost on {instance} (lattice-estimator {estimator.commit}, "
            f"{COST_MODEL}): drop --exact"
        )
    origin = {"attacks": attacks, "estimator_commit": estimator.commit, "cost_model": COST_MODEL}
    return Security(found.bits, attack=found.attack), {**origin, "cache": cache and str(cache)}


def _instance(
    instance: LweInstance, degree: int, lattice: Security, origin: dict[str, object], exact: bool
) -> tuple[str, dict[str, object]]:
    own = in_ring(lattice, instance.secret) if degree > 1 else lattice
    real = as_sampled(with_exact_noise(instance, own), instance, degree)
    loss = ring_loss_bits(instance.secret) if degree > 1 else 0
    text = f"{lattice.bits:.2f} bits by {lattice.attack}" if exact else str(lattice)
    text += f" (lattice-estimator {origin['estimator_commit']}, {origin['cost_model']})"
    if real.bits < own.bits - 0.01:
        how = {"parity": "as tfhe-rs samples it", "bkw": "by BKW at its best modulus"}
        text = f"{real} {how.get(real.attack, f'by {real.attack}')}. Without that: {text}"
    elif loss:
        text = (
            f"{real} as a ring key, since attacks on the ring take up to {loss} bits. "
            f"As plain LWE: {text}"
        )
    elif instance.n % _USUAL_RING == 0:
        text += f"\nIf it is a GLWE key, it has {RING_LOSS_BITS} bits less: add --ring-degree N."
    warnings = [parity_weakness(instance.log2_sigma)] if real.attack == "parity" else []
    for warning in warnings:
        output.warn(warning)
    return f"{instance}: {text}", {
        **instance.to_json(),
        "security_bits": real.bits,
        "is_lower_bound": real.is_lower_bound,
        "attack": real.attack,
        "estimator_bits": lattice.bits,
        "ring_degree": degree,
        "ring_loss_bits": loss,
        "warnings": warnings,
        **origin,
    }


def _curve(level: SecurityLevel, log2_q: float, degree: int) -> tuple[str, dict[str, object]]:
    slope, intercept, first, last = level.affine_curve(log2_q, degree)
    text = (
        f"{level} at q = 2^{log2_q:g}: log2 σ = max(2, {intercept} − {-slope}·n), for n ≥ {first}"
    )
    margin = 0 if level.bits == "tfhe-rs" else level.ring_margin
    if margin and degree > 1:
        text += f"\nThis is for a ring key: it has {margin:g} bits more, for attacks on the ring."
    elif margin:
        text += "\nThis is for a plain LWE key. For a GLWE key, add --ring-degree N."
    most = round(intercept + slope * first, 3)
    if log2_q > MAX_LOG2_SIGMA + 4:
        text += (
            f"\nUse no Gaussian over σ = 2^{most:.2f} with tfhe-rs: its sampler goes through an "
            "f64, and leaves the low bits of larger errors zero. A smaller n needs TUniform noise."
        )
    warnings = seed_warnings(level.bits)
    for warning in warnings:
        output.warn(warning)
    return text, {
        "slope": slope,
        "intercept": intercept,
        "first_n": first,
        "last_sloped_n": last,
        "most_log2_sigma": most,
        "ring_degree": degree,
        "ring_loss_bits": margin if degree > 1 else 0,
        "warnings": warnings,
    }
