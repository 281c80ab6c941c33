"""Missing fields, and the set that each of their plausible values would give."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from orpheus.audit.readers import values
from orpheus.audit.readers.ambiguous import disambiguated
from orpheus.audit.readers.conventions import GATE_NORM, TFHE_GO, library_of
from orpheus.audit.readers.hints import Hints
from orpheus.audit.readers.keys_alone import set_or_keys
from orpheus.audit.readers.record import Cell, Record
from orpheus.audit.stated import Gap, Reading, StatedSet
from orpheus.errors import InputError

KEY_ORDER = Gap("key_order", "the key order", "give --key-order big or small")
NORM = Gap("norm", "the norm", "give --norm")
SWITCH = Gap("modulus_switch", "the modulus switch", "give --modulus-switch standard or centered")
MODULUS = Gap("log2_q", "the modulus", "give --log2-q")
CARRY = Gap("carry_modulus", "the carry modulus", "give message × carry with --p")
RANK = Gap("k", "whether the GLWE's size counts its body", "name it glwe_dimension or glwe_size")

#: shortint's sets have at least this many coefficients for each plaintext.
_MIN_DEGREE_PER_PLAINTEXT = 128


@dataclass(frozen=True)
class _Choice:
    """One way to fill a gap. The usual way has no value, as the record is read so anyway."""

    words: str
    value: object = None


def with_readings(written: Record, hints: Hints) -> StatedSet:
    """The set as it is usually read, with every plausible way to fill its gaps."""
    usual = set_or_keys(written, hints)
    gaps, readings = dict(_gaps(written, usual, hints)), []
    for chosen in product(*gaps.values()):
        record, choices = written.copy(), dict(zip(gaps, chosen, strict=True))
        filled = {gap.field: x.value for gap, x in choices.items() if x.value is not None}
        record.cells |= {field: Cell(field, value) for field, value in filled.items()}
        try:
            other = set_or_keys(record, hints) if filled else usual
        except InputError:
            continue
        if not filled or filled.get(MODULUS.field) in written.widths or _is_usable(other, usual):
            words = {gap: choice.words for gap, choice in choices.items()}
            readings.append(Reading(words, other.parameters))
    return replace(usual, readings=tuple(readings[1:] and readings))


def _is_usable(other: StatedSet, usual: StatedSet) -> bool:
    """False if the gadget is wider than the modulus, or if σ falls below 1."""
    noises = zip(other.parameters.noise.values(), usual.parameters.noise.values(), strict=False)
    is_silenced = any(own.log2_sigma < 0 <= was.log2_sigma for own, was in noises)
    return bool(other.no_formula) == bool(usual.no_formula) and not is_silenced


def _gaps(written: Record, usual: StatedSet, hints: Hints) -> Iterator[tuple[Gap, list[_Choice]]]:
    record, parameters = disambiguated(written, hints), usual.parameters
    log2_q = max(noise.log2_q for noise in parameters.noise.values())
    widths = {*record.widths, *(() if record.gives("q", "ks_q") else (32, 64))} - {log2_q}
    if widths:
        others = [_Choice(f"--log2-q {each}", each) for each in sorted(widths)]
        yield MODULUS, [_Choice(f"--log2-q {log2_q:g}"), *others]
    if written.gives("glwe_shape") and not written.gives("k"):
        k = values.integer(record, "k", 1, 64)
        yield RANK, [_Choice(f"k = {k}"), *[_Choice(f"k = {k - 1}", k - 1)] * (k > 1)]
    if usual.no_formula:
        return

    # tfhe 0.2 has one struct for all sets. It is known by its circuit-bootstrap fields.
    is_of_0_2 = "cbs_level" in written.cells
    if not (hints.key_order or record.gives("key_order") or is_of_0_2):
        yield KEY_ORDER, [_Choice("--key-order big"), _Choice("--key-order small", "small")]
    if parameters.pattern.name == "gate":
        return
    p, norm = int(parameters.arguments["p"] or 0), float(parameters.arguments["norm"] or 0)
    has_blocks = record.gives("message_modulus") and record.gives("carry_modulus")
    if hints.norm is None and not record.gives("norm") and norm == 1:
        # One bit, scaled to fill the plaintexts: shortint's largest max_noise_level for this p.
        largest = max(p - 1, GATE_NORM)
        if hints.p or not has_blocks:
            yield NORM, [_Choice("--norm 1"), _Choice(f"--norm {largest:.4g}", largest)]
    lacks_carry = record.gives("message_modulus") and not (has_blocks or record.gives("p"))
    has_room = int(parameters.values["N"]) >= _MIN_DEGREE_PER_PLAINTEXT * p**2
    if lacks_carry and has_room and hints.p is None and library_of(record) is not TFHE_GO:
        yield CARRY, [_Choice(f"--p {p}"), _Choice(f"--p {p**2}", p)]
    # Only tfhe-rs has the centered switch, and its own structs say so where they use it.
    is_bounded = any(noise.name == "tuniform" for noise in parameters.noise.values())
    is_typed = record.is_tfhe_struct or is_of_0_2 or "modular_std_dev" in str(written.cells)
    is_open = not (hints.modulus_switch or record.gives("modulus_switch") or is_typed)
    if is_open and (is_bounded or has_blocks) and library_of(record) is None:
        kinds = [_Choice("--modulus-switch standard")]
        yield SWITCH, [*kinds, _Choice("--modulus-switch centered", "centered")]
