"""What every command prints with: results on standard output, the rest on standard error."""

import codecs
import io
import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from orpheus.report.text import inert as inert

if TYPE_CHECKING:
    from rich.console import RenderableType


class Format(StrEnum):
    table = "table"
    json = "json"


FormatOption = Annotated[
    Format, typer.Option("--format", help="A table for people, or one JSON object.")
]
_LOG_EVERY_S, _FIRST_ESTIMATE_S = 10, 2
_IN_ASCII = {"σ": "sigma", "×": "x", "·": "*", "≈": "~", "≥": ">=", "≤": "<=", "−": "-", "±": "+-"}


def suit_any_locale() -> None:
    """Spell out what the terminal's encoding lacks, where Python would raise an error."""

    def spelled_out(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        missing = error.object[error.start : error.end]
        return "".join(_IN_ASCII.get(sign, ascii(sign)[1:-1]) for sign in missing), error.end

    codecs.register_error("orpheus", spelled_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="orpheus")


def show(*parts: "RenderableType", aside: bool = False) -> None:
    """Print for people, or `aside` with the notes. Users' text is never read as markup."""
    from rich.console import Console
    from rich.segment import Segment, Segments

    console = Console(markup=False, highlight=False, emoji=False, stderr=aside)
    if not console.is_terminal:
        console.width = 120
    for part in parts:
        # Users' text is in the segments, and the console's own codes are in their styles.
        segments = [Segment(inert(each.text), each.style) for each in console.render(part)]
        with console.capture() as captured:
            console.print(Segments(segments), crop=False)
        print("\n".join(map(str.rstrip, captured.get().splitlines())), file=console.file)


def show_json(result: Mapping[str, object]) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def line(text: str) -> None:
    """Print a result as it is, without wrapping."""
    print(inert(text))


def note(message: str) -> None:
    print(inert(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    note(f"warning: {message}")


@contextmanager
def progress(label: str, *, is_even: bool = True) -> Iterator[Callable[[int, int], None]]:
    """A callback `(done, total)` that shows the time left: a bar on a terminal, else lines.

    A count that falls starts another job, such as the next set's retest, with a pace of its own.
    Where the steps differ widely in length, their pace foretells nothing, and no time is shown.
    """
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        *columns, time_left = Progress.get_default_columns()
        columns += [time_left] if is_even else []
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, auto_refresh=False) as bar:
            task = bar.add_task(label, total=None)

            def draw(done: int, total: int) -> None:
                if done < bar.tasks[0].completed:
                    bar.reset(task)
                bar.update(task, completed=done, total=total, refresh=True)

            yield draw
        return
    shown, latest = -math.inf, 0
    first: tuple[float, int] | None = None

    def log(done: int, total: int) -> None:
        nonlocal shown, first, latest
        if done < latest:
            shown, first = -math.inf, None
        now, latest = time.monotonic(), done
        wait = _FIRST_ESTIMATE_S if first and shown == first[0] else _LOG_EVERY_S
        if done and (now - shown >= wait or done == total):
            # The pace counts from the first report, since keys are made or loaded before it.
            shown, first = now, first or (now, done)
            left = (now - first[0]) * (total - done) / max(done - first[1], 1)
            is_known = is_even and (done > first[1] or done == total)
            note(f"{label}: {done}/{total}" + (f", {left:.0f} s left" if is_known else ""))

    yield log
