"""Searches a short circuit of XORs for AES's MixColumns, and prints it for `aes_circuits.py`.

    python benchmarks/short_column.py [GATES] [SEED]

A signal is the set of the inputs that it sums, as a 32-bit mask. The walk takes one signal out and
puts in another with which all can still be computed. When none is needed, the circuit is shorter.
"""

import random
import sys
from collections import Counter
from collections.abc import Iterable
from itertools import combinations

from orpheus.ciphers.rijndael import mix_columns_terms

INPUTS = [1 << at for at in range(32)]
OUTPUTS = [
    sum(1 << 8 * ((byte + row) % 4) + bit for byte, bit in terms)
    for row in range(4)
    for terms in mix_columns_terms()
]
#: Each signal with one of its two operands, in an order in which they can be computed.
Circuit = dict[int, int]


def extend(circuit: Circuit, wanted: Iterable[int]) -> list[int]:
    """Adds those that can be computed, and returns the others."""
    left = list(wanted)
    while True:
        for signal in left:
            if operands := circuit.keys() & map(signal.__xor__, circuit):
                circuit[signal] = random.choice(sorted(operands))
        if not any(signal in circuit for signal in left):
            return left
        left = [signal for signal in left if signal not in circuit]


def greedy() -> Circuit:
    """Paar's: the pair that most outputs share becomes a gate."""
    circuit = dict.fromkeys(INPUTS, 0)
    rows = [{bit for bit in INPUTS if bit & output} for output in OUTPUTS]
    while pairs := Counter(pair for row in rows for pair in combinations(sorted(row), 2)):
        a, b = max(pairs, key=lambda pair: pairs[pair] + random.random())
        circuit.setdefault(a ^ b, a)
        rows = [row - {a, b} | {a ^ b} if {a, b} <= row else row for row in rows]
    return circuit


def step(circuit: Circuit) -> Circuit:
    gone = random.choice([s for s, operand in circuit.items() if operand and s not in OUTPUTS])
    kept: Circuit = {}
    for signal, operand in circuit.items():
        if signal != gone and (not operand or (operand in kept and signal ^ operand in kept)):
            kept[signal] = operand
    left = extend(kept, (s for s in circuit if s not in kept and s != gone))
    if not left:
        return kept
    sums = {a ^ b for a, b in combinations(kept, 2)} - {gone}
    others = sorted(sums & {a ^ b for a in left for b in kept})
    for other in random.sample(others, len(others)):
        if not extend(trial := dict(kept), [other, *left]):
            return trial
    return circuit


def main(gates: int = 92, seed: int = 0) -> None:
    random.seed(seed)
    circuit = greedy()
    while len(circuit) > 32 + gates:
        before, circuit = len(circuit), step(circuit)
        if len(circuit) < before:
            print(len(circuit) - 32, "gates", file=sys.stderr)
    names = {s: f"t{at - 32}" for at, s in enumerate(circuit)}
    names |= {
        s: f"{x}{at}" for x, side in (("x", INPUTS), ("y", OUTPUTS)) for at, s in enumerate(side)
    }
    print(*(f"{names[s]}={names[a]}^{names[s ^ a]}" for s, a in circuit.items() if a))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
