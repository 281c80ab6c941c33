"""An interrupted evaluation keeps its work, and a cluster shares it."""

import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from machines.test_cluster import dask  # noqa: F401
from manual import ROOT

from orpheus import _native
from orpheus.program import Builder, Client, Compiled, Server, checkpoint, compile_program, server
from orpheus.program import table as look_up
from orpheus.program.checkpoint import Checkpoint

TOY = {"perr": "2^-30", "security": 80}
LANES = 64
TABLE = np.random.default_rng(0).permutation(8)


@pytest.fixture(scope="module", params=["integers", "selectors"])
def wide(request, tmp_path_factory):
    """Lanes of look-ups that meet in the middle, with one run and its reply."""
    folder, b = tmp_path_factory.mktemp("wide"), Builder()
    x = look_up(TABLE, look_up(TABLE, b.integer("x", 0, 7, LANES)) // 2 + b.bit("up", public=True))
    b.output("y", look_up(TABLE, x // 2 + np.roll(x, 1) // 4))
    result = compile_program(b.build(), methods=[request.param], proof_seconds=0, **TOY)
    result.write(folder / "wide.json")
    client = Client.generate(result.compiled, folder / "c", folder / "s", insecure_seed=0, **TOY)
    values = {"x": np.arange(LANES) % 8}
    client.encrypt(values, folder / "in", insecure_seed=1)
    Server(result.compiled, folder / "s").evaluate(folder / "in", folder / "out", public={"up": 1})
    assert client.decrypt(folder / "out") == [result.compiled.program.evaluate(values | {"up": 1})]
    return folder


def evaluate(folder, output, threads=1, up=1, **options):
    own = Server(Compiled.read(folder / "wide.json"), folder / "s", threads=threads)
    own.evaluate(folder / "in", output, public={"up": up}, **options)
    return output.read_bytes()


def stop_half_way(done, total):
    if 2 * done > total:
        raise KeyboardInterrupt


@pytest.fixture
def saving_often(monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(checkpoint, "_MAX_SHARE", np.inf)
    monkeypatch.setattr(server, "_STEP_SECONDS", 0)


@pytest.mark.parametrize(("up", "goes_on"), [(1, True), (0, False)])
def test_one_run_goes_on_where_it_stopped(wide, tmp_path, saving_often, up, goes_on):
    with pytest.raises(KeyboardInterrupt):
        evaluate(wide, tmp_path / "out", progress=stop_half_way)
    assert not (tmp_path / "out").exists()
    shares = []
    reply = evaluate(wide, tmp_path / "out", 3, up, progress=lambda a, b: shares.append(a / b))
    assert (shares[0] > 0.5, reply == (wide / "out").read_bytes()) == (goes_on, goes_on)
    assert shares[-1] == 1 and not (tmp_path / "out.finished").exists()


def test_finished_runs_are_kept(here, monkeypatch):
    monkeypatch.setattr(_native.ProgramExecutable, "runs_at_once", lambda *_: 1)
    words, whole, seen = ("evaluate", "add.json", "inputs", "--output", "out"), Server._resumed, []

    def counted(self, own, runs, *rest):
        seen.extend(runs)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return whole(self, own, runs, *rest)

    monkeypatch.setattr(Server, "_resumed", counted)
    assert here(*words).status == 130 and not Path("out").exists()
    assert here(*words).status == 0
    assert len(seen) == 1 + 3 and not Path("out.finished").exists()
    assert Path("out").read_bytes() == Path("results").read_bytes()


@pytest.mark.long
def test_it_goes_on_after_a_kill(wide, tmp_path):
    code = (
        "import os, sys; from orpheus.program import checkpoint, server\n"
        "checkpoint.SAVE_EVERY_S = server._STEP_SECONDS = 0; checkpoint._MAX_SHARE = 1e9\n"
        "server._Tally.show = lambda _, runs: runs > 0.5 and os.kill(os.getpid(), 9)\n"
        "from orpheus.cli import main; main()"
    )
    words = [wide / "wide.json", wide / "in", "--server-key", wide / "s", "--input", "up=1"]
    words = ["program", "evaluate", *words, "--output", tmp_path / "out"]
    assert subprocess.run([sys.executable, "-c", code, *words], check=False).returncode == -9
    again = [sys.executable, ROOT / "app.py", *words]
    first = subprocess.run(again, capture_output=True, text=True, check=True).stderr.split()[1]
    done, total = map(int, first.rstrip(",").split("/"))
    assert 2 * done > total and (tmp_path / "out").read_bytes() == (wide / "out").read_bytes()


def test_a_saved_run_serves_only_if_it_is_whole_and_for_this_job(tmp_path):
    def outcomes(job, *answer):
        own = Checkpoint(tmp_path / "out", job)
        return own.outcomes([SimpleNamespace(digest=b"run")], lambda _: [list(answer)])

    assert outcomes(b"job", b"", b"first") == outcomes(b"job", b"second") == [[b"", b"first"]]
    (saved,) = (tmp_path / "out.finished").iterdir()
    assert outcomes(b"another job", b"third") == [[b"third"]]
    saved.write_bytes(saved.read_bytes()[:-1])
    assert outcomes(b"job", b"fourth") == [[b"fourth"]]


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_the_tasks_of_a_stage_are_independent_and_even(wide, workers):
    own = Server(Compiled.read(wide / "wide.json"), wide / "s")
    function, keys = own.compiled.functions["program"], own._key_sets
    executable, known = function.executable, server._known(function, {"up": 1})
    runs = executable.runs(keys, known, [(wide / "in").read_bytes()])
    wave, counts = _native.ProgramEvaluation(executable, runs, 8 * workers), []
    while not wave.is_finished:
        stage = wave.stage(workers)
        counts.append(len(stage.tasks))
        wave.absorb(stage, [executable.perform(own.native, task, 2) for task in stage.tasks[::-1]])
    assert max(counts) == workers and len(counts) <= 6
    reply = executable.reply(keys, [outcome[0] for outcome in wave.outcomes(own.native)])
    assert reply == (wide / "out").read_bytes()


def test_one_run_survives_the_loss_of_a_worker(wide, tmp_path, dask, monkeypatch):  # noqa: F811
    from distributed import Client as Dask

    alive, submit = [worker for worker in dask[1] if worker.poll() is None], Dask.submit
    tasks = []

    def kill_one(*arguments, **options):
        tasks.append(submit(*arguments, **options))
        if len(tasks) == 2 * len(alive):
            alive[0].kill()
            time.sleep(0.1)
        return tasks[-1]

    monkeypatch.setattr(Dask, "submit", kill_one)
    assert evaluate(wide, tmp_path / "out", scheduler=dask[0]) == (wide / "out").read_bytes()
    assert alive[0].wait(10) == -9
