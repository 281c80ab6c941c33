"""A user's pattern file: loading it, its mistakes, and `orpheus patterns`."""

from pathlib import Path

import pytest

from orpheus.circuit import load_pattern
from orpheus.circuit.bounds import unbounded_nodes
from orpheus.circuit.loader import bundled_patterns
from orpheus.circuit.outline import explain_pattern
from orpheus.errors import InputError
from orpheus.operators import Encoding, Table
from orpheus.search import Space
from orpheus.search.space import variants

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
        ("x = enc", "secret.dimention; x = enc", 16, "Did you mean `dimension`? It has balanced,"),
        ("x = enc", "Gadget(2, 1).bits; x = enc", 16, "It has base, base_log, digit_variance,"),
        ("operators import *", "operators import add", 2, "add_constant, another,"),
        ("x = enc", "c.key(Key, 'own', secret); x = enc", 16, "must state its size"),
        ('"lwe"', '"a secret"', 15, "letters, digits"),
        ("(c, secret, Enc", "(c, secrt, Enc", 16, "secrt"),
        ("(c, p, norm", "(c, q, norm", 13, "def mine(c, p, ...)"),
        ("norm=1.0", "**options", 13, "naming every argument"),
        ("def mine", "def cjp", 13, "name of a bundled pattern"),
        ("decryption(x, Encoding(p))", "c.probe('end', x)", 13, "nothing bounds the noise"),
        ("decryption(x, Encoding(p))", "c.probe('end', x, 0.25)", 13, "Margin(t)"),
        ("decryption(x, Encoding(p))", "c.loop(x.form, None)", 13, "never closed"),
        ("(x,) = c.apply", "x = c.apply", 18, "tuple"),
        ("def added_noise", "def add_noise", 6, "did you mean `added_noise`"),
        ("decryption(x, Encoding(p))", "decryption(x + x, Encoding(p))", 18, "weighted_sum"),
        (
            "decryption(x, Encoding(p))",
            "dot_product(x, [1, 2])",
            18,
            "dot_product(x: Wire, norm: float,",
        ),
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


@pytest.mark.parametrize(
    ("function", "complaint"), [("m / 2", "integers"), ("[1, 0][m]", "out of range")]
)
def test_a_mistake_in_a_table_has_its_line_too(tmp_path, function, complaint):
    table = f"TABLE = Table(Encoding(4), Encoding(4), lambda m: {function})\n"
    (tmp_path / "mine.py").write_text(f"{SOURCE}{table}TABLE.accumulator(256, 'centered')\n")
    with pytest.raises(InputError, match=f"mine.py, line 19: .*{complaint}"):
        load_pattern(tmp_path / "mine.py")


@pytest.mark.parametrize("function", [lambda m: m or 3, lambda m: [3, 1, 2, 3][m]])
def test_a_table_may_be_written_for_one_message(function):
    encoding = Encoding(4)
    found = Table(encoding, encoding, function).look_up(encoding.plaintexts)
    assert encoding.decode(found).tolist() == [3, 1, 2, 3]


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


def test_noise_that_nothing_bounds_is_never_passed_in_silence(orpheus):
    source = (Path(__file__).parents[2] / "examples/one_lookup.py").read_text()
    Path("open.py").write_text(source.replace("    decryption(x, encoding)\n", ""))
    search = "parameter_generation", "tfhe-rs", "reference", "open.py", 40, 4
    refused = orpheus(*search)
    assert refused.status == 2
    assert "`blind_rotation` reaches no decryption" in refused.err
    # With the gadget given, the set is the user's own choice.
    given = orpheus(*search, "--range", "pbs_base_log=23", "--output", "open.json")
    assert given.status == 0
    assert "warning: the noise of `blind_rotation` reaches no decryption" in given.err
    audited = orpheus("audit", "open.json", "--pattern", "open.py")
    assert (audited.status, "--ignore blind_rotation" in audited.err) == (2, True)


@pytest.mark.parametrize("name", bundled_patterns())
def test_a_bundled_pattern_bounds_all_of_its_noise(name):
    for variant in variants(load_pattern(name), explain_pattern(name).arguments, Space()):
        assert not unbounded_nodes(variant.outline)


def test_a_variant_is_explained(orpheus):
    assert "lwe_N" in orpheus("patterns", "hippogryph", "--choice", "keyswitch=ring").out
    assert "q = 2^32" not in orpheus("patterns", "cjp", "--choice", "keyswitch_bits=64").out
    assert orpheus("patterns", "cjp", "--choice", "colour=red").status == 2


def test_a_retest_reports_the_failures_of_noise_that_is_not_declared(orpheus):
    source = (Path(__file__).parents[2] / "examples/new_operator.py").read_text()
    silent = source.replace("* 4.0**-self.bits / 12", "* 0").replace(
        '"compression", s', '"vector_pass", s'
    )
    Path("silent.py").write_text(silent)
    words = "parameter_generation tfhe-rs reference silent.py 40 16 --arg bits=6 --retest --seed 1"
    run = orpheus(*words.split(), "--format", "json")
    measured = run.json["measured"]
    assert run.status == 1
    assert 2 ** measured["log2_perr"] == pytest.approx(
        measured["wrong_decryptions"] / measured["decryptions"]
    )
