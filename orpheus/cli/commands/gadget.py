"""`orpheus gadget`: a p-encoding that evaluates a Boolean function in one bootstrap."""

from typing import Annotated

import typer

from orpheus.cli.output import Format, FormatOption, line, show_json, warn
from orpheus.errors import NegativeAnswer
from orpheus.program.gadgets import MAX_MODULUS, USUAL_MODULUS, Gadget, find_gadgets


def command(
    function: Annotated[
        str,
        typer.Argument(
            help="An expression with &, |, ^ and ~, or a truth table in which the first input "
            "changes fastest."
        ),
    ],
    most: Annotated[
        int, typer.Option(min=2, max=MAX_MODULUS, help="The largest modulus to try.")
    ] = USUAL_MODULUS,
    modulus: Annotated[int | None, typer.Option(help="Try this modulus alone.")] = None,
    format: FormatOption = Format.table,
) -> None:
    """Find the smallest modulus at which a weighted sum of bits decides a function.

    Example: orpheus gadget "a & b ^ c ^ d ^ e"
    """
    found = find_gadgets(function, range(2, most + 1) if modulus is None else [modulus])
    kinds = {"Odd": found.odd, "Negacyclic": found.negacyclic}
    if format is Format.json:
        show_json(found.to_json())
    else:
        for kind, encoding in kinds.items():
            if encoding:
                line(f"{kind}: {_described(encoding, found.inputs)}")
    if found.undecided:
        warn(f"the search gave up at the moduli {found.undecided}, which may have weights too")
    if not any(kinds.values()):
        tried = f"up to {most}" if modulus is None else modulus
        verdict = "were found" if found.undecided else "exist"
        raise NegativeAnswer(
            f"no weights {verdict} modulo {tried}: raise it, or split the function"
        )


def _described(encoding: Gadget, names: list[str]) -> str:
    terms = " + ".join(f"{w}·{name}" for w, name in zip(encoding.weights, names, strict=True))
    ones = ", ".join(str(at) for at, value in enumerate(encoding.table) if value) or "none"
    return (
        f"({terms.replace('+ -', '− ')}) mod {encoding.modulus} gives 1 at {ones}. "
        f"Norm {encoding.norm:.2f}, margin q/{4 * encoding.windows}."
    )
