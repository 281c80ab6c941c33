"""What `compile --keep` holds of an earlier program: its parameters, requests and state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orpheus import _native
from orpheus.circuit import ParameterSet
from orpheus.errors import InputError, NegativeAnswer
from orpheus.program.compiled import Compiled
from orpheus.program.function import ports_texts, state_text
from orpheus.program.pattern import program_pattern
from orpheus.program.source import Program
from orpheus.program.summary import Summary


@dataclass(frozen=True)
class Kept:
    old: Compiled

    def interface(self, program: Program) -> _native.ProgramInterface | None:
        """That of the old function of this name, if its senders' inputs are the same."""
        old = self.old.functions.get(program.name)
        if old is None or ports_texts(old.program)[0] != ports_texts(program)[0]:
            return None
        interface = old.mapping.interface
        return interface if interface.suits(program.graph) else None

    def parameters(self, summary: Summary) -> ParameterSet:
        """Raises InputError if a mapping with this summary needs other keys."""
        pattern = program_pattern(summary.worst(), self.old.aes)
        return self.old.parameter_file.parameter_set(pattern)

    def check(self, programs: Sequence[Program]) -> None:
        """Refuses programs that could not read what is stored."""
        functions = self.old.functions.values()
        old = {port.name: port for own in functions for port in own.program.states}
        for port in (port for program in programs for port in program.states):
            if self.old.summary.reply_bits is None:
                raise NegativeAnswer(
                    "the old keys cannot pack a state: compile without --keep, and make new keys"
                )
            if port.name in old and state_text(port) != state_text(old[port.name]):
                low, high = old[port.name].limits or (0, 1)
                raise NegativeAnswer(
                    f"the stored values of `{port.name}` go from {low} to {high} and have the "
                    f"shape {old[port.name].shape[:-1]}. Declare it so, or add a state of another "
                    "name and a function that copies the value"
                )
        if self.old.aes is None and any(p.transciphered for own in programs for p in own.inputs):
            raise NegativeAnswer(
                "the old keys cannot read transciphered inputs: compile without --keep, and make "
                "new keys"
            )

    def warnings(self, programs: Sequence[Program]) -> Iterator[str]:
        remedy = "send clients the new file from `program client`. Their keys stay"
        if self.old.version < 3:
            yield f"requests for a program of an earlier release are refused: {remedy}"
            return
        for program in (own for own in programs if own.name in self.old.functions):
            old = self.old.functions[program.name].program
            if self.interface(program) is None:
                yield f"{program.name} has other inputs, so old requests are refused: {remedy}"
            elif ports_texts(old)[1] != ports_texts(program)[1]:
                yield f"{program.name} has other outputs, which old clients cannot read: {remedy}"


def refuse_conflicts(programs: Sequence[Program]) -> None:
    """Functions of one program have distinct names, and agree on each value of the state."""
    if len({program.name for program in programs}) < len(programs):
        raise InputError("two functions have one name: give each its own")
    first: dict[str, tuple[str, object]] = {}
    for program in programs:
        for port in program.states:
            own = state_text(port), port.elements(port.default)
            name, declared = first.setdefault(port.name, (program.name, own))
            if declared != own:
                raise InputError(
                    f"{name} and {program.name} give the state `{port.name}` different ranges, "
                    "shapes or starts: declare it alike in both"
                )
