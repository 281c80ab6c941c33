"""Exact decryption under any modulus, with NumPy alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orpheus.errors import InputError
from orpheus.trace.format import Layout
from orpheus.trace.reader import Batch, Errors

# uint64 where the modulus is a power of two that fits it, so that wrapping is harmless, and
# Python's integers otherwise.
Integers = NDArray[Any]


@dataclass(frozen=True)
class Decrypted:
    """Noise as a fraction of the torus: a row for each ciphertext, a column a coefficient."""

    noise: NDArray[np.float64]
    """From the expected plaintext, or from the nearest where none was given."""
    residue: NDArray[np.float64]
    """From the nearest plaintext."""
    trivial: NDArray[np.bool_]
    """Which ciphertexts have a mask of zeros, and so no noise by construction."""


def decrypt(batch: Batch | Errors) -> Decrypted:
    layout = batch.layout
    if isinstance(batch, Errors):
        errors = np.ascontiguousarray(batch.data[:, 1:]).view("<f8")
        if not np.all(np.abs(errors) <= 0.5):
            raise InputError(f"probe {layout.probe!r} holds an error that is not on the torus")
        return Decrypted(errors[:, ::2], errors[:, 1::2], batch.data[:, 0] != 0)
    words = batch.data[:, layout.expected_bytes :]
    _check_reduced(words, layout)
    phase = _phases(words, batch.key.coefficients, layout)
    residue = noise = _distance(phase, None, layout)
    if layout.has_expected:
        noise = _distance(phase, batch.data[:, : layout.expected_bytes].view("<u8"), layout)
    mask = words[:, : layout.key_size * layout.word_bytes]
    trivial = np.asarray(~mask[:, :16].any(axis=1))
    trivial[trivial] = ~mask[trivial].any(axis=1)
    return Decrypted(noise, residue, trivial)


def _check_reduced(words: NDArray[np.uint8], layout: Layout) -> None:
    """A word past the modulus means that the writer gave the wrong one, or left-aligned words."""
    if layout.modulus == 1 << 8 * layout.word_bytes:
        return
    limb = min(layout.word_bytes, 8)
    count = layout.word_bytes // limb
    largest = words.view(f"<u{limb}").reshape(-1, count)
    for index in reversed(range(1, count)):
        largest = largest[largest[:, index] == largest[:, index].max()]
    value = int.from_bytes(largest[largest[:, 0].argmax()].tobytes(), "little")
    if value >= layout.modulus:
        raise InputError(
            f"probe {layout.probe!r} holds the word {value}, but its modulus is {layout.modulus}: "
            "write each word as an integer below the modulus"
        )


def _phases(words: NDArray[np.uint8], key: NDArray[np.int16], layout: Layout) -> Integers:
    """body − ⟨mask, key⟩, not yet reduced."""
    wraps = _is_power_of_two(layout.modulus) and layout.word_bytes <= 8
    if wraps and layout.polynomial_size == 1:
        weights = np.append(-key.astype(np.int64), 1).astype(np.uint64)
        values = words.view(f"<u{layout.word_bytes}")
        return np.asarray(np.einsum("ij,j->i", values, weights))[:, None]
    # Limbs are narrow enough that their products with the key are exact, even through an FFT.
    limb = 2 if layout.word_bytes > 1 and np.abs(key.astype(np.int64)).max() < 256 else 1
    limbs = words.view(f"<u{limb}").reshape(
        len(words), layout.dimension + 1, layout.polynomial_size, -1
    )
    products = _products(limbs[:, :-1], key.reshape(layout.dimension, -1))
    parts = (limbs[:, -1] - products).astype(np.uint64 if wraps else object)
    scales = np.array([1 << 8 * limb * i for i in range(limbs.shape[-1])], parts.dtype)
    return np.asarray(parts @ scales)


def _products(mask: Integers, key: NDArray[np.int16]) -> NDArray[np.int64]:
    """Σ mask_i · key_i modulo X^N + 1, for each ciphertext and limb."""
    size = key.shape[1]
    if size == 1:
        return np.asarray(key[:, 0].astype(np.int64) @ mask[:, :, 0], np.int64)[:, None]
    spectrum = np.fft.rfft(key.astype(float), 2 * size)
    products = np.empty((len(mask), size, mask.shape[-1]), np.int64)
    for limb in range(mask.shape[-1]):
        masks = np.fft.rfft(mask[..., limb].astype(float), 2 * size)
        full = np.fft.irfft((masks * spectrum).sum(axis=1), 2 * size)
        products[..., limb] = np.rint(full[:, :size] - full[:, size:])
    return products


def _distance(phase: Integers, message: Integers | None, layout: Layout) -> NDArray[np.float64]:
    """phase/q − message/slots + offset, centred. Exact until the end: noise may be 2^-60."""
    q, slots = layout.modulus, layout.slots
    if phase.dtype == np.uint64 and _is_power_of_two(slots):
        aligned = phase << np.uint64(65 - q.bit_length())
        if message is None:
            distance = (aligned * np.uint64(slots)).view(np.int64) / (2.0**64 * slots)
        else:
            plaintext = message * np.uint64((1 << 64) // slots % (1 << 64))
            distance = (aligned - plaintext).view(np.int64) / 2.0**64
    else:
        scaled, period = phase.astype(object) * slots, q
        if message is not None:
            scaled, period = scaled - message.astype(object) * q, q * slots
        centred = (scaled + period // 2) % period - period // 2
        distance = (centred / (q * slots)).astype(np.float64)
    distance += layout.offset
    width = 1 / slots if message is None else 1.0
    return np.asarray(distance - width * np.round(distance / width), np.float64)


def _is_power_of_two(value: int) -> bool:
    return value.bit_count() == 1
