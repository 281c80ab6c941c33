import csv
import io
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from orpheus.audit import audit
from orpheus.circuit.loader import bundled_patterns
from orpheus.generation import parameter_generation
from orpheus.generation.sweep import sweep
from orpheus.operators.encryption import Encryption
from orpheus.report import sweep as tables
from orpheus.report.plots import plot_sweep

WRITERS = {"t.tex": tables.to_latex, "t.md": tables.to_markdown, "t.csv": tables.to_csv}


@pytest.fixture(scope="module")
def swept():
    return sweep("tfhe-rs", "reference", "cjp", ["2^-40", "2^-128"], [4, 16, 2**14], [128])


def read_back(result, name, folder, edit=lambda text: text):
    (folder / name).write_text(edit(WRITERS[name](result)))
    return audit(folder / name, mend=False)


def test_a_cell_is_the_set_of_its_own_search(swept):
    alone = parameter_generation("tfhe-rs", "reference", "cjp", "2^-128", 16, hints=False)
    assert swept.cells[4].generation.parameters == alone.parameters
    assert "The limiting term is" in swept.cells[5].reason


@pytest.mark.parametrize("name", WRITERS)
def test_the_audit_reads_each_format_back(swept, name, tmp_path):
    result = read_back(swept, name, tmp_path)
    assert result.holds, result.unjudged
    found = [cell for cell in swept.cells if cell.generation]
    assert [each.stated.parameters for each in result.sets] == [
        cell.generation.parameters for cell in found
    ]
    assert [each.stated.claimed_log2_perr for each in result.sets] == [-40, -40, -128, -128]
    assert (tmp_path / name).read_text().count("infeasible: no set fails") == 2


def test_a_table_is_judged_and_not_trusted(swept, tmp_path):
    assert (
        read_back(swept, "t.csv", tmp_path, lambda text: text.replace(",-40,", ",-80,"))
        .sets[0]
        .causes
    )
    more = read_back(swept, "t.csv", tmp_path, lambda text: text.replace(",norm,", ",nrom,"))
    assert [each.name for each in more.unjudged] == ["nrom"] * 4


def test_a_table_that_a_spreadsheet_has_saved(swept, tmp_path):
    def saved(text):
        rows = csv.reader(io.StringIO(text))
        lines = (";".join(f'"{cell.replace(".", ",")}"' for cell in row) for row in rows)
        return "\ufeff" + "\r\n".join(lines)

    assert read_back(swept, "t.csv", tmp_path, saved).holds


@pytest.mark.parametrize("name", WRITERS)
def test_another_pattern_library_and_noise(name, tmp_path):
    result = sweep("orpheus", "reference", "kreyvium", [-64], [2, 4], noise="tuniform", per="block")
    (each,) = read_back(result, name, tmp_path).sets
    assert each.holds and each.stated.per == "block"
    assert each.stated.parameters == result.cells[0].generation.parameters


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_alone_and_inside_a_paper(swept, tmp_path):
    (tmp_path / "t.tex").write_text(tables.to_latex(swept))
    paper = r"\documentclass{article}\begin{document}\input{t}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    for name in ("t", "paper"):
        subprocess.run(["pdflatex", "-halt-on-error", name], cwd=tmp_path, check=True)
        assert (tmp_path / f"{name}.pdf").stat().st_size


