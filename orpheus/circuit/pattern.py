"""A pattern: a function that declares a circuit, and its arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from orpheus.circuit.clear_run import run_in_the_clear
from orpheus.circuit.conventions import settled
from orpheus.circuit.declaration import KERNEL, TFHE_RS, Circuit, KeyVariance
from orpheus.errors import InputError

Argument: TypeAlias = bool | int | float | str | None


@dataclass(frozen=True)
class Pattern:
    """`declare(circuit, p, ...)`, whose further parameters are the pattern's arguments."""

    name: str
    declare: Callable[..., None]
    #: The outside program that runs it, if its file names one.
    program: Path | None = None
    #: Whose keyswitch and blind rotation it is traced with. `on` chooses it.
    backend: str = TFHE_RS
    #: The arguments and choices that have passed `check`.
    _checked: set[str] = field(default_factory=set, init=False, repr=False, compare=False)

    def on(self, library: str) -> "Pattern":
        """As the library of this name runs it. All but the kernel get tfhe-rs's formulas."""
        backend = KERNEL if library == KERNEL else TFHE_RS
        return self if backend == self.backend else replace(self, backend=backend)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.declare) or ""

    @property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return _parameters_of(self.declare)

    def bind(self, given: Mapping[str, Argument]) -> dict[str, Argument]:
        """Every argument, from defaults and from `given`, which may hold numbers as text."""
        arguments = bind_arguments(self.declare, f"pattern {self.name}", given)
        stated = {name.replace("-", "_") for name, value in given.items() if value is not None}
        return settled(arguments, stated)

    def trace(
        self, arguments: Mapping[str, Argument], values: Mapping[str, Any], variance: KeyVariance
    ) -> Circuit:
        """The graph for these bound arguments and these values."""
        circuit = Circuit(values, variance, self.backend)
        self.declare(circuit, **arguments)
        circuit.finish()
        return circuit

    def outline(self, arguments: Mapping[str, Argument], values: Mapping[str, Any]) -> Circuit:
        """The graph for the choices among `values`. No formula meets their unchecked numbers."""
        choices: dict[str, Any] = {}
        while True:
            circuit = self.trace(arguments, choices, lambda *_: 0.0)
            # One at a time, because an option may decide which choices follow.
            name = next((n for n in circuit.choices if n in values and n not in choices), None)
            if name is None:
                return circuit
            choices[name] = values[name]

    def check(self, arguments: Mapping[str, Argument], outline: Circuit) -> None:
        """Run an outline of this pattern without noise, and refuse it if it cannot work."""
        variant = repr((arguments, outline.chosen))
        if variant in self._checked:
            return
        try:
            run_in_the_clear(outline)
        except InputError as error:
            raise InputError(f"pattern {self.name} fails even without noise: {error}") from error
        self._checked.add(variant)


def pattern(declare: Callable[..., None]) -> Pattern:
    """Decorate the function that declares a pattern."""
    return Pattern(declare.__name__, declare)


def bind_arguments(
    declare: Callable[..., None], subject: str, given: Mapping[str, Argument]
) -> dict[str, Argument]:
    """A value for each parameter of `declare` but the first, of its annotated type."""
    parameters, hints = _parameters_of(declare), get_type_hints(declare)
    given = {name.replace("-", "_"): v for name, v in given.items() if v is not None}
    for name in given.keys() - parameters.keys():
        raise InputError(
            f"{subject} has no argument `{name}`; it takes {', '.join(parameters) or 'none'}"
        )
    arguments: dict[str, Any] = {}
    for name, parameter in parameters.items():
        if name in given:
            kind = hints.get(name, _type_of_default(parameter))
            arguments[name] = _converted(name, given[name], kind)
        elif parameter.default is parameter.empty:
            raise InputError(f"{subject} needs `{name}`: add --arg {name}=VALUE")
        else:
            arguments[name] = parameter.default
    return arguments


def bind_argument(declare: Callable[..., None], name: str, value: Argument) -> Argument:
    """One value, as the type of that parameter."""
    kind = get_type_hints(declare).get(name, _type_of_default(_parameters_of(declare)[name]))
    converted: Argument = _converted(name, value, kind)
    return converted


def _parameters_of(declare: Callable[..., None]) -> dict[str, inspect.Parameter]:
    return dict(list(inspect.signature(declare).parameters.items())[1:])


def _type_of_default(parameter: inspect.Parameter) -> Any:
    if parameter.default in (parameter.empty, None):
        return int if parameter.name == "p" else int | float
    return float if parameter.name == "norm" else type(parameter.default)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))


def _converted(name: str, value: Argument, kind: Any) -> Any:
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{name} = {value!r}: {error.errors()[0]['msg']}") from error
