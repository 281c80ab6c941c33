"""A program's nodes as they are written, in flat arrays: a node is a number, not an object.

Each node is three words, and a sum's terms or a table's operands follow them:

    INPUT low high | SUM constant count | REMAINDER operand modulus | SHIFT operand by
    TABLE table count | SENT operand 0 | PICK index first, and then its stride and its count
"""

from array import array
from collections.abc import Iterable, Mapping, Sequence

from orpheus import _native
from orpheus.errors import InputError

#: Every node lies within ± this. `forms.py` makes wider values of several.
LARGEST = 2**60
MAX_ENTRIES = 2**16
MAX_NODES = 2**22
_INPUT, _SUM, _REMAINDER, _SHIFT, _TABLE, _SENT, _PICK = range(7)


class Graph:
    def __init__(self) -> None:
        self._words, self._labels = array("q"), array("I")
        self._tables: dict[tuple[int, ...], int] = {}
        self._names = {"": 0}
        #: Each node's least and greatest value.
        self.lows, self.highs = array("q"), array("q")
        #: The public inputs, and all nodes that the server has in the clear.
        self.public_inputs: set[int] = set()
        self._public: set[int] = set()

    def input(self, low: int, high: int, name: str, is_public: bool = False) -> int:
        node = self._add((_INPUT, low, high), (low, high), name)
        if is_public:
            self.public_inputs.add(node)
            self._public.add(node)
        return node

    def sum(self, terms: Mapping[int, int], constant: int, name: str) -> int:
        pairs = (word for term in terms.items() for word in term)
        node = self._add((_SUM, constant, len(terms), *pairs), self.range(terms, constant), name)
        if terms and self._public.issuperset(terms):
            self._public.add(node)
        return node

    def remainder(self, operand: int, modulus: int, name: str) -> int:
        return self._step((_REMAINDER, operand, modulus), (0, modulus - 1), name, [operand])

    def shift(self, operand: int, by: int, name: str) -> int:
        ends = self.lows[operand] >> by, self.highs[operand] >> by
        return self._step((_SHIFT, operand, by), ends, name, [operand])

    def table(self, operands: Sequence[int], entries: tuple[int, ...], name: str) -> int:
        """Each operand counts from its least value, and the last one runs fastest."""
        table = self._tables.setdefault(entries, len(self._tables))
        ends = min(entries), max(entries)
        return self._step((_TABLE, table, len(operands), *operands), ends, name, operands)

    def pick(self, index: int, entries: range, name: str) -> int:
        """One of these public inputs, which have one range."""
        words = _PICK, index, entries.start, entries.step, len(entries)
        return self._step(words, (self.lows[entries[0]], self.highs[entries[0]]), name, [index])

    def sent(self, operand: int, name: str) -> int:
        node = self._add((_SENT, operand, 0), (self.lows[operand], self.highs[operand]), name)
        if operand in self._public:
            self._public.add(node)
        return node

    def range(self, terms: Mapping[int, int], constant: int) -> tuple[int, int]:
        low = high = constant
        for node, weight in terms.items():
            ends = self.lows[node] * weight, self.highs[node] * weight
            low, high = low + min(ends), high + max(ends)
        return low, high

    def finish(
        self,
        outputs: list[int],
        transciphered: Sequence[int] = (),
        stored: Sequence[int] = (),
        updates: Sequence[int] = (),
    ) -> tuple[_native.ProgramSource, list[str]]:
        """The graph, and the names that its labels stand for."""
        parts = self._words.tobytes(), self._labels.tolist(), list(self._tables)
        ends = [*outputs, *updates], sorted([*transciphered, *stored])
        roles = sorted(self.public_inputs), list(stored), len(updates)
        try:
            return _native.ProgramSource(*parts, *ends, roles), list(self._names)
        except ValueError:
            # Every other fault was refused when its node was added.
            raise InputError(
                "`by_client` is given a value that depends on a transciphered input, a public one "
                "or the state, which the client does not have: let the server compute it"
            ) from None

    def _step(
        self, words: Iterable[int], ends: tuple[int, int], name: str, operands: Sequence[int]
    ) -> int:
        """What depends on public inputs alone is worked out in the clear."""
        node = self._add(words, ends, name)
        if not self._public.issuperset(operands):
            return node
        self._public.add(node)
        return self.sent(node, name)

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
