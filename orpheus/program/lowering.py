"""Tables, bits and choices of forms of any width, from the few nodes that the graph has."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from orpheus.errors import InputError
from orpheus.program.forms import Form, Tracing, check_bits, fits, place, weighted
from orpheus.program.graph import MAX_ENTRIES, check_nodes

#: A product or a comparison with at most so many cases is one table, and else is made of bits.
SMALL_TABLE = 256
#: A choice on bits takes one selector, which soon beats its table.
_SMALL_CHOICE = 32
#: A pick needs selectors, so one among so few public values is left to choices, which need none.
_SMALL_PICK = 8
_Function = TypeVar("_Function", bound=Callable[..., Any])


def remembered(function: _Function) -> _Function:
    """The same operands give the same form, so a guard on one is a guard on both."""

    @functools.wraps(function)
    def once(*operands: Any) -> Any:
        memo = operands[0].graph.memo
        key = (once, *(x.key if isinstance(x, Form) else x for x in operands))
        if key not in memo:
            memo[key] = function(*operands)
        return memo[key]

    return cast("_Function", once)


def look_up(function: Callable[..., int], *operands: Form, is_pure: bool = True) -> Form:
    """The function as one table over the nodes that its operands are made of.

    It is called only within their known ranges. The entries of a pure one are kept.
    """
    graph = operands[0].graph
    _check_entries(max(map(cases, operands)))
    forms = [_one_term(x) for x in operands]
    nodes = list(dict.fromkeys(node for form in forms for node in form.terms))
    ranges = tuple(range(graph.lows[node], graph.highs[node] + 1) for node in nodes)
    lines = tuple(
        (
            *next(((nodes.index(n), w) for n, w in form.terms.items()), (-1, 0)),
            form.constant,
            x.range,
        )
        for form, x in zip(forms, operands, strict=True)
    )
    entries = graph.memo.get(key := (function, ranges, lines)) if is_pure else None
    if entries is None:
        _check_entries(math.prod(map(len, ranges)))
        axes = (*ranges, range(1))
        columns = [
            (at, {x: min(max(x * weight + constant, low), high) for x in axes[at]})
            for at, weight, constant, (low, high) in lines
        ]
        entries = tuple(
            function(*[column[case[at]] for at, column in columns])
            for case in itertools.product(*axes)
        )
        if is_pure:
            graph.memo[key] = entries
    return _table(graph, nodes, entries)


def public_pick(index: Form, entries: Sequence[Form]) -> Form | None:
    """The entry at this index as one node, if all are evenly spaced in one public input."""
    graph = index.graph
    if not (_SMALL_PICK < len(entries) <= MAX_ENTRIES and index.terms):
        return None
    nodes = [next(iter(x.terms), -1) for x in entries]
    spaced = range(nodes[0], 2 * nodes[-1] - nodes[-2], nodes[1] - nodes[0] or 1)
    if not (
        nodes == list(spaced[: len(nodes) + 1])
        and graph.public_inputs.issuperset(nodes)
        and all(x.terms == {at: 1} and not x.constant for x, at in zip(entries, nodes, strict=True))
        and len({(graph.lows[node], graph.highs[node]) for node in nodes}) == 1
    ):
        return None
    row = narrowed(index, 0).flat
    return graph.result(graph.pick(row.node(), spaced, place()), row.terms)


def cases(*operands: Form) -> int:
    """The entries of a table of these."""
    count = 1
    for x in operands:
        own, (low, high) = _own_cases(x.flat), x.range
        count *= own if own <= SMALL_TABLE else min(own, 1 << (high - low).bit_length())
    return count


def bits(x: Form, width: int) -> list[Form]:
    """The lowest bits of its two's complement, lowest first."""
    needed = width_of(*x.range)
    if width > needed:
        own = bits(x, needed)
        return own + [own[-1] if x.range[0] < 0 else x * 0] * (width - needed)
    found = rewired(x, width)
    return list(_bits(x.flat, width)) if found is None else found


def bit(x: Form, at: int) -> Form:
    if x.fits and rewired(x, at + 1) is None:
        return remainder_node(shift_node(x.flat, at), 2)
    return bits(x, at + 1)[at]


def join(graph: Tracing, digits: Sequence[Form], is_signed: bool = False) -> Form:
    top = len(digits) - 1 if is_signed else None
    weights = ((-1 if at == top else 1) << at for at in range(len(digits)))
    return weighted(graph, zip(digits, weights, strict=True)).named()


