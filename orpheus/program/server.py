"""The server of a program: it evaluates under encryption, and never holds a secret."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from orpheus import _native, runtime
from orpheus.errors import InputError
from orpheus.machines.fingerprint import Fingerprint
from orpheus.program.checkpoint import Checkpoint, Evaluator
from orpheus.program.compiled import Compiled
from orpheus.program.spreading import spread
from orpheus.progress import Progress
from orpheus.runtime.files import PathLike, Source, check_output, reading, writing


class Server(runtime.Server):
    """A program's server key, loaded once for any number of files.

    It works on all cores unless `threads` is given.
    """

    def __init__(
        self, compiled: Compiled, server_key: PathLike, *, threads: int | None = None
    ) -> None:
        compiled.refuse_if_biased()
        self.compiled = compiled
        self.threads = runtime.thread_count(threads) or Fingerprint.of_this_machine().threads
        super().__init__(server_key, self.threads, compiled.executable)
        #: What the last evaluation on this machine took, without its files and the loading of keys.
        self.seconds = 0.0
        with reading(server_key) as source:
            self._key_sets = compiled.executable.key_sets(source)

    def evaluate(
        self,
        inputs: PathLike | None,
        output: PathLike,
        *,
        transciphered: PathLike | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Run the program on each run of the client's inputs. Returns how many runs there were.

        With a `transciphered` file it runs once for each record of that file. With a `scheduler`,
        the runs are spread over the workers of that Dask cluster. Progress counts rotations.

        Finished runs are kept in the folder `OUTPUT.finished` until the output is whole, so the
        same call goes on after an interruption.
        """
        compiled, paths = self.compiled, (inputs, transciphered)
        self._check_files(*paths)
        check_output(output, self.path, *(path for path in paths if path is not None))
        with _opened(paths) as files:
            runs = 0
            if all(file is None or file.bytes_left is not None for file in files):
                # A fault at the end of a file should not cost the hours before it.
                runs = compiled.executable.relay(self._key_sets, files, None)
                for file in filter(None, files):
                    file.file.seek(0)
            tally = _Tally(compiled.rotations, runs, progress)
            job = compiled.mapping.to_bytes() + self._key_sets.name.encode()
            checkpoint = Checkpoint(Path(output), job)
            with writing(output) as sink, self._evaluator(scheduler, tally) as (evaluate, at_once):
                results = partial(checkpoint.results, evaluate=evaluate, finished=tally.finish)
                runs = compiled.executable.relay(self._key_sets, files, (sink, results, at_once))
        checkpoint.remove()
        return runs

    def _check_files(self, inputs: PathLike | None, transciphered: PathLike | None) -> None:
        reads_aes = self.compiled.aes is not None
        if reads_aes != (transciphered is not None):
            raise InputError(
                "the program reads the output of `aes transcipher`: add --transciphered FILE"
                if reads_aes
                else "the program reads no transciphered input: leave out --transciphered"
            )
        if inputs is None and (self.compiled.mapping.encrypted_inputs or not reads_aes):
            raise InputError(
                "the program takes inputs: give the file from `orpheus program encrypt`"
            )

    @contextmanager
    def _evaluator(self, scheduler: str | None, tally: "_Tally") -> Iterator[tuple[Evaluator, int]]:
        """What evaluates some runs, and how many it likes at once."""
        if scheduler is not None:
            with spread(self.compiled, self.path, scheduler) as evaluator:
                yield evaluator
            return
        native, self.seconds = self.native, 0.0

        def evaluate(runs: list[bytes]) -> Iterator[tuple[int, bytes]]:
            start = time.perf_counter()
            results = self.compiled.executable.evaluate(native, runs, tally.show)
            self.seconds += time.perf_counter() - start
            return enumerate(results)

        yield evaluate, self.compiled.executable.runs_at_once(self.threads)


class _Tally:
    def __init__(self, rotations: int, runs: int, progress: Progress | None) -> None:
        self._each, self._total, self._progress = rotations, rotations * runs, progress
        self._done = self._shown = 0

    def show(self, more: int) -> None:
        """A pipe has no known length, so its progress runs to the end of the current run."""
        done = self._done + more
        if self._progress and done > self._shown:
            self._shown = done
            self._progress(done, max(self._total, -(-done // self._each) * self._each))

    def finish(self, runs: int) -> None:
        self._done += runs * self._each
        self.show(0)


@contextmanager
def _opened(
    paths: tuple[PathLike | None, PathLike | None],
) -> Iterator[tuple[Source | None, Source | None]]:
    """The engine's errors say which kind of file is at fault, so they name both paths."""
    with ExitStack() as stack:
        first, second = (None if p is None else stack.enter_context(reading(p)) for p in paths)
        try:
            yield first, second
        except _native.FileError as error:
            raise InputError(f"{' and '.join(str(p) for p in paths if p)}: {error}") from None
