"""The steps on GLWE wires."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from orpheus.circuit import Batch, Bench
from orpheus.circuit.bench import as_rows
from orpheus.errors import InputError
from orpheus.libraries.tfhe_rs.runs.dispatch import run
from orpheus.libraries.tfhe_rs.runs.matrices import (
    encrypted_matrices,
    matrices_of,
    phase_factors,
    product,
)
from orpheus.libraries.tfhe_rs.runs.side_keys import list_packing_key
from orpheus.operators.automorphism import Automorphism
from orpheus.operators.external_product import ExternalProduct, SelectorProduct
from orpheus.operators.glwe import extract, from_fourier, polynomial_dot, to_fourier
from orpheus.operators.glwe_wires import (
    GlweEncryption,
    GlweKeyswitch,
    Glwes,
    SampleExtraction,
    constant_polynomials,
)
from orpheus.operators.tensor_product import TensorProduct
from orpheus.parameters import Words
from orpheus.parameters.quantities import to_torus, to_words


@run.register
def _glwe_encryption(step: GlweEncryption, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    ring, count = step.key.target, bench.batch_size
    messages = bench.random.choice(step.encoding.plaintexts, count)
    errors = bench.draw_noise(step.key, (count, int(ring.degree)))
    with bench.clock():
        return [Glwes.constants(bench, ring, messages, errors)]


@run.register
def _glwe_keyswitch(step: GlweKeyswitch, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,), ring, native = inputs, step.key.target, list_packing_key(step.key, bench)
    with bench.clock():
        words = b"".join(map(native.pack, batch.ciphertexts))
    polynomials = constant_polynomials(batch.expected, ring)
    return [Glwes.of(bench, ring, as_rows(words, len(batch)), polynomials)]


@run.register
def _sample_extraction(step: SampleExtraction, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (batch,) = inputs
    with bench.clock():
        rows = extract(batch.ciphertexts, int(step.ring.degree))
    return [Batch(step.ring, rows, batch.expected)]


@run.register
def _automorphism(step: Automorphism, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    key, ring, (glwes, polynomials) = step.key, step.key.target, _opened(inputs[0])
    degree = int(ring.degree)
    # Coefficient j of the image is coefficient j/power of the polynomial, where X^N = −1.
    places = np.arange(degree) * pow(int(key.power), -1, 2 * degree) % (2 * degree)

    def image(words: Words) -> Words:
        return np.concatenate([words, -words], axis=-1)[..., places]

    secret = image(phase_factors(bench, ring)[None, :-1])
    matrix = bench.once(key.name, lambda: encrypted_matrices(bench, key, key.gadget, secret))
    with bench.clock():
        moved = image(glwes)
        rows = product(bench, matrix, moved[:, :-1]).copy()
        rows[:, -1] += moved[:, -1]
    return [Glwes.of(bench, ring, rows, image(polynomials))]


@run.register
def _external_product(step: ExternalProduct, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    key, ring, (glwes, polynomials) = step.key, step.key.target, _opened(inputs[0])
    factor = np.pad(key.polynomial, (0, int(ring.degree) - len(key.polynomial))).view(np.uint64)
    messages = _times(phase_factors(bench, ring), factor)[None]
    ggsw = bench.once(key.name, lambda: encrypted_matrices(bench, key, key.gadget, messages))
    with bench.clock():
        rows = product(bench, ggsw, glwes)
    return [Glwes.of(bench, ring, rows, _times(polynomials, factor))]


@run.register
def _selector_product(step: SelectorProduct, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    (glwes, polynomials), selectors, ring = _opened(inputs[0]), inputs[1], step.product.ring
    with bench.clock():
        ggsws = matrices_of(ring, step.product.gadget, glwes.shape[1], selectors.ciphertexts)
        rows = [product(bench, ggsws, glwe[None], i) for i, glwe in enumerate(glwes)]
    bits = selectors.expected[:, -int(ring.degree), None] != 0
    return [Glwes.of(bench, ring, np.concatenate(rows), polynomials * bits)]


@run.register
def _tensor_product(step: TensorProduct, bench: Bench, *inputs: Batch) -> Sequence[Batch]:
    key, ring, period = step.key, step.key.target, step.encoding.period
    (first, first_polynomials), (second, second_polynomials) = map(_opened, inputs)
    rank, secret = int(ring.rank), bench.bits(ring).reshape(-1, int(ring.degree))
    pairs = list(combinations_with_replacement(range(rank), 2))
    messages = np.stack([_times(secret[i], secret[j]) for i, j in pairs])[None]
    matrix = bench.once(key.name, lambda: encrypted_matrices(bench, key, key.gadget, messages))
    with bench.clock():
        x, y = to_fourier(to_torus(first)) * period, to_fourier(to_torus(second))

        def tensor(places: list[tuple[int, int]]) -> Words:
            """The factor of S_i·S_j in the phase, for each (i, j). The body has the place k."""
            terms = [x[:, i] * y[:, j] + (x[:, j] * y[:, i] if i != j else 0) for i, j in places]
            return to_words(from_fourier(np.stack(terms, axis=1)))

        rows = tensor([(i, rank) for i in range(rank + 1)]) + product(bench, matrix, tensor(pairs))
    factors = (step.encoding.decode(each) for each in (first_polynomials, second_polynomials))
    integers = _times(*(each.view(np.uint64) for each in factors)).view(np.int64)
    return [Glwes.of(bench, ring, rows, to_words(integers % period / period))]


def _opened(batch: Batch) -> tuple[Words, Words]:
    """The ciphertexts by polynomial, and their plaintexts."""
    if not isinstance(batch, Glwes):
        raise InputError(
            "a `run` gives GLWE ciphertexts as `Glwes.of(bench, ring, rows, plaintexts)`"
        )
    return batch.ciphertexts.reshape(len(batch), -1, batch.polynomials.shape[1]), batch.polynomials


def _times(words: Words, small: Words) -> Words:
    return polynomial_dot(words[..., None, :], small[..., None, :])
