"""An emitted configuration against tfhe-rs's stock one, on tfhe-rs's own security curve.

    python benchmarks/configuration.py [MACHINE]

It compiles `configuration.rs` beside the emitted constants. The two take turns on all cores.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from orpheus.generation.configuration import configuration
from orpheus.libraries.tfhe_formats.configuration import configuration_to_rust

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 21
NATIVE = "target-cpu=native"


def compiled(main: Path) -> Path:
    """Against the workspace's tuned build of tfhe-rs."""
    build = ["env", f"RUSTFLAGS=-C {NATIVE}", "cargo", "build", "--profile=tuned", "--locked"]
    build += ["--package=orpheus-binding", "--lib", "--message-format=json"]
    messages = map(json.loads, subprocess.check_output(build, cwd=ROOT).splitlines())
    files = (m["filenames"] for m in messages if m.get("target", {}).get("name") == "tfhe")
    tfhe = next(Path(name) for names in files for name in names if name.endswith(".rlib"))
    flags = [
        "--edition=2024",
        "-Copt-level=3",
        "-Clto=fat",
        f"-C{NATIVE}",
        f"-Ldependency={tfhe.parent}",
    ]
    program = main.with_suffix("")
    subprocess.run(["rustc", *flags, f"--extern=tfhe={tfhe}", "-o", program, main], check=True)
    return program


def main(machine: str = "reference") -> None:
    found = configuration(
        "tfhe-rs", machine, "2^-128", public_key=True, compression=True, security="tfhe-rs"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "parameters.rs").write_text(configuration_to_rust(found.parameters))
        source = shutil.copy(Path(__file__).with_suffix(".rs"), Path(folder, "main.rs"))
        printed = subprocess.check_output([compiled(Path(source)), str(ROUNDS)], text=True)
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for who, name, value in map(str.split, printed.splitlines()):
        figures[name][who].append(float(value))
    steps = [each for name, each in figures.items() if name.startswith("seconds")]
    for who in ("stock", "orpheus"):
        figures["seconds_in_all"][who] = [*map(sum, zip(*(s[who] for s in steps), strict=True))]
    print("| Figure | Stock | Emitted | Stock over emitted |\n|---|---|---|---|")
    for name, each in figures.items():
        pairs = zip(each["stock"], each["orpheus"], strict=True)
        ratio = statistics.median(stock / ours for stock, ours in pairs)
        style = ".3f" if name.startswith("seconds") else ",.0f"
        cells = (format(statistics.median(each[who]), style) for who in ("stock", "orpheus"))
        print(f"| {name.replace('_', ' ')} | {' | '.join(cells)} | {ratio:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