def width_of(low: int, high: int) -> int:
    """With a sign bit, if it can be negative."""
    return max(~low, high).bit_length() + 1 if low < 0 else high.bit_length()


def is_plain(x: Form) -> bool:
    """Whether its bits, counted from the graph's least value for it, take no adder."""
    flat = x.flat
    return len(flat.terms) <= 1 or _literals(flat, flat.size.bit_length() + 1) is not None


def floor(x: Form) -> int:
    """The cheapest value to count its bits from."""
    low, high = x.range
    width = (high - low).bit_length()
    start, slack = (min(x.flat.range[0], low), 1) if is_plain(x) else (min(low, 0), 0)
    return start if (high - start).bit_length() <= width + slack else low


def digits(x: Form) -> tuple[list[Form], int]:
    """The bits of its excess over its floor, and that floor."""
    start = floor(x)
    return bits(x - start, (x.range[1] - start).bit_length()), start


def narrowed(x: Form, start: int) -> Form:
    """The same, in a form whose range in the graph has no more bits than it needs from `start`."""
    (low, high), width = x.flat.range, (x.range[1] - start).bit_length()
    if x.fits and (high - low).bit_length() <= width:
        return x.flat
    return low_bits(x - start, width) + start


def low_bits(x: Form, width: int) -> Form:
    """The remainder by 2^width."""
    found = rewired(x, width)
    if found is None and x.fits and width <= 60:
        return remainder_node(x.flat, 1 << width)
    return join(x.graph, bits(x, width) if found is None else found)


def select(condition: Form, a: Form, b: Form, low: int, high: int) -> Form:
    """`a` if the bit is 1, and else `b`. The one that is chosen lies from `low` to `high`."""
    graph = condition.graph
    if low == high:
        return graph.constant(low)
    if not condition.terms:
        return (a if condition.constant else b).known(low, high)
    if 2 * cases(a, b) <= _SMALL_CHOICE:
        return look_up(_chosen, condition, a, b, graph.constant(low), graph.constant(high))

    def cost(start: int) -> int:
        """A plain operand needs an adder if it counts from elsewhere."""
        width = (high - start).bit_length()
        moved = (x for x in (a, b) if x.terms and (x.flat.range[0] - start) % (1 << width))
        return width * (1 + sum(map(is_plain, moved)))

    start = low and min([low, *(x for x in (floor(a), floor(b), 0) if x < low)], key=cost)
    width = (high - start).bit_length()
    pairs = zip(bits(a - start, width), bits(b - start, width), strict=True)
    return (join(graph, [multiplex(condition, x, y) for x, y in pairs]) + start).known(low, high)


def multiplex(condition: Form, a: Form, b: Form) -> Form:
    """Of two bits."""
    if a.terms == b.terms and a.constant == b.constant:
        return a
    return look_up(_chosen, condition, a, b)


def shift_node(flat: Form, by: int) -> Form:
    graph, (low, high) = flat.graph, flat.range
    if low >> by == high >> by:
        return graph.constant(low >> by)
    if not by:
        return flat
    return graph.result(graph.shift(flat.node(), min(by, 61), place()), flat.terms)


def remainder_node(flat: Form, modulus: int) -> Form:
    graph, (low, high) = flat.graph, flat.range
    if low // modulus == high // modulus:
        return flat - low // modulus * modulus
    return graph.result(graph.remainder(flat.node(), modulus, place()), flat.terms)


def rewired(x: Form, width: int) -> list[Form] | None:
    """Its lowest bits, if they are bits that the graph has, or their opposites."""
    found = _literals(x.flat, width)
    if found is None:
        return None
    (columns, constant), result = found, []
    carry: Form | None = None
    for at in range(width):
        if carry and at in columns:
            return None
        own, is_one = carry or columns.get(at), constant >> at & 1
        result.append(x.graph.constant(is_one) if own is None else 1 - own if is_one else own)
        carry = own if is_one else None
    return result


