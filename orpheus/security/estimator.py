"""The user's checkout of the lattice-estimator, run in a process that can be stopped."""

import json
import math
import os
import select
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orpheus.errors import InputError
from orpheus.security.instance import LweInstance, NotJudged
from orpheus.security.other_attacks import BKW_BELOW_GAP

COST_MODEL = "MATZOV"
#: The attacks that give the minimum on TFHE keys, and the others, which take ten times longer.
MAIN_ATTACKS = ("dual_hybrid", "bdd", "usvp", "dual")
PRIMAL_HYBRIDS = ("bdd_hybrid", "bdd_mitm_hybrid")
ALL_ATTACKS = (*MAIN_ATTACKS, *PRIMAL_HYBRIDS, "bkw", "arora-gb")
DEFAULT_TIME_LIMIT_S = 900.0
_START_LIMIT_S = 300.0
#: Arora-GB solves polynomials that vanish on every likely error. From this σ up, their degree
#: is over 128, and the attack costs more than trying every secret or than 2^256.
_NARROW_LOG2_SIGMA = 6


def attacks_for(instance: LweInstance) -> tuple[str, ...]:
    """The attacks that can win.

    Those are the main ones, Arora-GB on bounded or narrow noise, BKW on very wide noise, and the
    primal hybrids on a sparse secret.
    """
    if instance.secret.kind not in ("binary", "ternary", "gaussian", "sparse"):
        raise NotJudged.secret(instance.secret)
    hybrids = PRIMAL_HYBRIDS if instance.secret.kind == "sparse" else ()
    is_algebraic = instance.bound_log2 is not None or instance.log2_sigma < _NARROW_LOG2_SIGMA
    is_wide = instance.noise_gap < BKW_BELOW_GAP
    return (*MAIN_ATTACKS, *hybrids, *["bkw"] * is_wide, *["arora-gb"] * is_algebraic)


@dataclass(frozen=True)
class Estimator:
    """A checkout of malb/lattice-estimator, and a Python that has SageMath."""

    checkout: Path
    python: str
    commit: str

    @classmethod
    def locate(cls, checkout: Path | None = None, python: str | None = None) -> "Estimator":
        """Use the arguments, or else `ORPHEUS_ESTIMATOR` and `ORPHEUS_SAGE_PYTHON`."""
        folder = checkout or os.environ.get("ORPHEUS_ESTIMATOR")
        if not folder:
            raise InputError(
                "the lattice-estimator is needed: give the folder of your checkout of "
                "malb/lattice-estimator with --estimator or in ORPHEUS_ESTIMATOR"
            )
        path = Path(folder).resolve()
        if not (path / "estimator" / "lwe.py").is_file():
            raise InputError(f"{path} has no estimator/lwe.py: give the top of the checkout")
        python = python or os.environ.get("ORPHEUS_SAGE_PYTHON") or sys.executable
        return cls(path, python, _commit_of(path))


@dataclass(frozen=True)
class Outcome:
    """What one attack costs, in bits (perhaps infinite), or why that is not known."""

    bits: float | None = None
    failure: str = ""


class EstimatorProcess:
    """One Sage process, started on first use and again after an attack runs out of time."""

    def __init__(self, estimator: Estimator, time_limit_s: float = DEFAULT_TIME_LIMIT_S) -> None:
        self.estimator, self.time_limit_s = estimator, time_limit_s
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, instance: LweInstance, attack: str) -> Outcome:
        """Run one attack under the time limit."""
        process = self._process or self._start()
        assert process.stdin is not None
        process.stdin.write(json.dumps({**instance.to_json(), "attack": attack}).encode() + b"\n")
        answer = self._answer(process, self.time_limit_s)
        if "error" in answer:
            return Outcome(failure=" ".join(answer["error"].split())[:200])
        if math.isnan(answer["bits"]):
            return Outcome(failure="the cost is not a number")
        return Outcome(bits=answer["bits"])

    def close(self) -> None:
        """Stop the process, whatever it is doing."""
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            process.wait()

    def _start(self) -> "subprocess.Popen[bytes]":
        worker = Path(__file__).with_name("estimator_worker.py")
        try:
            self._process = process = subprocess.Popen(
                [self.estimator.python, "-B", str(worker), str(self.estimator.checkout)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )
        except OSError as error:
            raise InputError(f"cannot start {self.estimator.python}: {error.strerror}") from error
        greeting = self._answer(process, _START_LIMIT_S)
        if "error" in greeting:
            self.close()
            raise InputError(
                f"the estimator does not load under {self.estimator.python} "
                f"({greeting['error']}): install the `sage` extra, or name a Python that has "
                "SageMath in ORPHEUS_SAGE_PYTHON"
            )
        return process

    def _answer(self, process: "subprocess.Popen[bytes]", limit_s: float) -> dict[str, Any]:
        assert process.stdout is not None
        ready, _, _ = select.select([process.stdout], [], [], limit_s)
        line = process.stdout.readline() if ready else b""
        if not line:
            self.close()
            return {"error": "the process died" if ready else f"no answer within {limit_s:g} s"}
        return dict(json.loads(line))


#: Sage takes seconds to start, so each thread keeps its process from one attack to the next.
_processes: dict[tuple[int, Estimator, float], EstimatorProcess] = {}


def run_attack(
    estimator: Estimator, instance: LweInstance, attack: str, time_limit_s: float
) -> Outcome:
    """One attack, here or on a cluster's worker, which needs the checkout at the same path."""
    owner = threading.get_ident(), estimator, time_limit_s
    if owner not in _processes:
        if Estimator.locate(estimator.checkout, estimator.python) != estimator:
            raise InputError(f"{estimator.checkout} is not at commit {estimator.commit} everywhere")
        _processes[owner] = EstimatorProcess(estimator, time_limit_s)
    return _processes[owner].run(instance, attack)


def stop_processes() -> None:
    while _processes:
        _processes.popitem()[1].close()


def _commit_of(checkout: Path) -> str:
    command = ["git", "--git-dir", str(checkout / ".git"), "--work-tree", str(checkout)]
    try:
        return subprocess.run(
            [*command, "describe", "--always", "--dirty", "--abbrev=7", "--exclude=*"],
            capture_output=True,
            text=True,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(
            f"git cannot tell the commit of {checkout}, which every result records: use a clone"
        ) from error
