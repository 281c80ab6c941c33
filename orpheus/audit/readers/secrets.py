"""What each key's secret is drawn from."""

import re

from orpheus.audit.readers import values
from orpheus.audit.readers.fields import normalized
from orpheus.audit.readers.record import Record
from orpheus.audit.readers.remarks import OTHER_SECRET
from orpheus.errors import InputError
from orpheus.parameters import BINARY, Distribution, SecretDistribution

#: The fields that give its distribution, the most specific first.
SECRET_FIELDS: tuple[str, ...] = ("block", "sparse", "lwe_sparse", "glwe_sparse", "least_digit")
SECRET_FIELDS += ("lwe_secret", "glwe_secret", "secret")
_KINDS = {
    r"(?:uniform)?binary(?:uniform)?|uniformmod2": "binary",
    r"(?:uniform)?ternary(?:uniform)?|uniformmod3": "ternary",
    r"(?:discrete)?gaussian": "gaussian",
    r"block(?:binary)?": "block",
    r"(?:sparse|(?:fixed|hamming|fixedhamming)weight)(?:ternary|binary)?": "sparse",
}
_WRITTEN = re.compile(
    r"([A-Za-z _-]+(?:mod\W?[23]\)?)?)[\s:(=]*(?:[hσL] ?= ?)?(\d[\d.]*)?\)?", re.I
)
_RANGES = {(0, 1): "binary", (-1, 1): "ternary"}
#: A Gaussian secret of no stated width is as wide as its noise, if that is as narrow as FHEW's.
_MAX_LOG2_SIGMA = 3


def read_secret(record: Record, side: str, noise: Distribution) -> SecretDistribution:
    """The secret of the "lwe" or the "glwe" key. It is uniform binary unless the record says."""
    secret = _named(record, side, noise)
    if "least_digit" in record.cells or "greatest_digit" in record.cells:
        low, high = (
            values.integer(record, field, -1, 1) if field in record.cells else usual
            for field, usual in (("least_digit", 0), ("greatest_digit", 1))
        )
        if (low, high) not in _RANGES:
            raise record.refusal(f"a secret with values from {low} to {high} is not modelled")
        secret = SecretDistribution.parse(_RANGES[low, high]) if secret == BINARY else secret
    if side == "lwe" and "block" in record.cells:
        # tfhe-go takes 0 for 1.
        length = values.integer(record, "block", 0, 1024)
        if length > 1 and secret.kind not in ("binary", "block"):
            raise record.refusal(f"{record.cells['block']} is for a binary secret, not {secret}")
        secret = SecretDistribution.parse(f"block:{length}") if length > 1 else secret
    for field in (each for each in ("sparse", f"{side}_sparse") if each in record.cells):
        secret = SecretDistribution.parse(f"sparse:{values.integer(record, field, 1, 1 << 16)}")
    return secret


def _named(record: Record, side: str, noise: Distribution) -> SecretDistribution:
    field = next((each for each in (f"{side}_secret", "secret") if each in record.cells), None)
    if field is None:
        return BINARY
    # A remark may follow, as in "binary, with the LWE key as its prefix".
    head, _, remark = values.word(record, field).partition(",")
    written = _WRITTEN.fullmatch(head.strip())
    name, figure = (normalized(written[1]), written[2]) if written else ("", None)
    kind = next((kind for words, kind in _KINDS.items() if re.fullmatch(words, name)), None)
    if kind in ("block", "sparse") and not figure and record.gives(kind, f"{side}_{kind}"):
        return BINARY
    if kind == "block" and field == "secret" and side != "lwe":
        return BINARY
    if kind == "gaussian" and not figure and noise.log2_sigma <= _MAX_LOG2_SIGMA:
        figure = f"{2**noise.log2_sigma:.4g}"
        record.assumptions.append(
            f"the {side.upper()} secret is as wide as its noise, σ = {figure}"
        )
    if kind and not (re.search(r"\d|weight|sparse|block", remark) or OTHER_SECRET.search(remark)):
        try:
            return SecretDistribution.parse(f"{kind}:{figure}" if figure else kind)
        except InputError:
            pass
    raise record.refusal(
        f"{record.cells[field]} is not modelled: "
        "write binary, ternary, gaussian:S, block:L or sparse:H"
    )
