"""The blind rotation of an encrypted accumulator: a table whose entries are ciphertexts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from orpheus.circuit import Batch, Bench, Form, Noise, Wire
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.operators.blind_rotation import (
    BootstrapKey,
    Rotation,
    require_own_ring,
    rotation_input,
)
from orpheus.operators.glwe import noiseless_glwes
from orpheus.operators.tables import Encoding
from orpheus.parameters import Words


@dataclass(frozen=True, eq=False)
class TableForm(Form):
    """A GLWE ciphertext with one entry in the window of each message of `index`."""

    is_lwe: ClassVar[bool] = False
    index: Encoding = field(kw_only=True)
    #: The modulus switch that the windows' edges are rounded for.
    edges: str = field(kw_only=True)


@dataclass(frozen=True)
class Tables(Batch):
    """Encrypted accumulators. Their noise is read at the first coefficient."""

    #: Each one's plaintexts, by message.
    entries: Words = field(kw_only=True)


@dataclass(frozen=True)
class AccumulatorRotation(Rotation):
    index: Encoding

    def noise(self, added: Noise, *inputs: Wire) -> Sequence[Noise]:
        # The index's noise does not reach the output, but the selected entry's does.
        return [added + inputs[1].noise]

    def clear_run(self, *inputs: Plaintexts) -> Sequence[Plaintexts | AnyOf]:
        selector, entries = inputs
        messages = None if selector is None else self.index.index(selector)
        if messages is None or entries is None:
            return []
        return [entries[np.arange(len(entries)), messages]]

    def noiseless_inputs(self, bench: Bench, count: int, *inputs: Form) -> Sequence[Batch]:
        zeros, target = np.zeros((count, self.index.p), np.uint64), self.key.target
        selector = bench.noiseless(replace(inputs[0], secret=self.key.source), zeros[:, 0])
        glwes = noiseless_glwes(bench, target, int(count))
        return [selector, Tables(target, glwes, zeros[:, 0], zeros[:, 0], entries=zeros)]


def enter_once(x: Wire, key: BootstrapKey, index: Encoding, probe: str | None, node: str) -> None:
    """Declare `x` as the input of a rotation, unless another has read it in the same encoding."""
    if x.form.coarser:
        raise InputError(f"`{node}` takes a modulus switch to 2N itself: drop `coarser`")
    require_own_ring(x.circuit, key)
    probes = x.circuit.probes.values()
    width = index.rotation_margin(key.target.degree, x.form.switch).width
    is_known = any(p.wire is x and p.margin and p.margin.width == width for p in probes)
    if probe or not is_known or x.form.secret is not key.source:
        rotation_input(x, key, index, probe or f"before_{node}")


def accumulator_rotation(
    x: Wire,
    table: Wire,
    key: BootstrapKey,
    *,
    name: str = "accumulator_rotation",
    probe: str | None = None,
) -> Wire:
    """Look `x` up in a table from `packing`.

    `x` is a critical probe, unless it is one already: its rotations then fail together.
    """
    form = table.form
    if not isinstance(form, TableForm) or form.secret is not key.target or key.log2_q != 64:
        raise InputError(f"`{key.name}` rotates a table packed under `{key.target.name}`, q = 2^64")
    if x.form.secret is not key.source or x.form.switch != form.edges:
        raise InputError(
            f"this table takes a wire under `{key.source.name}` that has been through the "
            f"{form.edges} modulus switch"
        )
    (result,) = x.circuit.apply(AccumulatorRotation(key, form.index), x, table, name=name)
    assert result.node is not None
    enter_once(x, key, form.index, probe, result.node.name)
    return result
