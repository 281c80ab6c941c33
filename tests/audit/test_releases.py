"""A constant's name means what it meant in the project's release, in one file or a whole tree."""

import json
import runpy
from pathlib import Path

import pytest
from manual import ROOT

from orpheus.audit import audit
from orpheus.audit.readers import Hints, read_file
from orpheus.audit.readers.tfhe_release import linked_version
from orpheus.audit.readers.tfhe_struct import read_tfhe_struct
from orpheus.errors import InputError
from orpheus.libraries.tfhe_formats import shipped_set
from orpheus.libraries.tfhe_formats.releases import released_names, released_structs

DEFAULT = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"
BY_NAME = f"const MINE: ClassicPBSParameters = {DEFAULT};\n"
WEAK = f"""pub const WEAK: ClassicPBSParameters = ClassicPBSParameters {{
    lwe_dimension: LweDimension(600), ..{DEFAULT}
}};"""


def lock(*versions):
    packages = [
        f'[[package]]\nname = "tfhe"\nversion = "{each}"\nsource = "registry+"\n'
        for each in versions
    ]
    return "".join(packages)


def tree(files):
    for name, text in files.items():
        Path("app", name).parent.mkdir(parents=True, exist_ok=True)
        Path("app", name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return "app"


def dimensions(result):
    return [each.stated.parameters.circuit.keys["ks"].target.dimension for each in result.sets]


# From each crate's `shortint/parameters`.
@pytest.mark.parametrize(
    ("version", "n"),
    [("0.4.4", 742), ("0.5", 742), ("0.6.1", 761), ("0.7.2", 841), ("0.10.0", 834), ("0.11", 879)],
)
def test_a_name_in_each_release(audited, version, n):
    assert dimensions(audit(DEFAULT, tfhe_version=version, mend=False)) == [n]
    assert dimensions(audited("a.rs", f'// tfhe = "{version}"\n{BY_NAME}')) == [n]
    builder = "fn f() { generate_keys(ConfigBuilder::default().build()); }"
    assert dimensions(audited("a.rs", f"// For tfhe-rs 1.8\n{builder}", tfhe_version=version)) == [
        n
    ]


def test_the_builder_of_tfhe_0_4(audited):
    text = (
        "fn f() { ConfigBuilder::all_disabled().enable_default_bool().enable_default_integers(); }"
    )
    result = audited("a.rs", text, tfhe_version="0.4")
    assert (dimensions(result), result.left) == ([722, 742], [])


def test_the_table_agrees_with_the_linked_crate():
    def numbers(struct):
        cells = read_tfhe_struct("", "", struct).cells
        return {field: str(cell.value) for field, cell in cells.items() if field != "log2_perr"}

    names = [name for name in released_names() if shipped_set(name)]
    assert len(names) > 10
    for name in names:
        assert numbers(released_structs(name)[linked_version()]) == numbers(shipped_set(name)), name


def test_every_old_set_of_one_release_can_be_read():
    names = [x for x in released_names() if "0.5.4" in released_structs(x) and "KEYSWITCH" not in x]
    assert len(names) > 100
    for name in names:
        sets, left = read_file(name, Hints(tfhe_version="0.5.4"))
        assert (len(sets), left) == (1, []), name


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("PARAM_MESSAGE_1_CARRY_1_KS_PBS",), "differs between tfhe 0.3"),
        ((DEFAULT, "--tfhe-version", "2.7"), "in that release are not known"),
        ((DEFAULT, "--tfhe-version", "newest"), "written as 0.5.4"),
    ],
)
def test_a_name_whose_release_is_open_is_asked_about(orpheus, words, message):
    run = orpheus("audit", *words)
    assert (run.status, message in run.err) == (2, True)


