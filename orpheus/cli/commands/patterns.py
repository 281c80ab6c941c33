from typing import Annotated

import typer

from orpheus.circuit.outline import Outline, explain_pattern, list_patterns
from orpheus.cli import options, output
from orpheus.report.tables import section


def command(
    pattern: Annotated[
        str | None, typer.Argument(metavar="[PATTERN]", help="A name, or a .py file to check.")
    ] = None,
    p: Annotated[int | None, typer.Option("--p", help=options.MODULUS_HELP)] = None,
    arguments: options.ArgumentsOption = None,
    output_format: output.FormatOption = output.Format.table,
    choices: options.ChoicesOption = None,
) -> None:
    """List the bundled patterns, or explain one: its variables, keys, steps and probes.

    A choice takes its first option unless --choice gives another, which may bring more variables.

    Example: orpheus patterns cjp
    """
    if pattern is None:
        summaries = list_patterns()
        if output_format == output.Format.json:
            output.show_json({"patterns": summaries})
        else:
            hint = "`orpheus patterns NAME` explains one. A .py file of your own works as a name."
            output.show(*section("Patterns", summaries.items()), hint)
        return
    given = {**options.pattern_arguments(arguments), "p": p}
    outline = explain_pattern(pattern, given, options.search_space(None, choices).choices)
    if output_format == output.Format.json:
        output.show_json(outline.to_json())
    else:
        _show(outline)


def _show(outline: Outline) -> None:
    variables = [
        (name, f"{r.low} to {r.high}" + (", powers of two" if r.powers_of_two else ""))
        for name, r in outline.variables.items()
    ]
    choices = [(name, " or ".join(map(str, each))) for name, each in outline.choices.items()]
    sections: dict[str, list[tuple[object, ...]]] = {
        "Arguments (--arg)": list(outline.arguments.items()),
        "Searched (--range, --choice)": [*variables, *choices],
        "Keys": [(k.name, f"under {k.secret}", f"q = 2^{k.log2_q}") for k in outline.keys],
        "Steps": [
            (s.name, f"× {s.repeat:g}", f"noise: {', '.join(s.noise) or 'none added'}")
            for s in outline.steps
        ],
        "Probes": [(p.name, f"after {p.after}", p.bound or "watched") for p in outline.probes],
    }
    parts = [part for title, rows in sections.items() if rows for part in section(title, rows)]
    output.show(f"{outline.name}: {outline.description}", "", *parts)
