"""The value types that everything else is written in."""

from orpheus.parameters.distributions import Distribution, Gaussian, TUniform
from orpheus.parameters.keys import Gadget, Key, Secret
from orpheus.parameters.quantities import Number, Terms, Words, Work
from orpheus.parameters.ranges import Range
from orpheus.parameters.secret_distributions import BINARY, TERNARY, SecretDistribution
from orpheus.parameters.targets import parse_perr

__all__ = [
    "BINARY",
    "TERNARY",
    "Distribution",
    "Gadget",
    "Gaussian",
    "Key",
    "Number",
    "Range",
    "Secret",
    "SecretDistribution",
    "TUniform",
    "Terms",
    "Words",
    "Work",
    "parse_perr",
]
