"""WoP-PBS: its search, and its noise on real ciphertexts from both sides."""

import numpy as np
import pytest
from cbs_sets import cbs_set
from rig import AverageBench

from orpheus.circuit import ParameterSet, load_pattern
from orpheus.generation import parameter_generation
from orpheus.libraries.tfhe_rs.whole_runs import probed_errors
from orpheus.parameters import Gaussian


def test_the_search_spends_its_budget_on_two_rotations_a_bit_less_one():
    request = "orpheus", "reference", "wop_pbs", "2^-40", 16
    found = parameter_generation(*request, runners_up=0, hints=False)
    assert -44 < found.assessment.log2_perr <= -40 and found.assessment.security_bits >= 128
    nodes = found.parameters.circuit.nodes.values()
    assert sum(node.repeat for node in nodes if "Rotation" in type(node.operator).__name__) == 7


@pytest.mark.long
@pytest.mark.parametrize(("extraction", "selector"), [((20, 2), (6, 3)), ((13, 1), (7, 3))])
def test_every_probe_where_the_lookup_or_the_extraction_leads(extraction, selector):
    small = cbs_set(selector=selector, ks=(6, 4))
    values = small.values | {"modulus_switch": "centered"}
    values |= zip(("extraction_base_log", "extraction_level"), extraction, strict=True)
    noise = small.noise | {"extraction": Gaussian(2.0)}
    circuit = ParameterSet(load_pattern("wop_pbs"), {"p": 8}, values, noise).circuit
    runs = [probed_errors(circuit, AverageBench(noise, seed), 8) for seed in range(60)]
    for name, probe in circuit.probes.items():
        declared = probe.wire.noise.variance
        if probe.margin is not None:
            declared += 4.0**-probe.wire.form.log2_q / 12
        measured = np.mean([run[name] ** 2 for run in runs])
        assert measured / declared == pytest.approx(1, abs=0.25), name


@pytest.mark.parametrize("p", [2, 12, 8192])
def test_a_wrong_modulus_is_named(orpheus, p):
    run = orpheus("parameter_generation", "orpheus", "reference", "wop_pbs", "2^-40", p)
    assert (run.status, "a power of two from 4 to 4096" in run.err) == (2, True)
