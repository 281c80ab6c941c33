"""GLWE ciphertexts in NumPy, for any library's runs: made without noise, and read back."""

import numpy as np

from orpheus.circuit import Batch, Bench
from orpheus.parameters import Secret, Words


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
    """Σ A_i·S_i modulo 2^64 and X^N + 1, over the last two axes. Exact: 22 bits go at a time."""
    degree = int(secret.degree)
    twist = np.exp(1j * np.pi * np.arange(degree // 2) / degree)

    def spectra(polynomials: Words) -> np.ndarray:
        low, high = np.split(polynomials.view(np.int64).astype(np.float64), 2, axis=-1)
        return np.fft.fft((low + 1j * high) * twist)

    secrets = spectra(bench.bits(secret).reshape(-1, degree))
    total = np.zeros((*masks.shape[:-2], degree), np.uint64)
    for shift in map(np.uint64, (0, 22, 44)):
        limbs = spectra(masks >> shift & np.uint64(2**22 - 1))
        folded = np.fft.ifft((limbs * secrets).sum(axis=-2)) / twist
        exact = np.concatenate([folded.real, folded.imag], axis=-1).round().astype(np.int64)
        total += exact.view(np.uint64) << shift
    return total


def glwe_batch(bench: Bench, secret: Secret, rows: Words, expected: Words) -> Batch:
    """Rows of GLWE ciphertexts, with the phases of as many coefficients as `expected` has."""
    glwes = rows.reshape(len(rows), -1, int(secret.rank) + 1, int(secret.degree))
    phases = glwes[:, :, -1] - times_secret(bench, secret, glwes[:, :, :-1])
    return Batch(secret, rows, expected, phases.reshape(len(rows), -1)[:, : expected.shape[1]])


def noiseless_glwes(bench: Bench, secret: Secret, plaintexts: Words | int) -> Words:
    """Each row's polynomials, or that many zeros, under uniform masks and no error."""
    if isinstance(plaintexts, int):
        plaintexts = np.zeros((plaintexts, int(secret.degree)), np.uint64)
    bodies = plaintexts.reshape(len(plaintexts), -1, int(secret.degree))
    shape = *bodies.shape[:2], int(secret.rank) + 1, int(secret.degree)
    glwes = bench.random.integers(2**64, size=shape, dtype=np.uint64)
    glwes[:, :, -1] = bodies + times_secret(bench, secret, glwes[:, :, :-1])
    return glwes.reshape(len(plaintexts), -1)
