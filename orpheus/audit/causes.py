"""Which claims a set misses, and why."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from orpheus.assessment import Assessment, KeyAssessment, ProbeAssessment, assess_probe, failure_at
from orpheus.audit.readers.remarks import COMMENTS
from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.circuit import Margin, Probe
from orpheus.errors import InputError
from orpheus.libraries.openfhe.context import PATTERN as OPENFHE_PATTERN
from orpheus.parameters import BINARY, TUniform
from orpheus.security import SecurityLevel
from orpheus.security.ceiling import Ceiling
from orpheus.security.judge import parity_weakness
from orpheus.security.levels import DEFAULT_BITS

#: Published exponents are rounded labels, so a failure claim holds within this many bits.
LABEL_ROUNDING = 0.05
#: Published formulas are for the FFT's usual plan. The worst plan may take this share of the
#: exponent, and a note then says so: it takes up to 1.3 % from tfhe-rs's own sets.
PLAN_ROUNDING = 0.02
#: Published formulas also leave out a table's edges and an unlucky key. Those may take this share,
#: as they take up to 12 % from tfhe-rs's own sets.
STRICT_ROUNDING = 1 / 8

#: The security table can be this far from the estimator that it was built with.
_TABLE_ERROR_BITS = 0.5

_ADVICE = {
    "modulus_switch.rounding": "N is too small for this p",
    "keyswitch.key_noise": "the keyswitch key's noise is too large for its base and the margin",
    "keyswitch.rounding": "the keyswitch's gadget keeps too few bits",
    "blind_rotation.key_noise": "the bootstrap key's noise is too large for its base and the norm",
    "blind_rotation.rounding": "the bootstrap's gadget keeps too few bits",
    "blind_rotation.fft": "the bootstrap's base is too large for a double-precision FFT",
    "public.fresh": "the public key's noise is too large",
    "casting.key_noise": "the casting key's base is too large for this compute set's key noise",
    "casting.rounding": "the casting key's gadget keeps too few bits for this compute set",
    "packing.key_noise": "the compression key's noise is too large for its base and lwe_per_glwe",
    "packing.rounding": "the compression key's gadget keeps too few bits",
    "storage.rounding": "the compression's storage_log_modulus is too small",
    "squashing_switch.rounding": "noise squashing's N is too small, or its switch is not centered",
}
#: Why each attack that gives an upper bound is cheap.
_WHY_CHEAP = {
    "linear algebra": "it has next to no noise, so linear algebra gives its secret",
    "search": "its secret is short enough to be guessed",
    "meet-in-the-middle": "there are so few secrets of its kind that each half can be guessed",
    "lattice": "a lattice attack breaks even a key that is no easier",
}


def claimed_failure(stated: StatedSet, assessment: Assessment) -> float | None:
    """The predicted figure that the failure claim is about."""
    return assessment.log2_perr_block if stated.per == "block" else assessment.log2_perr


def missed_claims(stated: StatedSet, assessment: Assessment) -> Iterator[str]:
    """One sentence for each key and probe at fault."""
    yield from stated.faults
    for key in sorted(assessment.keys, key=lambda key: key.security.bits):
        yield from _weakness(key, stated)

    probes = stated.parameters.circuit.probes
    claim, failure = stated.claimed_log2_perr, claimed_failure(stated, assessment)
    if claim is not None and failure is not None and failure > claim + LABEL_ROUNDING:
        yield from _failing_paths(stated, assessment, claim, failure)
    elif claim is not None and stated.plain:
        beyond = _missed_under_the_worst_plan(stated, claim), _missed_strictly(stated, claim)
        yield from islice(chain(*beyond), 1)
    for probe in assessment.probes:
        ceiling = probes[probe.name].max_variance
        if ceiling is not None and probe.variance > ceiling:
            yield (
                f"the variance at {probe.name} is {probe.variance / ceiling:.3g} times its "
                f"ceiling, most of it from {next(iter(probe.shares))}"
            )


def missed_loose_claims(stated: StatedSet, assessment: Assessment) -> Iterator[Unjudged]:
    """Figures in free text that the set does not meet. Only its author knows if they are claims."""
    failure, bits = claimed_failure(stated, assessment), assessment.security_bits_at_most
    for claim in stated.loose_claims:
        if claim.log2_perr and failure is not None and failure > claim.log2_perr + LABEL_ROUNDING:
            figures, option = f"2^{claim.log2_perr:g}, and it fails at 2^{failure:.1f}", "--perr"
        elif claim.security and bits is not None and bits < claim.security:
            figures, option = f"{claim.security:g} bits, and it has {bits:.1f}", "--security"
        else:
            continue
        reason = (
            f"{claim.place} may claim for {stated.name} {figures}: give the claim with {option}"
        )
        yield Unjudged(COMMENTS, reason)


def unjudged_keys(stated: StatedSet, assessment: Assessment) -> Iterator[Unjudged]:
    """The keys whose security has only an upper bound, which does not refute the claim."""
    for key in assessment.keys:
        if isinstance(key.security, Ceiling) and key.security.bits >= claimed_bits(stated):
            reason = f"{stated.place}: key `{key.name}` gets no level, as {key.security.reason}"
            label = stated.secret_label if key.distribution != BINARY else None
            yield Unjudged(label or stated.name, reason, (stated.name,))


def close_calls(stated: StatedSet, assessment: Assessment) -> Iterator[str]:
    """One sentence for each key that is too close to its claim for the table to decide."""
    for key in assessment.keys:
        distance, noise = key.security.bits - claimed_bits(stated), key.noise
        if (
            abs(distance) < _TABLE_ERROR_BITS
            and key.security.attack == "lattice"
            and not key.is_ceiling
        ):
            sampled = f"--log2-sigma {noise.log2_sigma:.3f}"
            if isinstance(noise, TUniform):
                sampled = f"--tuniform {noise.bound_log2}"
            sampled += f" --secret {key.distribution}" * (key.distribution != BINARY)
            yield (
                f"key `{key.name}` is {abs(distance):.2f} bit from its claim, within the security "
                f"table's error. To settle it: orpheus security {key.dimension} {sampled} "
                f"--log2-q {noise.log2_q:g} --exact"
            )


def ring_losses(stated: StatedSet, assessment: Assessment) -> Iterator[str]:
    """One sentence for each key that meets its claim as plain LWE alone."""
    for key in assessment.keys:
        ring = key.ring_security
        if ring and ring.bits < claimed_bits(stated) <= key.security.bits:
            yield (
                f"key `{key.name}` has about {ring.bits:.1f} bits once attacks on its ring are "
                "counted. Claims are for the lattice-estimator, which has none of those"
            )


def _missed_under_the_worst_plan(stated: StatedSet, claim: float) -> Iterator[str]:
    for probe in stated.parameters.circuit.probes.values():
        if probe.margin is not None:
            failure = failure_at(probe, float(probe.wire.noise.variance), plain=True)
            if failure > claim * (1 - PLAN_ROUNDING) + LABEL_ROUNDING:
                yield (
                    f"it fails at 2^{failure:.2f}, not 2^{claim:g}, in a process that picks the "
                    f"FFT's least accurate plan: {_ADVICE['blind_rotation.fft']}"
                )


def _missed_strictly(stated: StatedSet, claim: float) -> Iterator[str]:
    """OpenFHE's sets are left out: their strict formula is for one key in a million."""
    probes = stated.parameters.circuit.probes.values()
    for probe in probes if stated.parameters.pattern.name != OPENFHE_PATTERN else ():
        failure = assess_probe(probe).log2_perr
        if failure is not None and failure > claim * (1 - STRICT_ROUNDING):
            yield (
                f"it fails at 2^{failure:.2f}, not 2^{claim:g}, once the table's edges and an "
                f"unlucky key are counted: {_ADVICE['modulus_switch.rounding']}"
            )


