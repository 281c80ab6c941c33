"""A pattern that cannot work is refused, whatever the noise. One that can is not."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from orpheus.circuit import Batch, Form, Operator, load_pattern, pattern
from orpheus.circuit.loader import bundled_patterns
from orpheus.circuit.outline import explain_pattern
from orpheus.errors import InputError
from orpheus.generation import parameter_generation
from orpheus.measure.retest import retest
from orpheus.operators import (
    Encoding,
    Table,
    accumulator_rotation,
    blind_rotation,
    bootstrap_key,
    decryption,
    dot_product,
    encryption,
    formula,
    keyswitch,
    keyswitch_key,
    left_shift,
    modulus_switch,
    multi_value,
    noisiest_sum,
    packing,
    packing_key,
)
from orpheus.operators.circuit_bootstrapping import CircuitBootstrap
from orpheus.operators.glwe import extract
from orpheus.operators.keyswitch import Keyswitch
from orpheus.operators.many_table_rotation import many_table_rotation
from orpheus.search import Space
from orpheus.search.space import variants

SAMPLES = Path(__file__).parent / "samples"
BIT, WHOLE = Encoding(2, padding=False), Encoding(8, padding=False)


class Steps:
    """The usual keys, and a bootstrap in one call."""

    def __init__(self, c):
        self.c, self.short, self.ring = c, c.lwe_secret("lwe"), c.ring_secret("glwe")
        self.ks = keyswitch_key(c, "ks", self.ring, self.short)
        self.pbs = bootstrap_key(c, "pbs", self.short, self.ring)

    def fresh(self, encoding, name="fresh"):
        return encryption(self.c, self.ring, encoding, name=name)

    def switched(self, x):
        return modulus_switch(keyswitch(x, self.ks), self.pbs)

    def table(self, x, name, source, target=None, function=lambda m: m):
        table = Table(source, target or source, function)
        return blind_rotation(self.switched(x), self.pbs, table, name=name)

    def small(self, p, top):
        """Messages from 0 to `top`, modulo p."""
        return self.table(self.fresh(Encoding(top + 1)), "widen", Encoding(top + 1), Encoding(p))


def as_pattern(body):
    return pattern(lambda c, p: body(Steps(c)))


def copies(x, count):
    return noisiest_sum([x], [[(0, execution) for execution in range(count)]])


@dataclass(frozen=True)
class Plus(Operator):
    """A user's operator that has only a run."""

    word: int

    def run(self, bench, batch):
        rows = batch.ciphertexts.copy()
        rows[:, -1] += np.uint64(self.word)
        return [Batch(batch.secret, rows, batch.expected + np.uint64(self.word))]


def plus(s, x, word):
    return s.c.apply(Plus(word), x, name="plus")[0]


@dataclass(frozen=True)
class OnBundledSteps(Operator):
    """A user's operator whose run calls a bundled keyswitch and a rotation, then adds 1/16."""

    steps: Steps

    def run(self, bench, batch):
        (short,) = Keyswitch(self.steps.ks).run(bench, batch)
        key, degree = self.steps.pbs, int(self.steps.ring.degree)
        glwes = key.rotate(bench, short, key.trivial(bench, np.zeros(degree, np.uint64)))
        return [Batch(key.target, extract(glwes, degree), short.expected + np.uint64(2**60))]


def looped(s, target, norm=1):
    start = s.c.loop(Form(s.ring), Encoding(4).plaintexts)
    s.c.close(start, s.table(dot_product(start, norm), "only", Encoding(4), target))


def scaled(s, weight):
    """Its table's outputs are that many times too close for the next turn."""
    fine = Encoding(4 * weight)
    start = s.c.loop(Form(s.ring), fine.encode(np.arange(4)))
    s.c.close(start, s.table(dot_product(start, weight), "only", Encoding(4), fine))


def counter(s):
    """It starts at 0, and is wrong only on its fifth turn."""
    start = s.c.loop(Form(s.ring), np.zeros(1, np.uint64))
    s.c.close(start, s.table(start, "count", Encoding(4), WHOLE, lambda m: m + 1))


def tree(s, entries, read_as):
    x = s.switched(s.fresh(Encoding(4)))
    rows = multi_value(x, s.pbs, [[0, 1, 2, 3]] * 4, Encoding(4), entries)
    (table,) = packing(
        [rows], packing_key(s.c, "packing", s.ring, s.ring), Encoding(4), x.form.switch
    )
    return table if read_as is None else decryption(accumulator_rotation(x, table, s.pbs), read_as)


