"""OpenFHE's Python package, in an interpreter of its own: its wheel needs Python 3.10."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from orpheus.errors import InputError, MeasurementError
from orpheus.trace.program import private_folder

#: Its JSON files are no official format, and its steps change between releases.
VERSION = "1.6.1"
PYTHON_VARIABLE = "ORPHEUS_OPENFHE_PYTHON"
_REMEDY = (
    f"run `make openfhe` in the checkout, or install openfhe=={VERSION}.* under Python 3.10 and "
    f"name that Python in {PYTHON_VARIABLE}"
)


def interpreter() -> str:
    """The one that the user names, else the one that `make openfhe` made, else Python 3.10."""
    own = Path(sys.prefix, "openfhe", "bin", "python")
    name = os.environ.get(PYTHON_VARIABLE) or (str(own) if own.exists() else "python3.10")
    if (found := shutil.which(name)) is None:
        raise InputError(f"running OpenFHE needs {name}, which is not there: {_REMEDY}")
    return _with_the_right_version(str(Path(found).absolute()))


def ask(job: str, **arguments: Any) -> Any:
    """The answer of one of the worker's functions."""
    return _run(interpreter(), job, arguments)


@cache
def _with_the_right_version(python: str) -> str:
    try:
        found = _run(python, "version", {})
    except MeasurementError as error:
        raise InputError(f"{error}. To fix that, {_REMEDY}") from error
    if not f"{found}.".startswith(f"{VERSION}."):
        raise InputError(f"{python} has OpenFHE {found}, and ORPHEUS knows {VERSION}: {_REMEDY}")
    return python


def _run(python: str, job: str, arguments: dict[str, Any]) -> Any:
    with private_folder() as folder:
        done = subprocess.run(
            [python, "-B", str(Path(__file__).with_name("worker.py"))],
            input=json.dumps({"job": job, "arguments": arguments}),
            capture_output=True,
            text=True,
            errors="replace",
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            check=False,
        )
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2][-300:] or f"exit status {done.returncode}"
        raise MeasurementError(f"OpenFHE failed under {python}: {last}")
    return json.loads(done.stdout)