@pytest.mark.parametrize(
    ("suffix", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG"), ("svg", b"<?xml")]
)
def test_the_plot(swept, tmp_path, suffix, start):
    plot_sweep(swept, tmp_path / f"plot.{suffix}")
    assert (tmp_path / f"plot.{suffix}").read_bytes().startswith(start)


def test_the_command(orpheus):
    words = "sweep", "tfhe-rs", "reference", "cjp", "--perr", "-40,-64", "--p", 4
    result = orpheus(*words, "--security", "80,tfhe-rs", "--plot", "p.svg", "--format", "json").json
    assert [cell["security"] for cell in result["cells"]] == [80, 80, "tfhe-rs", "tfhe-rs"]
    assert "Failure target" in Path("p.svg").read_text()
    for wrong in (("--p", "4,x"), ("--security", "12"), ("--plot", "p.gif"), ("--arg", "x=1")):
        assert orpheus(*words, *wrong).status == 2
    assert orpheus(*words, "--p", 2**14).status == 1


MINE = bundled_patterns()["clot_manylut"].read_text().replace("clot_", "")
SEVERAL = (
    "sweep",
    "tfhe-rs",
    "reference",
    "cjp,mine.py",
    "--perr",
    40,
    "--choice",
    "keyswitch_bits=32",
)


def test_mine_against_the_baseline(orpheus):
    Path("mine.py").write_text(MINE)
    lists = "--p", "4,4096", "--norm", "1,8", "--arg", "tables=2,4", "--range", "N=512:4096"
    run = orpheus(*SEVERAL, *lists, "--format", "csv", "--plot", "p.svg")
    rows = list(csv.DictReader(run.out.splitlines()))
    cases = [("cjp", "1", ""), ("cjp", "8", "")]
    cases += [("manylut", norm, tables) for norm in "18" for tables in "24"]
    assert [(row["pattern"], row["norm"], row["tables"]) for row in rows] == cases * 2
    alone = parameter_generation(
        *SEVERAL[1:3], "mine.py", 40, 4, arguments={"norm": 8, "tables": 2}, hints=False
    )
    assert int(rows[4]["n"]) == alone.parameters.values["n"]
    assert "manylut, norm = 8.0, tables = 2" in Path("p.svg").read_text()
    Path("t.csv").write_text(run.out)
    audited = audit("t.csv", pattern="mine.py", mend=False)
    assert audited.holds and len(audited.sets) == 6


def test_the_columns(orpheus):
    Path("mine.py").write_text(MINE)
    words = *SEVERAL, "--p", 4, "--range", "N=1024"
    run = orpheus(*words, "--columns", "pattern,pbs_level,transforms,keys_MB", "--format", "csv")
    assert run.out.splitlines()[0] == "pattern,l_pbs,transforms,keys MB"
    assert orpheus(*words, "--format", "latex").out.count("&") == 3 * 8
    for wrong, remedy in [
        (("--columns", "pattern,colour"), "ciphertext bytes"),
        (("--columns", "measured_ms"), "--retest"),
        (("--arg", "colour=1,2"), "tables"),
        (("--range", "colour=1"), "pbs_level"),
        (("--norm", "1,x"), "norm = 'x'"),
    ]:
        run = orpheus(*words, *wrong)
        assert (run.status, run.out) == (2, "") and remedy in run.err


def test_the_measured_columns(orpheus, monkeypatch):
    words = "sweep", "paper", "any", "linear", "--perr", 20, "--p", 4096, "--retest", "--seed", 1
    (row,) = csv.DictReader(orpheus(*words, "--format", "csv").out.splitlines())
    assert row["retest"] == "passed" and "time ms" not in row
    assert float(row["measured log2 perr"]) == pytest.approx(float(row["log2 perr"]), abs=1.5)
    monkeypatch.setattr(Encryption, "added_noise", lambda self: {"fresh": self.key.variance / 2})
    failed = orpheus(*words)
    assert failed.status == 1 and "FAILED" in failed.out


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("packages", ["", r"\usepackage{graphicx}"])
def test_a_comparison_fits_a_page(tmp_path, packages):
    arguments = {"norm": [1, 2]}
    result = sweep("tfhe-rs", "reference", ["cjp", "mhwwz_fdfb"], [40], [4], arguments=arguments)
    (tmp_path / "t.tex").write_text(tables.to_latex(replace(result, retest_refusals=[])))
    paper = rf"\documentclass{{article}}{packages}\begin{{document}}\input{{t}}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True)
    assert "Overfull" not in (tmp_path / "paper.log").read_text()
