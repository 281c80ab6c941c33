"""Doubles and halves each noise term and each carried gain in turn, and lists what no test notices.

    python tests/mutate_noise.py [WORD ...]

Words select the mutants whose names contain one. A mutant is killed only by a failed assertion of
a test that passes without it. All of them take about ten minutes of one core. Exits with 1 if one
survives, or if an operator or a term is missing from `TARGETS`.
"""

import importlib
import multiprocessing
import os
import pkgutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from orpheus import operators
from orpheus.circuit import Operator
from orpheus.operators.blind_rotation import OtherBootstrapKey
from orpheus.operators.unrolled_rotation import UnrolledKey

TESTS = Path(__file__).resolve().parent
ADDED, CARRIED = "operators/test_added_noise.py", "operators/test_carried_noise.py"
RING, TREE = "operators/test_circuit_bootstrapping.py", "operators/test_tree_operators.py"
PLANS, SHIPPED = "operators/test_fft_plans.py", "formulas/test_shipped_sets.py"
DENSE, SIDE = "operators/test_dense_packing.py", "operators/test_side_keys.py"
GINX, OTHERS = "operators/test_ginx.py", "operators/test_other_libraries_steps.py"
GLWE, UNROLLED_TESTS = "operators/test_glwe_wires.py", "operators/test_unrolled_rotation.py"
THREE = ("key_noise", "rounding", "fft")
#: They are mutated through each of their subclasses.
BASES = {"Rotation", "PackedTables", "OpenFheStep", "GlweStep", "MultipliesNoise"}


@dataclass(frozen=True)
class Target:
    operator: str
    method: str
    #: A term's name; for `noise`, "own" or "carried".
    part: str
    #: A file, and the words of `pytest -k` that select its likely tests.
    tests: tuple[str, str]
    case: str = ""
    #: Which operators of the class, and for `noise` which draws, are mutated.
    applies: Callable = lambda operator: True
    draws: Callable = lambda draw: True

    def __str__(self):
        return f"{self.operator}.{self.method}: {self.part} {self.case}".strip()


def added(operator, terms, file, words, **which):
    return [Target(operator, "added_noise", t, (file, words.format(t)), **which) for t in terms]


def gain(operator, part, file, words, **which):
    return Target(operator, "noise", part, (file, words), **which)


def drawn_from(name):
    return {"case": name, "draws": lambda draw: draw.source.name.startswith(name)}


def leading(source):
    return RING, f"one_source_leads and {source}"


CLASSIC = {"case": "classic", "applies": lambda o: o.key.grouping == 1}
KERNEL = {"case": "kernel", "applies": lambda o: o.key.backend.name == "orpheus"}
MULTI_BIT = {"case": "multi-bit", "applies": lambda o: o.key.grouping > 1}
UNROLLED = {"case": "unrolled", "applies": lambda o: isinstance(o.key, UnrolledKey)}
OTHER = {"case": "other", "applies": lambda o: isinstance(o.key, OtherBootstrapKey)}
CENTERED = {"case": "centered", "applies": lambda o: o.kind == "centered"}
STANDARD = {"case": "standard", "applies": lambda o: o.kind == "standard" and o.grouping == 1}
GROUPED = {"case": "multi-bit", "applies": lambda o: o.grouping > 1}
FIRST = {"case": "first bit", "draws": lambda draw: "first bit" in draw.copy[-1:]}
LATER = {"case": "later bits", "draws": lambda draw: "later bits" in draw.copy[-1:]}
SOURCES = {"Encryption": "encryption", "SilentLfsr": "silent_lfsr", "Incoming": "incoming"}
STEPS = {
    "Keyswitch": "[keyswitch]",
    "RingKeyswitch": "[ring_keyswitch]",
    "ModulusSwitch": "[modulus_switch]",
    "Packing": "[packing]",
    "AutomorphismPacking": "[automorphism_packing]",
    "DensePacking": "[dense_packing]",
    "AccumulatorRotation": "[accumulator_rotation]",
    "DotProduct": "[dot_product]",
    "Sums": "[noisiest_sum]",
    "Lift": "[lift]",
}


