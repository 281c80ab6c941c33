"""What the steps after the engine take from its set: its output's noise, and its failure target."""

import math

from orpheus.assessment import assess_probe
from orpheus.circuit import Margin, ParameterSet
from orpheus.parameter_file import Targets
from orpheus.parameters.quantities import log2_sigma_of


def bit_target(targets: Targets) -> float:
    """A target for a block is shared among its 128 bits."""
    return targets.log2_perr - (math.log2(128) if targets.per == "block" else 0)


def output_log2_sigma(engine: ParameterSet) -> float:
    """Every AES pattern declares its noisiest output as the probe `decryption`."""
    found = assess_probe(engine.circuit.probes["decryption"])
    assert found.margin is not None and found.log2_perr is not None
    # Circuit bootstrapping's noise has heavy tails, and the next pattern takes a Gaussian. One that
    # passes the margin as often is, at any smaller distance, the more likely to pass it.
    as_often = float(Margin(found.margin).budget(min(found.log2_perr, -1)))
    return math.ceil(100 * log2_sigma_of(max(found.variance, as_often))) / 100
