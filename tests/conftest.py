import json
import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from orpheus import _native
from orpheus.cli import main
from orpheus.machines.fingerprint import DESCRIPTION_VARIABLE

# No test may depend on the CPU, so the suite and its subprocesses run as a machine that no model
# was measured on. Set the variable to run them as any other, such as `reference`.
os.environ.setdefault(DESCRIPTION_VARIABLE, "Test CPU; L1 48K L2 1280K; sse2 avx avx2 fma avx512f")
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