def targets():
    for name, kind in SOURCES.items():
        term, words = "bound" if name == "Incoming" else "fresh", f"a_source and {kind}"
        yield from added(name, [term], CARRIED, words)
        yield gain(name, "own", CARRIED, words)
    for name, step in STEPS.items():
        yield gain(name, "carried", CARRIED, f"a_loud_input and {step}")
        if name not in ("AccumulatorRotation", "DotProduct", "Sums", "Lift"):
            yield gain(name, "own", CARRIED, f"a_quiet_input and {step}")
    yield from added("Formula", ["fresh"], CARRIED, "a_formula")
    yield from (gain("Formula", part, CARRIED, "a_formula") for part in ("own", "carried"))

    yield from added("Keyswitch", THREE[:2], ADDED, "test_keyswitch and {} and (shape4 or shape6)")
    for kind, shape in (STANDARD, 0), (CENTERED, 2), (GROUPED, 4):
        words = f"test_modulus_switch and shape{shape}"
        yield from added("ModulusSwitch", ["rounding"], ADDED, words, **kind)
    for kind, shape in (STANDARD, 0), (GROUPED, 1):
        tests = ADDED, f"spread_between_keys and shape{shape}"
        yield Target("ModulusSwitch", "key_spread", "rounding", tests, **kind)

    for kind, shapes in (CLASSIC, "0] or shape4 or shape7"), (MULTI_BIT, "9 or shape11 or shape13"):
        words = f"test_blind_rotation and {{}} and (shape{shapes})"
        yield from added("BlindRotation", THREE, ADDED, words, **kind)
    yield from added("BlindRotation", ["fft_allowance"], CARRIED, "every_kind", **CLASSIC)
    yield from added("BlindRotation", ["fft_allowance"], SHIPPED, "multi_bit", **MULTI_BIT)
    words = "kernels_rotation and {} and (shape0 or shape4 or shape7)"
    yield from added("BlindRotation", THREE, ADDED, words, **KERNEL)
    both = [*THREE, *(f"body_{term}" for term in THREE)]
    yield from added("BlindRotation", both, UNROLLED_TESTS, "test_each_term and {}", **UNROLLED)
    yield gain("BlindRotation", "own", ADDED, "whole_loop and 5-big")
    for name, kind in ("AccumulatorRotation", "accumulator"), ("ConstantRotation", "constant"):
        yield from added(name, THREE, CARRIED, f"other_rotations and {kind}-{{}}")
        yield gain(name, "own", CARRIED, f"other_rotations and {kind}-rounding")
    yield from added("AccumulatorRotation", ["fft_allowance"], CARRIED, "every_kind")
    yield from added("ConstantRotation", ["fft_allowance"], PLANS, "worst_plan and rotation")

    for term, words in ("key_noise", "not_correlated"), ("rounding", "sbox_factors"):
        for any_table, tests in (False, (TREE, words)), (True, (CARRIED, f"steepest and {term}")):
            yield Target(
                *("Extraction", "noise", "carried", tests, term + " of any table" * any_table),
                applies=lambda o, any_table=any_table: o.any_table == any_table,
                draws=lambda draw, term=term: draw.source.term == term,
            )
    yield from added("Packing", THREE, TREE, "each_packing_term and {}-2")
    yield from added("Packing", ["fft_allowance"], PLANS, "gap_between_plans")
    yield from added("AutomorphismPacking", THREE, TREE, "packing_by_automorphisms and {}-2")
    yield from added("DensePacking", THREE, DENSE, "test_each_term and {}")
    yield from added("PublicEncryption", ["fresh"], SIDE, "public.fresh")
    yield from added("ListPacking", THREE[:2], SIDE, "before_decompression-packing.{}")
    for name in ("LeftShift", "ListPacking"):
        yield gain(name, "carried", SIDE, "before_decompression-blind_rotation")

    nodes = {"RingKeyswitch": "keyswitch", "ManyTableRotation": "rotation", "Trace": "trace"}
    for name, node in (nodes | {"SchemeSwitch": "scheme_switch"}).items():
        yield from added(name, THREE, RING, f"test_each_term and {node}-{{}}")
    yield from added("CmuxLookup", THREE[1:], RING, "test_each_term and lookup-{}")
    yield gain("ManyTableRotation", "own", *leading("rotation.rounding"))
    yield gain("Trace", "own", *leading("trace.rounding"))
    yield gain("Trace", "carried", *leading("rotation.rounding"))
    yield gain("SchemeSwitch", "own", *leading("scheme_switch.rounding"))
    for source in ("rotation.rounding", "rotation.key_noise", *(f"trace.{t}" for t in THREE)):
        yield gain("SchemeSwitch", "carried", *leading(source), **drawn_from(source))
    yield gain("CmuxLookup", "own", *leading("lookup.rounding"))
    yield gain("CmuxLookup", "carried", RING, "first_cmux", **FIRST)
    yield gain("CmuxLookup", "carried", *leading("trace.rounding"), **LATER)
    yield gain("CmuxLookup", "carried", *leading("rotation.rounding"), **drawn_from("rotation"))

    yield from glwe_targets()

    words = "another_secret and {}-ternary-ternary"
    yield from added("BlindRotation", THREE[:2], OTHERS, words, **OTHER)
    yield from added("BlindRotation", ["truncation"], OTHERS, "truncated_digits", **OTHER)
    yield from added("BlindRotation", ["fft", "fft_allowance"], OTHERS, "tfhe_rs_runs", **OTHER)
    yield from added("TableKeyswitch", THREE[:2], OTHERS, "picks_rows and {}-binary")
    both = [*THREE[:2], "fine_key_noise", "fine_rounding"]
    yield from added("GinxRotation", both, GINX, "blind_rotation-{}")
    yield from added("GinxKeyswitch", ["key_noise"], GINX, "keyswitch-key_noise")
    yield from added("Rescaling", ["rounding"], GINX, "modulus_switch-rounding")
    yield Target("Rescaling", "key_spread", "rounding", (GINX, "heavier_secret"))


