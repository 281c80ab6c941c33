"""Installs ORPHEUS into a new environment, and follows the README there, in an empty folder.

python tests/check_install.py WHEEL | SDIST | git+file://CHECKOUT
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from manual import ROOT, follow

TOP_LEVEL = """
from importlib.metadata import files
print(*sorted({file.parts[0] for file in files("orpheus-fhe")}))
"""
#: The README without its `make`, on fewer sets, and with the quickest shipped AES set.
QUICKER = {
    r"(?m)^make .*": "",
    r"data_generation .*": r"\g<0> --max_n_sets 8 --range N=1024:4096 --range k=1",
    r"--retest .*": r"\g<0> --runners-up 0 --n_tests 32 --seed 1",
    r"--parameters \S+": "--parameters aes-cbs-40",
}


def check(source, folder):
    venv.create(folder / "venv", with_pip=True)
    programs, work = folder / "venv" / "bin", folder / "work"
    work.mkdir()
    # The checkout's own interpreter and modules must play no part.
    environment = {n: v for n, v in os.environ.items() if n not in ("PYTHONPATH", "PYO3_PYTHON")}
    environment["PATH"] = f"{programs}{os.pathsep}{environment['PATH']}"

    def output(program, *words):
        command = [programs / program, *words]
        return subprocess.check_output(command, cwd=work, env=environment, text=True)

    # An older pip takes no extra beside a git+file URL, so that is asked for afterwards.
    for wanted in (source, "orpheus-fhe[netlists]"):
        output("pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile", wanted)
    # `..` leads to the command itself, in `bin`.
    top = {name for name in output("python", "-c", TOP_LEVEL).split() if ".dist-info" not in name}
    assert top == {"..", "orpheus"}, top
    package = Path(output("python", "-c", "import orpheus; print(orpheus.__file__)").strip()).parent
    assert package.is_relative_to(folder), package
    assert (package / "py.typed").is_file() and (package / "_native.pyi").is_file()
    assert list(package.parent.glob("orpheus_fhe-*.dist-info/licenses/LICENSE"))
    assert output("orpheus", "--version").startswith("orpheus ")

    printed = follow(ROOT / "README.md", work, QUICKER, environment)
    assert "its claims hold" in printed and "distance=193" in printed, printed
    emitted = json.loads(output("orpheus", "audit", "parameters.rs", "--format=json"))
    assert emitted["log2_perr"] <= -128 <= 128 <= emitted["security_bits"]
    # Each of these needs a part of what is bundled.
    shutil.copy(ROOT / "examples/programs/compare.v", work)
    for line in (
        "audit kreyvium-128",
        "audit STD128Q --ignore quantum",
        "audit PARAM_MESSAGE_2_CARRY_2_KS_PBS --tfhe-version 0.10",
        "parameter_generation openfhe reference ginx 2^-40 2 --runners-up 0",
        "program compile trivium --arg=warm_up=80 --output=t.json",
        "program compile compare.v --output=compare.json",
    ):
        assert output("orpheus", *line.split())
    assert (work / "data").read_text() == "Hello, Eurydice."


if __name__ == "__main__":
    (given,) = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        check(given if "://" in given else Path(given).resolve(), Path(name).resolve())
    print(f"{given} installs, and the README's commands work")
