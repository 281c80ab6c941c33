import shutil

import pytest

from orpheus.program import Client, Compiled, Server, compile_program

ADDER = """module add(input [3:0] a, b, output [4:0] s, output zero, output [3:0] same);
  assign s = a + b, zero = 0, same = a;
endmodule"""
TOY = {"perr": "2^-30", "security": 80}


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """A compiled adder with its keys, three runs of inputs, and their results."""
    folder = tmp_path_factory.mktemp("program")
    (folder / "add.v").write_text(ADDER)
    compile_program(folder / "add.v", **TOY).write(folder / "add.json")
    compiled = Compiled.read(folder / "add.json")
    keys = folder / "program-client.key", folder / "program-server.key"
    client = Client.generate(compiled, *keys, insecure_seed=0, **TOY)
    client.encrypt([{"a": a, "b": 15} for a in (0, 1, 9)], folder / "inputs", insecure_seed=1)
    Server(compiled, keys[1]).evaluate(folder / "inputs", folder / "results")
    return folder


@pytest.fixture
def here(made, orpheus, tmp_path):
    """Runs `orpheus program` among copies of those files."""
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    return lambda *words: orpheus("program", *words)
