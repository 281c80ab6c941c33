"""Watched runs that are written by hand, from the format's specification."""

import io
import math
from pathlib import Path

import pytest
import traces
from hypothesis import given
from hypothesis import strategies as st
from traces import bootstrap, site, watch

from orpheus.audit import audit
from orpheus.errors import InputError
from orpheus.parameter_file.words import to_words
from orpheus.trace import read_trace, reader
from orpheus.trace.tally import tally_stream

(DEFAULT,) = audit("PARAM_MESSAGE_2_CARRY_2_KS_PBS").sets
NOTES = traces.notes(to_words(DEFAULT.stated.parameters))


def tally_of(*records):
    return tally_stream(io.BytesIO(traces.HEADER + b"".join(records) + traces.END), "trace")


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9)), min_size=1, max_size=30))
def test_the_watched_time_is_that_of_any_bootstrap_running(spans):
    records = [bootstrap(start=start, seconds=length) for start, length in spans]
    covered = {second for start, length in spans for second in range(start, start + length)}
    assert tally_of(watch(), *records).watched.busy_s == len(covered)


def test_a_long_run_reads_as_a_short_one(monkeypatch):
    records = [
        bootstrap(
            2 + at % 2,
            start=at,
            seconds=2,
            error=(at - 250) / 1e5,
            level=1 + at % 3,
            width=2,
            fault=at in (333, 444),
        )
        for at in range(500)
    ]
    records = watch(), site(2, "a.rs:1", "f", "add"), site(3, "a.rs:2", "f", "mul"), *records
    whole = tally_of(*records).watched
    monkeypatch.setattr(reader, "CHUNK_BYTES", 300)
    for tally in (whole, tally_of(*records).watched):
        assert (tally.count, tally.busy_s, tally.first_wrong.index) == (500, 501, 333)
        assert str(tally.first_wrong.site) == "a.rs:2 in f (mul)"
        assert [(own.seconds, own.wrong) for own in tally.sites.values()] == [(250, 1), (250, 1)]
        assert [each.index for each in tally.worst] == [0, 1, 499, 2, 498]


def test_the_run_s_risk_is_the_sum_over_its_bootstraps(tmp_path):
    records = [bootstrap(error=(at - 512) / 1e6, level=5) for at in range(1024)]
    profile = read_trace(traces.write(tmp_path / "t", NOTES, watch(), *records)).profile
    assert profile.log2_perr_run == pytest.approx(DEFAULT.assessment.log2_perr + 10, abs=3)
    assert profile.log2_perr_run == pytest.approx(profile.noise_levels[0].log2_perr + 10)


def test_measured_noise_counts_where_the_formulas_fall_short(tmp_path):
    records = [bootstrap(error=(-1) ** at * (0.004 + at / 1e9)) for at in range(256)]
    for notes in (NOTES, b""):
        report = read_trace(traces.write(tmp_path / "t", notes, watch(), *records))
        each = math.log2(math.erfc(1 / 64 / 0.004 / math.sqrt(2)))
        assert report.has_problem and report.profile.log2_perr_run == pytest.approx(
            each + 8, abs=0.1
        )


def test_one_ciphertext_under_two_tables_is_one_sample(tmp_path):
    records = [bootstrap(error=at // 2 / 1e4) for at in range(20)]
    report = read_trace(traces.write(tmp_path / "t", NOTES, watch(), *records))
    assert (report.profile.bootstraps, report.probes[0].samples) == (20, 10)


def test_a_wrong_bootstrap_among_concurrent_calls_names_them_all(orpheus):
    both = site(2, "a.rs:1", "f", "[red]add", "b.rs:2", "g", "mul")
    traces.write(Path("t"), NOTES, watch(), both, bootstrap(1), bootstrap(2, error=0.02, fault=1))
    run = orpheus("probe", "t")
    text = " ".join(run.out.split())
    assert run.status == 1 and "at a.rs:1 in f ([red]add) or b.rs:2 in g (mul):" in text
    assert "several calls at once" in text


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([bootstrap()], "before the record of its watched key"),
        ([watch(), bootstrap(7)], "is damaged"),
        ([watch(), bootstrap(width=0)], "is damaged"),
        ([watch(), bootstrap(error=math.nan)], "is damaged"),
        ([watch(), bootstrap(seconds=-1)], "is damaged"),
        ([watch(), bootstrap(fault=9)], "is damaged"),
        ([watch(), traces.record(10, b"short")], "holds 5 bytes"),
        ([watch(slots=0)], "its slots"),
        ([watch(), watch(steps=512)], "different sets"),
        ([site(2, "a", "b")], "three texts"),
        ([site(2, "a", "b", "\x1b[2J")], "not printable"),
        ([site(2, "a", "b", "c"), site(2, "a", "b", "d")], "two different sites"),
        ([traces.record(7, bytes(29))], "before the record of their probe"),
        ([watch()], "did the program use the watched key"),
    ],
)
def test_a_damaged_trace_is_refused(tmp_path, records, cause):
    with pytest.raises(InputError, match=cause):
        read_trace(traces.write(tmp_path / "t", *records))


def test_the_stored_sample_of_version_2_still_reads():
    report = read_trace(Path(__file__).parent / "version-2.trace")
    first = report.profile.first_wrong
    assert (report.complete, report.profile.bootstraps, first.index) == (True, 26, 13)
    assert first.site.calls[0].function == "carelessly_summed"
    glwe = next(probe for probe in report.probes if probe.name == "glwe")
    assert list(glwe.kept * 97) == pytest.approx([3, 1])
