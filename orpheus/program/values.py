"""An encrypted integer with a known range, and Python's operators on it."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal
from numbers import Number, Real
from typing import Any, NoReturn

import numpy as np

from orpheus.errors import InputError
from orpheus.program import advice, arithmetic, division
from orpheus.program.arrays import Element, each, whole
from orpheus.program.forms import MAX_BITS, Form, check_bits
from orpheus.program.graph import check_nodes
from orpheus.program.lowering import bits
from orpheus.program.ranges import bounds, tightened

_Operator = Callable[["Value", Any], "Value"]


def _operators(function: Callable[[Form, Form], Form]) -> tuple[_Operator, _Operator]:
    """Each way round. An array is left to NumPy, which calls back for each element."""

    def method(step: int, self: "Value", other: Any) -> "Value":
        if not isinstance(other, Value | Number | np.bool_):
            return NotImplemented  # type: ignore[no-any-return]
        return Value(function(*(self.like(self).form, self.like(other).form)[::step]))

    return (lambda a, b: method(1, a, b)), (lambda a, b: method(-1, a, b))


def _comparison(
    function: Callable[[Form, Form], Form], rounded: Callable[[Any], int] | None
) -> Callable[["Value", Any], Any]:
    """Never declines an operand, since Python would then answer `==` with a clear False."""

    def method(self: "Value", other: Any) -> Any:
        def compare(item: Any) -> Value:
            if isinstance(item, Real | Decimal) and item == item and not isinstance(item, int):
                # A fraction or an infinity compares as some integer does.
                low, high = self.form.range
                if abs(item) == math.inf:
                    item = high + 1 if item == math.inf else low - 1
                elif item % 1:
                    item = rounded(item) if rounded else high + 1
            return Value(function(self.like(self).form, self.like(item).form), is_bit=True)

        return compare(other) if isinstance(other, Value | int) else each(compare, other)

    return method


def _bitwise(clear: Callable[[bool, bool], bool], gate: Callable[[Form, Form], Form]) -> _Operator:
    def method(self: "Value", other: Any) -> "Value":
        if not isinstance(other, Value | Number | np.bool_):
            return NotImplemented  # type: ignore[no-any-return]
        a, b = self, self._own(other)
        if a.form.is_narrow and b.form.is_narrow:
            is_complement = clear(a.is_complement, b.is_complement)
            return Value(gate(a.form, b.form), a.is_bit and b.is_bit, is_complement)
        if any(x.is_complement and x.is_bit for x in (a, b)):
            raise InputError(advice.TWO_READINGS)
        left, right = (x.form - 2 * x.is_complement for x in (a, b))
        return Value(arithmetic.bitwise(left, right, gate))

    return method


def _refusal(message: str) -> Callable[..., NoReturn]:
    def method(*_: object, **__: object) -> NoReturn:
        raise InputError(message)

    return method


class Value(Element):
    """An integer from `low` to `high`. It never wraps round: take `%` where you mean that."""

    __slots__ = ("form",)

    def __init__(self, form: Form, is_bit: bool = False, is_complement: bool = False) -> None:
        self.form, self.is_bit, self.is_complement = form, is_bit, is_complement
        if form.size >> MAX_BITS:
            check_bits(max(map(abs, form.range)).bit_length())

    @property
    def range(self) -> tuple[int, int]:
        return bounds(self.like(self).form)

    @property
    def low(self) -> int:
        return self.range[0]

    @property
    def high(self) -> int:
        return self.range[1]

    def within(self, low: int, high: int) -> "Value":
        """The same value. Refuses the program if it can leave this range."""
        least, most = self.like(self).form.range
        if low <= least and most <= high:
            return self
        least, most = (form := tightened(self.form)).range
        if least < low or most > high:
            raise InputError(
                f"overflow: this value goes from {least} to {most}, outside {low} to {high}. "
                "Widen the range, or reduce the value with %, >>, minimum or maximum"
            )
        return Value(form)

    def bits(self, width: int | None = None) -> list["Value"]:
        """Lowest first. With a `width`, the lowest bits of the two's complement."""
        if width is None:
            if self.low < 0:
                raise InputError("this value can be negative: give `bits` a width")
            width = max(self.high.bit_length(), 1)
        check_nodes(width := whole(width))
        return [Value(each, is_bit=True) for each in bits(self.like(self).form, max(width, 0))]

    def bit_count(self) -> "Value":
        return Value(arithmetic.bit_count(self.like(self).form))

    def bit_length(self) -> "Value":
        return Value(arithmetic.bit_length(self.like(self).form))

    def as_bit(self) -> "Value":
        """The same value as a truth value. Refuses the program if it can be other than 0 or 1."""
        if self.is_bit and not self.is_complement:
            return self
        return Value(Value(self.form).within(0, 1).form, is_bit=True)

    def like(self, other: object) -> "Value":
        """A number, or a value of the same program."""
        value = self._own(other)
        if value.is_complement and not value.is_bit:
            raise InputError(advice.TWO_READINGS)
        return value

    __add__, __radd__ = _operators(operator.add)
    __sub__, __rsub__ = _operators(operator.sub)
    __mul__, __rmul__ = _operators(arithmetic.multiply)
    __floordiv__, __rfloordiv__ = _operators(division.quotient)
    __mod__, __rmod__ = _operators(division.remainder)
    __lshift__, __rlshift__ = _operators(arithmetic.shift_left)
    __rshift__, __rrshift__ = _operators(arithmetic.shift_right)
    _power, __rpow__ = _operators(division.power)
    __and__ = __rand__ = _bitwise(operator.and_, arithmetic.both)
    __or__ = __ror__ = _bitwise(operator.or_, arithmetic.either)
    __xor__ = __rxor__ = _bitwise(operator.xor, arithmetic.differ)
    __ge__ = _comparison(arithmetic.at_least, math.ceil)
    __le__ = _comparison(lambda a, b: arithmetic.at_least(b, a), math.floor)
    __gt__ = _comparison(lambda a, b: arithmetic.at_least(a, b + 1), math.floor)
    __lt__ = _comparison(lambda a, b: arithmetic.at_least(b, a + 1), math.ceil)
    __eq__ = _comparison(arithmetic.equal, None)
    __ne__ = _comparison(lambda a, b: 1 - arithmetic.equal(a, b), None)
    __bool__ = _refusal(advice.NO_TRUTH)
    __index__ = __hash__ = _refusal(advice.NO_INDEX)
    __int__ = __float__ = __complex__ = _refusal(advice.NO_NUMBER)
    __truediv__ = __rtruediv__ = _refusal(advice.NO_FRACTION)

    def __pow__(self, exponent: Any, modulus: Any = None) -> "Value":
        if modulus is None:
            return self._power(exponent)
        return Value(division.power(*(self.like(x).form for x in (self, exponent, modulus))))

    def __divmod__(self, divisor: Any) -> tuple[Any, Any]:
        return self // divisor, self % divisor

    def __rdivmod__(self, dividend: Any) -> tuple[Any, Any]:
        return dividend // self, dividend % self

    def __neg__(self) -> "Value":
        return Value(-self.like(self).form)

    def __pos__(self) -> "Value":
        return Value(self.like(self).form)

    __floor__ = __ceil__ = __trunc__ = conjugate = __pos__

    def __abs__(self) -> "Value":
        return Value(arithmetic.absolute(self.like(self).form))

    def __round__(self, digits: int | None = None) -> "Value":
        """A half goes to the even neighbour."""
        check_bits(3.33 * (places := max(-whole(digits or 0), 0)))
        below, rest = divmod(self, unit := 10**places)
        return (below + (2 * rest + below % 2 > unit)) * unit if places else +self

    def __invert__(self) -> "Value":
        """The opposite of a bit, and Python's −v − 1 of an integer.

        An integer that is 0 or 1 may be meant as either. Its result is taken only where a bit
        belongs, in logic with a wider integer, or where both readings agree.
        """
        if self.form.is_narrow:
            return Value(1 - self.form, self.is_bit, not self.is_complement)
        return Value(-1 - self.form)

    def __copy__(self) -> "Value":
        return self

    def __deepcopy__(self, memo: object) -> "Value":
        return self

    def __format__(self, spec: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return "<Value from {} to {}>".format(*bounds(self.form))

    def _own(self, other: object) -> "Value":
        if not isinstance(other, Value):
            number = whole(other)
            return Value(self.form.graph.constant(number), number in (0, 1))
        if other.form.graph is not self.form.graph:
            raise InputError("these values belong to two programs: use one Builder")
        return other
