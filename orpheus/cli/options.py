"""Arguments and options that several commands share."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.search import Space

LibraryArgument = Annotated[
    str,
    typer.Argument(
        metavar="LIBRARY", help="tfhe-rs, orpheus (our kernel), openfhe, or a program's path."
    ),
]
MachineArgument = Annotated[
    str, typer.Argument(metavar="MACHINE", help="Your name for a machine; `reference` is bundled.")
]
PatternArgument = Annotated[
    str, typer.Argument(metavar="PATTERN", help="A bundled pattern such as cjp, or a .py file.")
]
MODULUS_HELP = "The plaintext modulus, not a bit count. Even means a padding bit, odd means none."
PerrArgument = Annotated[
    str, typer.Argument(metavar="PERR", help="Failure probability: 2^-40, -40, 40 or 9.1e-13.")
]
SecurityOption = Annotated[str, typer.Option(metavar="BITS|tfhe-rs", help="80 to 256.")]
RangesOption = Annotated[
    list[str] | None,
    typer.Option("--range", metavar="NAME=LO:HI", help="Narrow or widen a variable. Repeatable."),
]
ChoicesOption = Annotated[
    list[str] | None,
    typer.Option("--choice", metavar="NAME=OPTION", help="Settle a searched choice. Repeatable."),
]
ArgumentsOption = Annotated[
    list[str] | None,
    typer.Option("--arg", metavar="NAME=VALUE", help="An argument of the pattern. Repeatable."),
]
ThreadsOption = Annotated[
    int | None,
    typer.Option(help="Cores offered to one bootstrap. Above 1, multi-bit sets are included."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on the workers of a Dask scheduler that you trust."),
]


class Switch(StrEnum):
    standard = "standard"
    centered = "centered"


class Noise(StrEnum):
    gaussian = "gaussian"
    tuniform = "tuniform"


class Per(StrEnum):
    bootstrap = "bootstrap"
    block = "block"


def modulus(word: str) -> int:
    try:
        return int(word)
    except ValueError:
        raise InputError(
            f"P must be a whole number, not {word.strip()!r}: the order is PERR, then P"
        ) from None


def pattern_arguments(pairs: list[str] | None, **options: Argument) -> dict[str, Argument]:
    """`--arg` pairs, together with the options that stand for arguments."""
    arguments: dict[str, Argument] = dict(named_values(pairs, "--arg", "NAME=VALUE"))
    for name, value in {"p": "the modulus", **options}.items():
        if name in arguments and value is not None:
            raise InputError(f"`{name}` is given twice: drop --arg {name}")
    return arguments | {name: value for name, value in options.items() if value is not None}


def search_space(
    ranges: list[str] | None, pairs: list[str] | None = None, **choices: int | str | None
) -> Space:
    """`--range` and `--choice` pairs, together with the options that stand for choices."""
    bounds = {}
    for name, text in named_values(ranges, "--range", "NAME=LO:HI").items():
        low, _, high = text.partition(":") if ":" in text else (text, "", text)
        try:
            bounds[name] = int(low), int(high)
        except ValueError as error:
            raise InputError(
                f"--range {name}={text}: write two whole numbers, as in n=600:900"
            ) from error
    settled: dict[str, int | str] = {
        name: int(word) if word.isdecimal() and len(word) < 20 else word
        for name, word in named_values(pairs, "--choice", "NAME=OPTION").items()
    }
    for name, option in choices.items():
        if option is not None and str(settled.setdefault(name, option)) != str(option):
            raise InputError(f"`{name}` is given twice: drop --choice {name}")
    return Space(bounds, settled)


def named_values(
    pairs: list[str] | None,
    option: str,
    shape: str,
    spelling: Callable[[str], str] = lambda name: name.replace("-", "_"),
    may_be_empty: bool = False,
) -> dict[str, str]:
    named: dict[str, str] = {}
    for pair in pairs or []:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals and (value or may_be_empty)):
            raise InputError(f"{option} takes {shape}, not {pair!r}")
        if named.setdefault(spelling(name), value) != value:
            raise InputError(f"{option} gives `{name}` twice: keep one")
    return named
