import pandas as pd
import pytest

from orpheus.circuit import load_pattern
from orpheus.circuit.loader import bundled_patterns
from orpheus.circuit.outline import explain_pattern
from orpheus.cost.model import work_items
from orpheus.measure import calibration
from orpheus.measure.calibration import JOBS, Job, jobs_for
from orpheus.measure.sampling import Sampler
from orpheus.measure.steady_times import MIN_SETS
from orpheus.search import Space
from orpheus.search.space import variants

LIBRARIES = "tfhe-rs", "orpheus"


def subroutines(circuits):
    return {work.subroutine for circuit in circuits for _, work in work_items(circuit)}


def always_measured(library, jobs):
    """What a calibration times even if it has no time at all."""
    for job in (each for each in jobs if each.library == library):
        pattern = load_pattern(job.pattern).on(library)
        arguments = pattern.bind({**job.arguments, "p": job.modulus})
        sampler = Sampler(pattern, arguments, Space(job.ranges), job.modulus)
        yield from (sampler.sample(index).circuit for index in range(MIN_SETS))


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_first_sets_run_every_subroutine_of_every_pattern(library):
    needed = subroutines(
        variant.outline
        for name in {*bundled_patterns()} - {"cggi", "ginx"}
        for variant in variants(
            load_pattern(name).on(library), explain_pattern(name).arguments, Space(), unasked=True
        )
    )
    assert len(needed) > 35
    assert needed <= subroutines(always_measured(library, JOBS))


def test_the_kernel_is_timed_alone_and_in_batches_at_the_usual_degree():
    keys = [key for circuit in always_measured("orpheus", JOBS) for key in circuit.keys.values()]
    rotations = [key for key in keys if hasattr(key, "grouping") and key.target.degree == 2048]
    assert {key.together for key in rotations} >= {1, 8}


def test_threads_add_every_grouping():
    circuits = always_measured("tfhe-rs", jobs_for(2))
    assert {getattr(key, "grouping", 1) for c in circuits for key in c.keys.values()} == {
        1,
        2,
        3,
        4,
    }


def test_a_calibration_resumes_and_its_models_serve_a_search(orpheus, monkeypatch):
    small = {"N": (512, 512), "k": (2, 2), "pbs_level": (1, 1), "ks_level": (2, 3)}
    monkeypatch.setattr(calibration, "JOBS", [Job(each, "cjp", 4, 5, small) for each in LIBRARIES])
    monkeypatch.setattr(calibration, "DEFAULT_RUNS", 2)
    paths = [f"datasets/{library}/my-box/cjp.csv" for library in LIBRARIES]
    first = orpheus("calibrate", "my_box", "--minutes", 1e-6, "--format", "json").json
    assert (first["machine"], first["complete"]) == ("my-box", False)
    before = [pd.read_csv(path) for path in paths]
    assert [len(table) for table in before] == [MIN_SETS, MIN_SETS]
    second = orpheus("calibrate", "my_box", "--format", "json").json
    assert second["complete"] and set(second["holdout"]) == set(LIBRARIES)
    for library, path, old in zip(LIBRARIES, paths, before, strict=True):
        new = pd.read_csv(path)
        assert len(new) == 5 and new["visits"].min() >= 2
        assert new["log2_sigma.after_rotation"].head(4).equals(old["log2_sigma.after_rotation"])
        assert orpheus("parameter_generation", library, "my-box", "cjp", 40, 4).status == 0
    assert "for the library orpheus" in orpheus("calibrate", "my_box").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("../up",), "a machine's name"),
        (("box", "--minutes", "nan"), "minutes must be"),
        (("box", "--minutes", 0), "minutes must be"),
        (("box", "--threads", 100_000), "threads must be"),
    ],
)
def test_bad_input_measures_nothing(orpheus, tmp_path, words, message):
    run = orpheus("calibrate", *words)
    assert (run.status, message in run.err, list(tmp_path.iterdir())) == (2, True, [])
