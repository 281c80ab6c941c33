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
from orpheus.trace.decrypt import Decrypted, decrypt
from orpheus.trace.format import Layout, Note, Timing, Watch
from orpheus.trace.reader import Batch, Bootstraps, Cut, Errors, read_events
from orpheus.trace.statistics import NoiseStatistics
from orpheus.trace.watched import WatchTally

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

    def add(self, seen: Decrypted, ranks: NDArray[np.int64], key: bytes) -> None:
        margin = self.layout.margin
        self.wrong.add((seen.noise >= margin) | (seen.noise < -margin), ranks)
        # Trivial ciphertexts would dilute σ, and so understate the risk.
        self.trivial += seen.noise[seen.trivial].size
        self.noise.add(seen.noise[~seen.trivial], key)
        self.residue.add(seen.residue[~seen.trivial], key)

    def add_unchecked(self, seen: Decrypted, ranks: NDArray[np.int64]) -> None:
        self.unchecked += seen.noise.size
        self.close_calls.add(np.abs(seen.noise) > CLOSE_CALL * self.layout.margin, ranks)


@dataclass
class Tally:
    """Probes are in the order of their first ciphertexts."""

    probes: dict[tuple[str, int, int, float], ProbeTally] = field(default_factory=dict)
    timings: dict[str, list[float]] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    watched: WatchTally | None = None
    ciphertexts: int = 0
    holds_keys: bool = False
    cut_at: int | None = None
    warnings: list[str] = field(default_factory=list)

    def add(self, batch: Batch | Errors, margins: Mapping[str, float]) -> None:
        layout = replace(batch.layout, margin=margins.get(batch.layout.probe, batch.layout.margin))
        key = batch.key.digest if isinstance(batch, Batch) else batch.key
        self._add(layout, decrypt(batch), batch.ranks, key)
        self.ciphertexts += len(batch.ranks)
        self.holds_keys |= isinstance(batch, Batch)

    def add_bootstraps(self, batch: Bootstraps) -> None:
        """Their rotations' inputs are a probe too, or two: a set claims nothing past its budget."""
        assert self.watched is not None
        key, (records, ranks) = self.watched.key, self.watched.add(batch)
        within = records["level"] <= key.max_noise_level
        for name, own in (("before rotation", within), ("over the noise budget", ~within)):
            if own.any():
                shape = 1, 1, key.steps, key.slots, 0.5 / key.slots, 0.0, 8
                noise = records["rotation_error"][own, None].astype(np.float64)
                residue = noise - np.round(noise * key.slots) / key.slots
                seen = Decrypted(noise, residue, np.zeros(len(noise), bool))
                # Past the budget, the nearest plaintext may no longer be the right one.
                layout = Layout(name, "", *shape, has_expected=own is within)
                self._add(layout, seen, ranks[own], self.watched.run)
        self.ciphertexts += len(batch.ranks)

    def _add(self, layout: Layout, seen: Decrypted, ranks: NDArray[np.int64], key: bytes) -> None:
        # One name under two encodings is two probes: their noise is not comparable.
        identity = layout.probe, layout.modulus, layout.slots, layout.margin
        if identity not in self.probes:
            self.probes[identity] = ProbeTally(layout)
        self.probes[identity].add(seen, ranks, key)
        if not layout.has_expected:
            self.probes[identity].add_unchecked(seen, ranks)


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
        secret = "secret keys" if tally.holds_keys else "exact errors"
        tally.warnings.append(f"{path} holds {secret} and others may read it: chmod 600 it")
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
            case Batch() | Errors():
                tally.add(event, margins or {})
                advance()
            case Watch():
                tally.watched = tally.watched or WatchTally(event)
                if tally.watched.key != event:
                    raise InputError(f"{label} joins runs under different sets: read each alone")
                tally.watched.start_run()
            case Bootstraps():
                tally.add_bootstraps(event)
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
