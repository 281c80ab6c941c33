"""The compiler's time and memory for each workload, and for ten copies of it in one program.

FOLDER is that of `program_race.py`. Each figure is of a whole process, with its imports and ABC.
"""

import argparse
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from processes import Usage, measured

from orpheus.program import Builder, compile_program

COPIES = 10


class Renaming:
    """A builder that puts a number after each port's name."""

    def __init__(self, builder: Builder, number: int) -> None:
        self.builder, self.number = builder, number

    def __getattr__(self, method: str) -> Callable[..., Any]:
        own = getattr(self.builder, method)
        return lambda name, *rest, **options: own(f"{name}{self.number}", *rest, **options)


def compile_copies(path: Path, copies: int) -> None:
    builder, declare = Builder(), runpy.run_path(str(path))[path.stem].declare
    for number in range(copies):
        declare(Renaming(builder, number))
    compile_program(builder.build())


def compiling(path: Path, copies: int) -> Usage:
    return measured(sys.executable, __file__, path.parent, path.stem, f"--copies={copies}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="all, if none is given")
    parser.add_argument("--copies", type=int, help="only compile so many, and print nothing")
    given = parser.parse_intermixed_args()
    paths = [given.folder / f"{name}.py" for name in given.names]
    paths = paths or sorted(given.folder.glob("*.py"))
    if not paths or not all(path.is_file() for path in paths):
        parser.error(f"{given.folder} lacks those workloads")
    if given.copies:
        for path in paths:
            compile_copies(path, given.copies)
        return
    print(f"| Workload | Seconds | MB | {COPIES} copies: times as long | MB |\n" + "|---" * 5 + "|")
    for path in paths:
        one, more = compiling(path, 1), compiling(path, COPIES)
        print(
            f"| {path.stem} | {one.processor_seconds:.1f} | {one.peak_mb:,.0f} "
            f"| {more.processor_seconds / one.processor_seconds:.1f} | {more.peak_mb:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
