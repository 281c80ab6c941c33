"""A set in any language, construct or file type is read, or else reported."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orpheus.audit import audit
from orpheus.errors import InputError
from orpheus.libraries.tfhe_formats import shipped_set

#: It has 112.5 bits, and fails at 2^-68.2.
FIELDS = {
    **{"lwe_dimension": 700, "glwe_dimension": 1, "polynomial_size": 2048},
    **{"lwe_std": 4e-6, "glwe_std": 2.9e-15, "pbs_base_log": 22, "pbs_level": 1},
    **{"ks_base_log": 3, "ks_level": 5, "plaintext_modulus": 16},
}
STOCK = {
    "Cargo.toml": '[package]\nname = "app"\n[dependencies]\ntfhe = "1.8.2"',
    "src/main.rs": "fn main() { generate_keys(ConfigBuilder::default().build()); }",
}


def each(form, between="\n"):
    """`form` for each field, with its name as `s`nake, `c`amel, `P`ascal or `U`pper case."""
    rows = []
    for name, value in FIELDS.items():
        pascal, kind = name.title().replace("_", ""), "double" if value < 1 else "int"
        names = {"s": name, "c": name[0] + pascal[1:], "P": pascal, "U": name.upper()}
        rows.append(form.format(v=value, t=kind, T=kind.title(), d=name.replace("_", "-"), **names))
    return between.join(rows)


VALUES = each("{v}", ", ")
FORMS = {
    "Settings.java": f"public final class Settings {{\n{each('static final {t} {U} = {v};')}\n"
    "static int sum() { int n = 10; for (int k = 0; k < n; k++) {} return n; } }",
    "Builder.java": f"class A {{ Params p = Params.builder()\n{each('.{c}({v})')}\n.build(); }}",
    "Record.java": f"record Params({each('{t} {c}', ', ')}) {{\n"
    f"static final Params MINE = new Params({VALUES}); }}",
    "Setters.kt": f"fun main() {{\nval p = Params()\n{each('p.set{P}({v})')}\n}}",
    "Data.kt": f"data class Params({each('val {c}: {T} = {v}', ', ')})".replace("2048", "1 shl 11"),
    "Settings.cs": f"var set = new Settings {{ {each('{P} = {v}', ', ')} }};",
    "settings.ts": f"interface P {{ {each('{c}: number;')} }}\n"
    f"export const mine: P = {{\n{each('{c}: {v},')}\n}};".replace("2048", "2 ** 11"),
    "nested.js": """module.exports = { // Ours.
        lwe: { dimension: 700, stdDev: 4e-6 }, glwe: { k: 1, N: 2048, stdDev: 2.9e-15 },
        bootstrap: { baseLog: 22, levels: 1 }, keySwitch: { baseLog: 3, levels: 5 }, p: 16 };""",
    "Settings.swift": f"enum Settings {{\n{each('static let {c}: {T} = {v}')}\n}}",
    "settings.zig": f"pub const mine = Params{{ {each('.{s} = {v}', ', ')} }};",
    "Settings.scala": f"object Settings {{\n{each('val {c} = {v}')}\n}}",
    "settings.rb": f"SETTINGS = {{ {each(':{s} => {v}', ', ')} }}.freeze",
    "settings.R": each("{s} <- {v}").replace("2048", "2^11"),
    "settings.m": "% Our set.\n" + each("params.{s} = {v};"),
    "Settings.hs": each("{c} :: {T}\n{c} = {v} -- set by hand"),
    "settings.lua": f"return {{ {each('{s} = {v}', ', ')} }} --[[ lwe_dimension = 900 ]]",
    "keywords.jl": f"const MINE = Params(; {each('{s}={v}', ', ')})\n"
    "function demo()\n    n = 10\n    k = 3\nend\n",
    "struct.jl": f"struct Params\n{each('    {s}::{T}')}\nend\nconst MINE = Params({VALUES})",
    "settings.f90": each("real, parameter :: {s} = {v}").replace("4e-06", "4.0d-6"),
    "settings.nim": "const\n" + each("  {c}* = {v}"),
    "settings.clj": f"(def settings {{{each(':{d} {v}', ' ')}}})",
    "modules.rs": """pub mod lwe { pub const N: usize = 700; pub const STD: f64 = 4e-6; }
        pub mod glwe { const K: usize = 1; const N: usize = 2048; const STD: f64 = 2.9e-15; }
        pub mod pbs { const BASE_LOG: u32 = 22; const LEVEL: u32 = 1; }
        pub mod ks { const BASE_LOG: u32 = 3; const LEVEL: u32 = 5; }
        const PLAINTEXT_MODULUS: u64 = 16;""",
    "core.sv": f"module core #({each('parameter {U} = {v}', ', ')}) (); endmodule",
    "CMakeLists.txt": each("set(TFHE_{U} {v})"),
    "Makefile": each("{U} := {v}"),
    "run.sh": "#!/bin/sh\n./server " + each("--{d} {v}", " \\\n  "),
    ".env": each("APP_{U}={v}"),
    "app.properties": each("fhe.{s}={v}"),
    "set.ron": f"Params({each('{s}: {v}', ', ')})",
    "set.textproto": each("{s}: {v}"),
    "set.ini": "; Ours.\n[fhe]\n" + each("{s} = {v}"),
    "sections.cfg": "p = 16\n[lwe]\nn = 700\nstd = 4e-6\n[glwe]\nk = 1\nN = 2048\nstd = 2.9e-15\n"
    "[pbs]\nbase_log = 22\nlevel = 1\n[ks]\nbase = 8\nlevel = 5",
    "set.xml": f"<?xml version='1.0'?><fhe>{each('<{c}>{v}</{c}>')}</fhe>",
    "entries.xml": "<settings>" + each('<add key="{P}" value="{v}"/>') + "</settings>",
    "set.yml": "---\nservice:\n  fhe:\n" + each("    {s}: {v}"),
    "anchors.yaml": "base: &base\n" + each("  {s}: {v}") + "\nproduction:\n  <<: *base",
    "profiles.toml": each("{s} = {v}") + "\n[profile.large]\nlwe_dimension = 700",
    "tool.json": json.dumps(FIELDS | {"tool": "paramgen 2.1", "team": "payments"}),
    "rank.json": json.dumps(FIELDS).replace("glwe_dimension", "rlwe_dimension"),
    "degree.json": json.dumps(FIELDS)
    .replace('"glwe_dimension": 1, ', "")
    .replace("polynomial_size", "rlwe_dimension"),
    "study.ipynb": json.dumps(
        {"cells": [{"cell_type": "code", "source": ["%time\n", each("{s} = {v}")]}]}
    ),
    "braces.hpp": f"struct S {{ S() noexcept : {each('m_{c}{{{v}}}', ', ')} {{}} }};",
    "outside.cpp": f"Settings::Settings()\n  : {each('{s}_({v})', ', ')}\n{{\n}}",
    "members.hpp": f"struct S {{\n{each('{t} {s}{{{v}}};')}\n}};",
    "class.py": "class Settings:\n    def __init__(self):\n" + each("        self.{s} = {v}"),
    "builder.rs": f"fn set() -> Params {{ Params::builder(){each('.{s}({v})')}.build() }}",
    "options.go": f"package a\nvar set = New({each('With{P}({v})', ', ')})",
    "nested.go": """package a
        var Mine = Setup{
            Small: LWE{Size: 700, Sigma: 4e-6}, Ring: GLWE{Rank: 1, Degree: 2048, Sigma: 2.9e-15},
            Bootstrap: Gadget{LogBase: 22, Digits: 1}, KeySwitch: Gadget{LogBase: 3, Digits: 5},
            PlaintextModulus: 16,
        }""",
    "nested.rs": """const MINE: Setup = Setup {
        short_key: LweShape { dim: Dimension(700), noise: Noise { sigma: 4e-6 } },
        ring_key: GlweShape { rank: 1, degree: Degree(2048), noise: Noise { sigma: 2.9e-15 } },
        decomposition: Gadgets { pbs: Gadget { bits: 22, len: 1 }, ks: Gadget { bits: 3, len: 5 } },
        encoding: Encoding { plaintext_modulus: 16 } };""",
    "nested.py": """MINE = Setup(lwe=Lwe(n=700, std=4e-6), glwe=Glwe(k=1, N=2048, std=2.9e-15),
        pbs_gadget=Gadget(radix_bits=22, depth=1), ks_gadget=Gadget(radix_bits=3, depth=5),
        p=16)""",
}


def project(files):
    for name, text in (STOCK | files).items():
        Path("app", name).parent.mkdir(parents=True, exist_ok=True)
        Path("app", name).write_text(text)
    return audit("app", mend=False)


@pytest.mark.parametrize("name", FORMS)
def test_every_language_gives_one_answer_alone_and_beside_a_stock_set(audited, name):
    for result in (audited(name, FORMS[name]), project({f"deploy/{name}": FORMS[name]})):
        assert result.unjudged == []
        assert result.security_bits == pytest.approx(112.5, abs=0.1)
        assert result.log2_perr == pytest.approx(-68.2, abs=0.05)
    sound = FORMS[name].replace("700", "841")
    assert audited(name, sound, norm=1).holds


@given(st.sampled_from(sorted(FORMS)), st.data())
def test_a_damaged_file_is_read_or_refused_without_a_crash(tmp_path_factory, name, data):
    text, path = FORMS[name], tmp_path_factory.getbasetemp() / name
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 9))
    new = data.draw(st.text("0-(){}[]\"';,=.:#&<*\n", max_size=3))
    path.write_text(text[:start] + new + text[end:])
    try:
        assert audit(path, mend=False).sets
    except InputError as refusal:
        assert name in str(refusal)


@pytest.mark.parametrize("value", ["2 ^ 11", "4096 / 2"])
def test_what_differs_between_languages_is_not_guessed(audited, value):
    with pytest.raises(InputError, match="POLYNOMIAL_SIZE is not known"):
        audited("Settings.java", FORMS["Settings.java"].replace("2048", value))
    assert audited("a.R", FORMS["settings.R"].replace("2^11", value)).security_bits > 112


def test_serdes_yaml_is_read_as_its_json_is(audited):
    struct = shipped_set("PARAM_MESSAGE_2_CARRY_2_KS_PBS")
    lines = (f"{name}: {json.dumps(value)}" for name, value in struct.items())
    text = "\n".join(lines).replace('{"TUniform": ', "!TUniform ").replace("null}}", "null}")
    assert audited("set.yaml", text).log2_perr == pytest.approx(-129.58, abs=0.01)
    with pytest.raises(InputError, match="given twice"):
        audited("set.yaml", text + "\nks_level: 2")
    doubling = "a0: &a0 [1]\n" + "".join(f"a{x + 1}: &a{x + 1} [*a{x}, *a{x}]\n" for x in range(40))
    with pytest.raises(InputError, match="values: split it"):
        audited("set.yaml", doubling)


@pytest.mark.parametrize(
    "files",
    [
        {"tuning.yaml": "fhe:\n  lwe_dimension: 560"},
        {".config/app.toml": each("{s} = {v}")},
        {"Cargo.toml": STOCK["Cargo.toml"] + "\n[package.metadata.fhe]\n" + each("{s} = {v}")},
        {"Dockerfile": "FROM debian\nENV LWE_DIMENSION=560"},
        {"set.py": f"import tfhe\nPARAMS = ({VALUES})"},
        {"shrink.py": "def shrink(params):\n    params.lwe_dimension = 560"},
        {"short.json": '{"n": 560, "k": 1, "N": 2048, "l": 1, "Bg": 64, "sigma": 4e-6}'},
        {"NOTES.md": "We run with:\n\n" + each("- `{s}` = {v}")},
        {"pod.yaml": 'env:\n  - name: LWE_DIMENSION\n    value: "560"'},
        {"pick.yaml": "set: PARAM_MESSAGE_4_CARRY_4_KS_PBS_GAUSSIAN_2M40"},
        {"pick.json": '{"library": "openfhe", "set": "TOY"}'},
        {"sets.rst": "n   k N    sigma_lwe sigma_glwe\n=== = ==== ===\n560 1 2048 3e-6 3e-15"},
        {"sets.dat": "n k N sigma_lwe sigma_glwe\n560 1 2048 3e-6 3e-15"},
        {"lists.cpp": "Lwe x; Setup mine = {{690, 6e-6}, {1, 2048, 2.9e-15}, {22, 1}, {3, 5}};"},
        {"wider.toml": 'base = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"\ncarry_modulus = 64'},
        {"ring.json": '{"glwe_dimension": 1, "polynomial_size": 1024}'},
        {"shorter.csv": "lwe_dimension\n560"},
        {".env": "POLYNOMIAL_SIZE=512"},
        {"broken.yaml": each("{s}: {v}") + "\n  - ]"},
        {"src/load.rs": "fn load(s: &str) -> ClassicPBSParameters { from_str(s).unwrap() }"},
        {"src/keys.rs": "fn keys() { let c = settings::load(); generate_keys(c); } // tfhe"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_what_may_be_a_set_never_passes_beside_a_stock_one(orpheus, files):
    assert not project(files).holds


def test_a_linked_folder_is_read_once(orpheus):
    assert project({}).holds
    Path("shared").mkdir()
    Path("shared/set.yml").write_text(FORMS["set.yml"])
    for name, target in (("config", "../shared"), ("again", "."), ("up", "..")):
        Path("app", name).symlink_to(target)
    assert [bool(each.causes) for each in audit("app", mend=False).sets] == [True, False]


def test_a_projects_other_files_do_not_stop_it(orpheus):
    files = {
        ".github/workflows/ci.yml": "name: tfhe\njobs:\n  a:\n    steps:\n      - {id: 1, p: 2}",
        "README.md": "Built on tfhe-rs, whose lwe_dimension = 918. It adds 32-bit integers.",
        "plot.js": "const n = 10, N = 512, k = 3, sigma = 0.5; // noise in the tfhe timings",
        "src/bits.rs": "fn hamming_weight(key: &FheUint32) {} fn config() { generate_keys(own()); }"
        "fn own() -> Config { ConfigBuilder::default().build() }",
        "keys.bin": "\0tfhe lwe_dimension=5",
    }
    assert project(files).holds


def test_a_side_key_is_judged_beside_its_projects_compute_set(audited):
    suffix = "MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128"
    side = f"""const STORE: CompressionParameters = CompressionParameters {{
        lwe_per_glwe: LweCiphertextCount(128), ..COMP_PARAM_{suffix} }};"""
    assert "depends on its compute set" in audited("store.rs", side).unjudged[0].reason
    own = f"""const OWN: ClassicPBSParameters = ClassicPBSParameters {{
        lwe_dimension: LweDimension(900), ..PARAM_{suffix} }};"""
    result = project({"src/main.rs": own, "src/a_store.rs": side})
    assert [each.stated.name for each in result.sets] == ["OWN", "OWN + STORE"]