def _literals(flat: Form, width: int) -> tuple[dict[int, Form], int] | None:
    """If it is a constant plus at most one bit at each of the lowest places: those, and that."""
    graph, constant = flat.graph, flat.constant
    columns: dict[int, Form] = {}
    for node, weight in flat.terms.items():
        at = (weight & -weight).bit_length() - 1
        if at >= width:
            continue
        if (
            abs(weight) != 1 << at
            or at in columns
            or (graph.lows[node], graph.highs[node]) != (0, 1)
        ):
            return None
        columns[at] = Form(graph, {node: 1}) if weight > 0 else Form(graph, {node: -1}, 1)
        constant += min(weight, 0)
    return columns, constant


@remembered
def _bits(flat: Form, width: int) -> list[Form]:
    graph, (low, high) = flat.graph, flat.range
    if not flat.fits or width > 60:
        return _long_bits(flat, width)
    if high - low >= 2 * SMALL_TABLE and width > 1 and (low or list(flat.terms.values()) != [1]):
        # One node holds the sum's bits, or the mapper would add it up anew for each.
        flat = graph.result(graph.remainder(flat.node(), 1 << width, place()), flat.terms)
    return [remainder_node(shift_node(flat, at), 2) for at in range(width)]


def _long_bits(flat: Form, width: int) -> list[Form]:
    """Adds up the bits of its nodes a limb at a time, with a carry from each limb to the next."""
    graph, parts, constant = flat.graph, [], flat.constant
    for node, weight in flat.terms.items():
        if weight % (1 << width):
            low, high = graph.lows[node], graph.highs[node]
            own = bits(Form(graph, {node: 1}, -low), (high - low).bit_length())
            parts += [(x, weight << at) for at, x in enumerate(own)]
            constant += low * weight
    flat = weighted(graph, parts, constant)
    if (found := rewired(flat, width)) is not None:
        return found
    # −w·b is w·(1 − b) − w, so that no limb is negative.
    constant = flat.constant + sum(min(weight, 0) for weight in flat.terms.values())
    step, result, carry = 56 - len(flat.terms).bit_length(), [], graph.constant(0)
    for start in range(0, width, step):
        size = min(step, width - start)
        mask, terms = (1 << size) - 1, dict(carry.terms)
        offset = carry.constant + (constant >> start & mask)
        for node, weight in flat.terms.items():
            if part := abs(weight) >> start & mask:
                terms[node] = terms.get(node, 0) + (part if weight > 0 else -part)
                offset += part * (weight < 0)
        limb = Form(graph, {node: weight for node, weight in terms.items() if weight}, offset)
        result += bits(limb, size)
        carry = shift_node(limb, size)
    return result


def _chosen(condition: int, a: int, b: int, low: int = 0, high: int = 1) -> int:
    return min(max(a if condition else b, low), high)


def _own_cases(flat: Form) -> int:
    """A multiple of one node has only as many as that node."""
    if len(flat.terms) == 1:
        (node,) = flat.terms
        return flat.graph.highs[node] - flat.graph.lows[node] + 1
    return flat.range[1] - flat.range[0] + 1


def _one_term(x: Form) -> Form:
    flat, low = x.flat, x.range[0]
    if _own_cases(flat) > cases(x) or not (len(flat.terms) <= 1 or flat.fits):
        flat = narrowed(x - low, 0).flat
    else:
        low = 0
    flat = flat if len(flat.terms) <= 1 else x.graph.result(flat.node())
    return flat + low if low else flat


def _table(graph: Tracing, nodes: list[int], entries: tuple[int, ...]) -> Form:
    low, high = min(entries), max(entries)
    if low == high:
        return graph.constant(low)
    if len(nodes) == 1 and len(steps := {b - a for a, b in itertools.pairwise(entries)}) == 1:
        return Form(graph, {nodes[0]: 1}, -graph.lows[nodes[0]]) * steps.pop() + entries[0]
    if fits(low, high):
        return graph.result(graph.table(nodes, entries, place()), nodes)
    check_bits(width := max(-low, high).bit_length())
    check_nodes(width * len(entries) // 4)
    columns = (tuple(x >> at & 1 for x in entries) for at in range(width_of(low, high)))
    return join(graph, [_table(graph, nodes, own) for own in columns], low < 0).known(low, high)


def _check_entries(count: int) -> None:
    if count > MAX_ENTRIES:
        shown = f"{count:,}" if count < 2**40 else f"about 2^{math.log2(count):.0f}"
        raise InputError(
            f"this table would have {shown} entries, and the limit is {MAX_ENTRIES:,}: reduce "
            "its inputs with % or >> first"
        )
