"""GLWE ciphertexts in NumPy, for any library's runs: made without noise, and read back."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from orpheus.circuit import Batch, Bench
from orpheus.parameters import Secret, Words
from orpheus.parameters.quantities import Reals

Spectra = NDArray[np.complex128]


def extract(glwes: Words, degree: int, coefficient: int = 0) -> Words:
    """One coefficient of each GLWE, as an LWE ciphertext under the same secret bits."""
    polynomials = glwes.reshape(len(glwes), -1, degree)
    masks = polynomials[:, :-1]
    mask = np.concatenate([masks[..., coefficient::-1], -masks[..., :coefficient:-1]], axis=2)
    return np.column_stack([mask.reshape(len(glwes), -1), polynomials[:, -1, coefficient]])


def first_phases(bench: Bench, secret: Secret, glwes: Words) -> Words:
    rows = extract(glwes, int(secret.degree))
    phases: Words = rows[:, -1] - rows[:, :-1] @ bench.bits(secret)
    return phases


def times_secret(bench: Bench, secret: Secret, masks: Words) -> Words:
    """Σ A_i·S_i, over the last two axes."""
    return polynomial_dot(masks, bench.bits(secret).reshape(-1, int(secret.degree)))


def polynomial_dot(words: Words, small: Words) -> Words:
    """Σ A_i·S_i modulo 2^64 and X^N + 1, for small integers S. Exact: 22 bits go at a time."""
    factors = to_fourier(small.view(np.int64).astype(np.float64))
    total = np.zeros((*words.shape[:-2], words.shape[-1]), np.uint64)
    for shift in map(np.uint64, (0, 22, 44)):
        limbs = to_fourier((words >> shift & np.uint64(2**22 - 1)).astype(np.float64))
        exact = from_fourier((limbs * factors).sum(axis=-2)).round().astype(np.int64)
        total += exact.view(np.uint64) << shift
    return total


def to_fourier(polynomials: Reals) -> Spectra:
    """The values of each polynomial of the last axis at half of the roots of X^N + 1."""
    low, high = np.split(polynomials, 2, axis=-1)
    return np.fft.fft((low + 1j * high) * _twist(polynomials.shape[-1]))


def from_fourier(spectra: Spectra) -> Reals:
    folded = np.fft.ifft(spectra) / _twist(2 * spectra.shape[-1])
    return np.concatenate([folded.real, folded.imag], axis=-1)


@cache
def _twist(degree: int) -> Spectra:
    return np.exp(1j * np.pi * np.arange(degree // 2) / degree)


def glwe_batch(bench: Bench, secret: Secret, rows: Words, expected: Words) -> Batch:
    """Rows of GLWE ciphertexts, with the phases of as many coefficients as `expected` has."""
    glwes = rows.reshape(len(rows), -1, int(secret.rank) + 1, int(secret.degree))
    phases = glwes[:, :, -1] - times_secret(bench, secret, glwes[:, :, :-1])
    return Batch(secret, rows, expected, phases.reshape(len(rows), -1)[:, : expected.shape[1]])


def noiseless_glwes(
    bench: Bench, secret: Secret, plaintexts: Words | int, log2_q: int = 64
) -> Words:
    """Each row's polynomials, or that many zeros, under uniform masks and no error."""
    if isinstance(plaintexts, int):
        plaintexts = np.zeros((plaintexts, int(secret.degree)), np.uint64)
    bodies = plaintexts.reshape(len(plaintexts), -1, int(secret.degree))
    shape = *bodies.shape[:2], int(secret.rank) + 1, int(secret.degree)
    glwes = bench.random.integers(2**64, size=shape, dtype=np.uint64) << np.uint64(64 - log2_q)
    glwes[:, :, -1] = bodies + times_secret(bench, secret, glwes[:, :, :-1])
    return glwes.reshape(len(plaintexts), -1)
