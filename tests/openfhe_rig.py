"""What the tests of OpenFHE share."""

import os

import pytest

from orpheus.errors import InputError
from orpheus.libraries.openfhe import Context
from orpheus.libraries.openfhe.process import PYTHON_VARIABLE, interpreter
from orpheus.parameters.primes import transform_prime


def _is_missing():
    try:
        interpreter()
    except InputError:
        # CI names the interpreter, so that a broken one fails there and is not skipped.
        return PYTHON_VARIABLE not in os.environ
    return False


needs_openfhe = pytest.mark.skipif(_is_missing(), reason="needs OpenFHE: run `make openfhe`")


def toy_context(*, n=32, N=512, bits=27, sigma=3.19, **changes):
    """Quick and not secure. Its last rounding is all of its noise, unless something is changed."""
    fields = {"q": 2 * N, "q_ks": 2**24, "ks_base": 16, "bases": {32: n}, "sigmas": (sigma,) * 3}
    return Context(n=n, N=N, Q=transform_prime(2**bits, N), **(fields | changes))
