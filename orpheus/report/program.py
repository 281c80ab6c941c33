"""A compiled program, for people."""

from collections.abc import Iterator

from orpheus.cost.model import plus_or_minus
from orpheus.program import Compilation, Retest
from orpheus.program.retest import Measured

_METHODS = {
    "integers": "bootstraps of whole integers",
    "trees": "bootstraps of whole integers, in trees",
    "fields": "bootstraps of digits modulo a prime",
    "gates": "a bootstrap for each gate",
    "gadgets": "bootstraps of weighted sums of bits",
    "selectors": "circuit bootstraps of bits, then CMuxes",
    "mixed": "circuit bootstraps of bits and of whole sums, then CMuxes",
}


def compilation_report(result: Compilation) -> list[str]:
    rows = [*compilation_rows(result), ("Parameters", str(result.compiled.parameters))]
    rows += node_retests(result.retest) if result.retest else []
    return [f"{label:19}{text}" for label, text in rows]


def compilation_rows(result: Compilation) -> list[tuple[str, str]]:
    compiled, worst = result.compiled, result.compiled.points[0]
    checks = {
        "exhaustion": f"on all {result.checked_inputs:,} inputs",
        "abc": "on all inputs, as ABC proves",
        None: f"on a sample of {result.checked_inputs:,} inputs, with no proof",
    }
    return [
        ("Program", compiled.name),
        *_function_rows(result),
        (
            "Time",
            f"{result.predicted_ms:,.1f} ms {plus_or_minus(result.predicted_error)} on "
            f"{result.threads} core(s) of machine {result.model.machine}",
        ),
        ("Keys", f"{compiled.key_bytes / 1e6:,.0f} MB in the server's memory"),
        ("Security", f"{compiled.security_bits:.1f} bits"),
        (
            "Failure",
            f"2^{compiled.log2_perr_block:.1f} a run, and 2^{compiled.log2_perr:.1f} at the worst "
            "bootstrap or decryption",
        ),
        ("Limiting node", f"{worst.name}, at {worst.probe}, mostly from {worst.term}"),
        ("Equals its source", checks[result.proof.proved_by]),
    ]


def _function_rows(result: Compilation) -> Iterator[tuple[str, str]]:
    for (name, own), method in zip(result.compiled.functions.items(), result.methods, strict=True):
        which = f" in {name}" if result.methods[1:] else ""
        yield "Rotations", f"{own.mapping.rotations:,}{which}: {_METHODS[method]}"
        yield "Reply", f"{own.executable.reply_bytes:,} bytes a run{which}"


def node_retests(retest: Retest) -> Iterator[tuple[str, str]]:
    def against(noise: Measured) -> str:
        return "σ = 2^{:.2f}, declared 2^{:.2f}".format(*noise.to_json().values())

    for node in retest.nodes:
        switched = f"; switched, {against(node.at_rotation)}" if node.at_rotation else ""
        switched += f"; in a reply, {against(node.in_reply)}" if node.in_reply else ""
        yield (
            "Retest passed" if node.passed else "RETEST FAILED",
            f"{node.point.name}: {against(node.at_node)}{switched} ({node.samples} samples)",
        )
