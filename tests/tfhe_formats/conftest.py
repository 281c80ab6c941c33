import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def rustc():
    """Compiles one program against the workspace's own build of tfhe-rs."""
    build = subprocess.run(
        ["cargo", "build", "--release", "--workspace", "--message-format=json"],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        check=True,
    )
    libraries = {
        message["target"]["name"]: Path(name)
        for message in map(json.loads, build.stdout.splitlines())
        for name in message.get("filenames", [])
        if name.endswith(".rlib")
    }

    def compile_program(main):
        program = main.with_suffix("")
        externs = [f"--extern={name}={libraries[name]}" for name in ("tfhe", "orpheus_shortint")]
        search = f"-Ldependency={libraries['tfhe'].parent}"
        flags = ["--edition=2024", "-O", "-Dwarnings"]
        subprocess.run(
            ["rustc", *flags, search, *externs, "-o", program, main], cwd=ROOT, check=True
        )
        return program

    return compile_program
