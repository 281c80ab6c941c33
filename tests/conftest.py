import json
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from orpheus import _native
from orpheus.cli import main

# A plan chosen by benchmark would redraw every rotation's noise, whatever the seed.
_native.pin_fft_plans()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def orpheus(capfd, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        sys.stdout.flush()
        return Run(stop.value.code or 0, *capfd.readouterr())

    return run
