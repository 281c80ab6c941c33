"""The page for a reviewer, from each of its four commands."""

import json
import shlex
from html.parser import HTMLParser
from pathlib import Path

import pytest

from orpheus.libraries.tfhe_formats import shipped_set

DEFAULT = "PARAM_MESSAGE_2_CARRY_2_KS_PBS"


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path("r.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (f"audit {DEFAULT}", "n=918, q=2**64, Xs=ND.Uniform(0, 1), Xe=ND.TUniform(45)"),
        ("audit aes-cbs-128", "def added_noise"),
        ("configuration tfhe-rs reference 2^-64 --compression", "m·d·l·V_key"),
        ("program compile trivium --arg warm_up=80 --output t.json", "Limiting node"),
        (
            "parameter_generation tfhe-rs reference linear 2^-40 4 --retest --n_tests 8 --seed 1",
            "passed its retest",
        ),
    ],
)
def test_it_holds_every_key_and_term_and_loads_nothing(orpheus, words, expected):
    run = orpheus(*words.split(), "--format", "json", "--report", "r.html")
    assert run.status == 0, run.err
    page = Page()
    assert expected in page.text and f"orpheus {shlex.join(words.split())} --format" in page.text
    assert page.text.count("LWE.estimate(") == len(run.json["keys"])
    for probe in run.json.get("probes", {}).values():
        assert not probe["margin"] or all(term in page.text for term in probe["shares"])
    assert page.links and all(link.startswith("data:image/svg+xml") for link in page.links)


def test_a_failing_set_says_so_and_its_name_stays_text(orpheus):
    name = "<script>alert(1)</script>{{7*7}}"
    Path("<b>.json").write_text(json.dumps({name: shipped_set(DEFAULT) | {"ks_level": 2}}))
    assert orpheus("audit", "<b>.json", "--report", "r.html").status == 1
    page = Page()
    assert "DO NOT HOLD" in page.text and name in page.text and "keeps too few bits" in page.text
    assert not page.tags & {"script", "b"}


def test_what_is_left_is_in_the_verdict(orpheus):
    Path("s.json").write_text(json.dumps({"set": shipped_set(DEFAULT), "colour": 3}))
    assert orpheus("audit", "s.json", "--report", "r.html").status == 2
    assert "NOT EVERYTHING IS JUDGED" in Page().text and "colour" in Page().text


@pytest.mark.parametrize("path", ["s.json", "nowhere/r.html"])
def test_a_wrong_path_is_refused_first(orpheus, path):
    run = orpheus("audit", DEFAULT, "--report", path)
    assert (run.status, run.out, list(Path().iterdir())) == (2, "", [])
