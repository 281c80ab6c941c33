"""The prime moduli of number-theoretic transforms."""

from orpheus.errors import InputError

#: Miller and Rabin's test is exact below 2^78 with these bases (Sorenson and Webster, 2017).
_WITNESSES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)


def is_prime(number: int) -> bool:
    if number <= _WITNESSES[-1]:
        return number in _WITNESSES
    twos = ((number - 1) & (1 - number)).bit_length() - 1
    odd = (number - 1) >> twos
    return all(
        pow(base, odd, number) == 1
        or any(pow(base, odd << doubling, number) == number - 1 for doubling in range(twos))
        for base in _WITNESSES
    )


def transform_prime(limit: int, degree: int) -> int:
    """The largest prime up to `limit` that has a root of X^degree + 1.

    >>> transform_prime(2**27, 1024)
    134215681
    """
    for candidate in range(limit - (limit - 1) % (2 * degree), 1, -2 * degree):
        if is_prime(candidate):
            return candidate
    raise InputError(f"no prime up to {limit} suits a ring of degree {degree}")


def smallest_root(prime: int, degree: int) -> int:
    """The least root of X^degree + 1 modulo such a prime.

    >>> smallest_root(134215681, 1024)
    282116
    """
    powers = (pow(base, (prime - 1) // (2 * degree), prime) for base in range(2, prime))
    root = next(each for each in powers if pow(each, degree, prime) == prime - 1)
    return min(pow(root, odd, prime) for odd in range(1, 2 * degree, 2))
