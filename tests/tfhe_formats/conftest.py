import subprocess

import pytest
from executables import ROOT, rust_library


@pytest.fixture(scope="session")
def rustc():
    """Compiles one program against the workspace's own build of tfhe-rs."""
    libraries = {name: rust_library(name) for name in ("tfhe", "orpheus_shortint")}

    def compile_program(main):
        program = main.with_suffix("")
        externs = [f"--extern={name}={path}" for name, path in libraries.items()]
        search = f"-Ldependency={libraries['tfhe'].parent}"
        flags = ["--edition=2024", "-O", "-Dwarnings"]
        subprocess.run(
            ["rustc", *flags, search, *externs, "-o", program, main], cwd=ROOT, check=True
        )
        return program

    return compile_program
