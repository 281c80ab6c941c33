"""The Rust crate and the C++ header, through real programs."""

import fcntl
import math
import os
import stat
import subprocess
from pathlib import Path

import pytest
import traces
from executables import ROOT, compile_cpp, rust_program

from orpheus.trace import probe_program, read_trace
from orpheus.trace.tally import tally_file

CPP_SOURCE = Path(__file__).parent / "every_type.cpp"
SIGMA = 2**-12


@pytest.fixture(scope="module")
def cpp(tmp_path_factory):
    return compile_cpp(CPP_SOURCE, tmp_path_factory.mktemp("cpp") / "program", "-DORPHEUS_PROBES")


@pytest.fixture(params=["rust", "cpp"])
def program(request):
    return rust_program("every_type") if request.param == "rust" else request.getfixturevalue("cpp")


@pytest.fixture(scope="module")
def rust_probes():
    report = probe_program([rust_program("every_type")])
    assert report.complete
    return {probe.name: probe for probe in report.probes}


def run(trace, *command, **settings):
    settings = os.environ | settings | {"ORPHEUS_TRACE": str(trace)}
    return subprocess.run(command, env=settings, capture_output=True, text=True, cwd=trace.parent)


@pytest.mark.parametrize(
    ("name", "modulus"),
    [
        ("u32", 2**32),
        ("u128", 2**128),
        ("prime", 2**64 - 2**32 + 1),
        ("2^40 in u64", 2**40),
        ("glwe", 2**64),
        ("list", 2**64),
    ],
)
def test_core_crypto_noise_is_read_back(rust_probes, name, modulus):
    probe = rust_probes[name]
    assert (probe.modulus, probe.wrong, probe.gaussian) == (modulus, 0, True)
    assert probe.samples in (2000, 2048)
    assert probe.sigma == pytest.approx(SIGMA, rel=0.05)


def test_a_switched_ciphertext_is_measured_from_its_window_s_centre(rust_probes):
    assert rust_probes["standard switch"].bias * 256 == pytest.approx(0.5, abs=0.1)
    assert rust_probes["centered switch"].bias * 256 == pytest.approx(0, abs=0.1)


def test_integers_expect_a_digit_in_each_block(rust_probes):
    expected = {
        "FheUint8": (4, 0),
        "FheInt8": (4, 0),
        "FheUint256": (128, 0),
        "FheBool": (1, 0),
        "mistaken": (4, 1),
        "ks32": (64, 0),
        "trivial": (1, 0),
    }
    assert {n: (rust_probes[n].samples, rust_probes[n].wrong) for n in expected} == expected
    assert (rust_probes["ks32"].modulus, rust_probes["ks32"].margin) == (4096, 1 / 64)


def test_cpp_noise_is_read_back(cpp):
    probes = {probe.name: probe for probe in probe_program([cpp]).probes}
    for name, modulus in (("u32", 2**32), ("signed", 2**32), ("prime", 1000000007)):
        assert (probes[name].modulus, probes[name].samples, probes[name].wrong) == (
            modulus,
            2000,
            0,
        )
        assert probes[name].sigma == pytest.approx(SIGMA, rel=0.05)
    assert list(probes["glwe"].kept * 97) == pytest.approx([3, 1])
    assert probes["glwe"].margin == 0.125


def test_a_trace_holds_errors_alone_unless_secrets_are_asked_for(program, tmp_path):
    """The writer's own decryption, held against the reader's."""
    run(tmp_path / "errors", program)
    run(tmp_path / "secrets", program, ORPHEUS_TRACE_SECRETS="1")
    errors, secrets = (tally_file(tmp_path / name) for name in ("errors", "secrets"))
    assert (errors.holds_keys, secrets.holds_keys) == (False, True)
    assert traces.kinds(tmp_path / "errors") <= {3, 4, 5, 6, 7}
    assert errors.probes.keys() == secrets.probes.keys()
    for ours, theirs in zip(
        errors.probes.values(), map(secrets.probes.get, errors.probes), strict=True
    ):
        assert (ours.wrong.count, ours.trivial) == (theirs.wrong.count, theirs.trivial)
        for name in ("noise", "residue"):
            found, expected = (sorted(getattr(each, name).kept) for each in (ours, theirs))
            assert found == pytest.approx(expected, rel=1e-9, abs=2**-60), ours.layout.probe

    run(tmp_path / "quick", program, "quick")
    assert (tmp_path / "quick").stat().st_size < 40 * 2000


