"""An interrupted evaluation keeps its finished runs."""

from pathlib import Path

import pytest
from machines.test_cluster import dask  # noqa: F401

from orpheus.program.checkpoint import Checkpoint


def interrupt_after_a_run(monkeypatch):
    def results(self, runs, evaluate, finished):
        def interrupted(count):
            if count:
                raise KeyboardInterrupt

        return whole(self, runs, evaluate, interrupted)

    whole = Checkpoint.results
    monkeypatch.setattr(Checkpoint, "results", results)


def count_evaluated(monkeypatch):
    def results(self, runs, evaluate, finished):
        return whole(self, runs, lambda own: seen.extend(own) or evaluate(own), finished)

    whole, seen = Checkpoint.results, []
    monkeypatch.setattr(Checkpoint, "results", results)
    return seen


@pytest.mark.parametrize("is_spread", [False, True])
def test_the_same_command_goes_on(here, request, is_spread):
    where = ["--scheduler", request.getfixturevalue("dask")[0]] if is_spread else []
    words = "evaluate", "add.json", "inputs", "--output", "out", *where
    with pytest.MonkeyPatch.context() as patch:
        interrupt_after_a_run(patch)
        run = here(*words)
    assert run.status == 130 and not Path("out").exists()
    assert len(list(Path("out.finished").iterdir())) == 1
    with pytest.MonkeyPatch.context() as patch:
        evaluated = count_evaluated(patch)
        assert here(*words).status == 0
    assert len(evaluated) == 2 and not Path("out.finished").exists()
    assert Path("out").read_bytes() == Path("results").read_bytes()


def test_a_saved_run_serves_only_if_it_is_whole_and_for_this_job(tmp_path):
    def results(job, answer):
        checkpoint = Checkpoint(tmp_path / "out", job)
        return checkpoint.results([b"run"], lambda _: [(0, answer)], lambda _: None)

    assert results(b"job", b"first") == results(b"job", b"second") == [b"first"]
    (saved,) = (tmp_path / "out.finished").iterdir()
    assert results(b"another job", b"third") == [b"third"]
    saved.write_bytes(saved.read_bytes()[:-1])
    assert results(b"job", b"fourth") == [b"fourth"]
