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
        return read_cells(yosys.result(), is_blif=True)


def _plain(text: str) -> str:
    """Without comments, which Yosys takes for names. What it would misread is refused."""
    text = re.sub(r"(?m)^[ \t]+|#.*", "", text)
    # Where nobody cares, the network's own value is as good as any.
    text = re.sub(r"(?ms)^\.exdc\b.*?(?=^\.end\b|\Z)", "", text)
    # `NIL` is the one clock that a latch has by default.
    text = re.sub(r"(?m)^(\.latch[ \t]+\S+[ \t]+\S+)[ \t]+re[ \t]+NIL\b", r"\1", text)
    # A clock is an input, if it steps a latch.
    clocks = set(re.findall(r"(?m)^\.latch\s+\S+\s+\S+\s+[rf]e\s+(\S+)", text))
    text = re.sub(
        r"(?m)^\.clock\b(.*)",
        lambda found: " ".join([".inputs", *filter(clocks.__contains__, found[1].split())]),
        text,
    )
    driven, is_open, width, value = set[str](), False, 0, ""
    for line in re.sub(r"\\\s*\n", "", text).splitlines():
        command, *words = line.split() or [""]
        if command in (".model", ".end"):
            if is_open and command == ".model":
                break
            driven, is_open = set(), command == ".model"
        elif command == ".names" and words:
            if words[-1] in driven:
                raise InputError(DRIVEN_TWICE.format(words[-1]))
            driven.add(words[-1])
            width, value = len(words) - 1, ""
        elif command == ".latch":
            if not re.fullmatch(r"\S+ \S+( (re|fe|ah|al) \S+)?( [0-3])?", " ".join(words)):
                raise InputError(f"{line!r:.60}: write `.latch INPUT OUTPUT [re CLOCK] [START]`")
        elif command and not command.startswith("."):
            *inputs, output = command, *words
            is_a_row = [*map(len, inputs)] == [width] * bool(width) and not command.strip("01-")
            if not is_a_row or output not in ("0", "1") or value not in ("", output):
                raise InputError(
                    f"{line!r:.60}: a row is its inputs in 0, 1 and -, then its output, which is 1 "
                    "in all rows of a table or 0 in all"
                )
            value = output
    if is_open:
        raise InputError("a model has no `.end`: check that it is complete")
    return text