def less_its_own_low_bit(s, execution):
    x = s.fresh(Encoding(8))
    minus = s.table(x, "low", Encoding(8), Encoding(16, padding=False), lambda m: -(m % 2))
    s.table(noisiest_sum([x, minus], [[(0, 0), (1, execution)]]), "half", Encoding(4))


def one_of_many_sums(s):
    x = s.small(4, 1)
    sums = [[(0, 0)], [(0, each) for each in range(4)], [(0, 0), (0, 1)]]
    s.table(noisiest_sum([x], sums), "read", Encoding(4))


BROKEN = {
    "square": (
        lambda s: s.table(s.fresh(WHOLE), "read", WHOLE, WHOLE, lambda m: m * m),
        "`read`: no rotation computes",
    ),
    "identity": (lambda s: s.table(s.fresh(WHOLE), "read", WHOLE), "`read`: no rotation computes"),
    "fractions": (
        lambda s: s.table(s.fresh(Encoding(4)), "read", Encoding(4), None, lambda m: m / 2),
        "`read`: .*must return integers",
    ),
    "short list": (
        lambda s: s.table(s.fresh(Encoding(4)), "read", Encoding(4), None, np.arange(3).take),
        "`read`: .*out of bounds",
    ),
    "finer input": (
        lambda s: s.table(s.fresh(Encoding(8)), "read", Encoding(4)),
        "`read` reads Encoding.4. .* `fresh` gives 1/16",
    ),
    "odd for even": (lambda s: s.table(s.fresh(Encoding(5)), "read", Encoding(4)), "gives 1/5"),
    "no padding": (lambda s: s.table(s.fresh(WHOLE), "read", Encoding(8)), "padding bit"),
    "two inputs": (
        lambda s: s.table(
            noisiest_sum([s.fresh(Encoding(4), n) for n in "ab"], [[(0, 0), (1, 0)]]),
            "read",
            Encoding(4),
        ),
        "`sum` gives 6, which sets the padding bit",
    ),
    "one bit too many": (lambda s: s.table(copies(s.small(64, 1), 64), "read", Encoding(64)), "64"),
    "wide terms": (
        lambda s: s.table(copies(s.small(2**16, 2048), 32), "read", Encoding(2**16)),
        "gives 65536",
    ),
    "one of many sums": (one_of_many_sums, "gives 4"),
    "unrelated": (lambda s: less_its_own_low_bit(s, 1), "`half` reads"),
    "shift": (
        lambda s: s.table(left_shift(s.small(8, 4), 1), "read", Encoding(8)),
        "`shift` gives",
    ),
    "decryption": (lambda s: decryption(s.fresh(Encoding(8)), Encoding(4)), "probe `decryption`"),
    "loop": (lambda s: looped(s, Encoding(16)), "`only`, which closes the loop, gives 1/32"),
    "loop, too small a norm": (lambda s: looped(s, Encoding(16), 3), "closes the loop"),
    "loop without padding": (lambda s: looped(s, Encoding(4, padding=False), 5), "padding bit"),
    "counter": (counter, "`count` reads .* gives 4"),
    "multi-value input": (
        lambda s: multi_value(s.switched(s.fresh(Encoding(8))), s.pbs, [[1]], Encoding(4), BIT),
        "`multi_value.*gives 1/16",
    ),
    "packed entries": (
        lambda s: tree(s, Encoding(16), Encoding(4)),
        "`accumulator_rotation` gives",
    ),
    "a table as a value": (lambda s: s.switched(tree(s, BIT, None)), "takes LWE ciphertexts"),
    "own operator": (
        lambda s: s.table(plus(s, s.fresh(Encoding(4)), 2**60), "read", Encoding(4)),
        "`plus` gives 1/16",
    ),
    "own operator on bundled steps": (
        lambda s: s.table(
            s.c.apply(OnBundledSteps(s), s.fresh(Encoding(4)), name="own")[0], "read", Encoding(4)
        ),
        "`own` gives 1/16",
    ),
}
SOUND = {
    "negacyclic": lambda s: s.table(s.fresh(WHOLE), "read", WHOLE, WHOLE, lambda m: m // 4),
    "odd sums wrap": lambda s: s.table(copies(s.fresh(Encoding(5)), 9), "read", Encoding(5)),
    "a sum that just fits": lambda s: s.table(copies(s.small(64, 1), 63), "read", Encoding(64)),
    "a sum for the client": lambda s: decryption(copies(s.fresh(Encoding(4)), 2), Encoding(4)),
    "related": lambda s: less_its_own_low_bit(s, 0),
    "a weight of 4": lambda s: scaled(s, 4),
    "tree": lambda s: tree(s, Encoding(4), Encoding(4)),
    "own operator recentres": lambda s: s.table(
        plus(s, s.table(s.fresh(BIT), "sign", BIT, WHOLE, lambda b: 2 * b - 1), 2**61),
        "read",
        Encoding(2),
    ),
    "formula": lambda s: decryption(formula(s.c, "f", Form(s.ring), s.fresh(WHOLE)), BIT),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_pattern_is_refused_with_its_step(name):
    body, cause = BROKEN[name]
    with pytest.raises(InputError, match=cause):
        variants(as_pattern(body), {"p": 2}, Space())


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_pattern_passes(name):
    assert variants(as_pattern(SOUND[name]), {"p": 2}, Space())


def test_a_circuit_bootstrap_takes_a_bit_at_one_half():
    @pattern
    def at_a_quarter(c, p):
        steps = CircuitBootstrap.declare(c, 1)
        x = steps.switch(encryption(c, steps.pbs.target, Encoding(2)))
        many_table_rotation(x, steps.pbs, steps.selector)

    with pytest.raises(InputError, match=r"`rotation` reads .* gives 1/4"):
        explain_pattern(at_a_quarter, {"p": 2})


def test_a_fault_under_one_choice_alone_is_found():
    def body(s):
        source = Encoding(s.c.choice("width", (4, 8)))
        decryption(s.table(s.fresh(source), "read", Encoding(4)), Encoding(4))

    assert variants(as_pattern(body), {"p": 2}, Space(choices={"width": 4}))
    with pytest.raises(InputError, match="`read` reads"):
        variants(as_pattern(body), {"p": 2}, Space())


def test_the_retest_applies_the_weight_that_the_pattern_needs():
    doubled = as_pattern(lambda s: scaled(s, 2))
    found = parameter_generation("tfhe-rs", "reference", doubled, -40, 2, security=80, hints=False)
    assert retest(found.parameters, -40, n_tests=32, seed=1).evidence.wrong_decryptions == 0


@pytest.mark.parametrize(("name", "step"), [("misplaced", "table"), ("not_negacyclic", "square")])
@pytest.mark.parametrize(
    "words",
    [
        "parameter_generation tfhe-rs reference FILE 2^-40 8",
        "data_generation tfhe-rs box FILE 8",
        "sweep tfhe-rs reference FILE --perr 2^-40 --p 4,8",
        "patterns FILE --p 8",
    ],
)
def test_every_command_refuses(orpheus, words, name, step):
    run = orpheus(*[SAMPLES / f"{name}.py" if w == "FILE" else w for w in words.split()])
    assert run.status == 2 and f"step `{step}`" in " ".join(run.err.split())
    assert not Path("datasets").exists()


def test_an_audit_refuses(orpheus):
    source = (SAMPLES / "not_negacyclic.py").read_text()
    Path("mine.py").write_text(source.replace("m * m", "2 * m // p"))
    words = "parameter_generation tfhe-rs reference mine.py 2^-40 8 --output set.json"
    assert orpheus(*words.split()).status == 0
    Path("mine.py").write_text(source)
    run = orpheus("audit", "set.json", "--pattern", "mine.py")
    assert run.status == 2 and "no rotation computes" in " ".join(run.err.split())


def test_noise_that_nothing_bounds_is_refused_even_under_a_checked_key():
    def body(s):
        s.table(s.table(s.fresh(Encoding(4)), "first", Encoding(4)), "last", Encoding(4))

    with pytest.raises(InputError, match="`last` reaches no decryption"):
        parameter_generation("tfhe-rs", "reference", as_pattern(body), -40, 2, hints=False)


MODULI = (2, 3, 4, 6, 8, 16, 17, 256, 4096, 65536, 65537, 2**32 - 1, 2**32)
ARGUMENTS = {
    "norm": (1, 7.5),
    "message_modulus": (2, 4),
    "key_order": ("small",),
    "second_p": (3, 64),
    "digits": (3,),
    "outputs": (2,),
    "bits": (16,),
    "public_key": ("none", "big"),
    "destination": ("big",),
    "rerandomization": ("derived", "keyswitch"),
    "compression": (False,),
    "keyswitch_rows": ("every_multiple",),
    "log2_q": (32,),
    "threads": (2,),
}


@pytest.mark.parametrize("name", bundled_patterns())
def test_every_bundled_pattern_passes(name):
    declared, passed = load_pattern(name), 0
    changes = [{n: v} for n in ARGUMENTS if n in declared.parameters for v in ARGUMENTS[n]]
    for p, change in product(MODULI, [{}, *changes]):
        try:
            arguments = declared.bind({"p": p, **change})
            declared.outline(arguments, {})
        except InputError:
            continue
        passed += len(variants(declared, arguments, Space(), unasked=True))
    assert passed
