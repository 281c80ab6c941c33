"""A machine has one model: a subroutine has one cost, whichever pattern runs it."""

from dataclasses import replace

import pytest

from orpheus.circuit import Form, Pattern, load_pattern
from orpheus.cost import CostModel, load_cost_model
from orpheus.cost.model import Coefficient, Coefficients
from orpheus.errors import InputError
from orpheus.generation import parameter_generation
from orpheus.measure.training import carry_over, load_dataset
from orpheus.operators import formula
from orpheus.parameters import Work
from orpheus.search import Space
from orpheus.storage.places import bundled

MEASURED = sorted(path.stem for path in bundled("datasets", "tfhe-rs", "reference").glob("*.csv"))


@pytest.fixture(scope="module")
def datasets():
    return {name: load_dataset("tfhe-rs", "reference", load_pattern(name)) for name in MEASURED}


def test_every_pattern_has_the_same_costs():
    first, *others = (load_cost_model("tfhe-rs", "reference", name) for name in MEASURED)
    assert len(others) >= 6
    assert all(other.coefficients == first.coefficients for other in others)


@pytest.mark.parametrize("name", MEASURED)
def test_held_out_latency(name):
    model = CostModel.read(bundled("models", "tfhe-rs", "reference", f"{name}.json"))
    assert model.holdout["latency"].mean_error <= (0.02 if name == "cjp" else 0.05)


# No other pattern encrypts, which is most of what `linear` does.
@pytest.mark.parametrize("name", [name for name in MEASURED if name != "linear"])
def test_a_pattern_is_predicted_without_its_rows(datasets, name):
    errors = carry_over(datasets, name)
    assert len(errors) >= 10
    assert errors.mean() <= 0.10


def test_zen5_is_the_reference_and_has_multi_bit_times_with_their_own_error():
    def fastest(machine, **choices):
        options = {"arguments": {"threads": 2}, "space": Space(choices=choices), "hints": False}
        return parameter_generation("tfhe-rs", machine, "cjp", 40, 16, runners_up=0, **options)

    classic, multi_bit = fastest("zen5", grouping=1), fastest("zen5", grouping=3)
    assert classic.model.machine == "zen5" and classic.model.holdout["latency"].sets > 100
    assert classic.predicted_ms == fastest("reference", grouping=1).predicted_ms
    assert multi_bit.predicted_error > 2 * classic.predicted_error
    assert load_dataset("tfhe-rs", "zen5", load_pattern("gate")).build == "tuned"


def test_the_left_out_rows_are_not_seen(datasets):
    gate = datasets["gate"]

    def slowed(sample):
        times = {name: 2 * ms for name, ms in sample.measurement.node_ms.items()}
        return replace(sample, measurement=replace(sample.measurement, node_ms=times))

    changed = {
        "cjp": datasets["cjp"],
        "gate": replace(gate, samples=list(map(slowed, gate.samples))),
    }
    assert carry_over(changed, "gate").mean() == pytest.approx(0.5, abs=0.06)


def with_an_untimed_step(count):
    def declare(c, p):
        load_pattern("cjp").declare(c, p)
        formula(c, "extra", Form(c.secrets["lwe"]), work={"polishing": count})

    return Pattern("polished", declare)


def test_a_negligible_untimed_step_does_not_stop_a_search():
    plain = parameter_generation("tfhe-rs", "reference", "cjp", "40", 16, hints=False)
    result = parameter_generation("tfhe-rs", "reference", with_an_untimed_step(500), "40", 16)
    assert result.parameters.values == plain.parameters.values
    assert result.predicted_ms == pytest.approx(plain.predicted_ms + 0.005)
    assert any("polishing was never timed" in warning for warning in result.warnings)


def test_a_large_untimed_step_does():
    with pytest.raises(InputError, match="no measurement of polishing"):
        parameter_generation("tfhe-rs", "reference", with_an_untimed_step(1e7), "40", 16)


def test_a_stored_cost_of_a_32_bit_rotation_prices_it_as_before():
    curve = Coefficient(log2_footprint=[0], ns=[3])
    stored = Coefficients(subroutines={"fft_32": curve, "decomposition_32": curve})
    assert stored.ms(Work("fft", 1e6)) == pytest.approx(3)
    # A million 32-bit words are half a million units.
    assert stored.ms(Work("decomposition", 5e5)) == pytest.approx(3)
