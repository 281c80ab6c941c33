"""One pass over a trace: what each probe saw, and each step's time."""

import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from orpheus.errors import InputError
from orpheus.progress import Progress
from orpheus.trace.decrypt import decrypt
from orpheus.trace.format import Layout, Note, Timing
from orpheus.trace.reader import Batch, Cut, read_events
from orpheus.trace.statistics import NoiseStatistics

NAME_LIMIT = 4096
KEPT_TIMINGS = 4096
# Noise measured from the nearest plaintext cannot be seen to pass half a slot, only to near it.
CLOSE_CALL = 0.9
_QUIET_BYTES = 256 << 20


@dataclass
class Occurrences:
    """How many samples met a condition, and the rank in the trace of the first."""

    count: int = 0
    first: int | None = None

    def add(self, met: NDArray[np.bool_], ranks: NDArray[np.int64]) -> None:
        if met.any():
            self.count += int(met.sum())
            rank = int(ranks[met.any(axis=1)][0])
            self.first = rank if self.first is None else min(self.first, rank)


@dataclass
class ProbeTally:
    layout: Layout
    trivial: int = 0
    unchecked: int = 0
    """Samples that came with no expected message."""
    noise: NoiseStatistics = field(default_factory=NoiseStatistics)
    residue: NoiseStatistics = field(default_factory=NoiseStatistics)
    wrong: Occurrences = field(default_factory=Occurrences)
    close_calls: Occurrences = field(default_factory=Occurrences)

    def add(self, batch: Batch) -> None:
        layout, seen = batch.layout, decrypt(batch)
        self.wrong.add((seen.noise >= layout.margin) | (seen.noise < -layout.margin), batch.ranks)
        if not layout.has_expected:
            self.unchecked += seen.noise.size
            self.close_calls.add(np.abs(seen.noise) > CLOSE_CALL * layout.margin, batch.ranks)
        # Trivial ciphertexts would dilute σ, and so understate the risk.
        self.trivial += int(seen.trivial.sum()) * layout.polynomial_size
        self.noise.add(seen.noise[~seen.trivial], batch.key.digest)
        self.residue.add(seen.residue[~seen.trivial], batch.key.digest)


@dataclass
class Tally:
    """Probes are in the order of their first ciphertexts."""

    probes: dict[tuple[str, int, int, float], ProbeTally] = field(default_factory=dict)
    timings: dict[str, list[float]] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    ciphertexts: int = 0
    cut_at: int | None = None
    warnings: list[str] = field(default_factory=list)


def tally_file(
    path: Path,
    progress: Progress | None = None,
    label: str | None = None,
    margins: Mapping[str, float] | None = None,
) -> Tally:
    """`label` stands for the path in errors; `margins` replace those that the probes give."""
    try:
        with path.open("rb") as file:
            status = path.stat()
            is_file = stat.S_ISREG(status.st_mode)

            def advance() -> None:
                if progress and is_file and _QUIET_BYTES < file.tell() < status.st_size:
                    progress(file.tell(), status.st_size)

            tally = tally_stream(file, label or str(path), advance, margins)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if is_file and status.st_mode & (stat.S_IRGRP | stat.S_IROTH):
        tally.warnings.append(f"{path} holds secret keys and others may read it: chmod 600 it")
    return tally


def tally_stream(
    file: IO[bytes],
    label: str,
    advance: Callable[[], None] = lambda: None,
    margins: Mapping[str, float] | None = None,
) -> Tally:
    tally = Tally()
    for event in read_events(file, label):
        match event:
            case Batch(layout=layout):
                if margins and layout.probe in margins:
                    layout = replace(layout, margin=margins[layout.probe])
                # One name under two encodings is two probes: their noise is not comparable.
                identity = layout.probe, layout.modulus, layout.slots, layout.margin
                if identity not in tally.probes:
                    tally.probes[identity] = ProbeTally(layout)
                tally.probes[identity].add(replace(event, layout=layout))
                tally.ciphertexts += len(event.ranks)
                advance()
            case Timing(name, seconds):
                if len(times := tally.timings.setdefault(name, [])) < KEPT_TIMINGS:
                    times.append(seconds)
            case Note(name, text):
                if tally.notes.setdefault(name, text) != text:
                    tally.notes[name] = "(several values)"
            case Cut(byte):
                tally.cut_at = byte
        if max(len(tally.probes), len(tally.timings), len(tally.notes)) > NAME_LIMIT:
            raise InputError(
                f"{label} has over {NAME_LIMIT} different names: name a probe after its place in "
                "the circuit, not after each ciphertext"
            )
    if tally.cut_at is not None:
        tally.warnings.append(
            f"the trace was cut short at byte {tally.cut_at}, as by a crash; "
            f"its {tally.ciphertexts} whole ciphertexts were read"
        )
    return tally
