"""Which build this is, and what that means for a time taken on it."""

import sys

from orpheus import _native
from orpheus.circuit.declaration import TFHE_RS
from orpheus.cost import CostModel
from orpheus.machines.build import Build

INSTALL_TUNED = (
    "install the tuned build: run `make install` in a clone, or give pip "
    'RUSTFLAGS="-C target-cpu=native" and MATURIN_PEP517_ARGS="--profile tuned"'
)
_SLOWER = "this is the portable build, whose tfhe-rs is slower than the one that people deploy"


def this_build() -> Build:
    return _native.BUILD


def baseline_warnings() -> list[str]:
    """For whatever times tfhe-rs, or takes its bootstrap as the unit."""
    return [] if this_build() == "tuned" else [f"{_SLOWER}. For true times, {INSTALL_TUNED}"]


def require_tuned() -> None:
    """End a script of `benchmarks/`, unless its baseline would be the true one."""
    if this_build() != "tuned":
        print(f"{_SLOWER}. To run this benchmark, {INSTALL_TUNED}", file=sys.stderr)
        sys.exit(2)


def retest_warnings(model: CostModel) -> list[str]:
    """Why a time that is taken here may not be the one that the model predicts."""
    if model.build in (None, this_build()):
        return baseline_warnings() if model.library == TFHE_RS else []
    remedy = (
        INSTALL_TUNED
        if model.build == "tuned"
        else "measure this one under a new name, with `orpheus calibrate NAME`"
    )
    return [
        f"machine {model.machine} was measured on the {model.build} build, and this is the "
        f"{this_build()} one, so their times differ. To compare them, {remedy}"
    ]
