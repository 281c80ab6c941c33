"""The fastest set that does meet a failing set's claims."""

import math
import shlex

from orpheus.assessment import Assessment
from orpheus.audit.causes import claimed_failure
from orpheus.audit.stated import StatedSet
from orpheus.generation import Generation, parameter_generation
from orpheus.security.levels import DEFAULT_BITS, LOWEST_BITS

# Without a failure claim, the target is the set's own failure probability, clamped to these.
_MAX_LOG2_PERR, _MIN_LOG2_PERR = -40, -128


def fastest_replacement(
    stated: StatedSet,
    assessment: Assessment,
    machine: str,
    library: str = "tfhe-rs",
) -> Generation:
    """The same pattern, arguments and kind of noise; everything else is searched."""
    parameters, log2_perr = stated.parameters, stated.claimed_log2_perr
    if log2_perr is None or stated.is_claim_assumed:
        own = math.floor(claimed_failure(stated, assessment) or _MAX_LOG2_PERR)
        log2_perr = min(max(own, _MIN_LOG2_PERR), _MAX_LOG2_PERR)
    security = stated.claimed_security or DEFAULT_BITS
    kinds = {noise.name for noise in parameters.noise.values()}
    return parameter_generation(
        library,
        machine,
        parameters.pattern,
        log2_perr,
        int(parameters.arguments.get("p") or 2),
        arguments=parameters.arguments,
        security=security if security == "tfhe-rs" else max(security, LOWEST_BITS),
        noise="tuniform" if kinds == {"tuniform"} else "gaussian",
        per=stated.per,
        runners_up=0,
        hints=False,
    )


def command_of(replacement: Generation) -> str:
    """The command line that finds this set, for a parameter file or a Rust constant."""
    problem, arguments = replacement.problem, dict(replacement.problem.arguments)
    words = [
        f"orpheus parameter_generation {replacement.model.library} {replacement.model.machine}",
        problem.pattern.name,
        f"2^{problem.log2_perr:g} {arguments.pop('p')} --security {problem.security.bits}",
    ]
    for name, value in arguments.items():
        # The norm is always stated, as its default depends on the message modulus.
        if value is not None and (
            name == "norm" or value != problem.pattern.parameters[name].default
        ):
            is_option = name in ("norm", "message_modulus", "threads")
            flag = f"--{name.replace('_', '-')} " if is_option else f"--arg {name}="
            words.append(flag + shlex.quote(str(value).removesuffix(".0")))
    if problem.security.distribution != "gaussian":
        words.append(f"--noise {problem.security.distribution}")
    if problem.per != "bootstrap":
        words.append(f"--per {problem.per}")
    return " ".join(words)
