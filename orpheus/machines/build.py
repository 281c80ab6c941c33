"""The two ways in which ORPHEUS and its tfhe-rs are compiled."""

from typing import Literal

#: `tuned` has fat LTO and `target-cpu=native`, as tfhe-rs's manual asks. `portable` has neither.
Build = Literal["tuned", "portable"]
#: The libraries that are compiled into ORPHEUS. No other has a build.
LINKED = ("tfhe-rs", "orpheus")


def stated_or_portable(library: str, stated: Build | None) -> Build | None:
    """Files of the linked libraries that name no build date from when all were portable."""
    return stated or ("portable" if library in LINKED else None)
