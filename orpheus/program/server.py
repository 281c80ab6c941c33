"""The server of a program: it evaluates under encryption, and never holds a secret."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from orpheus import _native, runtime
from orpheus.errors import InputError
from orpheus.machines.fingerprint import Fingerprint
from orpheus.program.batching import Batcher
from orpheus.program.checkpoint import Checkpoint, Outcome
from orpheus.program.compiled import Compiled
from orpheus.program.function import Function, picked
from orpheus.program.ports import element_name
from orpheus.program.spreading import Pace, spread
from orpheus.program.state_file import held
from orpheus.progress import Progress
from orpheus.runtime.files import PathLike, check_output, reading, writing

#: Progress is reported about this often.
_STEP_SECONDS = 0.25
#: For each thread. A longer batch is no faster, and its first call waits longer.
_MAX_CALLS = 16

State = Mapping[str, bytes | None]


class Reply(NamedTuple):
    #: For `Client.decrypt`.
    data: bytes
    #: The new bytes of each value of the state that the function updates.
    state: dict[str, bytes]


class Server(runtime.Server):
    """A program's server key, loaded once for any number of files and calls.

    It works on all cores unless `threads` is given.
    """

    def __init__(
        self, compiled: Compiled, server_key: PathLike, *, threads: int | None = None
    ) -> None:
        compiled.refuse_if_biased()
        self.compiled = compiled
        self.threads = runtime.thread_count(threads) or Fingerprint.of_this_machine().threads
        executable = next(iter(compiled.functions.values())).executable
        super().__init__(server_key, self.threads, executable)
        #: What the last `evaluate` took, without its files and the loading of keys.
        self.seconds = 0.0
        with reading(server_key) as source:
            self._key_sets = executable.key_sets(source)
        self._batcher = Batcher(self._batch, _MAX_CALLS * self.threads)

    def load(self) -> Self:
        """Read the key now, and not at the first call."""
        _ = self.native
        return self

    def call(
        self,
        *requests: bytes,
        function: str | None = None,
        public: Mapping[str, object] | None = None,
        state: State | None = None,
    ) -> Reply:
        """Run a function on the requests of one sender or of several.

        `state` has the bytes of each value that it declares, or None for one that is new. Any
        number of threads may call at once, and their rotations then share batches.
        """
        own, state = picked(self.compiled.functions, function), dict(state or {})
        executable, names = own.executable, [port.name for port in own.program.states]
        if executable.transciphered_bytes:
            raise InputError(f"{own.program.name} reads a cipher's file: use `evaluate`")
        if state.keys() != set(names):
            raise InputError(
                f"{own.program.name} has the state {', '.join(names) or '(none)'}, and is given "
                f"{', '.join(state) or 'none'}: give each its bytes, or None if it is new"
            )
        files = [f"request {number}" for number, _ in enumerate(requests, 1)]
        with _explaining(own, files):
            runs = executable.runs(self._key_sets, _known(own, public), list(requests))
            outputs = self._threaded(
                own, runs, state, lambda wave: self._batcher.submit(own.program.name, wave)
            )
        updated = {port.name: state[port.name] or b"" for port in own.program.updates}
        return Reply(executable.reply(self._key_sets, outputs), updated)

    def inputs_of(self, request: bytes, *, function: str | None = None) -> list[str]:
        """The values that a request gives, such as `bids[3]`, to check a sender's place."""
        own = picked(self.compiled.functions, function)
        with _explaining(own, ["the request"]):
            places = np.flatnonzero(own.executable.given(self._key_sets, request))
        return [*dict.fromkeys(element_name(own.program.sent, int(at)) for at in places)]

    def evaluate(
        self,
        inputs: PathLike | Sequence[PathLike] | None,
        output: PathLike,
        *,
        function: str | None = None,
        public: Mapping[str, object] | None = None,
        state: PathLike | None = None,
        transciphered: PathLike | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Run a function on each run of the senders' files. Returns how many runs there were.

        A file with one run serves all. With a `transciphered` file it runs once for each record of
        that file. Each run updates the file `state`, which is replaced once all are done. With a
        `scheduler`, the work is spread over that Dask cluster. Progress counts rotations.

        Finished work is kept in the folder `OUTPUT.finished` until the output is whole, so the
        same call goes on after an interruption.
        """
        own = picked(self.compiled.functions, function)
        requests = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs or ())
        paths = requests if transciphered is None else [*requests, transciphered]
        self._check_files(own, bool(requests), transciphered is not None, state is not None)
        check_output(output, self.path, *paths, *filter(None, [state]))
        executable, keys, known = own.executable, self._key_sets, _known(own, public)
        with ExitStack() as stack:
            sources = [stack.enter_context(reading(path)) for path in paths]
            stack.enter_context(_explaining(own, [*map(str, paths)], state))
            files, count = (sources[: len(requests)], sources[-1] if transciphered else None), 0
            if all(source.bytes_left is not None for source in sources):
                # A fault at the end of a file should not cost the hours before it.
                count = executable.relay(keys, known, files, None)
                for source in sources:
                    source.file.seek(0)
            job = own.mapping.to_bytes(own.version) + keys.name.encode()
            tally, checkpoint = _Tally(own, count, progress), Checkpoint(Path(output), job)
            stored = held(state if own.program.states else None, keys.name)
            values, commit = stack.enter_context(stored)
            with writing(output) as sink:
                pace, self.seconds = stack.enter_context(self._pace(own, scheduler)), 0.0

                def wave(runs: list[_native.ProgramRun]) -> list[Outcome]:
                    outcomes = checkpoint.outcomes(
                        runs, lambda left: self._resumed(own, left, pace, checkpoint, tally.show)
                    )
                    tally.finish(len(runs))
                    return outcomes

                def outputs(runs: list[_native.ProgramRun]) -> list[bytes]:
                    return self._threaded(own, runs, values, wave)

                at_once = executable.runs_at_once(pace.threads)
                count = executable.relay(keys, known, files, (sink, outputs, at_once))
                # Before the output takes its name, so that no reply tells of a lost update.
                if own.program.updates:
                    commit()
            checkpoint.remove()
        return count

    def _threaded(
        self,
        own: Function,
        runs: list[_native.ProgramRun],
        state: dict[str, bytes | None],
        evaluate: Callable[[list[_native.ProgramRun]], list[Outcome]],
    ) -> list[bytes]:
        """Each run's outputs. If runs update `state`, each reads what the one before it wrote."""
        outputs, updates = [], [port.name for port in own.program.updates]
        for wave in [[run] for run in runs] if updates else [runs]:
            old = [state.get(port.name) for port in own.program.states]
            wave = [own.executable.with_state(self._key_sets, run, old) for run in wave]
            for result, *new in evaluate(wave):
                outputs.append(result)
                state.update(zip(updates, new, strict=True))
        return outputs

    def _batch(self, function: str, runs: list[_native.ProgramRun]) -> list[Outcome]:
        executable = self.compiled.functions[function].executable
        outcomes, at_once = [], executable.runs_at_once(self.threads) if runs[1:] else 1
        for first in range(0, len(runs), at_once):
            wave = _native.ProgramEvaluation(executable, runs[first:][:at_once], self.threads)
            wave.advance(self.native, math.inf)
            outcomes += wave.outcomes(self.native)
        return outcomes

    def _resumed(
        self,
        own: Function,
        runs: list[_native.ProgramRun],
        pace: Pace,
        checkpoint: Checkpoint,
        show: Callable[[float], None],
    ) -> list[Outcome]:
        keys, start = self.native, time.perf_counter()
        wave = _native.ProgramEvaluation(own.executable, runs, pace.threads)
        save = checkpoint.resume(runs, wave)
        while not wave.is_finished:
            pace.advance(wave)
            save()
            show(wave.share_done * len(runs))
        outcomes = wave.outcomes(keys)
        self.seconds += time.perf_counter() - start
        return outcomes

    @contextmanager
    def _pace(self, own: Function, scheduler: str | None) -> Iterator[Pace]:
        if scheduler is None:
            yield Pace(lambda wave: wave.advance(self.native, _STEP_SECONDS), self.threads)
            return
        with spread(own, self.path, scheduler) as pace:
            yield pace

    def _check_files(
        self, own: Function, has_inputs: bool, has_bits: bool, has_state: bool
    ) -> None:
        if bool(own.executable.transciphered_bytes) != has_bits:
            raise InputError(
                "the program reads no transciphered input: leave out --transciphered"
                if has_bits
                else "the program reads the output of `aes transcipher`: add --transciphered FILE"
            )
        sent = (port for port in own.program.sent if not port.transciphered)
        if not has_inputs and any(port.default is None and port.size for port in sent):
            raise InputError(
                "the program takes inputs: give the file from `orpheus program encrypt`"
            )
        if own.program.states and not has_state:
            raise InputError(f"{own.program.name} has a state: add --state FILE")
        if has_state and not any(each.program.states for each in self.compiled.functions.values()):
            raise InputError("the program has no state: leave out --state")


class _Tally:
    """Counts rotations, but paces them by all of the work, so that time left can be estimated."""

    def __init__(self, own: Function, runs: int, progress: Progress | None) -> None:
        self._each, self._runs, self._progress = own.mapping.rotations, runs, progress
        self._finished = self._shown = 0

    def show(self, more_runs: float) -> None:
        """A pipe has no known length, so its progress runs to the end of the current run."""
        runs = round(self._finished + more_runs, 9)
        if self._progress and (done := int(runs * self._each)) > self._shown:
            self._shown = done
            self._progress(done, max(self._runs, math.ceil(runs)) * self._each)

    def finish(self, runs: int) -> None:
        """Runs that an earlier try finished say nothing of the pace, so they wait to be shown."""
        self._finished += runs
        if self._finished == self._runs:
            self.show(0)


def _known(own: Function, public: Mapping[str, object] | None) -> _native.ProgramKnown:
    program = own.program
    ports = [port for port in program.inputs if port.public]
    values, is_given = program.given(public or {}, ports)
    program.refuse_if_missing(is_given, ports)
    defaults = [port.default is not None for port in program.sent]
    has_default = np.repeat(defaults, [port.size for port in program.sent]).tolist()
    return own.executable.known(values.tobytes(), has_default if defaults else [])


@contextmanager
def _explaining(own: Function, files: list[str], state: PathLike | None = None) -> Iterator[None]:
    """The engine knows files, inputs and the state by their places. This gives them names."""
    try:
        yield
    except _native.FileError as error:
        raise InputError(f"{' and '.join(files)}: {error}") from None
    except _native.RunError as error:
        kind, place, detail = error.args
        if kind == "file":
            raise InputError(f"{files[place]}: {detail}") from None
        if kind == "state":
            name = own.program.states[place].name
            raise InputError(f"{state or 'state'}, `{name}`: {detail}") from None
        name = element_name(own.program.sent, place)
        if kind == "doubled":
            both = " and ".join(files[at] for at in detail)
            raise InputError(f"input `{name}` is doubled, in {both}: give it once") from None
        raise InputError(
            f"input `{name}` is missing: add its sender's file, or declare a default for it"
        ) from None
