"""An evaluation's finished work, kept beside its output until that is whole."""

import hashlib
import itertools
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from orpheus import _native
from orpheus.storage.files import naming

#: A run's outputs, and then each value of the state that it updates.
Outcome = list[bytes]
_DIGEST_BYTES = hashlib.sha256().digest_size
#: Runs on their way are saved this often, unless that would take over this share of the time.
SAVE_EVERY_S, _MAX_SHARE = 3.0, 0.03


class Checkpoint:
    """A folder with a file for each finished run, and one for the runs on their way.

    Each is named by all that decides its content.
    """

    def __init__(self, output: Path, job: bytes) -> None:
        # A pipe or a device has no folder of its own to write in.
        is_special = output.exists() and not output.is_file()
        self.folder = (Path() if is_special else output.parent) / f"{output.name[:100]}.finished"
        self._job = hashlib.sha256(job).digest()

    def outcomes(
        self,
        runs: list[_native.ProgramRun],
        evaluate: Callable[[list[_native.ProgramRun]], list[Outcome]],
    ) -> list[Outcome]:
        """Evaluates only the runs that no earlier try finished."""
        paths = [self._path([run], "run") for run in runs]
        outcomes = {at: saved for at, path in enumerate(paths) if (saved := _read(path))}
        missing = [at for at in range(len(runs)) if at not in outcomes]
        if left := [runs[at] for at in missing]:
            for at, outcome in zip(missing, evaluate(left), strict=True):
                outcomes[at] = outcome
                _write(paths[at], outcome)
            with suppress(OSError):
                self._path(left, "part").unlink()
        return [outcomes[at] for at in range(len(runs))]

    def resume(
        self, runs: list[_native.ProgramRun], wave: _native.ProgramEvaluation
    ) -> Callable[[], None]:
        """Takes `wave` to where an earlier try left these runs. Returns what saves it, when due."""
        path, due = self._path(runs, "part"), time.monotonic() + SAVE_EVERY_S
        if saved := _read(path):
            wave.restore(saved[0])

        def save() -> None:
            nonlocal due
            if (start := time.monotonic()) >= due and not wave.is_finished:
                _write(path, [wave.save()])
                due = start + max(SAVE_EVERY_S, (time.monotonic() - start) / _MAX_SHARE)

        return save

    def remove(self) -> None:
        with suppress(OSError):
            for ending in ("run", "part", "new"):
                for path in self.folder.glob(f"{'[0-9a-f]' * 2 * _DIGEST_BYTES}.{ending}"):
                    path.unlink()
            self.folder.rmdir()

    def _path(self, runs: Sequence[_native.ProgramRun], ending: str) -> Path:
        name = hashlib.sha256(self._job + b"".join(run.digest for run in runs))
        return self.folder / f"{name.hexdigest()}.{ending}"


def _write(path: Path, parts: list[bytes]) -> None:
    """A checksum, the count of parts, their lengths, and the parts."""
    data = b"".join([struct.pack(f"<{1 + len(parts)}Q", len(parts), *map(len, parts)), *parts])
    with naming("write", path):
        path.parent.mkdir(exist_ok=True)
        with (draft := path.with_suffix(".new")).open("wb") as file:
            file.writelines([hashlib.sha256(data).digest(), data])
        draft.replace(path)


def _read(path: Path) -> list[bytes] | None:
    """A file that a crash cut short counts as none."""
    with suppress(OSError), path.open("rb") as file:
        digest, data = file.read(_DIGEST_BYTES), file.read()
        if hashlib.sha256(data).digest() == digest:
            (count,) = struct.unpack_from("<Q", data)
            lengths = struct.unpack_from(f"<{count}Q", data, 8)
            ends = itertools.accumulate(lengths, initial=8 + 8 * count)
            return [data[start:end] for start, end in itertools.pairwise(ends)]
    return None
