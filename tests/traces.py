"""A writer of the probe format, made from its specification alone, and a toy encryption."""

import random
import struct

import numpy as np

HEADER = b"\x89ORPH\r\n\x1a" + struct.pack("<I", 1)
END = struct.pack("<II", 5, 0)


def record(kind, payload):
    return struct.pack("<II", kind, len(payload)) + payload


def named(name):
    return bytes([len(name.encode())]) + name.encode()


def key(secret, name=""):
    return record(1, named(name) + struct.pack(f"<{len(secret)}h", *secret))


def timing(name, seconds):
    return record(3, named(name) + struct.pack("<d", seconds))


def ciphertext(name, words, q, slots, expected=(), size=1, key="", margin=0.0, offset=0.0):
    needed = ((q - 1).bit_length() + 7) // 8
    width = next(w for w in (1, 2, 4, *range(8, 200, 8)) if w >= needed)
    shape = len(words) // size - 1, size, slots, margin, offset, width, bool(expected)
    return record(
        2,
        struct.pack("<IIQddBBBB", *shape, len(name.encode()), len(key.encode()))
        + (name + key).encode()
        + (q - 1).to_bytes(width, "little")
        + struct.pack(f"<{len(expected)}Q", *expected)
        + b"".join(word.to_bytes(width, "little") for word in words),
    )


def encrypt(rng, secret, phases, q):
    """Words of the (G)LWE ciphertext with these phases, by schoolbook multiplication."""
    size = len(phases)
    mask = [rng.randrange(1, q) for _ in secret]
    body = list(phases)
    for start in range(0, len(secret), size):
        for i in range(size):
            for j in range(size):
                sign = -1 if i + j >= size else 1
                body[(i + j) % size] += sign * mask[start + i] * secret[start + j]
    return mask + [value % q for value in body]


SECRET = [1, 0, 1, 1]


def noisy(name, noise, slots=8, expect=True, shift=0, secret=SECRET, **options):
    """One record for each noise value, given as a fraction of the torus."""
    rng, q = random.Random(0), 1 << 64
    records = []
    for value in np.atleast_1d(noise):
        message = rng.randrange(slots)
        phase = (message + shift) * q // slots + round(float(value) * q)
        words = encrypt(rng, secret, [phase], q)
        records.append(ciphertext(name, words, q, slots, [message] * expect, **options))
    return b"".join(records)


def kinds(path):
    """The kinds of record that a trace has."""
    data, at, found = path.read_bytes(), len(HEADER), set()
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        found.add(kind)
        at += 8 + size
    return found


def watch(slots=32, steps=4096, max_noise_level=5):
    return record(8, struct.pack("<QQQ", slots, steps, max_noise_level))


def site(number, *texts):
    return record(9, struct.pack("<I", number) + b"".join(map(named, texts)))


def bootstrap(site=0, start=0.0, seconds=0.01, error=0.001, level=1, width=1, fault=0, flags=0):
    numbers = site, start, seconds, error / 8, error, level, 2**32 - 1, width, fault, flags
    return record(10, struct.pack("<IdfffIIBBB", *numbers))


def notes(words):
    return b"".join(record(4, named(name) + text.encode()) for name, text in words.items())


def write(path, *records):
    path.write_bytes(HEADER + key(SECRET) + b"".join(records) + END)
    path.chmod(0o600)
    return path