def claimed_bits(stated: StatedSet) -> float:
    claim = stated.claimed_security
    return DEFAULT_BITS if claim is None or claim == "tfhe-rs" else claim


def _weakness(key: KeyAssessment, stated: StatedSet) -> Iterator[str]:
    claim, bits, noise = stated.claimed_security, claimed_bits(stated), key.noise
    level = SecurityLevel.parse(DEFAULT_BITS, noise.name)
    if key.security.bits < bits:
        if key.is_ceiling:
            yield (
                f"key `{key.name}` has at most {key.security.bits:.1f} bits of security, not "
                f"{bits:g}: {_WHY_CHEAP[key.security.attack]}"
            )
            return
        if key.security.is_lower_bound:
            reason = {
                "parity": parity_weakness(noise.log2_sigma),
                "bkw": "a secret this short falls to BKW, whatever its noise: lengthen it",
            }.get(key.security.attack, "the security table ends there")
            yield f"key `{key.name}` has {key.security}, which does not show {bits:g}: {reason}"
            return
        enough = ""
        with suppress(InputError):
            if key.distribution == BINARY:
                needed = replace(level, bits=bits).noise(key.dimension, noise.log2_q, key.degree)
                enough = f", where σ = 2^{needed.log2_sigma:.2f} would do"
        yield (
            f"key `{key.name}` has {key.security.bits:.2f} bits of security, not {bits:g}: "
            f"σ = 2^{noise.log2_sigma:.2f} is too little for dimension {key.dimension}{enough}"
        )
    elif claim == "tfhe-rs":
        least = replace(level, bits=claim).variance(key.dimension, noise.log2_q)
        # The curve is rounded up to a thousandth of a bit of σ, and tfhe-rs's own sets are not.
        if noise.variance < least * 4**-0.001:
            yield f"key `{key.name}` has less noise than tfhe-rs's curve at {key.dimension}"


