"""A struct literal, a dictionary or a call with named arguments, once it is evaluated."""

from collections.abc import Mapping, Sequence
from typing import Any

from orpheus.audit.readers.fields import normalized
from orpheus.audit.readers.unknown import Unknown

#: The field that stands for a base that is not known, as in Rust's `..BASE`.
BASE = "the rest"


class Struct(dict[str, Any]):
    def __init__(self, fields: Mapping[str, Any], kind: str = "") -> None:
        super().__init__(fields)
        #: The name of its type, if one is written.
        self.kind = kind
        #: The file that builds it and the stretch of tokens that does, unless a library ships it.
        self.origin: tuple[object, int, int] | None = None
        #: The name that tfhe-rs ships it under.
        self.shipped = ""
        #: The first name that it is given, and where.
        self.name, self.place = "", ""

    def changed(self, path: Sequence[str], value: Any) -> "Struct":
        """A copy with one field set. A method may spell the field in its own case."""
        name = next((own for own in self if normalized(own) == normalized(path[0])), path[0])
        return Struct({**self, name: changed(self.get(name), path[1:], value)}, self.kind)


def changed(whole: Any, path: Sequence[str], value: Any) -> Any:
    """`whole` with the part at `path` replaced. Rust's `.0` is the number that a type wraps."""
    if not path or [*path] == ["0"]:
        return value
    if isinstance(whole, dict):
        return (whole if isinstance(whole, Struct) else Struct(whole)).changed(path, value)
    return Struct({BASE: whole} if isinstance(whole, Unknown) else {}).changed(path, value)
