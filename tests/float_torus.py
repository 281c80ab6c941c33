"""Other libraries' steps on real ciphertexts. The torus is held in floats, to about 2^-36."""

import numpy as np
from scipy.linalg import circulant


def centered(values):
    return values - np.round(values)


def digits_of(values, gadget, truncates=False):
    """Signed digits along a new first axis, the highest first."""
    base, level = int(gadget.base), int(gadget.level)
    rest = (np.floor if truncates else np.round)(values * float(base) ** level).astype(np.int64)
    found = []
    for _ in range(level):
        found.append((rest + base // 2) % base - base // 2)
        rest = (rest - found[-1]) // base
    return np.array(found[::-1], float)


def multiplier(polynomial):
    """The matrix that multiplies a row by this polynomial, modulo X^N + 1."""
    matrix = circulant(polynomial).T.astype(float)
    return np.triu(matrix) - np.tril(matrix, -1)


def rotated(polynomials, exponents):
    """The last axis times X^exponent, with an exponent for each entry of the first."""
    degree = polynomials.shape[-1]
    places = (np.arange(degree) - exponents[:, None]) % (2 * degree)
    both = np.concatenate([polynomials, -polynomials], axis=-1)
    return np.take_along_axis(both, places[:, None, :], axis=-1)


class Ring:
    """GLWEs of rank 1, as (count, mask and body, degree)."""

    def __init__(self, key, random):
        self.key, self.random, self.degree = key, random, int(key.target.degree)
        self.times_secret = multiplier(key.target.distribution.draw(self.degree, random))

    def zeros(self, count, sigma):
        masks = self.random.random((count, self.degree)) - 0.5
        bodies = masks @ self.times_secret + self.random.normal(0, sigma, masks.shape)
        return centered(np.stack([masks, bodies], axis=1))

    def phases(self, glwes):
        return centered(glwes[:, 1] - glwes[:, 0] @ self.times_secret)

    def product(self, bit, glwes):
        """The external product with a fresh GGSW of `bit`."""
        gadget, result = self.key.gadget, np.zeros_like(glwes)
        digits = digits_of(glwes, gadget, self.key.truncates)
        for level, part in np.ndindex(int(gadget.level), 2):
            (row,) = self.zeros(1, np.sqrt(self.key.variance))
            row[part, 0] += bit * float(gadget.base) ** -(level + 1)
            result += np.stack([digits[level, :, part] @ multiplier(each) for each in row], axis=1)
        return centered(result)


def rotation_errors(key, random, count):
    """Rotates noiseless encryptions of zero by random masks, so that what remains is error."""
    ring, kind = Ring(key, random), key.source.distribution.kind
    secret = key.source.distribution.draw(int(key.source.dimension), random)
    glwes = ring.zeros(count, 0)
    block = round(1 / key.source.distribution.mean) - 1 if kind == "block" else 1
    for values in secret.reshape(-1, block):
        shared = glwes
        for value in values:
            masks = random.integers(2 * ring.degree, size=count)
            if kind == "binary":
                glwes = glwes + ring.product(value, rotated(glwes, masks) - glwes)
                continue
            for sign in (1,) if kind == "block" else (1, -1):
                product = ring.product(value == sign, shared)
                glwes = glwes + rotated(product, sign * masks) - product
    return ring.phases(glwes)


def table_keyswitch_errors(key, random, count):
    """Each unsigned digit picks one row of the key, and zero picks none."""
    base, level, length = int(key.gadget.base), int(key.gadget.level), int(key.source.dimension)
    source = key.source.distribution.draw(length, random)
    target = key.target.distribution.draw(int(key.target.dimension), random)
    scales = float(base) ** -np.arange(1.0, level + 1)
    values = source[:, None, None] * scales[:, None] * np.arange(base)
    masks = random.random((*values.shape, target.size))
    bodies = masks @ target + values + random.normal(0, np.sqrt(key.variance), values.shape)
    rows = np.concatenate([masks, bodies[..., None]], axis=-1)
    rows[:, :, 0] = 0
    inputs = random.random((count, length))
    rounded = np.round(inputs * base**level).astype(np.int64)
    digits = rounded[..., None] // base ** np.arange(level)[::-1] % base
    summed = rows[np.arange(length)[:, None], np.arange(level), digits].sum(axis=(1, 2))
    return centered(inputs @ source - summed[:, -1] + summed[:, :-1] @ target)
