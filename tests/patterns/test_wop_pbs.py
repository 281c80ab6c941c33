"""WoP-PBS: its search, and its noise on real ciphertexts from both sides."""

import numpy as np
import pytest
from cbs_sets import cbs_set
from rig import AverageBench

from orpheus.circuit import ParameterSet
from orpheus.generation import parameter_generation
from orpheus.libraries.tfhe_rs.whole_runs import probed_errors
from orpheus.parameters import Gaussian
from orpheus.search import Space


def test_a_searched_set_passes_its_retest():
    space = Space(ranges={"N": (1024, 1024), "k": (2, 2)}, choices={"keyswitch": "lwe"})
    found = parameter_generation(
        "orpheus", "reference", "wop_pbs", "2^-40", 16, space=space, runners_up=0, hints=False
    )
    assert found.assessment.log2_perr <= -40 and found.assessment.security_bits >= 128
    assert found.retested(n_tests=8, seed=1).retest.passed


@pytest.mark.parametrize(("extraction", "selector"), [((20, 2), (6, 3)), ((13, 1), (7, 3))])
def test_every_probe_where_the_lookup_or_the_extraction_leads(extraction, selector):
    small = cbs_set(selector=selector, ks=(6, 4))
    values = small.values | {"modulus_switch": "centered"}
    values |= zip(("extraction_base_log", "extraction_level"), extraction, strict=True)
    noise = small.noise | {"extraction": Gaussian(2.0)}
    circuit = ParameterSet(cbs_set(pattern="wop_pbs").pattern, {"p": 8}, values, noise).circuit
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
