"""Python's operations on integers, for forms. A small one is a table, and a wide one is logic."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence

from orpheus.errors import InputError
from orpheus.program.forms import Form, Range, check_bits, weighted
from orpheus.program.lowering import (
    SMALL_TABLE,
    bit,
    bits,
    cases,
    digits,
    floor,
    is_plain,
    join,
    look_up,
    low_bits,
    multiplex,
    remembered,
    rewired,
    select,
    shift_node,
    width_of,
)
from orpheus.program.ranges import (
    Choice,
    Fact,
    bounds,
    corners,
    excused,
    guard,
    hull,
    implied,
    stepped,
    tightened,
)

#: The bits of a table's index, where the table replaces several adders.
DIGIT_BITS = 12


def both(a: Form, b: Form) -> Form:
    """Of two bits."""
    if not (a.terms and b.terms):
        return b * a.constant if b.terms else a * b.constant
    if_a, if_b = implied(a)[0], implied(b)[0]
    return guard(look_up(operator.mul, excused(a, if_b), excused(b, if_a)), if_a + if_b, ())


def either(a: Form, b: Form) -> Form:
    return 1 - both(1 - a, 1 - b)


def differ(a: Form, b: Form) -> Form:
    if not (a.terms and b.terms):
        known, other = (b, a) if a.terms else (a, b)
        return 1 - other if known.constant else other
    return low_bits(a + b, 1)


@remembered
def bitwise(a: Form, b: Form, gate: Callable[[Form, Form], Form]) -> Form:
    """On two's complements."""
    low, high = hull(a.range, b.range)
    if gate is both and (masks := [x.range[1] for x in (a, b) if x.range[0] >= 0]):
        low, high = 0, min(masks)
        for mask, other in ((a, b), (b, a)):
            if not mask.terms and mask.constant >= 0 and (mask.constant + 1).bit_count() == 1:
                return masked(other, mask.constant + 1)
    width = width_of(low, high)
    result = join(a.graph, list(map(gate, bits(a, width), bits(b, width))), low < 0)
    return result.known(low, high) if gate is both and low >= 0 else result


@remembered
def masked(x: Form, modulus: int) -> Form:
    """The remainder by a power of two."""
    low, high = x.range
    if low // modulus == high // modulus:
        return x - low // modulus * modulus
    return stepped(low_bits(x, modulus.bit_length() - 1), functools.partial(_residues, modulus), x)


@remembered
def at_least(a: Form, b: Form) -> Form:
    difference = a - b
    low, high = difference.range
    if low >= 0 or high < 0:
        return a.graph.constant(int(low >= 0))
    width = max(~low, high).bit_length()
    result = bit(difference + (1 << width), width)
    return guard(result, (Fact(difference),), (Fact(-1 - difference),))


@remembered
def equal(a: Form, b: Form) -> Form:
    difference = a - b
    low, high = difference.range
    if not low <= 0 <= high:
        return a * 0
    if cases(difference) <= SMALL_TABLE:
        result = look_up(operator.not_, difference)
    else:
        # Plain operands are compared bit by bit, with no subtraction.
        start = floor(a if a.terms else b)
        sides = (a - start, b - start) if is_plain(a) and is_plain(b) else (difference, a * 0)
        left, right = (bits(x, max(-low, high).bit_length()) for x in sides)
        result = functools.reduce(both, (1 - x for x in map(differ, left, right)))
    apart = Fact(difference - 1) if low == 0 else Fact(-1 - difference) if high == 0 else None
    if_not = (Fact(difference, is_nonzero=True), *([apart] if apart else []))
    return guard(result, (Fact(difference), Fact(-difference)), if_not)


def choose(condition: Form, a: Form, b: Form) -> Form:
    if not condition.terms:
        return a if condition.constant else b
    yes, no = implied(condition)
    if a.is_narrow and b.is_narrow:
        return multiplex(condition, excused(a, yes), excused(b, no))
    if yes and no and cases(a, b) <= SMALL_TABLE and not a.graph.doubts:
        # A choice of the larger or the smaller is one table, without the condition.
        for function, gain in ((max, a - b), (min, b - a)):
            if bounds(gain, yes, 0)[0] >= 0 >= bounds(gain, no, 0)[1]:
                return extreme(a, b, function)
    yes, no = (*yes, Fact(condition - 1)), (*no, Fact(-condition))
    low, high = hull(bounds(a, yes, 3), bounds(b, no, 3))
    result = select(condition, excused(a, yes), excused(b, no), low, high)
    return result.known(low, high, Choice(((a, yes), (b, no))))


@remembered
def extreme(a: Form, b: Form, function: Callable[[int, int], int]) -> Form:
    """The function is `max` or `min`."""
    first, second = (a, b) if function is max else (b, a)
    least, most = (a - b).range
    if least >= 0 or most <= 0:
        return first if least >= 0 else second
    low, high = map(function, a.range, b.range)
    if cases(a, b) <= SMALL_TABLE:
        result = look_up(function, a, b)
    else:
        x, y = aligned([a, b])
        result = select(at_least(x, y), *((x, y) if function is max else (y, x)), low, high)
    return result.known(low, high, Choice(((first, (Fact(a - b),)), (second, (Fact(b - a),)))))


def aligned(forms: Sequence[Form]) -> list[Form]:
    """For values that are both compared and chosen: each sum is added up once, from one floor."""
    varying = [x for x in forms if x.terms]
    if len(varying) < 2:
        return list(forms)
    start = min(map(floor, varying))

    def added(x: Form) -> Form:
        excess = bits(x - start, (x.range[1] - start).bit_length())
        return (join(x.graph, excess) + start).known(*x.range)

    return [x if is_plain(x) or cases(x) ** 2 <= SMALL_TABLE else added(x) for x in forms]


