"""A program's nodes as they are written, in flat arrays: a node is a number, not an object.

Each node is three words, and a sum's terms or a table's operands follow them:

    INPUT low high | SUM constant count | REMAINDER operand modulus | SHIFT operand by
    TABLE table count | SENT operand 0
"""

from array import array
from collections.abc import Iterable, Mapping, Sequence

from orpheus import _native
from orpheus.errors import InputError

#: Every node lies within ± this. `forms.py` makes wider values of several.
LARGEST = 2**60
MAX_ENTRIES = 2**16
MAX_NODES = 2**22
_INPUT, _SUM, _REMAINDER, _SHIFT, _TABLE, _SENT = range(6)


class Graph:
    def __init__(self) -> None:
        self._words, self._labels = array("q"), array("I")
        self._tables: dict[tuple[int, ...], int] = {}
        self._names = {"": 0}
        #: Each node's least and greatest value.
        self.lows, self.highs = array("q"), array("q")

    def input(self, low: int, high: int, name: str) -> int:
        return self._add((_INPUT, low, high), (low, high), name)

    def sum(self, terms: Mapping[int, int], constant: int, name: str) -> int:
        pairs = (word for term in terms.items() for word in term)
        return self._add((_SUM, constant, len(terms), *pairs), self.range(terms, constant), name)

    def remainder(self, operand: int, modulus: int, name: str) -> int:
        return self._add((_REMAINDER, operand, modulus), (0, modulus - 1), name)

    def shift(self, operand: int, by: int, name: str) -> int:
        ends = self.lows[operand] >> by, self.highs[operand] >> by
        return self._add((_SHIFT, operand, by), ends, name)

    def table(self, operands: Sequence[int], entries: tuple[int, ...], name: str) -> int:
        """Each operand counts from its least value, and the last one runs fastest."""
        table = self._tables.setdefault(entries, len(self._tables))
        ends = min(entries), max(entries)
        return self._add((_TABLE, table, len(operands), *operands), ends, name)

    def sent(self, operand: int, name: str) -> int:
        return self._add((_SENT, operand, 0), (self.lows[operand], self.highs[operand]), name)

    def range(self, terms: Mapping[int, int], constant: int) -> tuple[int, int]:
        low = high = constant
        for node, weight in terms.items():
            ends = self.lows[node] * weight, self.highs[node] * weight
            low, high = low + min(ends), high + max(ends)
        return low, high

    def finish(
        self, outputs: list[int], transciphered: list[int]
    ) -> tuple[_native.ProgramSource, list[str]]:
        """The graph, and the names that its labels stand for."""
        parts = self._words.tobytes(), self._labels.tolist(), list(self._tables)
        try:
            return _native.ProgramSource(*parts, outputs, transciphered), list(self._names)
        except ValueError:
            # Every other fault was refused when its node was added.
            raise InputError(
                "`by_client` is given a value that depends on a transciphered input, which the "
                "client does not have: let the server compute it"
            ) from None

    def _add(self, words: Iterable[int], ends: tuple[int, int], name: str) -> int:
        check_nodes(len(self.lows) + 1)
        self._words.extend(words)
        self._labels.append(self._names.setdefault(name, len(self._names)))
        self.lows.append(ends[0])
        self.highs.append(ends[1])
        return len(self.lows) - 1


def check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise InputError(
            f"a program has at most {MAX_NODES:,} operations: split it, or work on fewer bits"
        )
