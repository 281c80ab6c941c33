"""A step given by its formula and its counts alone, for an outside program to run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orpheus.circuit import Circuit, Form, Noise, Operator, Wire
from orpheus.parameters import Number, Terms, Work


@dataclass(frozen=True, eq=False)
class Formula(Operator):
    form: Form
    terms: Terms
    counts: Mapping[str, Number]
    gain: Number
    footprint: Number

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [self.form]

    def added_noise(self) -> Terms:
        return self.terms

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        # A gain of 0 leaves the inputs unread, as a step that closes a loop must.
        if isinstance(self.gain, int | float) and not self.gain:
            return [added]
        return [added + Noise.total(wire.noise for wire in inputs) * self.gain]

    def work(self) -> Sequence[Work]:
        return [Work(name, count, self.footprint) for name, count in self.counts.items()]


def formula(
    c: Circuit,
    name: str,
    form: Form,
    *inputs: Wire,
    noise: Terms | None = None,
    work: Mapping[str, Number] | None = None,
    gain: Number = 1.0,
    footprint: Number = 1,
) -> Wire:
    """A step whose output, of this `form`, has the `noise` terms on top of its inputs' noise.

    `gain` multiplies the σ of the inputs' sum: a dot product's norm, or 0 for a bootstrap. `work`
    gives each subroutine's count × complexity, and `footprint` the bytes that they cycle through.
    """
    return c.apply(Formula(form, noise or {}, work or {}, gain, footprint), *inputs, name=name)[0]