def glwe_targets():
    steps = {"Automorphism": "automorphism", "ExternalProduct": "external_product"}
    for name, step in (steps | {"TensorProduct": "tensor_product"}).items():
        yield from added(name, THREE, GLWE, f"test_each_term and {step}-{{}}-secret0")
        yield gain(name, "own", GLWE, f"test_each_term and {step}-rounding-secret0")
        yield gain(name, "carried", GLWE, f"a_loud_input and {step}")
    yield from added("TensorProduct", ["tensor_fft"], GLWE, "tensors_own_fft")
    yield from added("GlweEncryption", ["fresh"], GLWE, "a_fresh_glwe")
    yield from added("GlweKeyswitch", THREE[:2], GLWE, "keyswitch_to_glwe and {}")
    yield gain("GlweKeyswitch", "own", GLWE, "keyswitch_to_glwe")
    for name in ("GlweKeyswitch", "SampleExtraction"):
        yield gain(name, "carried", GLWE, "a_loud_input and automorphism-packed")
    yield from added("SelectorProduct", THREE[1:], GLWE, "selectors_own_terms and {}")
    for source in ("x", "rotation"):
        words = f"circuit_bootstraps_bit and {source}-"
        yield gain("SelectorProduct", "carried", GLWE, words, **drawn_from(source))
    for case in ("two_wires", "a_bound"):
        yield gain("WeightedSum", "carried", GLWE, f"a_weighted_sum and {case}", case=case)
    yield gain("Another", "carried", GLWE, "a_weighted_sum and another")
    yield gain("AddConstant", "carried", GLWE, "a_weighted_sum and cancels")
    yield from added("InterleavedRotation", THREE, GLWE, "term_of_an_interleaved and {}")
    yield from added("InterleavedRotation", ["fft_allowance"], GLWE, "has_the_allowance")
    yield gain("InterleavedRotation", "own", GLWE, "term_of_an_interleaved and rounding")