def test_the_table_is_written_from_a_crates_source(tmp_path):
    for version, n in (("0.9.0", 800), ("0.10.0", 810)):
        folder = tmp_path / version / "src/shortint/parameters"
        folder.mkdir(parents=True)
        (tmp_path / version / "Cargo.toml").write_text(f'[package]\nversion = "{version}"')
        (folder / "mod.rs").write_text(f"pub const {DEFAULT}: ClassicPBSParameters = inner::INNER;")
        (folder / "inner.rs").write_text(f"const INNER: Set = Set {{ n: LweDimension({n}) }};")
    table_of = runpy.run_path(str(ROOT / "benchmarks/tfhe_releases.py"))["table_of"]
    (layout,) = json.loads(table_of(sorted(tmp_path.iterdir())))["structs"]
    assert layout["rows"] == [[DEFAULT, "0.9.0", "0.9.0", 800], [DEFAULT, "0.10.0", "0.10.0", 810]]


def test_a_tree_takes_its_release_from_the_lock_file(orpheus):
    files = {
        "Cargo.toml": '[dependencies]\ntfhe = "1.8"',
        "src/main.rs": f'// Once tfhe = "0.7"\nfn main() {{ gen_keys({DEFAULT}); }}',
        "src/other.rs": f"fn other() {{ gen_keys({DEFAULT}); }}",
        "target/debug/build.rs": WEAK,
        ".git/stash.rs": WEAK,
        "data/latin.csv": "café".encode("latin-1"),
        "package.json": "{ not JSON",
    }
    run = orpheus("audit", tree(files | {"Cargo.lock": lock("1.8.2")}), "--format", "json")
    assert (run.status, [each["place"] for each in run.json["sets"]]) == (
        0,
        ["app/src/main.rs, line 2"],
    )
    run = orpheus("audit", tree({"Cargo.lock": lock("0.5.4")}))
    assert (run.status, "Cargo.lock says tfhe 0.5.4" in " ".join(run.out.split())) == (1, True)
    assert orpheus("audit", "app", "--tfhe-version", "1.8.2").status == 0


def test_two_releases_in_one_lock_file(orpheus):
    tree({"Cargo.lock": lock("0.5.4", "0.7.4"), "src/main.rs": BY_NAME})
    assert "--tfhe-version" in orpheus("audit", "app").err
    own = '[[package]]\nname = "mine"\ndependencies = ["tfhe 0.7.4"]\n'
    tree({"Cargo.lock": own + lock("0.5.4", "0.7.4"), "Cargo.toml": '[package]\nname = "mine"'})
    assert dimensions(audit("app")) == [841]


def test_a_copy_from_git_is_not_taken_for_the_linked_release(orpheus):
    tree({"Cargo.toml": '[dependencies]\ntfhe = { git = "a" }', "src/main.rs": BY_NAME})
    run = orpheus("audit", "app")
    assert (run.status, "says tfhe from git" in run.err) == (2, True)


def test_a_trees_files_use_one_anothers_constants(orpheus):
    own = f"pub const {DEFAULT}_SHORT: ClassicPBSParameters = crate::base::WEAK;"
    tree({"src/base.rs": WEAK, "src/sets.rs": own, "src/good.rs": BY_NAME})
    result = audit("app", mend=False)
    assert (sorted(dimensions(result)), result.unjudged) == ([600, 918], [])
    assert orpheus("audit", "app", "--exclude", "base.rs", "--exclude", "src/s*.rs").status == 0


def test_a_projects_own_constant_hides_tfhe_rss(orpheus):
    own = WEAK.replace(f"..{DEFAULT}", f"..V1_4_{DEFAULT}_TUNIFORM_2M128").replace("WEAK", DEFAULT)
    tree({"src/sets.rs": own, "src/main.rs": f"use crate::sets::*;\n{BY_NAME}"})
    assert dimensions(audit("app", mend=False)) == [600]


def test_a_file_that_cannot_be_read_is_left_and_the_others_are_judged(orpheus):
    tree({"src/main.rs": BY_NAME, "src/cut.rs": WEAK[:-3], "src/big.rs": WEAK + " " * 2**21})
    run = orpheus("audit", "app", "--format", "json")
    assert (run.status, len(run.json["sets"])) == (2, 1)
    assert {each["name"] for each in run.json["unjudged"]} == {"src/cut.rs", "src/big.rs"}


def test_a_tree_with_no_set_is_refused(orpheus):
    with pytest.raises(InputError, match="holds no parameter set"):
        audit(tree({"src/main.rs": "fn main() {}"}))
