"""Gadget products with any GLWE rows. NumPy encrypts the rows, and the kernel multiplies."""

import numpy as np

from orpheus import _native
from orpheus.circuit import Bench
from orpheus.circuit.bench import as_rows
from orpheus.operators.glwe import noiseless_glwes
from orpheus.operators.ring_product import gadget_words
from orpheus.parameters import Gadget, Key, Secret, Words

#: Rows are encrypted this many words at a time, which bounds the memory.
_WORDS_AT_ONCE = 1 << 20


def encrypted_matrices(
    bench: Bench, key: Key, gadget: Gadget, messages: Words
) -> _native.GadgetMatrices:
    """`messages` has, for each matrix, the polynomial that multiplies each of its inputs."""
    ring, (count, inputs, degree) = key.target, messages.shape
    size, level = int(ring.dimension) + degree, int(gadget.level)
    rows = np.empty((count * inputs, level * size), np.uint64)
    flat, at_once = messages.reshape(-1, 1, degree), max(_WORDS_AT_ONCE // (level * size), 1)
    for start in range(0, len(flat), at_once):
        plaintexts = flat[start : start + at_once] * gadget_words(gadget)[:, None]
        plaintexts += bench.draw_noise(key, plaintexts.shape)
        rows[start : start + at_once] = noiseless_glwes(bench, ring, plaintexts, int(key.log2_q))
    return matrices_of(ring, gadget, inputs, rows)


def matrices_of(ring: Secret, gadget: Gadget, inputs: int, rows: Words) -> _native.GadgetMatrices:
    return _native.GadgetMatrices((inputs, int(ring.rank), int(ring.degree)), gadget.integers, rows)


def phase_factors(bench: Bench, ring: Secret) -> Words:
    """What each polynomial of a GLWE is multiplied by in its phase: −S_i, and then 1."""
    one = (np.arange(int(ring.degree)) == 0).astype(np.uint64)
    return np.concatenate([-bench.bits(ring), one]).reshape(-1, len(one))


def product(
    bench: Bench, matrices: _native.GadgetMatrices, polynomials: Words, index: int = 0
) -> Words:
    """Both have the axes (ciphertext, polynomial, coefficient)."""
    count, _, degree = polynomials.shape
    words = matrices.product(index, np.ascontiguousarray(polynomials), bench.parallel)
    return as_rows(words, count).reshape(count, -1, degree)


def times_monomials(glwes: Words, exponents: Words) -> Words:
    """Each ciphertext's polynomials times X to its own exponent."""
    degree = glwes.shape[-1]
    unrolled = np.concatenate([glwes, -glwes, glwes], axis=-1)
    windows = np.lib.stride_tricks.sliding_window_view(unrolled, degree, axis=-1)
    rotated: Words = windows[np.arange(len(glwes)), :, -exponents % np.uint64(2 * degree)]
    return rotated
