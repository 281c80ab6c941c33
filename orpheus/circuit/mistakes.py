"""Turning whatever goes wrong in a user's pattern file into an error with its file and line."""

import contextlib
import difflib
import functools
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from orpheus.circuit.bench import Batch
from orpheus.circuit.declaration import Circuit
from orpheus.circuit.failure import Margin
from orpheus.circuit.form import Form
from orpheus.circuit.graph import Operator, Wire
from orpheus.circuit.noise import Noise
from orpheus.errors import InputError, OrpheusError
from orpheus.parameters import Work


class PatternError(InputError):
    """A mistake in a pattern file. The message starts with where it is."""


@contextlib.contextmanager
def blaming(path: Path, line: int | None = None) -> Iterator[None]:
    """Report an exception at the innermost line of `path` that it passed, or else at `line`."""
    try:
        # Standard output is for results, so what a pattern prints goes beside the warnings.
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (PatternError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        called = None
        for frame, number in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename == str(path):
                line, called = number, None
            else:
                called = called or frame
        message = _plainly(error)
        if called and isinstance(error, TypeError | AttributeError):
            message += _usage(called)
        elif not called:
            message = _unknown_name(error) or message
        if isinstance(error, SyntaxError) and error.filename == str(path):
            line, message = error.lineno, error.msg
        raise PatternError(f"{path}{f', line {line}' if line else ''}: {message}") from error


def blaming_function(function: Callable[..., Any]) -> contextlib.AbstractContextManager[None]:
    """The same for a function that a pattern hands over, to be called long after it is traced."""
    code = getattr(function, "__code__", None)
    if code is None:
        return blaming(Path(getattr(function, "__name__", "the function")))
    return blaming(Path(code.co_filename), code.co_firstlineno)


def guarded_declaration(declare: Callable[..., None], path: Path) -> Callable[..., None]:
    """`declare`, with what it declared checked at once: noise and cost are read much later."""

    @functools.wraps(declare)
    def guarded(c: Circuit, /, *arguments: Any, **named: Any) -> None:
        with blaming(path, _first_line(declare)):
            is_whole = not c.nodes and not c.keys
            declare(c, *arguments, **named)
            if is_whole:
                _check_circuit(c)

    return guarded


def guard_operator(kind: type[Operator], path: Path, source: str = "") -> None:
    """Have each of a user's methods report its own mistakes, and check what it returns."""
    inherited = [name for name in vars(Operator) if name not in vars(kind)]
    for name, method in list(vars(kind).items()):
        if not inspect.isfunction(method) or name.startswith("_"):
            continue
        if name in vars(Operator):
            setattr(kind, name, _guarded_method(method, path))
        elif len(re.findall(rf"\b{name}\b", source)) == 1:
            # The default of the method that was meant would silently stand for no noise or no work.
            for meant in difflib.get_close_matches(name, inherited, n=1, cutoff=0.85):
                with blaming(path, _first_line(method)):
                    raise InputError(f"nothing calls `{name}`: did you mean `{meant}`?")


def _guarded_method(method: Callable[..., Any], path: Path) -> Callable[..., Any]:
    @functools.wraps(method)
    def guarded(operator: Operator, /, *arguments: Any, **named: Any) -> Any:
        with blaming(path, _first_line(method)):
            before = arguments[0].seconds if method.__name__ == "run" else None
            result = method(operator, *arguments, **named)
            _check_result(method.__name__, result)
            if before is not None and arguments[0].seconds == before and operator.work():
                raise InputError("`run` must do its work inside `with bench.clock():`")
            return result

    return guarded


_LISTS = {"outputs": Form, "noise": Noise, "work": Work, "run": Batch, "noiseless_inputs": Batch}


def _check_result(method: str, result: Any) -> None:
    if kind := _LISTS.get(method):
        if not isinstance(result, Sequence) or not all(isinstance(item, kind) for item in result):
            raise InputError(f"`{method}` must return a list of {kind.__name__}")
        for work in result if kind is Work else ():
            _check_amount(f"the count of `{work.subroutine}`", work.amount)
            _check_amount(f"the footprint of `{work.subroutine}`", work.footprint, least=1)
    elif method in ("added_noise", "key_spread"):
        if not isinstance(result, Mapping):
            raise InputError(f"`{method}` must return a dictionary of named variances")
        for term, variance in result.items():
            _check_amount(f"the variance `{term}`", variance)


def _check_circuit(c: Circuit) -> None:
    for start in c.loops:
        c.loop_end(start)
    for name, key in c.keys.items():
        _check_amount(f"the size of key `{name}`", key.size_bytes)
    for node in c.nodes.values():
        for method in ("added_noise", "work"):
            _check_result(method, getattr(node.operator, method)())
        if len(node.output_noise()) != len(node.outputs):
            raise InputError(f"`{node.name}` must give one noise for each of its outputs")
    for name, probe in c.probes.items():
        if not isinstance(probe.wire, Wire):
            raise InputError(f"probe `{name}` takes one wire; `apply` returns a tuple of them")
        if probe.margin is not None and not isinstance(probe.margin, Margin):
            raise InputError(f"probe `{name}` takes its margin as Margin(t)")
    if not all(isinstance(wire, Wire) for wire in c.sent):
        raise InputError("`send` takes one wire")
    if not any(probe.margin or probe.max_variance for probe in c.probes.values()):
        raise InputError(
            "nothing bounds the noise, so any set would pass: add a `decryption`, a "
            "`blind_rotation`, or a probe with a margin or `most_log2_sigma`"
        )


def _check_amount(what: str, amount: Any, least: int = 0) -> None:
    values = np.asarray(amount)
    if values.dtype.kind not in "iuf" or not np.all(values >= least):
        raise InputError(f"{what} must be a number, {least} or more")


def _first_line(function: Callable[..., Any]) -> int | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return None if code is None else int(code.co_firstlineno)


def _usage(called: FrameType) -> str:
    """How to call the step that a pattern has called wrongly."""
    step = called.f_globals.get(called.f_code.co_name)
    if not (inspect.isfunction(step) and step.__module__.startswith("orpheus.operators.")):
        return ""
    signature = re.sub(r"[\w.]+\.(?=\w+\b)(?<!\d\.)", "", str(inspect.signature(step)))
    return f". The call is {step.__name__}{signature}"


def _unknown_name(error: BaseException) -> str | None:
    """If the error is a name that one of our objects or modules lacks, the names that it has."""
    if isinstance(error, AttributeError) and error.name:
        owner, name = error.obj, error.name
    elif isinstance(error, ImportError) and (found := re.search(r"name '(\w+)'", error.msg)):
        owner, name = sys.modules.get(error.name or ""), found[1]
    else:
        return None
    kind = owner if isinstance(owner, type | ModuleType) else type(owner)
    if not getattr(kind, "__module__", kind.__name__).startswith("orpheus."):
        return None
    built_in = dir(tuple) if isinstance(owner, tuple) else []
    known = getattr(owner, "__all__", [n for n in dir(owner) if n[0] != "_" and n not in built_in])
    meant = [f"Did you mean `{each}`? " for each in difflib.get_close_matches(name, known, n=1)]
    return f"{kind.__name__} has no attribute `{name}`. {''.join(meant)}It has {', '.join(known)}"


def _plainly(error: BaseException) -> str:
    if isinstance(error, OrpheusError):
        return str(error)
    message = f"{type(error).__name__}: {error}"
    if "truth value of an array" in message or "arrays can be converted" in message:
        return (
            "this is an array, of candidates or of messages: use NumPy (np.where, np.log2) "
            "instead of `if`, `int` or `math`, or make it a `c.choice`"
        )
    if "unsupported operand" in message and "'Wire'" in message:
        return (
            "wires take no arithmetic: use `weighted_sum([x, y], [1, -2])` for x − 2y, "
            "`add_constant(x, 1 / 8)` for a constant, or `dot_product(x, norm)` for a weighted sum "
            "of wires like x"
        )
    return message
