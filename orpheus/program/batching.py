"""Calls from several threads, gathered into batches. One of the callers does the work for all."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Generic, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
#: The callers of one batch are likely to call again at once, so the next waits this long for them.
_PATIENCE_S = 0.003


@dataclass(eq=False)
class _Call(Generic[_Item, _Result]):
    kind: str
    items: list[_Item]
    results: Future[list[_Result]] = field(default_factory=Future)


class Batcher(Generic[_Item, _Result]):
    """`work` gives a result for each item. It gets those of at most `most` calls, of one kind."""

    def __init__(self, work: Callable[[str, list[_Item]], list[_Result]], most: int) -> None:
        self._work, self._most = work, most
        self._changed = threading.Condition()
        self._waiting: list[_Call[_Item, _Result]] = []
        self._is_busy = False
        #: How many callers there were when the last batch ended, and when that was.
        self._callers, self._ended = 0, 0.0

    def submit(self, kind: str, items: list[_Item]) -> list[_Result]:
        call = _Call[_Item, _Result](kind, items)
        try:
            with self._changed:
                self._waiting.append(call)
                self._changed.notify_all()
            while batch := self._next_batch(call):
                self._run(batch)
        finally:
            with self._changed:
                self._waiting = [other for other in self._waiting if other is not call]
        return call.results.result()

    def _next_batch(self, own: _Call[_Item, _Result]) -> list[_Call[_Item, _Result]]:
        """Waits until this call is done, or its thread is to do the oldest calls."""
        with self._changed:
            while not own.results.done():
                patience = self._ended + _PATIENCE_S - time.monotonic()
                if self._is_busy:
                    self._changed.wait()
                elif len(self._waiting) < self._callers and patience > 0:
                    self._changed.wait(patience)
                else:
                    self._is_busy, kind = True, self._waiting[0].kind
                    return [call for call in self._waiting if call.kind == kind][: self._most]
            return []

    def _run(self, batch: list[_Call[_Item, _Result]]) -> None:
        """If this thread is interrupted, the calls stay in the queue for another."""
        try:
            results = iter(self._work(batch[0].kind, [x for call in batch for x in call.items]))
            for call in batch:
                call.results.set_result([next(results) for _ in call.items])
        except Exception as error:
            for call in batch:
                call.results.set_exception(error)
        finally:
            with self._changed:
                self._callers, self._ended = len(self._waiting), time.monotonic()
                self._waiting = [call for call in self._waiting if not call.results.done()]
                self._is_busy = False
                self._changed.notify_all()
