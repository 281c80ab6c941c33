"""What the grammars must get right, and what their recovery from errors must not hide."""

import subprocess
import sys

import pytest

from orpheus.errors import InputError

FIELDS = {
    **{"n": 841, "k": 1, "N": 2048, "sigma_lwe": 3.15e-6, "sigma_glwe": 2.845e-15, "p": 16},
    **{"norm": 5, "pbs_base_log": 22, "pbs_level": 1, "ks_base_log": 3, "ks_level": 5},
}


def each(form, between="\n"):
    return between.join(form.format(*pair) for pair in FIELDS.items())


FORMS = {
    "prose.py": f"Here's our set:\n{each('{} = {}')}\nThat's it.",
    "prose.c": f"Here's our set;\n{each('const double {} = {};')}\nThat's it.",
    "macro.rs": f"lazy_static! {{\n{each('static ref {}: f64 = {};')}\n}}",
    "bounds.rs": f"fn f<C: Container<Element = u64>>(c: C) {{ {each('let {} = {};')} }}",
    "defines.h": each("#define {} /* by hand */ ({}) // checked"),
    "exported.hpp": f"struct EXPORTED Set {{ {each('double {0};')} }};\n"
    f"Set mine = {{{each('{1}', ', ')}}};",
    "index.cpp": each("const int {} = {};") + "\nvoid f() { table[n - 1] = 0; }",
    "ring.sage": "R.<x> = ZZ[]\n" + each("{} = {}").replace("841", "2^10 - 183"),
    "group.go": f"const (\n{each('{} = {}')}\n)",
    "quoted.md": f"Ours:\n\n> ```toml\n{each('> {} = {}')}\n> ```",
    "escaped.md": f"| note | {each('{0}', ' | ')} |\n|---|\n| a \\| b | {each('{1}', ' | ')} |",
    "broken.tex": rf"note & {each('{0}', ' & ')} \\ \makecell{{a \\ b}} & {each('{1}', ' & ')} \\",
}


@pytest.mark.parametrize("name", FORMS)
def test_each_construct_gives_one_answer(audited, name):
    result = audited(name, FORMS[name], key_order="big")
    assert (len(result.sets), result.holds) == (1, True)
    assert result.security_bits == pytest.approx(132.2, abs=0.1)
    assert result.log2_perr == pytest.approx(-66.8, abs=0.05)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("split.rs", each("const {}: f64 = {};").replace("841", "841 0")),
        ("split.py", each("{} = {}").replace("841", "841 $ 2")),
        ("split.go", each("const {} = {}").replace("841", "841 0")),
        ("split.c", each("#define {} {}").replace("841", "841 /* less */ 300")),
        ("open.py", each("{} = {}") + '\nlwe_secret = "ternary\n'),
        ("else.c", f"void f() {{ {each('double {} = {};')} if (safe) g(); else n = 900; }}"),
    ],
)
def test_a_damaged_or_conditional_value_never_passes(audited, name, text):
    try:
        assert not audited(name, text, key_order="big").holds
    except InputError as refusal:
        assert name in str(refusal)


def test_importing_the_audit_imports_no_parser():
    code = "import sys, orpheus.audit; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tree_sitter", "pylatexenc", "markdown_it", "pygments.lexers"} & {*loaded}


def test_a_file_that_would_take_quadratic_time_is_refused(audited):
    with pytest.raises(InputError, match="too many comments"):
        audited("open.go", "/* " * 5000)


@pytest.mark.parametrize("opener", ["{", "$", r"\textbf{"])
def test_an_open_group_does_not_hide_the_next_row(audited, opener):
    row = each("{1}", " & ")
    rows = [
        f"{each('{0}', ' & ')} & note",
        f"{row} & {opener}a",
        row.replace("841", "500") + " & b",
    ]
    try:
        assert not audited("rows.tex", " \\\\\n".join(rows), key_order="big").holds
    except InputError as refusal:
        assert "cells under" in str(refusal)
