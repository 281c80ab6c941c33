"""Work as papers count it, and the cost model that prices nothing else."""

import difflib
import math
import re
from typing import ClassVar, Literal, NamedTuple

from orpheus.circuit import Circuit
from orpheus.cost.model import Coefficients, CostModel, Goal, OperationCount, work_items
from orpheus.errors import InputError
from orpheus.machines.fingerprint import Fingerprint
from orpheus.parameters import Number, Work
from orpheus.parameters.quantities import plainly

PAPER = "paper"


class Subroutine(NamedTuple):
    names: str
    #: The amount of one of what it does.
    unit: str
    #: What its amount counts, if papers report that: transforms of N·log2 N, transforms of N, or
    #: products of N.
    counts: Literal["transforms", "transform words", "products", None] = None


_MULTI_BIT = re.compile(r"_groups_of_\d+_on_\d+_threads$")
SUBROUTINES = (
    Subroutine("fft inverse_fft ntt", "N·log2 N for a transform of one polynomial", "transforms"),
    Subroutine("fourier_multiply_add", "N for a product of two polynomials", "products"),
    Subroutine("decomposition", "N for each polynomial of digits, or N/2 modulo 2^32"),
    Subroutine("accumulator_pass", "N for each polynomial that a CMux updates, or N/2 modulo 2^32"),
    Subroutine("polynomial_call", "1 for each transform of a rotation"),
    Subroutine("key_read ring_key_read packing_key_read", "1 for each 8 bytes read of a key"),
    Subroutine("hand_over", "1 for each step of a multi-bit rotation"),
    Subroutine("keyswitch_digit", "1 for each digit of a keyswitch"),
    Subroutine("keyswitch_row_32 keyswitch_row_64", "n + 1 for each digit that is not zero"),
    Subroutine("keyswitch_multiply_32 keyswitch_multiply_64", "n + 1 for each digit over 2"),
    Subroutine("keyswitch_large_digit_32 keyswitch_large_digit_64", "n + 1 for each digit over 16"),
    Subroutine("keyswitch_jump_32 keyswitch_jump_64", "1 for each row read after a skipped one"),
    Subroutine("modulus_switch", "n for a ciphertext"),
    Subroutine("vector_pass encryption", "1 for each word of a ciphertext added or encrypted"),
    Subroutine("vector_call encryption_call", "1 for each dot product or encryption"),
    Subroutine("multi_value_sum", "p·k·N for each table of a multi-value bootstrap, and once more"),
    Subroutine(
        "ring_fft ring_keyswitch_fft scheme_switch_fft cmux_fft selector_fft packing_fft",
        "N·log2 N for a transform, in the kernel's step of that name",
        "transforms",
    ),
    Subroutine(
        "ring_multiply_add ring_keyswitch_multiply_add scheme_switch_multiply_add "
        "cmux_multiply_add packing_multiply_add kernel_multiply_add multi_bit_multiply_add",
        "N for a product of two polynomials, in the same steps and in the kernel's rotation",
        "products",
    ),
    Subroutine(
        "ring_pass ring_keyswitch_pass scheme_switch_pass cmux_pass",
        "N for each polynomial that enters or leaves a product",
    ),
    Subroutine(
        "ring_call ring_keyswitch_call scheme_switch_call cmux_call", "1 for each transform"
    ),
    Subroutine("automorphism packing_automorphism", "N for each polynomial that is permuted"),
    Subroutine("packing_digit", "p for each digit of a packing keyswitch"),
    Subroutine("table_entry", "1 for each entry of a table that CMuxes read"),
    Subroutine("kernel_step", "1 for each CMux of the kernel's rotation"),
    Subroutine("kernel_ends multi_bit_ends", "N for each of its transforms", "transform words"),
    Subroutine("kernel_pass multi_bit_pass", "N for each radix-4 stage of each of its transforms"),
    Subroutine("multi_bit_step", "2^g for each step of the kernel's rotation by g bits"),
    Subroutine("multi_bit_factor", "2^g·N for each such step, with N that of the accumulator"),
    Subroutine("multi_bit_combination", "N for each polynomial of each GGSW of such a step"),
    Subroutine(
        "kernel_key_read multi_bit_key_read kernel_keyswitch_read",
        "1 for each 8 bytes of key, over a batch",
    ),
    Subroutine(
        "kernel_key_wait_8 kernel_key_wait_12 multi_bit_key_wait_8 multi_bit_key_wait_12",
        "1 for each such read that 8 or 12 multiply-adds a read do not hide",
    ),
    Subroutine("kernel_keyswitch_digit", "1 for each digit of the kernel's keyswitch"),
    Subroutine(
        "kernel_keyswitch_multiply kernel_keyswitch_wide_multiply",
        "n + 1 for each digit; the second only if the key keeps 64-bit words",
    ),
    Subroutine("ntt_32 ntt_64", "N·log2 N for a transform in OpenFHE", "transforms"),
    Subroutine(
        "gadget_product_32 gadget_product_64 monomial_product_32 monomial_product_64",
        "N for a product of two polynomials in OpenFHE",
        "products",
    ),
    Subroutine("ginx_step_32 ginx_step_64", "1 for each step of OpenFHE's rotation"),
    Subroutine("switching_row", "n + 1 for each digit of OpenFHE's keyswitch"),
)
_BY_NAME = {name: each for each in SUBROUTINES for name in each.names.split()}
#: What `operations` gives beside the subroutines.
TOTALS = ("transforms", "products", "key_bytes")


