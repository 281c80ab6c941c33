"""A whole tfhe-rs configuration, searched as one."""

import os
from dataclasses import replace
from typing import Literal

from orpheus.circuit import ParameterSet
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.generation import Generation, parameter_generation
from orpheus.generation.kept import Kept
from orpheus.generation.watched import WatchedRun
from orpheus.libraries import OWN_LIBRARIES
from orpheus.search import Space
from orpheus.security import SecurityLevel

_MODULI = "p", "message_modulus"


def configuration(
    library: str,
    machine: str,
    perr: str | float,
    *,
    message_modulus: int | None = None,
    public_key: bool = False,
    compression: bool = False,
    cast_to: Literal["small", "big"] | None = None,
    security: str | float = 128,
    noise: str | None = None,
    bootstraps: int = 8,
    space: Space | None = None,
    max_key_mb: float | None = None,
    trace: str | os.PathLike[str] | None = None,
    keep: ParameterSet | None = None,
) -> Generation:
    """The fastest one in which every path into a bootstrap meets `perr`, and every key the level.

    A block takes so many `bootstraps` between its casting and its compression. The answer suits the
    watched run in `trace`, and takes the ciphertexts of the set `keep`. Both bring their side keys.
    """
    if library not in OWN_LIBRARIES:
        raise InputError(f"a configuration is for {' or '.join(OWN_LIBRARIES)}, not for {library}")
    if message_modulus not in (None, 2, 4):
        raise InputError(
            f"tfhe-rs's `Config` takes a message modulus of 2 or 4, not {message_modulus}"
        )
    level, space = SecurityLevel.parse(security, noise), space or Space()
    run, kept = (
        None if trace is None else WatchedRun.read(trace),
        None if keep is None else Kept(keep),
    )
    if kept is not None:
        if run is not None:
            _refuse_another_set(run, kept)
        space = kept.narrowed(space)
        kept.check_security(level)
    arguments = _inherited(run, kept, message_modulus) | {"bootstraps": bootstraps}
    arguments["compression"] = compression or arguments.get("compression", False)
    destination = arguments.get("public_key", "small" if public_key else "none")
    arguments["public_key"] = "none" if destination == "none" else cast_to or destination
    p = arguments.pop("p")
    assert isinstance(p, int)
    found = parameter_generation(
        library,
        machine,
        "configuration",
        perr,
        p,
        arguments=arguments,
        security=level,
        space=space,
        max_key_mb=max_key_mb,
        runners_up=0,
        hints=False,
    )
    warnings = [*found.model_warnings, *(run.warnings if run else ())]
    warnings += kept.warnings(found.parameters, found.problem.log2_perr) if kept else []
    times = run.times(found.parameters, found.model) if run else None
    return replace(found, model_warnings=warnings, run=times)


def _inherited(
    run: WatchedRun | None, kept: Kept | None, message: int | None
) -> dict[str, Argument]:
    every = [source.arguments for source in (run, kept) if source is not None]
    if not every:
        return {"p": (message or 4) ** 2, "message_modulus": message or 4}
    arguments = {name: value for own in every for name, value in own.items()}
    if message not in (None, arguments["message_modulus"]):
        raise InputError(
            f"the program's blocks have the message modulus {arguments['message_modulus']}: "
            "leave out --message-modulus"
        )
    return arguments | {"norm": max(float(own["norm"] or 1) for own in every)}


def _refuse_another_set(run: WatchedRun, kept: Kept) -> None:
    watched, old = ({**each.values, **each.arguments} for each in (run.parameters, kept.old))
    for name in (*_MODULI, "k", "N", "keyswitch_bits"):
        if watched[name] != old[name]:
            raise InputError(
                f"the trace has {name} = {watched[name]}, and the set to keep {old[name]}: "
                "keep the set that the program runs under"
            )
    for name in {"public_key", "compression"} & run.arguments.keys() - kept.arguments.keys():
        raise InputError(
            f"the watched key has {name.replace('_k', ' k')}, and the set to keep has none: give "
            "--keep a file with all of the configuration's constants"
        )
