"""A step that nothing here runs, replaced by encryptions with the noise that it declares."""

from collections.abc import Sequence

import numpy as np

from orpheus.circuit import Batch, Bench, Circuit, Node, Operator, Wire
from orpheus.circuit.plaintexts import AnyOf, Plaintexts
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs.runs import has_run
from orpheus.operators.formula import Formula
from orpheus.operators.glwe_wires import GlweForm, Glwes
from orpheus.parameters import Words
from orpheus.parameters.quantities import Reals


def injected_steps(circuit: Circuit) -> list[str]:
    return [name for name, node in circuit.nodes.items() if not has_run(node.operator)]


def require_a_real_step(circuit: Circuit) -> None:
    noisy = [node for node in circuit.nodes.values() if node.operator.added_noise()]
    if noisy and not any(has_run(node.operator) for node in noisy):
        raise InputError(
            "there is nothing to measure, as no step that adds noise can run here "
            f"({', '.join(node.name for node in noisy)}): use bundled steps where you can, write "
            "an operator with a `run`, or give an outside program as the library"
        )


def inject(node: Node, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    """The inputs' real noise is carried on where it is known how, and the rest is Gaussian."""
    operator, count = node.operator, len(inputs[0]) if inputs else bench.batch_size
    plaintexts = operator.clear_run(*(batch.expected for batch in inputs))
    gain = float(operator.gain) if isinstance(operator, Formula) else 1.0
    is_sum = isinstance(operator, Formula) or type(operator).noise is Operator.noise
    # A selector has many errors, and the other coefficients of a GLWE have theirs.
    carries = is_sum and all(wire.form.is_lwe for wire in (*node.inputs, *node.outputs))
    outputs = []
    for place, wire in enumerate(node.outputs):
        if not (wire.form.is_lwe or isinstance(wire.form, GlweForm)):
            raise InputError(f"`{node.name}` gives a table or a selector, so it needs a `run`")
        variance = sum(operator.added_noise().values()) if carries else wire.noise.variance
        size = count if wire.form.is_lwe else (count, int(wire.form.secret.degree))
        errors = bench.random.normal(0, np.sqrt(variance), size)
        if carries:
            errors += gain * sum(bench.errors(batch) for batch in inputs)
        own = plaintexts[place] if place < len(plaintexts) else None
        outputs.append(_encrypted(bench, wire, _drawn(bench, own, count), errors))
    return outputs


def _drawn(bench: Bench, plaintexts: Plaintexts | AnyOf, count: int) -> Words:
    """Zero stands for an unknown message, since every encoding has it."""
    if plaintexts is None:
        return np.zeros(count, np.uint64)
    if not isinstance(plaintexts, AnyOf):
        return plaintexts
    options = bench.random.choice(plaintexts.options, count)
    return options if plaintexts.plus is None else options + plaintexts.plus


def _encrypted(bench: Bench, wire: Wire, plaintexts: Words, errors: Reals) -> Batch:
    # `to_words` would lose errors below 2^-53.
    words = ((errors - np.round(errors)) * 2.0**63).astype(np.int64).view(np.uint64) << np.uint64(1)
    form = wire.form
    if not form.is_lwe:
        return Glwes.constants(bench, form.secret, plaintexts, words)
    rows = bench.noiseless(form, plaintexts + words).ciphertexts
    if form.switch != "centered":
        return Batch(form.secret, rows, plaintexts)
    rows[:, -1] -= np.uint64(1 << 63 - int(form.log2_q))
    return Batch(form.secret, rows, plaintexts, plaintexts + words)
