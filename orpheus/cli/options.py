"""Arguments and options that several commands share."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError

if TYPE_CHECKING:
    from orpheus.search import Space

LibraryArgument = Annotated[
    str,
    typer.Argument(
        metavar="LIBRARY",
        help="What runs the bootstraps: tfhe-rs, orpheus (our kernel), openfhe, or the path of "
        "an outside program. `paper` takes any pattern, and prices it by counts.",
    ),
]
MachineArgument = Annotated[
    str,
    typer.Argument(
        metavar="MACHINE", help="The name that you give a machine. `reference` is already measured."
    ),
]
PatternArgument = Annotated[
    str,
    typer.Argument(
        metavar="PATTERN",
        help="The steps to choose parameters for: cjp for tfhe-rs's shortint, another name from "
        "`orpheus patterns`, or a .py file.",
    ),
]
MODULUS_HELP = (
    "The plaintext modulus, such as 16 for four bits. An even one gets a padding bit, and an odd "
    "one needs none."
)
NORM_HELP = "The largest 2-norm of the weights in a sum between two bootstraps."
PerrArgument = Annotated[
    str,
    typer.Argument(
        metavar="PERR", help="The failure probability to meet: 2^-40, -40, 40 or 9.1e-13."
    ),
]
SecurityOption = Annotated[
    str,
    typer.Option(
        metavar="BITS|tfhe-rs",
        help="The security level: 80 to 256 bits, or tfhe-rs for that library's own curve.",
    ),
]
RangesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--range",
        metavar="NAME=LO:HI",
        help="Search a variable only between these values. Repeatable.",
    ),
]
ChoicesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--choice",
        metavar="NAME=OPTION",
        help="Fix a choice, such as the modulus switch, instead of searching it. Repeatable.",
    ),
]
ArgumentsOption = Annotated[
    list[str] | None,
    typer.Option("--arg", metavar="NAME=VALUE", help="Set an argument of the pattern. Repeatable."),
]
ThreadsOption = Annotated[
    int | None,
    typer.Option(
        help="The cores that one bootstrap may use. Above 1, multi-bit sets are included."
    ),
]
Output = Annotated[Path, typer.Option(help="The file to write.")]
ClientKey = Annotated[Path, typer.Option(help="The client's secret key file.")]
ServerKey = Annotated[Path, typer.Option(help="The evaluation keys, which hold no secret.")]
Threads = Annotated[int | None, typer.Option(help="The threads to run on. [default: all cores]")]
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


class Goal(StrEnum):
    latency = "latency"
    throughput = "throughput"
    key_size = "key-size"
    ciphertext_size = "ciphertext-size"


GoalOption = Annotated[
    Goal,
    typer.Option(
        help="Minimise the time of one run alone or with every core busy, or the size of the keys "
        "or of the ciphertexts."
    ),
]
NoiseOption = Annotated[
    Noise | None, typer.Option(help="The distribution of the keys' noise. [default: gaussian]")
]
NormOption = Annotated[float | None, typer.Option(help=f"{NORM_HELP} [default: 1]")]
MessageModulusOption = Annotated[
    int | None,
    typer.Option(help="Split P into shortint's message and carry, and take shortint's norm."),
]
PerOption = Annotated[
    Per,
    typer.Option(help="Whether the failure target is for each bootstrap, or for one whole run."),
]


def file_format(path: Path | None, shown: str) -> str:
    """The format of an `--output` file: that of `--format`, or Rust if its name says so."""
    if path is None or path.suffix != ".rs":
        return shown
    if shown not in ("table", "rust"):
        raise InputError(f"{path} would hold {shown}, not Rust: rename it, or give --format rust")
    return "rust"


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
) -> "Space":
    """`--range` and `--choice` pairs, together with the options that stand for choices."""
    from orpheus.search import Space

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
