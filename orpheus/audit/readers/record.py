"""One set as a file writes it, before any value is interpreted. Every reader yields these."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from orpheus.audit.readers.fields import (
    field_of_value,
    is_about_something_else,
    is_harmless,
    normalized,
    quantity_of,
)
from orpheus.audit.readers.numbers import readings
from orpheus.audit.readers.parts import Part
from orpheus.audit.readers.remarks import Remark
from orpheus.audit.readers.tfhe_release import Release
from orpheus.audit.readers.unknown import Symbol, Unknown
from orpheus.audit.stated import StatedSet, Unjudged
from orpheus.errors import InputError

#: With this many known names, a row is a header and a table of keys is a parameter set.
FIELDS_OF_A_SET = 4
#: Fields whose construction has no failure formula here.
NOT_MODELLED = {
    "drift": "the drift technique is not modelled",
    "parties": "a bootstrap under several parties' keys is not modelled",
    "other_gadget": "circuit bootstrapping and packing keys are not modelled in such a file",
}


@dataclass(frozen=True)
class Cell:
    label: str
    value: object

    def __str__(self) -> str:
        value = self.value
        if isinstance(value, Unknown):
            value = value.name if isinstance(value, Symbol) else "…"
        return f"{shown(self.label)} = {shown(value)}"


@dataclass
class Record:
    #: Where the set stands, for messages: "sets.csv, line 4".
    place: str
    name: str
    cells: dict[str, Cell] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)
    #: Values under names that are no field, and may bear on the verdict.
    unread: list[Cell] = field(default_factory=list)
    #: Values that would make a failure probability wrong, each with the reason.
    unmodelled: list[tuple[Cell, str]] = field(default_factory=list)
    #: Free text that is about this set alone.
    remarks: list[Remark] = field(default_factory=list)
    #: What had to be supplied, and so keeps the claims from holding.
    unjudged: list[Unjudged] = field(default_factory=list)
    #: Each log2 q that the text around it speaks of, if it gives none itself.
    widths: list[int] = field(default_factory=list)
    is_tfhe_struct: bool = False

    @classmethod
    def from_labels(cls, place: str, name: str, pairs: Iterable[tuple[str, object]]) -> "Record":
        """Sorts labelled values into fields. Empty values count as missing."""
        record = cls(place, name)
        cells = [Cell(label, value) for label, value in pairs if value not in ("", None)]
        fields = [field_of_value(cell.label, cell.value) for cell in cells]
        record._tell_letters_apart(cells, fields)
        for cell, known in zip(cells, fields, strict=True):
            if known in NOT_MODELLED:
                record.unmodelled.append((cell, f"{cell}: {NOT_MODELLED[known]}"))
            if known is None or known in ("derived", *NOT_MODELLED):
                continue
            earlier = record.cells.setdefault(known, cell)
            if earlier.value != cell.value and known != "name":
                raise record.refusal(f"{earlier} and {cell} give the same field: keep one")
        ignored = [cell for cell, known in zip(cells, fields, strict=True) if known is None]
        if ignored:
            labels = ", ".join(shown(cell.label) or "(no name)" for cell in ignored)
            record.assumptions.append(f"not read, as no field has that name: {labels}")
        for cell in ignored:
            is_aside = isinstance(cell.value, str) and is_about_something_else(
                cell.label, cell.value
            )
            if not (is_aside or is_harmless(cell.label)):
                record.unread.append(cell)
            elif isinstance(cell.value, str):
                record.remarks.append(Remark(f"{place}, {shown(cell.label)}", cell.value))
        if (own := record.cells.pop("name", None)) and not isinstance(own.value, Unknown):
            record.name = shown(own.value)
        return record

    def copy(self) -> "Record":
        lists = {name: list(held) for name, held in vars(self).items() if isinstance(held, list)}
        return replace(self, cells=dict(self.cells), **lists)  # type: ignore[arg-type]

    def gives(self, *quantities: str) -> bool:
        """Whether any of these is given, in whichever unit."""
        return any(quantity_of(known) in quantities for known in self.cells)

    def cell(self, known: str) -> Cell:
        """Refuses one whose value only running the program would give."""
        if isinstance((cell := self.cells[known]).value, Unknown):
            raise self.refusal(f"{shown(cell.label)} is not known, as {cell.value}")
        return cell

    def refusal(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def _tell_letters_apart(self, cells: list[Cell], fields: list[str | None]) -> None:
        """Settles n and N in a file that has lost its case, and q beside Q."""
        qs = [i for i, cell in enumerate(cells) if normalized(cell.label) == "q"]
        if len(qs) == 2 and ("Q" in cells[qs[0]].label) != ("Q" in cells[qs[1]].label):
            small = qs["Q" in cells[qs[0]].label]
            if "ks_q" in fields:
                fields[small] = "derived"
                reason = "a third modulus, as FHEW's bootstrap has, is not modelled"
                self.unmodelled.append((cells[small], f"{cells[small]}: {reason}"))
            else:
                fields[small] = "ks_q"
                self.assumptions.append("Q is the GLWE modulus and q the LWE key's")

        letters = [i for i, cell in enumerate(cells) if normalized(cell.label) == "n"]
        both = [i for i, known in enumerate(fields) if known in ("n", "N", "log2_N")]
        if not letters or len(both) != 2:
            return
        is_cased = [fields[i] for i in both].count("n") == 1
        if len(letters) == 1:
            if not is_cased:
                fields[letters[0]] = "N" if fields[letters[0]] == "n" else "n"
            return
        powers = [i for i in letters if any(x.log2 % 1 == 0 for x in readings(cells[i].value))]
        if is_cased and [fields[i] for i in powers] != ["n"]:
            return
        if len(powers) != 1:
            raise self.refusal(
                f"cannot tell n from N in {cells[letters[0]]} and {cells[letters[1]]}: "
                "name them lwe_dimension and polynomial_size"
            )
        for i in letters:
            fields[i] = "N" if i in powers else "n"
        self.assumptions.append(
            f"{cells[powers[0]]} is the polynomial size, whatever its case: it is the power of two"
        )


@dataclass
class Findings:
    """All that a reader found in a file. Whatever it passes over goes here too."""

    records: list[Record] = field(default_factory=list)
    #: Whole configurations, and side keys.
    parts: list[Part] = field(default_factory=list)
    #: The rows of ORPHEUS's own tables, which need no interpreting.
    own: list[StatedSet] = field(default_factory=list)
    #: Sets that could not be read, and keys that are no part of any set.
    left: list[Unjudged] = field(default_factory=list)
    #: Free text that is about no set in particular.
    remarks: list[Remark] = field(default_factory=list)
    #: The release of tfhe-rs whose constants the file means.
    release: Release = field(default_factory=Release)

    def __len__(self) -> int:
        return len(self.records) + len(self.parts) + len(self.own) + len(self.left)

    def add(self, other: "Findings") -> None:
        for name in ("records", "parts", "own", "left", "remarks"):
            getattr(self, name).extend(getattr(other, name))

    @contextmanager
    def reading(self, name: str, *aliases: str) -> Iterator[None]:
        """A set that cannot be read is left under its name, and the others are still judged."""
        try:
            yield
        except InputError as error:
            self.left.append(Unjudged(name, str(error), aliases))


def shown(value: object) -> str:
    """A user's value, fit for one line of a terminal."""
    text = " ".join(str(value).split())
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    return text if len(text) <= 100 else text[:99] + "…"
