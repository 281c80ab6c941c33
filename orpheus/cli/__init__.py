"""The command line. It only parses and prints; each module of `commands` is one command."""

import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from orpheus.cli import commands
from orpheus.cli.interrupts import stop_promptly_on_ctrl_c
from orpheus.cli.output import note, suit_any_locale
from orpheus.errors import OrpheusError


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit: 0, 1 when the answer is no, 2 for bad input."""
    if arguments is None:
        stop_promptly_on_ctrl_c()
        suit_any_locale()
        # Imports make many objects and no garbage, so the default would collect in vain.
        gc.set_threshold(100_000)
        # NumPy's idle threads would spin for 2^26 cycles each, and pydantic would look through
        # every installed package for plugins.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    words = _spelled(list(sys.argv[1:] if arguments is None else arguments))
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    if words and words[0].replace("-", "_") in names:
        words[0] = words[0].replace("-", "_")
        # Loading this command alone keeps the others' libraries out of its start-up time.
        names = [words[0]]
    elif words[:1] == ["--version"]:
        names = []
    try:
        _application(names)(words, prog_name="orpheus", obj=words)
    except OrpheusError as error:
        note(f"orpheus: {error}")
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (OSError, MemoryError) as error:
        note(f"orpheus: {str(error) or 'out of memory'}")
        sys.exit(2)
    finally:
        if arguments is None:
            # Spares the interpreter a last collection on its way out.
            gc.freeze()


def _application(names: list[str]) -> typer.Typer:
    application = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"token_normalize_func": lambda word: word.replace("_", "-")},
    )
    application.callback()(_top)
    for name in names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        if isinstance(module.command, typer.Typer):
            application.add_typer(module.command, name=name)
        else:
            application.command(name)(module.command)
    return application


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"orpheus {version('orpheus-fhe')}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Secure, correct and fast TFHE parameters, checked on real ciphertexts.

    \b
    To check your parameters:        orpheus audit --help
    To get faster ones for tfhe-rs:  orpheus parameter_generation --help
    To run a function encrypted:     orpheus program --help
    To transcipher a file:           orpheus aes --help
    """


def _spelled(words: list[str]) -> list[str]:
    """Keep a negative number such as `-40` from being taken for an option.

    Words after `--` are not options anyway, and may be another program's.
    """
    end = words.index("--") if "--" in words else len(words)
    return [f" {w}" if w[:1] == "-" and w[1:2].isdigit() else w for w in words[:end]] + words[end:]