def test_a_trace_is_private_and_a_new_run_replaces_it(program, tmp_path):
    trace = tmp_path / "trace"
    for _ in range(2):
        run(trace, program, "quick")
        assert stat.S_IMODE(trace.stat().st_mode) == 0o600
        tally = tally_file(trace)
        assert (tally.ciphertexts, tally.warnings) == (2000, [])
        assert (tally.timings, tally.notes) == ({"total": [0.25]}, {"version": "test"})
        trace.chmod(0o644)


def test_processes_run_in_turn_are_pooled(program):
    report = probe_program(["sh", "-c", '"$0" quick; "$0" quick', program])
    assert (report.probes[0].samples, report.complete) == (4000, True)


def test_a_crash_loses_no_record(program, tmp_path):
    run(tmp_path / "trace", program, "abort")
    report = read_trace(tmp_path / "trace")
    assert (report.probes[0].samples, report.complete) == (2000, False)


def test_a_fault_stops_the_trace_but_not_the_program(program, tmp_path):
    done = run(tmp_path / "trace", program, "no slots")
    assert done.returncode == 0
    assert 'probe "bare" needs' in done.stderr
    assert tally_file(tmp_path / "trace").cut_at is not None

    notes = tmp_path / "notes"
    notes.write_text("mine")
    assert "is not a trace" in run(notes, program, "quick").stderr
    assert notes.read_text() == "mine"

    with (tmp_path / "trace").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another process" in run(tmp_path / "trace", program, "quick").stderr


def test_disabled_cpp_probes_compile_to_nothing(tmp_path):
    program = compile_cpp(CPP_SOURCE, tmp_path / "program")
    assert b"orpheus" not in Path(program).read_bytes().lower()


def test_disabled_rust_probes_compile_to_nothing(tmp_path):
    (tmp_path / "main.rs").write_text("""
        fn costly() -> u8 { panic!("evaluated") }
        fn main() {
            let (secret, only_probed) = (1, 2);
            orpheus_probe::key!(&secret);
            orpheus_probe::probe!("never stored", &only_probed, expect = costly());
        }
    """)
    rustc = ["rustc", "--edition=2024", "-O", "-Dwarnings", "--out-dir", tmp_path]
    library = ["--crate-type=lib", "--crate-name=orpheus_probe", ROOT / "probes/writer/src/lib.rs"]
    subprocess.run([*rustc, *library], check=True)
    subprocess.run(
        [*rustc, "--extern=orpheus_probe", "-L", tmp_path, tmp_path / "main.rs"], check=True
    )
    assert run(tmp_path / "trace", tmp_path / "main").returncode == 0
    assert b"never stored" not in (tmp_path / "main").read_bytes()
    assert not (tmp_path / "trace").exists()


def test_the_overflow_example_is_located(orpheus):
    options = "--format=json", "--plots=plots", "--pattern=cjp", "--arg=norm=1"
    run = orpheus("probe", *options, "--", rust_program("overflow"))
    probes = {probe["name"]: probe for probe in run.json["probes"]}
    assert (run.status, run.json["first_problem"]) == (1, "round 3")
    assert (probes["round 3"]["verdict"], probes["result"]["verdict"]) == (
        "overflow",
        "wrong value",
    )
    assert f"{probes['result']['wrong']} of 64 results are wrong" in run.err
    assert probes["round 2"]["sigma"] / probes["round 1"]["sigma"] == pytest.approx(9)
    for name in ("before rotation", "after rotation"):
        assert abs(math.log2(probes[name]["sigma"] / probes[name]["predicted"]["sigma"])) < 0.8
    assert Path("plots/noise.png").read_bytes().startswith(b"\x89PNG")
