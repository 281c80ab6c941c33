"""AES-128 on bytes of any kind: clear ones, or arrays of encrypted bits or nibbles."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from orpheus.ciphers.rijndael import multiply


class Steps(NamedTuple):
    """How one method computes on its bytes."""

    constant: Callable[[int], Any]
    xor: Callable[[Any, Any], Any]
    substitute: Callable[[Any], Any]
    #: Four bytes to four.
    mix_column: Callable[[Sequence[Any]], Sequence[Any]]

    def round_keys(self, key: Sequence[Any], rounds: int) -> list[list[Any]]:
        keys, constant = [list(key)], 1
        for _ in range(rounds):
            word = [self.substitute(keys[-1][at]) for at in (13, 14, 15, 12)]
            word[0] = self.xor(word[0], self.constant(constant))
            for byte in keys[-1]:
                word.append(self.xor(byte, word[-4]))
            keys.append(word[4:])
            constant = multiply(constant, 2)
        return keys

    def encrypt(self, block: Sequence[Any], keys: Sequence[Sequence[Any]]) -> list[Any]:
        """The last of the round keys ends the cipher, so its round has no MixColumns."""
        state = list(map(self.xor, block, keys[0]))
        for number, key in enumerate(keys[1:], 2):
            state = [self.substitute(state[5 * at % 16]) for at in range(16)]
            if number < len(keys):
                state = [x for at in (0, 4, 8, 12) for x in self.mix_column(state[at : at + 4])]
            state = list(map(self.xor, state, key))
        return state
