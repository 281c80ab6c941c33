"""The decorator `@program`, and the arguments of the function under it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, overload

from orpheus.circuit.mistakes import blaming_function
from orpheus.circuit.pattern import Argument, bind_arguments
from orpheus.program import advice
from orpheus.program.builder import Builder
from orpheus.program.source import Program


@dataclass(frozen=True)
class Declaration:
    """`declare(builder, ...)`, whose further parameters are the program's arguments."""

    declare: Callable[..., None]
    methods: tuple[str, ...] = ()

    def __call__(self, **arguments: Argument) -> Program:
        builder = Builder(self.declare.__name__)
        bound = self.bind(arguments)
        try:
            self.declare(builder, **bound)
        except Exception as error:
            if (refusal := advice.explained(error)) is None:
                raise
            with blaming_function(inspect.unwrap(self.declare)):
                raise refusal.with_traceback(error.__traceback__) from None
        return replace(builder.build(), methods=self.methods)

    def bind(self, given: Mapping[str, Argument]) -> dict[str, Argument]:
        return bind_arguments(self.declare, f"program {self.declare.__name__}", given)

    @property
    def parameters(self) -> list[str]:
        return [*inspect.signature(self.declare).parameters][1:]

    @property
    def description(self) -> str:
        return inspect.getdoc(self.declare) or ""


@overload
def program(declare: Callable[..., None]) -> Declaration: ...
@overload
def program(*, methods: Sequence[str]) -> Callable[[Callable[..., None]], Declaration]: ...
def program(declare: Callable[..., None] | None = None, *, methods: Sequence[str] = ()) -> Any:
    """Decorate the function that writes a program. Calling the result gives the `Program`.

    With `methods`, it is mapped by those alone, unless the compiler is given others.
    """
    declaration = partial(Declaration, methods=tuple(methods))
    return declaration(declare) if declare else declaration