TARGETS = list(targets())


def operator_classes():
    for module in pkgutil.iter_modules(operators.__path__, "orpheus.operators."):
        importlib.import_module(module.name)
    found, bases = {}, [Operator]
    while bases:
        bases += (subclasses := bases.pop().__subclasses__())
        found |= {each.__name__: each for each in subclasses}
    return {name: each for name, each in found.items() if name not in BASES}


def mutate(patch, target, factor):
    """Multiplies a variance by `factor`, in this one class and not in its subclasses."""
    kind = CLASSES[target.operator]
    original = getattr(kind, target.method)

    def terms(self):
        return {t: v * factor if t == target.part else v for t, v in original(self).items()}

    def noise(self, added, *inputs):
        # By name, as an operator may annotate its own sources.
        own = {draw.source.name for draw in added.weights}

        def weight(draw):
            is_meant = (draw.source.name in own) == (target.part == "own") and target.draws(draw)
            return factor**0.5 if is_meant else 1

        outputs = original(self, added, *inputs)
        return [
            replace(each, weights={d: w * weight(d) for d, w in each.weights.items()})
            for each in outputs
        ]

    def method(self, *given):
        is_meant = type(self) is kind and target.applies(self)
        return (original if not is_meant else noise if given else terms)(self, *given)

    patch.setattr(kind, target.method, method)


def record_terms(patch, kind, method, seen):
    original = getattr(kind, method)

    def recorded(self):
        terms = original(self)
        if type(self) is kind:
            seen.update((kind.__name__, method, term) for term in terms)
        return terms

    patch.setattr(kind, method, recorded)


class Plugin:
    """Applies one mutant, or without one notes every term that the operators give."""

    def __init__(self, mutant):
        self.mutant, self.terms, self.failed_assertion = mutant, set(), None

    @pytest.fixture(autouse=True)
    def mutated(self, monkeypatch, request):
        if self.mutant:
            number, factor = self.mutant
            mutate(monkeypatch, TARGETS[number], factor)
            monkeypatch.setattr(request.module, "assert_leads", lambda *_: None, raising=False)
            return
        for kind in CLASSES.values():
            for method in ("added_noise", "key_spread"):
                record_terms(monkeypatch, kind, method, self.terms)

    def pytest_runtest_makereport(self, item, call):
        if call.excinfo and call.excinfo.errisinstance(AssertionError):
            self.failed_assertion = item.name


def run_tests(tests, mutant):
    (file, words), plugin = tests, Plugin(mutant)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    options = ["-x", "--assert=plain", "--tb=no", "-p", "no:cacheprovider", "-k", words]
    status = pytest.main([str(TESTS / file), *options], plugins=[plugin])
    return int(status), plugin.failed_assertion, plugin.terms


def in_a_new_process(tests, mutant=None):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(run_tests, (tests, mutant))


def main(words):
    chosen = [each for each in TARGETS if not words or any(word in str(each) for word in words)]
    seen, survivors = set(), []
    for tests in dict.fromkeys(target.tests for target in chosen):
        status, _, terms = in_a_new_process(tests)
        seen |= terms
        if status:
            sys.exit(f"without any mutant, these tests fail or do not exist: {tests}")
    for target in chosen:
        for factor in (2, 0.5):
            _, killer, _ = in_a_new_process(target.tests, (TARGETS.index(target), factor))
            print(f"{target} × {factor}: {killer or 'SURVIVED'}", flush=True)
            survivors += [] if killer else [f"{target} × {factor}"]
    missing = sorted(seen - {(each.operator, each.method, each.part) for each in TARGETS})
    missing += sorted(CLASSES.keys() - {each.operator for each in TARGETS})
    print(f"{2 * len(chosen)} mutants. Survivors: {survivors}. Not mutated: {missing}")
    return bool(survivors or missing)


CLASSES = operator_classes()

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
