"""Our JSON files: each names its `format` and `version`, and is checked against a schema."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from orpheus.errors import InputError
from orpheus.storage.files import MIB, read_text, write_whole

SIZE_LIMIT = 16 * MIB


class Record(BaseModel):
    """A part of a document."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Document(Record):
    FORMAT: ClassVar[str]
    #: The one that is written. All earlier ones are read.
    VERSION: ClassVar[int] = 1
    SIZE_LIMIT: ClassVar[int] = SIZE_LIMIT

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.from_json(parse_json(read_text(path, cls.SIZE_LIMIT), path), str(path))

    @classmethod
    def from_json(cls, data: object, origin: str) -> Self:
        found = data.get("format") if isinstance(data, dict) else None
        if not isinstance(data, dict) or found != cls.FORMAT:
            raise InputError(f"{origin} is not an {cls.FORMAT} file: its format is {found!r}")
        check_version(data.get("version"), cls.VERSION, origin)
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            place, cause = first["loc"], first["msg"]
            if place and place[-1] in ("bool", "int"):
                # Of a value that may have several types, only the first one's complaint is here.
                place, cause = place[:-1], f"{first['input']!r:.40} is not a value that it takes"
            raise InputError(f"{origin}: `{'.'.join(map(str, place))}`: {cause}") from error

    def to_json(self) -> dict[str, Any]:
        return {"format": self.FORMAT, "version": self.VERSION, **self.model_dump(mode="json")}

    def write(self, path: Path) -> None:
        write_json(path, self.to_json())


def check_version(found: object, known: int, origin: str) -> None:
    """A version is a number, however a spreadsheet has dressed it: 1, "1", "1.00"."""
    number = re.fullmatch(r"\s*(\d{1,9})(?:[.,]0*)?\s*", str(found))
    if number is None or int(number[1]) == 0:
        raise InputError(f"{origin}: {found!r:.40} is not a format version: it should be {known}")
    if int(number[1]) > known:
        raise InputError(
            f"{origin} has format version {found!r}, but this ORPHEUS reads version {known}: "
            "upgrade ORPHEUS"
        )


def write_json(path: Path, data: Mapping[str, object]) -> None:
    write_whole(path, json.dumps(data, indent=2, allow_nan=False) + "\n")


def parse_json(text: str, path: Path, parse_float: Callable[[str], object] = float) -> Any:
    """Refuses a name with two values, of which a plain parser would silently keep the last."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for name, value in pairs:
            if members.setdefault(name, value) is not value:
                # The name is printed, so its quoted form loses the quotes and keeps the escapes.
                raise InputError(f"{path} gives {repr(name[:100])[1:-1]} twice: keep one")
        return members

    try:
        return json.loads(text, object_pairs_hook=without_repeats, parse_float=parse_float)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
