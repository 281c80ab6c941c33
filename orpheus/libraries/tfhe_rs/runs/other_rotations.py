"""The rotations that tfhe-rs lacks, one external product at a time."""

import numpy as np

from orpheus import _native
from orpheus.circuit import Batch, Bench
from orpheus.libraries.tfhe_rs.runs.matrices import (
    encrypted_matrices,
    phase_factors,
    product,
    times_monomials,
)
from orpheus.operators.blind_rotation import OtherBootstrapKey
from orpheus.operators.ring_product import gadget_words
from orpheus.parameters import Words
from orpheus.parameters.quantities import rounded_to
from orpheus.parameters.secret_distributions import BlockBinary


def rotate(key: OtherBootstrapKey, bench: Bench, inputs: Batch, accumulators: Words) -> Words:
    ggsws, secret = bench.once(key.name, lambda: _ggsws(key, bench)), key.source.distribution
    degree, log2_q = int(key.target.degree), int(key.log2_q)
    shape = len(inputs), int(key.target.rank) + 1, degree
    block = secret.length if isinstance(secret, BlockBinary) else 1
    # The kernel's digits round, and to round after taking half a unit away is to truncate.
    bias = gadget_words(key.gadget)[-1] >> np.uint64(1) if key.truncates else np.uint64(0)
    bits = degree.bit_length()
    *masks, bodies = (rounded_to(inputs.ciphertexts, bits) >> np.uint64(64 - bits)).T
    with bench.clock():
        glwes = np.broadcast_to(accumulators.reshape(-1, *shape[1:]), shape)
        glwes = times_monomials(rounded_to(glwes, log2_q), -bodies)
        for i, mask in enumerate(masks):
            if secret.kind == "binary":
                difference = times_monomials(glwes, mask) - glwes - bias
                glwes = glwes + rounded_to(product(bench, ggsws, difference, i), log2_q)
                continue
            if i % block == 0:
                shared = glwes - bias
            for sign, exponents in enumerate((mask, -mask)[: key.ggsws]):
                selected = rounded_to(product(bench, ggsws, shared, key.ggsws * i + sign), log2_q)
                glwes = glwes + times_monomials(selected, exponents) - selected
    return glwes.reshape(len(inputs), -1)


def _ggsws(key: OtherBootstrapKey, bench: Bench) -> _native.GadgetMatrices:
    """For each coefficient, a GGSW of whether it is 1; and if it may be −1, one for that."""
    bits = bench.bits(key.source).view(np.int64)[:, None] == (1, -1)[: key.ggsws]
    messages = bits.reshape(-1, 1, 1) * phase_factors(bench, key.target)
    return encrypted_matrices(bench, key, key.gadget, messages)