def operations(circuit: Circuit) -> dict[str, float]:
    """For one run: the totals that papers report, and then each subroutine's amount."""
    counts, amounts = dict.fromkeys(TOTALS, 0.0), dict[str, float]()
    counts["key_bytes"] = float(sum(key.size_bytes for key in circuit.keys.values()))
    for node in circuit.nodes.values():
        # A step transforms in the ring that it writes to, or else in one that it reads from.
        degrees = (float(wire.form.secret.degree) for wire in (*node.outputs, *node.inputs))
        degree = next((each for each in degrees if each > 1), None)
        for work in node.operator.work():
            amount, known = float(node.repeat * work.amount), _known(work.subroutine)
            amounts[work.subroutine] = amounts.get(work.subroutine, 0.0) + amount
            if degree and known and known.counts:
                unit = degree * (math.log2(degree) if known.counts == "transforms" else 1)
                counts["products" if known.counts == "products" else "transforms"] += amount / unit
    merged = counts | {name: amounts[name] for name in sorted(amounts.keys() - counts.keys())}
    return {name: plainly(round(count, 2)) for name, count in merged.items()}


def word_operations(circuit: Circuit) -> float:
    """The sum of all subroutines' amounts, which is the price under `paper`."""
    return float(sum(repeat * work.amount for repeat, work in work_items(circuit)))


def own_subroutines(circuit: Circuit) -> list[str]:
    """Those that the pattern has named itself. One that looks like a slip is refused."""
    own = sorted({w.subroutine for _, w in work_items(circuit) if not _known(w.subroutine)})
    for name in own:
        meant = difflib.get_close_matches(name.lower(), _BY_NAME, n=1, cutoff=0.85)
        if meant or name in TOTALS:
            hint = f"Did you mean `{meant[0]}`?" if meant else "It is a total, worked out for you."
            raise InputError(
                f"there is no subroutine `{name}`. {hint} Give work of your own a name unlike "
                f"those that are known: {', '.join(_BY_NAME)}"
            )
    return own


def _known(name: str) -> Subroutine | None:
    return _BY_NAME.get(_MULTI_BIT.sub("", name))


class _Counts(Coefficients):
    def covers(self, work: Work) -> bool:
        return True

    def ms(self, work: Work) -> Number:
        return OperationCount().ms(work)


class CountingModel(CostModel):
    """Every unit of every subroutine costs the same. Its times only rank the sets."""

    IS_TIMED: ClassVar[bool] = False

    @classmethod
    def named(cls, machine: str, version: str) -> "CountingModel":
        return cls(
            library=PAPER,
            library_version=version,
            machine=machine,
            fingerprint=Fingerprint.of_this_machine(),
            pattern="",
            measured_ranges={},
            holdout={},
            coefficients={},
        )

    def pricing(self, goal: Goal = "latency") -> Coefficients:
        return _Counts(subroutines={})
