"""A step given by its formula and its counts alone, for a step that no library here runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orpheus.circuit import Circuit, Form, Noise, Operator, Wire
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.shared_noise import total_of
from orpheus.operators.tables import Encoding, Table
from orpheus.parameters import Number, Terms, Work


@dataclass(frozen=True, eq=False)
class Formula(Operator):
    form: Form
    terms: Terms
    counts: Mapping[str, Number]
    gain: Number
    footprint: Number
    messages: Table | Encoding | None = None

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [self.form]

    def added_noise(self) -> Terms:
        return self.terms

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        # A gain of 0 leaves the inputs unread, as a step that closes a loop must.
        if isinstance(self.gain, int | float) and not self.gain:
            return [added]
        total = total_of if self.form.is_lwe else Noise.total
        return [added + total([wire.noise for wire in inputs]) * self.gain]

    def work(self) -> Sequence[Work]:
        return [Work(name, count, self.footprint) for name, count in self.counts.items()]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        if isinstance(self.messages, Table):
            return [self.messages.clear_run(inputs[0])]
        return [] if self.messages is None else [AnyOf(self.messages.plaintexts)]


def formula(
    c: Circuit,
    name: str,
    form: Form,
    *inputs: Wire,
    noise: Terms | None = None,
    work: Mapping[str, Number] | None = None,
    gain: Number = 1.0,
    footprint: Number = 1,
    messages: Table | Encoding | None = None,
) -> Wire:
    """A step whose output, of this `form`, has the `noise` terms on top of its inputs' noise.

    `gain` multiplies the σ of the inputs' sum: a dot product's norm, or 0 for a bootstrap. `work`
    gives each subroutine's count × complexity, and `footprint` the bytes that they cycle through.
    `messages` is a table of the first input's message, or the encoding of any message.
    """
    if not isinstance(messages, (Table | Encoding | None) if inputs else (Encoding | None)):
        raise InputError("`messages` is an Encoding, or a Table if the step has an input")
    step = Formula(form, noise or {}, work or {}, gain, footprint, messages)
    return c.apply(step, *inputs, name=name)[0]
