"""Quotients, remainders and powers of forms, as Python has them for integers."""

import functools
import itertools
import math
import operator

from orpheus.errors import InputError
from orpheus.program.arithmetic import (
    DIGIT_BITS,
    absolute,
    at_least,
    both,
    choose,
    differ,
    equal,
    masked,
    multiply,
    natural,
    powers,
    shift_right,
)
from orpheus.program.forms import Form, check_bits, weighted
from orpheus.program.graph import LARGEST, MAX_ENTRIES, check_nodes
from orpheus.program.lowering import (
    bits,
    cases,
    floor,
    join,
    look_up,
    multiplex,
    remainder_node,
    remembered,
    select,
    width_of,
)
from orpheus.program.ranges import (
    can_be_zero,
    corners,
    doubted,
    stepped,
    tightened,
)


@remembered
def remainder(x: Form, by: Form) -> Form:
    if by.terms or by.constant <= 0:
        return divide(x, by)[1] if by.constant >= 0 or by.terms else -remainder(-x, -by)
    modulus, (low, high) = by.constant, x.range
    if modulus.bit_count() == 1:
        return masked(x, modulus)
    if low // modulus == high // modulus:
        return x - low // modulus * modulus
    # A quotient that was worked out brings its remainder with it.
    if modulus < LARGEST and (
        cases(x) <= MAX_ENTRIES or (divide, x.key, by.key) not in x.graph.memo
    ):
        if not x.fits:
            parts = ((Form(x.graph, {n: 1}), w % modulus) for n, w in x.flat.terms.items())
            x = weighted(x.graph, parts, x.flat.constant % modulus)
        if x.fits:
            return remainder_node(x.flat, modulus)
    return divide(x, by)[1]


def quotient(x: Form, by: Form) -> Form:
    if not by.terms and by.constant > 0 and by.constant.bit_count() == 1:
        return shift_right(x, x.graph.constant(by.constant.bit_length() - 1))
    return divide(x, by)[0]


@remembered
def divide(x: Form, divisor: Form) -> tuple[Form, Form]:
    """As `divmod`."""
    by = tightened(divisor)
    low, high = by.range
    if low == high == 0:
        raise InputError("this divides by 0: change the divisor")
    if cases(x, by) <= MAX_ENTRIES:
        whole, rest = look_up(_quotient, x, by), look_up(_remainder, x, by)
    elif low < 0:
        is_natural = at_least(by, by * 0)
        whole, rest = _by_natural(choose(is_natural, x, -x), absolute(by))
        rest = choose(is_natural, rest, -rest)
    else:
        whole, rest = _by_natural(x, by)
    divisors = [each for each in (low, high, -1, 1) if each and low <= each <= high]
    whole = stepped(whole, lambda ends: corners(operator.floordiv)(ends, divisors), x)
    rest = rest.known(min(low + 1, 0), max(high - 1, 0))
    if min(x.range[0], low) >= 0:
        rest = rest.known(0, x.range[1])
    if can_be_zero(divisor) and equal(divisor, x * 0).range[1]:
        whole, rest = doubted((whole, rest), divisor)
    return whole, rest


def _by_natural(x: Form, by: Form) -> tuple[Form, Form]:
    graph, zero = x.graph, x * 0
    if not by.terms and by.constant.bit_length() <= DIGIT_BITS - 2:
        least = floor(x) // by.constant
        whole, rest = _short_division(x - least * by.constant, by)
        return whole + least, rest
    if x.range[0] < 0:
        # For a negative x, the quotient is ~(~x // by).
        *others, sign = bits(x, width_of(*x.range))
        whole, rest = _by_natural(join(graph, [differ(each, sign) for each in others]), by)
        flipped = [differ(each, sign) for each in bits(whole, width_of(*whole.range))]
        rest = select(sign, by - 1 - rest, rest, 0, by.range[1] - 1)
        return join(graph, [*flipped, sign], is_signed=True), rest
    # Restoring division. While the rest is short, the divisor's high bits need only be 0.
    divisor = bits(by, width_of(*by.range))
    is_short = [*itertools.accumulate((1 - each for each in divisor[::-1]), both, initial=zero + 1)]
    word: list[Form] = []
    found = []
    for step in reversed(bits(x, width_of(*x.range))):
        word = [step, *word]
        size, goes = len(word), is_short[max(len(divisor) - len(word), 0)]
        if goes.terms or goes.constant:
            *less, is_below = bits(join(graph, word) - join(graph, divisor[:size]), size + 1)
            goes = both(goes, 1 - is_below)
            word = [multiplex(goes, new, old) for new, old in zip(less, word, strict=True)]
        word = word[: len(divisor)]
        found.append(goes)
    return join(graph, found[::-1]), join(graph, word)


def _short_division(x: Form, by: Form) -> tuple[Form, Form]:
    """By a small clear divisor: one table takes the rest so far, and several bits of `x`."""
    graph, zeros = x.graph, (by.constant & -by.constant).bit_length() - 1
    word, odd = bits(x, width_of(*x.range)), graph.constant(by.constant >> zeros)
    whole = rest = x * 0
    end = len(word)
    while end > zeros:
        start = max(end - DIGIT_BITS + rest.range[1].bit_length(), zeros)
        part = rest * (1 << end - start) + join(graph, word[start:end])
        whole += look_up(_quotient, part, odd) * (1 << start - zeros)
        rest, end = look_up(_remainder, part, odd), start
    return whole, rest * (1 << zeros) + join(graph, word[:zeros])


def _quotient(x: int, by: int) -> int:
    return x // (by or 1)


def _remainder(x: int, by: int) -> int:
    return x % (by or 1)


@remembered
def power(x: Form, exponent: Form, modulus: Form | None = None) -> Form:
    exponent = natural(exponent, "an exponent")
    most, size = exponent.range[1], max(map(abs, x.range))
    width = 0.0
    if modulus is None:
        check_bits(width := min(most, 2**60) * math.log2(size or 1))
    elif (modulus := tightened(modulus)).range[0] < 1:
        raise InputError("the modulus of `pow` can be 0 or less: write maximum(modulus, 1)")
    operands = (x, exponent) if modulus is None else (x, exponent, modulus)
    if cases(*operands) <= MAX_ENTRIES / max(width / 64, 1):
        result = look_up(pow, *operands)
    else:

        def reduced(y: Form) -> Form:
            return y if modulus is None else remainder(y, modulus)

        if modulus is not None:
            check_nodes(8 * most.bit_length() * modulus.range[1].bit_length() ** 2)
        one = x.graph.constant(1)
        base, result = reduced(x), reduced(one)
        for step in reversed(bits(exponent, most.bit_length())):
            result = reduced(multiply(reduced(multiply(result, result)), choose(step, base, one)))
    if modulus is None and not exponent.terms:
        return stepped(result, functools.partial(powers, most), x)
    return result
