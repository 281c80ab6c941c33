"""Writes docs/pattern-api.md from the docstrings:  python tests/pattern_api.py"""

import inspect
import re
from pathlib import Path

from orpheus import operators
from orpheus.circuit import Batch, Bench, Circuit, Form, Margin, Operator, Wire
from orpheus.cost.operations import SUBROUTINES
from orpheus.operators import Encoding, GlweForm, Table
from orpheus.parameters import Gadget, Key, Range, Secret, SecretDistribution, Work

PAGE = Path(__file__).resolve().parents[1] / "docs/pattern-api.md"
INTRODUCTION = """\
# The pattern API

This page lists what a [pattern](writing-a-pattern.md) can call. `python tests/pattern_api.py`
writes it from the docstrings.

`pattern`, `Circuit`, `Form`, `Margin`, `Operator`, `Bench` and `Batch` are in `orpheus.circuit`.
The steps, `Encoding`, `Table` and `GlweForm` are in `orpheus.operators`. The other classes are in
`orpheus.parameters`. A name that one of them lacks is an error that lists those that it has.
"""
ON_SUBROUTINES = """\
## Subroutines

A step's work is an amount of each subroutine, in these units. So ten transforms are
`{"fft": 10 * N * np.log2(N)}`. The last column says which count of
[`operations`](writing-a-pattern.md#the-counts) it adds to, with N the degree of the ring of the
step's output, or else of its input. A multi-bit rotation's names end in
`_groups_of_G_on_T_threads`.

Under `paper` a name of your own is taken as it is, unless it is close to one of these. Another
library refuses a name that it has not timed, unless [its share is small](search.md#the-cost-model).
"""
CLASSES = (
    Secret,
    SecretDistribution,
    Gadget,
    Key,
    Range,
    Encoding,
    Table,
    Wire,
    Form,
    GlweForm,
    Margin,
)
#: Those that a pattern makes itself.
BUILT = Range, Encoding, Table, Form, GlweForm, Margin, Work, Batch, SecretDistribution
#: What serves ORPHEUS's own stages.
INTERNAL = frozenset(
    """accumulator average_log2_perr balanced between budget check chosen curve_log2_q finishers
    forget gadgets implied loops noise_from on_request parent parent_positions plain_log2_perr
    recipe requirements sent soft_constraints stand_in stated_bytes""".split()  # noqa: SIM905
)


def call(name, function):
    signature = inspect.signature(function)
    shown = [
        each.replace(annotation=each.empty, default=_default(each))
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return name + str(signature.replace(parameters=shown, return_annotation=signature.empty))


class _Text(str):
    __repr__ = str.__str__


def _default(parameter):
    default = parameter.default
    if isinstance(default, Range):
        return _Text(f"Range({default.low}, {default.high})")
    if isinstance(default, SecretDistribution):
        return default.name
    return _Text("...") if inspect.isfunction(default) else default


def prose(text):
    return " ".join((text or "").partition(">>>")[0].split()).replace("|", "\\|")


def members(kind, inherited=False):
    """Its public fields that have a `#:` comment, then its properties and methods."""
    for owner in kind.__mro__[-2::-1] if inherited else [kind]:
        comments = re.findall(r"((?: +#: .*\n)+) +(?:self\.)?([a-z]\w*)", inspect.getsource(owner))
        found = [(name, name, comment.replace("#:", "")) for comment, name in comments]
        for name, member in vars(owner).items():
            member = getattr(member, "__func__", member)
            if inspect.isfunction(member):
                found.append((name, call(name, member), member.__doc__))
            elif hasattr(member, "fget") or hasattr(member, "func"):
                found.append((name, name, member.__doc__))
        for name, shown, text in found:
            if text and name[0] != "_" and name not in INTERNAL:
                yield shown, text


def table(heading, rows):
    lines = [f"| `{name}` | {prose(text)} |\n" for name, text in rows]
    return f"| {heading} | Is |\n|---|---|\n{''.join(lines)}" if lines else ""


def steps():
    named = ((name, getattr(operators, name)) for name in operators.__all__)
    return [(call(name, each), each.__doc__) for name, each in named if inspect.isfunction(each)]


def described(*kinds):
    """One table, in which each class's own row comes before its members'."""
    rows = []
    for kind in kinds:
        name = kind.__name__
        rows.append((call(name, kind) if kind in BUILT else name, inspect.getdoc(kind)))
        rows += [(f"{name}.{shown}", text) for shown, text in members(kind)]
    return table("Name", rows)


def page():
    counted = {"transform words": "transforms", None: ""}
    subroutines = "".join(
        f"| {', '.join(f'`{name}`' for name in names.split())} | {unit} | {counted.get(c, c)} |\n"
        for names, unit, c in SUBROUTINES
    )
    circuit = [(f"c.{name}", text) for name, text in members(Circuit, inherited=True)]
    parts = [
        INTRODUCTION,
        "## The circuit\n",
        table("Call", circuit),
        "## Steps and their keys\n",
        table("Call", steps()),
        "## Values\n",
        described(*CLASSES),
        "## For an operator of your own\n",
        described(Operator, Work, Bench, Batch),
        ON_SUBROUTINES,
        f"| Subroutine | Unit | Counts |\n|---|---|---|\n{subroutines}",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
