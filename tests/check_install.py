"""Checks that a wheel works away from the checkout: `python tests/check_wheel.py WHEEL`."""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path


def check(wheel):
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
        top = {name.split("/")[0] for name in archive.namelist()}
        assert {name for name in top if not name.endswith(".dist-info")} == {"orpheus"}, top
        archive.extractall(site := Path(folder, "site"))

        def python(code, *words):
            environment = {**os.environ, "PYTHONPATH": str(site)}
            command = [sys.executable, "-c", code, *words]
            return subprocess.check_output(command, cwd=folder, env=environment, text=True)

        assert python("import orpheus; print(orpheus.__file__)").startswith(str(site))
        words = "parameter_generation tfhe-rs reference cjp 2^-128 16 --format json"
        result = json.loads(python("from orpheus.cli import main; main()", *words.split()))
        assert result["log2_perr"] <= -128
        assert result["security_bits"] >= 128
        python("import orpheus.aes.parameters as p; p.engine_parameters('hippogryph-128', False)")
        tiny = Path(__file__).parent.resolve() / "aes" / "samples" / "tiny-insecure.json"
        python("import sys, orpheus.aes as aes; aes.bench(sys.argv[1], unchecked=True)", str(tiny))
    print(f"{wheel} works outside the checkout")


if __name__ == "__main__":
    check(sys.argv[1])
