"""What a ring secret loses to attacks that the lattice-estimator lacks.

Ogilvie (ePrint 2026/279) and Hou and Jiang (ePrint 2026/366) reuse one lattice reduction for every
rotation of a ring secret. They are reported to take 2 to 3 bits from ML-KEM, and up to 15 from
sparse secrets.
"""

from dataclasses import replace

from orpheus.parameters import SecretDistribution
from orpheus.security.table import Security

RING_LOSS_BITS, SPARSE_RING_LOSS_BITS = 4, 15


def ring_loss_bits(secret: SecretDistribution) -> int:
    return SPARSE_RING_LOSS_BITS if secret.kind == "sparse" else RING_LOSS_BITS


def in_ring(lattice: Security, secret: SecretDistribution) -> Security:
    """A ring key's level against lattice attacks, from that of plain LWE of its dimension.

    >>> print(in_ring(Security(130.0), SecretDistribution.parse("binary")))
    ≈ 126.0 bits
    """
    return replace(lattice, bits=round(max(lattice.bits - ring_loss_bits(secret), 0.0), 3))
