"""A whole tfhe-rs configuration, searched as one."""

from typing import Literal

from orpheus.errors import InputError
from orpheus.generation import Generation, parameter_generation
from orpheus.libraries import OWN_LIBRARIES
from orpheus.search import Space


def configuration(
    library: str,
    machine: str,
    perr: str | float,
    *,
    message_modulus: int = 4,
    public_key: bool = False,
    compression: bool = False,
    cast_to: Literal["small", "big"] = "small",
    security: str | float = 128,
    noise: str | None = None,
    bootstraps: int = 8,
    space: Space | None = None,
    max_key_mb: float | None = None,
) -> Generation:
    """The fastest one in which every path into a bootstrap meets `perr`, and every key the level.

    A block takes so many `bootstraps` between its casting and its compression.
    """
    if library not in OWN_LIBRARIES:
        raise InputError(f"a configuration is for {' or '.join(OWN_LIBRARIES)}, not for {library}")
    if message_modulus not in (2, 4):
        raise InputError(
            f"tfhe-rs's `Config` takes a message modulus of 2 or 4, not {message_modulus}"
        )
    arguments = {
        "message_modulus": message_modulus,
        "public_key": cast_to if public_key else "none",
        "compression": compression,
        "bootstraps": bootstraps,
    }
    return parameter_generation(
        library,
        machine,
        "configuration",
        perr,
        message_modulus**2,
        arguments=arguments,
        security=security,
        noise=noise,
        space=space,
        max_key_mb=max_key_mb,
        runners_up=0,
        hints=False,
    )
