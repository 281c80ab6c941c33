"""What to write in place of code that cannot be compiled."""

from orpheus.errors import InputError

NO_TRUTH = (
    "an encrypted value cannot steer `if`, `while`, `and`, `or`, `not`, `in`, or Python's `max`, "
    "`min`, `sorted`, `any` and `all`: write where(c, a, b), &, |, ~, maximum or minimum. For "
    "NumPy's calls, make a list of values an array with orpheus.program.array"
)
NO_INDEX = (
    "an encrypted value cannot be a count, a key, or an index into a list or a clear array: use "
    "table(entries, x), or array(entries)[x] from orpheus.program. A loop needs a clear length, "
    "with where(i < x, a, b) in its body"
)
NO_NUMBER = (
    "an encrypted value cannot become a Python or NumPy number: leave out int(), write "
    "x.astype(np.uint8) for a cast, and table(lambda v: round(f(v)), x) for a function of `math`. "
    "An array that stores it or that it indexes is made with orpheus.program.array"
)
NO_FRACTION = (
    "a program computes on integers, so it has no `/` and no mean: write a // b, "
    "x.sum() // x.size, or (a * 100) // b for two decimals"
)
NO_SHAPE = (
    "the length of this result would depend on encrypted values: keep every element, as in "
    "np.where(mask, x, 0), and count them with mask.sum()"
)
TWO_READINGS = (
    "`~` has two readings here: write `1 - v` for the opposite bit, `-v - 1` for Python's "
    "complement of an integer, or `v ^ MASK` to flip some of its bits"
)
_NO_OPERATION = (
    "an encrypted value is one integer, with Python's operators. Use table(function, x) for any "
    "other function of it, split(x, width) for its bits, and orpheus.program.array for a list"
)
#: Python and NumPy raise these before any of our code is asked.
_SYMPTOMS = {
    "only integers, slices": NO_INDEX,
    "arrays used as indices": NO_INDEX,
    "only integer scalar arrays": NO_INDEX,
    "slice indices must be": NO_INDEX,
    "dtype('O')": NO_NUMBER,
    "array of references": NO_NUMBER,
    "arrays can be converted": NO_NUMBER,
    "'Value'": _NO_OPERATION,
    "not Value": _NO_OPERATION,
    "type Value": _NO_OPERATION,
    "'Array'": _NO_OPERATION,
    "not supported for the input types": _NO_OPERATION,
}


class NoSuchCall(InputError):
    def __init__(self, name: str, is_elementwise: bool = False) -> None:
        super().__init__(name, is_elementwise)

    def __str__(self) -> str:
        name, is_elementwise = self.args
        remedy = (
            f"write table(lambda v: round(np.{name}(v)), x), with a scale for more digits"
            if is_elementwise
            else "build it from where, comparisons, sums, np.sort and indices, or write "
            "table(function, x) for a function of one value"
        )
        return f"np.{name} cannot be compiled for encrypted integers: {remedy}"


def explained(error: Exception) -> InputError | None:
    """The refusal behind an error in a program's function, unless it is a plain Python mistake."""
    for each in (error, error.__cause__):
        if isinstance(each, InputError):
            return each
    if isinstance(error, TypeError | IndexError | ValueError | AttributeError):
        for symptom, remedy in _SYMPTOMS.items():
            if symptom in str(error):
                return InputError(f"{remedy} ({error})" if remedy is _NO_OPERATION else remedy)
    return None
