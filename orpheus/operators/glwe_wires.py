"""GLWE ciphertexts on wires: the two ways in, and the way out.

A GLWE wire is read at its constant coefficient, by probes and by `sample_extraction`. In the run
without noise it holds a constant polynomial, or else is unknown.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Form, Noise, Operator, Wire
from orpheus.circuit.graph import require_lwe
from orpheus.errors import InputError
from orpheus.operators.backends import backend_of
from orpheus.operators.encryption import Encryption
from orpheus.operators.glwe import first_phases, noiseless_glwes
from orpheus.operators.list_packing import ListPacking, ListPackingKey
from orpheus.operators.ring_product import require_ring
from orpheus.operators.shared_noise import SCALAR, WHITE, bound_on, parts_of, shaped_terms
from orpheus.operators.tables import Encoding
from orpheus.parameters import Key, Range, Secret, Words, Work

#: The gadgets of the keys that act on GLWE wires.
BASE_LOGS, LEVELS = Range(1, 32, usual=(8, 24)), Range(1, 16, usual=(1, 3))


@dataclass(frozen=True, eq=False)
class GlweForm(Form):
    """A GLWE ciphertext under a ring secret, modulo 2^64."""

    is_lwe: ClassVar[bool] = False


@dataclass(frozen=True)
class Glwes(Batch):
    """Real GLWE ciphertexts. `expected` and `phases` are their constant coefficients'."""

    polynomials: Words = field(kw_only=True)

    @classmethod
    def of(cls, bench: Bench, ring: Secret, rows: Words, polynomials: Words) -> "Glwes":
        rows = rows.reshape(len(rows), -1)
        phases = first_phases(bench, ring, rows)
        return cls(ring, rows, polynomials[:, 0], phases, polynomials=polynomials)

    @classmethod
    def constants(cls, bench: Bench, ring: Secret, messages: Words, errors: Words) -> "Glwes":
        """Encryptions of constant polynomials, with these errors."""
        polynomials = constant_polynomials(messages, ring)
        rows = noiseless_glwes(bench, ring, polynomials + errors)
        return cls.of(bench, ring, rows, polynomials)


def constant_polynomials(constants: Words, ring: Secret) -> Words:
    return np.pad(constants[:, None], ((0, 0), (0, int(ring.degree) - 1)))


class GlweStep(Operator):
    """A step whose inputs are GLWE wires."""

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        zeros = np.zeros(count, np.uint64)
        return [Glwes.constants(bench, form.secret, zeros, zeros[:, None]) for form in inputs]


def require_glwe(step: str, ring: Secret, *wires: Wire) -> None:
    for wire in wires:
        form = wire.form
        if not isinstance(form, GlweForm) or form.secret is not ring or np.any(form.log2_q != 64):
            raise InputError(
                f"`{step}` takes a GLWE wire under `{ring.name}`, modulo 2^64: make one with "
                "`glwe_encryption` or `glwe_keyswitch`"
            )


@dataclass(frozen=True)
class GlweEncryption(Encryption):
    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [GlweForm(self.key.target)]


def glwe_encryption(c: Circuit, ring: Secret, encoding: Encoding, *, name: str = "fresh") -> Wire:
    """A GLWE ciphertext from the client, of a message as a constant polynomial."""
    require_ring(c, ring)
    return c.apply(GlweEncryption(c.key(Key, name, ring, size_bytes=0), encoding), name=name)[0]


@dataclass(frozen=True)
class GlweKeyswitch(ListPacking):
    """The packing keyswitch of one ciphertext."""

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [GlweForm(self.key.target)]

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        own = shaped_terms(added, key_noise=WHITE, rounding=SCALAR)
        return [bound_on(parts_of(inputs[0].noise, SCALAR) + own)]


def glwe_keyswitch_key(c: Circuit, name: str, source: Secret, ring: Secret) -> ListPackingKey:
    """Declare a key from any secret `source` to GLWE ciphertexts under `ring`."""
    require_ring(c, ring)
    gadget, backend = c.gadget(name, BASE_LOGS, LEVELS), backend_of(c)
    return c.key(ListPackingKey, name, ring, source=source, gadget=gadget, backend=backend)


def glwe_keyswitch(x: Wire, key: ListPackingKey, *, name: str = "glwe_keyswitch") -> Wire:
    """An LWE wire becomes a GLWE wire of its message, as a constant polynomial."""
    require_lwe(name, x)
    if not isinstance(key, ListPackingKey):
        raise InputError(f"`{name}` takes a key from `glwe_keyswitch_key`")
    if x.form.secret is not key.source or x.form.switch == "centered":
        raise InputError(f"key `{key.name}` takes unswitched wires under `{key.source.name}`")
    return x.circuit.apply(GlweKeyswitch(key), x, name=name)[0]


@dataclass(frozen=True)
class SampleExtraction(GlweStep):
    keeps_messages: ClassVar[bool] = True
    ring: Secret

    def outputs(self, *inputs: Form) -> Sequence[Form]:
        return [Form(self.ring)]

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        return [bound_on(parts_of(inputs[0].noise, SCALAR))]

    def work(self) -> Sequence[Work]:
        return [Work("vector_pass", self.ring.dimension)]


def sample_extraction(x: Wire, *, name: str = "sample_extraction") -> Wire:
    """The constant coefficient of a GLWE wire, as an LWE wire under the same secret."""
    require_glwe(name, x.form.secret, x)
    return x.circuit.apply(SampleExtraction(x.form.secret), x, name=name)[0]