def pick(index: Form, entries: Sequence[Form]) -> Form:
    """The entry at an index, which may count from the end. Each bit of the index halves them."""
    (low, high), (steps, first) = index.range, digits(index)
    options = [entries[max(at, low)] for at in range(first, high + 1)]
    least, most = hull(*(x.range for x in options))
    start = min(map(floor, options))
    level = [bits(x - start, (most - start).bit_length()) for x in options]
    for step in steps:
        choice = functools.partial(multiplex, step)
        pairs = itertools.zip_longest(level[::2], level[1::2])
        level = [a if b is None else [*map(choice, b, a)] for a, b in pairs]
    return (join(index.graph, level[0]) + start).known(least, most)


@remembered
def absolute(x: Form) -> Form:
    low, high = x.range
    if low >= 0 or high <= 0:
        return x if low >= 0 else -x
    if cases(x) <= SMALL_TABLE:
        result = look_up(abs, x)
    else:
        *others, sign = bits(x, width_of(low, high))
        result = join(x.graph, [differ(each, sign) for each in others]) + sign
    return result.known(0, max(-low, high), Choice(((x, (Fact(x),)), (-x, (Fact(-x),)))))


def bit_count(x: Form) -> Form:
    x = absolute(x)
    return weighted(x.graph, ((each, 1) for each in bits(x, width_of(*x.range))))


def bit_length(x: Form) -> Form:
    if cases(x) <= 1 << DIGIT_BITS:
        return look_up(int.bit_length, x)
    x = absolute(x)
    reached = itertools.accumulate(reversed(bits(x, width_of(*x.range))), either)
    return weighted(x.graph, ((each, 1) for each in reached))


def multiply(a: Form, b: Form) -> Form:
    if not (a.terms and b.terms):
        return b * a.constant if b.terms else a * b.constant
    if a.is_narrow and b.is_narrow:
        return both(a, b)
    for condition, other in ((a, b), (b, a)):
        if condition.is_narrow and any(implied(condition)):
            return choose(condition, other, other * 0)
    return _product(*sorted((a, b), key=cases))


@remembered
def _product(a: Form, b: Form) -> Form:
    is_square = a.key == b.key
    check_bits((max(map(abs, a.range)) * max(map(abs, b.range))).bit_length())
    if cases(a, b) <= SMALL_TABLE or (is_square and cases(a) <= 1 << DIGIT_BITS):
        result = look_up(_square, a) if is_square else look_up(operator.mul, a, b)
    else:
        graph, (rows, row_floor), (columns, column_floor) = a.graph, digits(a), digits(b)
        parts = [(join(graph, rows), column_floor), (join(graph, columns), row_floor)]
        for (i, x), (j, y) in itertools.product(enumerate(rows), enumerate(columns)):
            if not is_square:
                parts.append((both(x, y), 1 << i + j))
            elif i <= j:
                parts.append((x, 1 << i + j) if i == j else (both(x, y), 2 << i + j))
        result = weighted(graph, parts, row_floor * column_floor)
    if is_square:
        return stepped(result, functools.partial(powers, 2), a)
    return stepped(result, corners(operator.mul), a, b)


@remembered
def shift_left(x: Form, by: Form) -> Form:
    by = natural(by, "a shift")
    if x.range == (0, 0):
        return x
    check_bits(max(map(abs, x.range)).bit_length() + by.range[1])
    return _shifted(x, by, operator.lshift) if by.terms else x * (1 << by.constant)


@remembered
def shift_right(x: Form, by: Form) -> Form:
    by, (low, high) = natural(by, "a shift"), x.range
    width = width_of(low, high)
    if by.terms:
        return _shifted(x, by, operator.rshift)
    places = min(by.constant, width - (low < 0))
    if not places:
        return x
    if x.fits and rewired(x, width) is None:
        result = shift_node(x.flat, places)
    else:
        result = join(x.graph, bits(x, width)[places:], low < 0)
    return stepped(result, corners(lambda y: y >> places), x)


def _shifted(x: Form, by: Form, shift: Callable[[int, int], int]) -> Form:
    """A barrel shifter."""
    extremes = corners(shift)
    if cases(x, by) <= 1 << DIGIT_BITS:
        return stepped(look_up(shift, x, by), extremes, x, by)
    low, high = hull(x.range, extremes(x.range, by.range))
    width, zero = width_of(low, high), x * 0
    word = bits(x, width)
    for at, step in enumerate(bits(by, by.range[1].bit_length())):
        places = min(1 << at, width)
        if shift is operator.lshift:
            moved = [zero] * places + word[: width - places]
        else:
            moved = word[places:] + [word[-1] if low < 0 else zero] * places
        word = [multiplex(step, new, old) for new, old in zip(moved, word, strict=True)]
    return stepped(join(x.graph, word, low < 0), extremes, x, by)


def _square(x: int) -> int:
    return x * x


def _residues(modulus: int, ends: Range) -> Range:
    """Under a guard, a difference may be known not to wrap round."""
    low, high = ends
    return (
        (low % modulus, high % modulus) if low // modulus == high // modulus else (0, modulus - 1)
    )


def powers(exponent: int, ends: Range) -> Range:
    values = [x**exponent for x in (*ends, min(max(0, ends[0]), ends[1]))]
    return min(values), max(values)


def natural(x: Form, what: str) -> Form:
    x = tightened(x)
    if x.range[0] < 0:
        raise InputError(
            f"{what} is 0 or more, and this one can be negative: write maximum(n, 0), or use table"
        )
    return x
