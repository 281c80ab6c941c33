"""A real Dask scheduler and workers, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from itertools import pairwise

import pandas as pd
import pytest
from distributed import Client
from manual import ROOT
from security.test_estimator import INSTANCE, fake  # noqa: F401
from toy_sets import cjp_set

from orpheus.machines import cluster
from orpheus.machines.fleet import open_fleet
from orpheus.measure.data_generation import data_generation
from orpheus.measure.retest import retest
from orpheus.search import Space
from orpheus.security import live, security_table
from orpheus.security.grid import table_instances

SMALL = Space({"N": (512, 512), "k": (2, 2), "pbs_level": (1, 1), "keyswitch_bits": (32, 32)})
OWN_PATTERN = """
from orpheus.circuit import load_pattern, pattern

class Norm:
    value = 2.0

@pattern
def own(c, p):
    load_pattern("cjp").declare(c, p, Norm.value)
"""
pytestmark = pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2,
    reason="a second kind of machine is made by confining a worker to one of several cores",
)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The scheduler's address and its workers: two of one kind, and one on a single core."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address, folder = f"tcp://127.0.0.1:{port}", tmp_path_factory.mktemp("dask")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(module, *words, **options):
        command = [sys.executable, "-m", f"distributed.cli.{module}", *local, *words]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, **options)

    def start_worker(**options):
        return start("dask_worker", address, "--nthreads", "2", "--no-nanny", **options)

    one_core = {min(os.sched_getaffinity(0))}
    scheduler = start("dask_scheduler", "--port", str(port))
    workers = [start_worker() for _ in range(2)]
    workers.append(start_worker(preexec_fn=lambda: os.sched_setaffinity(0, one_core)))
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(3, timeout=120)
        yield address, workers
    finally:
        for process in (scheduler, *workers):
            process.kill()
            process.wait()


def test_timings_never_overlap_on_a_host_and_other_tasks_do(dask):
    def span():
        start = time.time()
        time.sleep(0.3)
        return start, time.time()

    with open_fleet(dask[0]) as fleet:
        for alone in (True, False):
            tasks = ((index, span) for index in range(4))
            spans = sorted(outcome for _, outcome in fleet.run({None: tasks}, alone=alone))
            assert len(spans) == 4
            assert all(first[1] <= second[0] for first, second in pairwise(spans)) == alone


def test_a_retest(dask):
    result = retest(cjp_set(), -20, n_tests=32, seed=0, scheduler=dask[0])
    assert (result.passed, result.evidence.decryptions) == (True, 32)


def test_the_security_table(dask, fake, orpheus, tmp_path, monkeypatch):  # noqa: F811
    two_rows = [each for each in table_instances() if each.noise_gap in (17, 20)]
    monkeypatch.setattr(live, "table_instances", lambda secret: two_rows)
    assert orpheus("security_table", "--scheduler", dask[0]).status == 0
    points = pd.read_csv("datasets/security/points.csv")
    assert len(points) == 4 * len(two_rows)
    assert not points.duplicated(["n", "log2_sigma", "attack"]).any()
    # The stand-in for the estimator leaves a log wherever it runs.
    assert not (tmp_path / "calls.log").exists()
    monkeypatch.setenv("ORPHEUS_SECURITY_TABLES", "models")
    assert security_table().security(INSTANCE).bits == pytest.approx(800 / 0.297 / 20.8, abs=0.1)


@pytest.mark.long
def test_a_mixed_fleet_gives_each_kind_a_model_though_a_worker_is_killed(
    dask, orpheus, tmp_path, monkeypatch
):
    address, workers = dask
    (tmp_path / "own.py").write_text(OWN_PATTERN)
    outcome, killed = cluster.Cluster._outcome, []

    def kill_a_busy_worker(future, task, is_lost):
        if task.label[1] == 1 and task.kind.threads > 1 and not killed and not future.done():
            pid = future.client.run(os.getpid, workers=[task.worker])[task.worker]
            killed.extend(worker.kill() or task for worker in workers if worker.pid == pid)
        return outcome(future, task, is_lost)

    monkeypatch.setattr(cluster.Cluster, "_outcome", staticmethod(kill_a_busy_worker))
    options = {"max_n_sets": 5, "n_tests": 1, "space": SMALL, "scheduler": address}
    result = data_generation("tfhe-rs", "fleet", "own.py", 4, **options)
    assert killed[0].attempts == 2
    results = [result, *result.other_kinds]
    assert len({each.fingerprint.threads for each in results}) == 2
    for each in results:
        table = pd.read_csv(each.path)
        assert sorted(table["sample"]) == [0, 1, 2, 3, 4]
        assert set(table["machine.threads"]) == {each.fingerprint.threads}
        # Other tests may have kept the machine busy, which training would notice.
        table.assign(reference_ms=1).to_csv(each.path, index=False)
        assert orpheus("training_cost_model", "tfhe-rs", each.machine, "own.py").status == 0
    assert data_generation("tfhe-rs", "fleet", "own.py", 4, **options).measured == 0


def test_no_scheduler_at_the_address(orpheus, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_LIMIT_S", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        run = orpheus("data_generation", "tfhe-rs", "fleet", "cjp", 4, "--scheduler", address)
    assert run.status == 2
    assert "no Dask scheduler answers" in run.err


def test_a_scheduler_that_closes_mid_run(dask, tmp_path):
    """Last, as it ends the cluster."""
    words = ["data_generation", "tfhe-rs", "box", "cjp", "4", "--range", "N=512", "--n_tests", "1"]
    command = [sys.executable, ROOT / "app.py", *words, "--scheduler", dask[0]]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert any("measuring: 1/" in line for line in process.stderr)
        with Client(dask[0], set_as_default=False) as client:
            os.kill(client.run_on_scheduler(os.getpid), signal.SIGTERM)
        said = process.stderr.read()
    assert (process.returncode, "Traceback" in said) == (1, False)
    assert "lost the scheduler" in said
    assert any(len(pd.read_csv(path)) for path in tmp_path.rglob("*.csv"))
