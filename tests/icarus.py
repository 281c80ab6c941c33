"""Icarus Verilog, as the oracle of the netlist readers. Nothing here comes from ORPHEUS."""

import os
import shutil
import subprocess
from typing import NamedTuple

import pytest

#: CI names the compiler, so that a missing one fails there and is not skipped.
VARIABLE = "ORPHEUS_IVERILOG"
IVERILOG = os.environ.get(VARIABLE, "iverilog")
needs_icarus = pytest.mark.skipif(
    VARIABLE not in os.environ and not shutil.which(IVERILOG),
    reason="needs Icarus Verilog: install the package `iverilog`",
)


class Pin(NamedTuple):
    name: str
    width: int
    signed: bool = False

    def draw(self, random):
        value = random.choice([0, -1, *(random.getrandbits(self.width) for _ in range(6))])
        return self.read(f"{value % 2**self.width:0{self.width}b}")

    def literal(self, value):
        return f"{self.width}'d{value % 2**self.width}"

    def read(self, digits):
        """An x is 0."""
        digits = digits.replace("x", "0")
        return int(digits, 2) - (self.signed and digits[0] == "1") * 2**self.width


def simulate(folder, text, inputs, outputs, values, idle_clock=None):
    """Each output of the module `top` in every cycle, read before the edge of `clk`.

    Inputs whose names start with `reset` change just after the others, and all at once.
    """
    ports = [f".{pin.name}({pin.name})" for pin in (*inputs, *outputs)]
    lines = [
        "module bench;",
        f"reg clk = {idle_clock or 0};",
        *(f"reg [{pin.width - 1}:0] {pin.name};" for pin in inputs),
        *(f"wire [{pin.width - 1}:0] {pin.name};" for pin in outputs),
        f"top under_test({', '.join(ports + ['.clk(clk)'] * (idle_clock is not None))});",
        "initial begin",
    ]
    for cycle in range(len(values[inputs[0].name])):
        for is_reset in (False, True):
            pins = [pin for pin in inputs if pin.name.startswith("reset") == is_reset]
            lines += [
                "#1;",
                *(f"{pin.name} = {pin.literal(values[pin.name][cycle])};" for pin in pins),
            ]
        shown = ", ".join(pin.name for pin in outputs)
        lines.append(f'#1 $display("cycle{" %b" * len(outputs)}", {shown});')
        lines.append("clk = !clk; #1 clk = !clk;")
    (folder / "bench.sv").write_text("\n".join((text, *lines, "end", "endmodule", "")))
    command = [IVERILOG, "-g2012", "-gstrict-expr-width", "-o", "bench", "bench.sv"]
    build = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert build.returncode == 0, build.stderr
    # The compiled file starts with the path of the simulator that runs it.
    log = subprocess.check_output([folder / "bench"], text=True, timeout=60)
    rows = [line.split()[1:] for line in log.splitlines() if line.startswith("cycle ")]
    return {pin.name: [pin.read(row[at]) for row in rows] for at, pin in enumerate(outputs)}
