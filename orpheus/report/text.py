"""Users' text, made safe to show."""

import re

#: What a terminal obeys instead of showing: control codes, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    r"""`text` with its control characters spelled out. Any of it may come from a user's file.

    >>> print(inert("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