def _failing_paths(
    stated: StatedSet, assessment: Assessment, claim: float, failure: float
) -> Iterator[str]:
    """The worst probe, and any other that fails through a step of its own."""
    probes, named = stated.parameters.circuit.probes, set()
    ranked = sorted(assessment.critical_probes, key=lambda each: -(each.log2_perr or 0.0))
    passing = [each for each in ranked[1:] if (each.log2_perr or 0.0) <= claim + LABEL_ROUNDING]
    for found in ranked[: len(ranked) - len(passing)]:
        probe, others = probes[found.name], [probes[each.name] for each in passing]
        own = _own_terms(found, probe, others if stated.per == "bootstrap" else [])
        term, is_singled_out = own[0], len(own) < len(found.shares)
        step = _steps(probe)[term][0]
        if found is ranked[0] or (is_singled_out and step not in named):
            figure = failure if found is ranked[0] else found.log2_perr
            cause = _cause(found, probe, term, claim, stated.plain, is_singled_out)
            yield f"it fails at 2^{figure:.2f} per {stated.per}, not 2^{claim:g}: {cause}"
        named.add(step)


def _steps(probe: Probe) -> dict[str, tuple[object, float]]:
    """For each term, what it has in common with the same step on another path, and its variance."""
    nodes, steps = probe.wire.circuit.nodes, {}
    for source, part in probe.wire.noise.terms().items():
        operator = nodes[source.node].operator
        step: object = type(operator), getattr(operator, "key", None), source.term
        steps[source.name] = step, float(part)
    return steps


def _own_terms(found: ProbeAssessment, probe: Probe, passing: list[Probe]) -> list[str]:
    """Largest first, without those that a passing probe has too at a margin no wider."""
    own, tolerated = _steps(probe), dict[object, float]()
    for other in passing:
        if other.margin and probe.margin and other.margin.width <= probe.margin.width:
            for step, part in _steps(other).values():
                tolerated[step] = max(tolerated.get(step, 0.0), part)
    terms = [
        term for term in found.shares if tolerated.get(own[term][0], 0.0) < 0.999 * own[term][1]
    ]
    return terms or list(found.shares)


def _cause(
    found: ProbeAssessment, probe: Probe, term: str, claim: float, plain: bool, is_own: bool
) -> str:
    assert probe.margin is not None
    share, margin = found.shares[term], Margin(probe.margin.width) if plain else probe.margin
    excess = found.variance / float(margin.budget(claim))
    cause = f"{term} is {share:.0%} of the variance at {probe.name}"
    if excess > 1:
        cause += f", which is {excess:.3g} times what the claim allows"
    # A shared term only gets advice if its variance alone exceeds the budget.
    advice = _ADVICE.get(term.removeprefix("second_"))
    if advice and (is_own or excess * share > 1):
        cause += f"; {advice}"
    return cause
