"""The results of finished runs, kept beside an output until it is whole."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from orpheus.storage.files import naming

#: Gives each run's place and result, as soon as it is known.
Evaluator = Callable[[list[bytes]], Iterator[tuple[int, bytes]]]
_DIGEST_BYTES = hashlib.sha256().digest_size


class Checkpoint:
    """A folder with a file for each run, named by all that decides its result."""

    def __init__(self, output: Path, job: bytes) -> None:
        # A pipe or a device has no folder of its own to write in.
        is_special = output.exists() and not output.is_file()
        self.folder = (Path() if is_special else output.parent) / f"{output.name[:100]}.finished"
        self._job = hashlib.sha256(job).digest()

    def results(
        self, runs: list[bytes], evaluate: Evaluator, finished: Callable[[int], None]
    ) -> list[bytes]:
        """Evaluates only the runs that no earlier try finished."""
        names = (hashlib.sha256(self._job + run).hexdigest() for run in runs)
        paths = [self.folder / f"{name}.run" for name in names]
        results = {at: saved for at, path in enumerate(paths) if (saved := _read(path))}
        finished(len(results))
        missing = [at for at in range(len(runs)) if at not in results]
        for place, result in evaluate([runs[at] for at in missing]) if missing else ():
            path, results[missing[place]] = paths[missing[place]], result
            with naming("write", path):
                self.folder.mkdir(exist_ok=True)
                path.write_bytes(hashlib.sha256(result).digest() + result)
            finished(1)
        return [results[at] for at in range(len(runs))]

    def remove(self) -> None:
        with suppress(OSError):
            for path in self.folder.glob(f"{'[0-9a-f]' * 2 * _DIGEST_BYTES}.run"):
                path.unlink()
            self.folder.rmdir()


def _read(path: Path) -> bytes | None:
    """A file that a kill cut short counts as none."""
    with suppress(OSError):
        data = path.read_bytes()
        if hashlib.sha256(data[_DIGEST_BYTES:]).digest() == data[:_DIGEST_BYTES]:
            return data[_DIGEST_BYTES:]
    return None
