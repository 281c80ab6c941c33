"""Ranges that follow a guard: in `where(a <= s, s - a, s)`, the difference is not negative.

A comparison leaves facts on its bit. A choice leaves its cases on its result, so a later sum such
as `s - minimum(a, s)` is bounded case by case.
"""

import itertools
from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeAlias

from orpheus.errors import InputError
from orpheus.program.forms import Form, Range, place

#: These keep the search short. Past them a range is wider than it need be, and still true.
_MAX_FACTS, _MAX_TERMS, _DEPTH = 8, 256, 4
_EMPTY = 1, 0


class Fact(NamedTuple):
    """The form is not negative, or else it is not zero."""

    form: Form
    is_nonzero: bool = False


Facts: TypeAlias = tuple[Fact, ...]


class Choice(NamedTuple):
    """A value is one of these forms, and then that form's facts hold."""

    cases: tuple[tuple[Form, Facts], ...]


class Step(NamedTuple):
    """A value's range follows from those of its operands."""

    extremes: Callable[..., Range]
    operands: tuple[Form, ...]


def stepped(result: Form, extremes: Callable[..., Range], *operands: Form) -> Form:
    return result.known(*extremes(*(x.range for x in operands)), Step(extremes, operands))


def corners(function: Callable[..., int]) -> Callable[..., Range]:
    """For a function that is monotone in each operand while the others are fixed."""

    def extremes(*ranges: Range) -> Range:
        values = list(itertools.starmap(function, itertools.product(*ranges)))
        return min(values), max(values)

    return extremes


def guard(bit: Form, if_one: Facts, if_zero: Facts) -> Form:
    """The same bit, which from now on implies these."""
    if (found := _literal(bit)) and (if_one or if_zero):
        ones, zeros = implied(bit)
        both = (ones + if_one)[-_MAX_FACTS:], (zeros + if_zero)[-_MAX_FACTS:]
        bit.graph.guards[found[0]] = both[:: found[1]]
    return bit


def implied(bit: Form) -> tuple[Facts, Facts]:
    """What holds if it is 1, and what if it is 0."""
    found = _literal(bit) if bit.graph.guards else None
    return bit.graph.guards.get(found[0], ((), ()))[:: found[1]] if found else ((), ())


def bounds(x: Form, facts: Facts = (), depth: int = _DEPTH) -> Range:
    """Its range where the facts hold. The ends may cross if they never do."""
    if len(x.terms) > _MAX_TERMS or not x.terms:
        return _through(x, facts)
    graph, (low, high) = x.graph, _through(x, facts)
    if facts and len(x.terms) > 1:
        # Each term may have a fact of its own.
        least, most = x.range
        for node in x.terms.keys() & {
            n for f in facts if len(f.form.terms) < 3 for n in f.form.terms
        }:
            term = Form(graph, {node: x.terms[node]})
            a, b = _through(term, facts)
            least, most = least + a - term.range[0], most + b - term.range[1]
        low, high = max(low, least), min(high, most)
    latest = min((node for node in x.terms if node in graph.rules), default=None)
    if latest is None or not depth or low >= high:
        return low, high
    rule, weight = graph.rules[latest], x.terms[latest]
    rest = x - Form(graph, {latest: weight})
    if isinstance(rule, Choice):
        cases = [bounds(rest + form * weight, facts + own, depth - 1) for form, own in rule.cases]
        least, most = hull(*cases)
    else:
        others, *operands = (bounds(form, facts, depth - 1) for form in (rest, *rule.operands))
        if any(a > b for a, b in (others, *operands)):
            return _EMPTY
        least, most = corners(lambda a, b: a + b * weight)(others, rule.extremes(*operands))
    return _EMPTY if least > most else (max(low, least), min(high, most))


def tightened(x: Form) -> Form:
    return x.known(*bounds(x))


def hull(*ranges: Range) -> Range:
    lows, highs = zip(*([each for each in ranges if each[0] <= each[1]] or [_EMPTY]), strict=True)
    return min(lows), max(highs)


def can_be_zero(x: Form, facts: Facts = (), depth: int = _DEPTH) -> bool:
    low, high = bounds(x, facts)
    nonzero = {(fact.form * sign).key for fact in facts if fact.is_nonzero for sign in (1, -1)}
    if not low <= 0 <= high or x.key in nonzero:
        return False
    rule = x.graph.rules.get(min(x.terms)) if len(x.terms) == 1 and not x.constant else None
    if depth and isinstance(rule, Choice):
        return any(can_be_zero(form, facts + own, depth - 1) for form, own in rule.cases)
    return True


def doubted(results: tuple[Form, ...], divisor: Form) -> list[Form]:
    """Marks what came of a divisor that can be 0. It may reach an output only past a guard."""
    graph = divisor.graph
    graph.divisors.append((divisor, place()))
    new = {len(graph.divisors) - 1}
    return [_marked(x, graph.doubts_of(x.flat.terms) | new) for x in results]


def excused(x: Form, facts: Facts) -> Form:
    """The same, for a reader who takes it only where the facts hold."""
    graph = x.graph
    if not (graph.doubts and facts):
        return x
    doubts = graph.doubts_of(x.flat.terms)
    left = frozenset(each for each in doubts if can_be_zero(graph.divisors[each][0], facts))
    return x if left == doubts else _marked(x, left)


def refuse_doubts(x: Form) -> None:
    for doubt in sorted(x.graph.doubts_of(x.flat.terms)):
        raise InputError(
            f"the divisor at {x.graph.divisors[doubt][1]} can be 0: say what the result is then, "
            "as in where(y != 0, x // y, 0), or give it a range without 0"
        )


def _marked(x: Form, doubts: frozenset[int]) -> Form:
    """Made of copies of its nodes, since other values may share those."""
    graph, flat = x.graph, x.flat
    terms = {graph.sum({node: 1}, 0, place()): weight for node, weight in flat.terms.items()}
    graph.doubts.update(dict.fromkeys(terms, doubts))
    return Form(graph, terms, flat.constant).known(*x.range)


def _literal(bit: Form) -> tuple[Hashable, int] | None:
    """A key that it shares with its opposite, and 1 or −1 for which of the two it is."""
    flat = bit.flat
    if len(flat.terms) != 1:
        return None
    ((node, weight),) = flat.terms.items()
    return (
        ((node, weight, flat.constant), 1)
        if weight > 0
        else ((node, -weight, 1 - flat.constant), -1)
    )


def _through(x: Form, facts: Facts) -> Range:
    """Writes `x` as a multiple of a fact's form plus a rest, so that a shared term cancels."""
    low, high = x.range
    for form, is_nonzero in facts:
        shared = {(x.terms[node], form.terms[node]) for node in x.terms.keys() & form.terms.keys()}
        for own, theirs in [] if is_nonzero else sorted(shared)[:4]:
            by, scale = own if theirs > 0 else -own, abs(theirs)
            least, most = (x * scale - form * by).range
            ends = by * max(form.range[0], 0), by * form.range[1]
            low = max(low, -(-(least + min(ends)) // scale))
            high = min(high, (most + max(ends)) // scale)
    return low, high
