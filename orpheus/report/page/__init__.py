"""One self-contained HTML page for a security reviewer."""

from datetime import date
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from orpheus.assessment import KeyAssessment
from orpheus.audit import Audit
from orpheus.audit.attacks import cheapest_attack
from orpheus.generation import Generation
from orpheus.libraries import load_library
from orpheus.parameters import TUniform
from orpheus.report.page.charts import chart
from orpheus.report.page.formulas import formula_of
from orpheus.report.page.subjects import Dossier, of_audit, of_compilation, of_generation
from orpheus.report.tables import key_level, megabytes
from orpheus.report.text import inert
from orpheus.security import security_table
from orpheus.security.ceiling import Unknown
from orpheus.security.table import table_origin
from orpheus.storage.files import write_whole

if TYPE_CHECKING:
    from orpheus.program import Compilation

__all__ = ["write_report"]
#: A long table of sets gets charts for its first ones only.
_MAX_CHARTS = 12


def write_report(
    result: "Audit | Generation | Compilation", path: str | Path, command: str | None = None
) -> None:
    """The page holds no script and loads nothing. `command` is shown as the way to repeat it."""
    dossier: Dossier
    if isinstance(result, Audit):
        dossier = of_audit(result)
    else:
        dossier = (
            of_generation(result) if isinstance(result, Generation) else of_compilation(result)
        )
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else inert(str(value)),
    )
    table, template = security_table(), files(__name__).joinpath("page.html")
    versions = {
        "ORPHEUS": version("orpheus-fhe"),
        "tfhe-rs": load_library("tfhe-rs").version,
        "lattice-estimator": f"commit {table.estimator_commit}, cost model {table.cost_model}",
        "Security tables": table_origin(),
        "Its attacks in the table": ", ".join(table.attacks),
        **dossier.versions,
        "Written on": date.today().isoformat(),
    }
    page = environment.from_string(template.read_text("utf-8")).render(
        dossier=dossier,
        charts=[chart(each) for each in dossier.subjects[:_MAX_CHARTS]],
        versions=versions,
        command=command,
        formula_of=formula_of,
        estimator_line=estimator_line,
        cheapest_attack=cheapest_attack,
        key_level=key_level,
        megabytes=megabytes,
    )
    write_whole(Path(path), page)


def estimator_line(key: KeyAssessment) -> str:
    """For SageMath, after `from estimator import *`."""
    if isinstance(key.security, Unknown):
        return f"# Not judged: {key.security.reason}."
    noise = key.noise
    error = f"ND.DiscreteGaussian(2**{noise.log2_sigma:.3f})"
    if isinstance(noise, TUniform):
        error = f"ND.TUniform({noise.bound_log2})"
    kind, _, figure = key.distribution.name.partition(":")
    if kind == "block":
        return "# The estimator has no model of a block-binary secret."
    secret = {"binary": "ND.Uniform(0, 1)", "ternary": "ND.Uniform(-1, 1)"}.get(kind)
    if kind == "sparse":
        secret = f"ND.SparseTernary({int(figure) // 2}, {(int(figure) + 1) // 2}, {key.dimension})"
    modulus = f"2**{noise.log2_q:g}" if noise.log2_q % 1 == 0 else round(2**noise.log2_q)
    secret = secret or f"ND.DiscreteGaussian({figure})"
    instance = f"n={key.dimension}, q={modulus}, Xs={secret}, Xe={error}"
    return f"LWE.estimate(LWE.Parameters({instance}), red_cost_model=RC.MATZOV)"
