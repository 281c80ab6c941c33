"""A user's pattern file: loading it, its mistakes, and `orpheus patterns`."""

from pathlib import Path

import pytest

from orpheus.circuit import load_pattern
from orpheus.circuit.loader import bundled_patterns
from orpheus.errors import InputError

SOURCE = """\
from orpheus.circuit import *
from orpheus.operators import *
from orpheus.parameters import *

class Step(Operator):
    def added_noise(self):
        return {"own": 2.0**-30}
    def work(self):
        return [Work("step", 100)]
    def run(self, bench, batch):
        with bench.clock(): return [batch]

@pattern
def mine(c, p, norm=1.0):
    secret = c.lwe_secret("lwe")
    x = encryption(c, secret, Encoding(p))
    (x,) = c.apply(Step(), x, name="step")
    decryption(x, Encoding(p))
"""


@pytest.mark.parametrize(
    ("right", "wrong", "line", "complaint"),
    [
        ("norm=1.0):", "norm=1.0)", 14, "expected ':'"),
        ("from orpheus.parameters", "from orpheus.missing", 3, "No module named"),
        ("from orpheus.parameters import *", "raise SystemExit", 3, "SystemExit"),
        ("c.lwe_secret(", "c.lwe_secrets(", 15, "has no attribute"),
        ('"lwe"', '"a secret"', 15, "letters, digits"),
        ("(c, secret, Enc", "(c, secrt, Enc", 16, "secrt"),
        ("(c, p, norm", "(c, q, norm", 13, "def mine(c, p, ...)"),
        ("norm=1.0", "**options", 13, "naming every argument"),
        ("def mine", "def cjp", 13, "name of a bundled pattern"),
        ("decryption(x, Encoding(p))", "c.probe('end', x)", 13, "nothing bounds the noise"),
        ("decryption(x, Encoding(p))", "c.probe('end', x, 0.25)", 13, "Margin(t)"),
        ("decryption(x, Encoding(p))", "c.loop(x.form, None)", 13, "never closed"),
        ("(x,) = c.apply", "x = c.apply", 18, "tuple"),
        ('{"own": 2.0**-30}', "2.0**-30", 6, "dictionary"),
        ("2.0**-30", "-1.0", 6, "0 or more"),
        ("2.0**-30", "1 / 0", 7, "ZeroDivisionError"),
        ('[Work("step", 100)]', 'Work("step", 100)', 8, "list of Work"),
        ("with bench.clock(): ", "", 10, "bench.clock()"),
        ("return [batch]", "return batch", 10, "list of Batch"),
        ("return [batch]", "return [batch.rows]", 11, "has no attribute"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_line(orpheus, right, wrong, line, complaint):
    Path("mine.py").write_text(SOURCE.replace(right, wrong))
    run = orpheus("data_generation", "tfhe-rs", "here", "mine.py", 4, "--max_n_sets", 1)
    assert run.status == 2
    assert f"orpheus: mine.py, line {line}: " in run.err
    assert complaint in run.err


@pytest.mark.parametrize(("function", "complaint"), [("m / 2", "integers"), ("m or 1", "np.where")])
def test_a_mistake_in_a_table_has_its_line_too(tmp_path, function, complaint):
    table = f"TABLE = Table(Encoding(4), Encoding(4), lambda m: {function})\n"
    (tmp_path / "mine.py").write_text(f"{SOURCE}{table}TABLE.accumulator(256, 'centered')\n")
    with pytest.raises(InputError, match=f"mine.py, line 19: .*{complaint}"):
        load_pattern(tmp_path / "mine.py")


def test_an_if_on_a_searched_variable_is_explained(orpheus):
    Path("mine.py").write_text(SOURCE + "    if secret.dimension > 9999: pass\n")
    assert orpheus("data_generation", "tfhe-rs", "m", "mine.py", 4, "--max_n_sets", 6).status == 0
    assert orpheus("training_cost_model", "tfhe-rs", "m", "mine.py").status == 0
    run = orpheus("parameter_generation", "tfhe-rs", "m", "mine.py", 40, 4)
    assert run.status == 2
    assert "mine.py, line 19: this is an array" in run.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_anywhere_in_any_usual_way_loads_and_leaves_no_cache(tmp_path, encoding):
    path = tmp_path / "my folder" / "my pattern.v2.py"
    path.parent.mkdir()
    path.write_text(f"# σ\n{SOURCE}", encoding=encoding, newline="\r\n")
    assert load_pattern(path).name == "mine"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("source", "complaint"), [("", "not 0"), (None, "cannot read")])
def test_a_file_without_a_pattern_is_refused(tmp_path, source, complaint):
    if source is not None:
        (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=complaint):
        load_pattern(tmp_path / "mine.py")


def test_a_bundled_pattern_may_be_given_by_path():
    assert load_pattern(bundled_patterns()["cjp"]) is load_pattern("cjp")


def test_every_bundled_pattern_is_listed_and_explained(orpheus):
    listed = orpheus("patterns", "--format", "json").json["patterns"]
    assert listed.keys() == bundled_patterns().keys()
    for name, summary in listed.items():
        run = orpheus("patterns", name)
        assert (run.status, bool(summary)) == (0, True), run.err
        assert "Probes" in run.out


def test_a_user_s_pattern_is_explained_and_what_it_prints_stays_out_of_the_json(orpheus):
    Path("mine.py").write_text(SOURCE + "    print('traced')\nprint('loaded')\n")
    outline = orpheus("patterns", "mine.py", "--p", 4, "--format", "json").json
    assert outline["steps"][1] == {
        "name": "step",
        "repeat": 1,
        "noise": ["own"],
        "subroutines": ["step"],
    }
    assert outline["probes"][0]["bound"] == "fails past 1/16 of the torus"
    assert list(outline["variables"]) == ["n"]
