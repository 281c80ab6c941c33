"""The example service, outside the workspace, with ORPHEUS from a git URL: its last commit."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual import ROOT

from orpheus.trace import read_trace

BANK = ROOT / "examples/bank"
#: PyO3 asks for these, and with other features under its macros, tfhe-rs would be compiled again.
AS_IN_THE_WORKSPACE = """
[build-dependencies]
syn = { version = "2", features = ["extra-traits", "visit-mut"] }
"""


@pytest.mark.long
@pytest.mark.skipif(
    not (ROOT / ".git").exists() or (ROOT / ".git/shallow").exists(),
    reason="needs a git clone with its history, which cargo can fetch from",
)
def test_it_is_watched_retuned_and_accelerated(tmp_path):
    (tmp_path / "Cargo.toml").write_text((BANK / "Cargo.toml").read_text() + AS_IN_THE_WORKSPACE)
    (tmp_path / "build.rs").write_text("fn main() {}")
    shutil.copytree(BANK / "src", tmp_path / "src")
    (tmp_path / "src/keys.rs").write_text("pub fn orpheus_config() -> tfhe::Config { panic!() }")
    # The workspace's versions, folder and flags, so that its build of tfhe-rs serves here too.
    shutil.copy(ROOT / "Cargo.lock", tmp_path)
    settings = {
        "CARGO_TARGET_DIR": str(ROOT / "target"),
        "CARGO_PROFILE_RELEASE_LTO": "false",
        "RUSTFLAGS": "",
    }
    settings["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        [BANK / "tour.sh"], cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    # The accounts were encrypted and computed on under the old keys. Three transfers lack funds.
    assert re.findall(r"account \d: (\d+)", done.stdout) == ["450", "800", "20"]

    report = read_trace(tmp_path / "state/run.trace")
    profile, (before_rotation,) = report.profile, report.probes
    assert (profile.library, profile.wrong, report.has_problem) == ("orpheus", 0, False)
    assert profile.parameters.values["n"] < 918 and before_rotation.predicted.log2_perr <= -128
    assert before_rotation.sigma == pytest.approx(before_rotation.predicted.sigma, rel=0.15)
    lines = (BANK / "src/main.rs").read_text().splitlines()
    places = [each.site.calls[0].line.rpartition(":") for each in profile.call_sites]
    assert {file for file, _, _ in places} == {"src/main.rs"}
    assert {lines[int(number) - 1].split()[1] for _, _, number in places} == {
        "suffices",
        "moved",
        "-=",
        "+=",
    }
