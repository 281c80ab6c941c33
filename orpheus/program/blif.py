"""BLIF, read by Yosys."""

import re

from orpheus.errors import InputError
from orpheus.program.netlist import DRIVEN_TWICE, Netlist
from orpheus.program.yosys import started
from orpheus.program.yosys_cells import read_cells


def read_blif(text: str, top: str | None) -> Netlist:
    with started() as yosys:
        log, status = yosys.start("blif", _plain(text), top or "")
        # Tools leave such wires in logic that no output reads. `Netlist` finds the others.
        yosys.checked(log.replace("is used but has no driver", ""), status)
        return read_cells(yosys.result())


def _plain(text: str) -> str:
    """Without comments, which Yosys takes for names. What it would misread is refused."""
    text = re.sub(r"(?m)^[ \t]+|#.*", "", text)
    # Where nobody cares, the network's own value is as good as any.
    text = re.sub(r"(?ms)^\.exdc\b.*?(?=^\.end\b|\Z)", "", text)
    driven: set[str] = set()
    for line in re.sub(r"\\\s*\n", "", text).splitlines():
        command, *words = line.split() or [""]
        if command == ".model":
            driven.clear()
        elif command == ".names" and words:
            if words[-1] in driven:
                raise InputError(DRIVEN_TWICE.format(words[-1]))
            driven.add(words[-1])
        elif command == ".latch":
            if not re.fullmatch(r"\S+ \S+( (re|fe|ah|al) \S+)?( [0-3])?", " ".join(words)):
                raise InputError(f"{line!r:.60}: write `.latch INPUT OUTPUT [re CLOCK] [START]`")
        elif not command.startswith(".") and (command.strip("01-") or words[1:]):
            raise InputError(f"{line!r:.60}: a row is its inputs in 0, 1 and -, then its output")
    return text
