"""The formula of each noise term. The usual ones are written out, and any other shows its code."""

import inspect
import textwrap

from orpheus.circuit import Circuit, Operator
from orpheus.circuit.declaration import KERNEL, TFHE_RS
from orpheus.operators.blind_rotation import Rotation
from orpheus.operators.encryption import Encryption
from orpheus.operators.keyswitch import Keyswitch
from orpheus.operators.list_packing import ListPacking
from orpheus.operators.many_table_rotation import ManyTableRotation
from orpheus.operators.modulus_switch import ModulusSwitch
from orpheus.operators.public_key import PublicEncryption
from orpheus.operators.unrolled_rotation import UnrolledKey


def formula_of(circuit: Circuit, name: str) -> str:
    """The variance that the step adds, for the term `node.term`. Sums then weight it."""
    node, _, term = name.rpartition(".")
    operator = circuit.nodes[node].operator
    return _written(operator).get(term) or _source(operator)


def _written(operator: Operator) -> dict[str, str]:
    """As in docs/noise.md."""
    match operator:
        case Keyswitch():
            count = "m·" if isinstance(operator, ListPacking) else ""
            return {"key_noise": f"{count}d·l·V_key·(B² + 2)/12", "rounding": "d·B^(−2l)/24"}
        case ModulusSwitch(kind="centered"):
            return {"rounding": "n/(48·Q²)"}
        case ModulusSwitch(grouping=1):
            return {"rounding": "(n/24 + 1/12)/Q²"}
        case ModulusSwitch():
            return {"rounding": "(n·(1 − 2^−g)/g + 1)/(12·Q²)"}
        case PublicEncryption():
            return {"fresh": "(d + 1)·V_key"}
        case Encryption():
            return {"fresh": "V_key"}
        case Rotation(key=UnrolledKey()) | ManyTableRotation(key=UnrolledKey()):
            gain = "⌈n/g⌉·2·(2^g − 1)·l·N·(B² + 2)/12"
            masks = {"key_noise": f"k·{gain}·V_key", "fft": f"k·{gain}·(1 + kN/2)·ε²/12"}
            body = {
                f"body_{term}": f"{text[2:]}, with the body's B and l"
                for term, text in masks.items()
            }
            rounding = "⌈n/g⌉·B^(−2l)/12"
            return (
                masks
                | body
                | {
                    "rounding": f"(kN/2)·{rounding}",
                    "body_rounding": f"{rounding}, with the body's B and l",
                }
            )
        case Rotation(key=key) if key.grouping > 1:
            return {
                "key_noise": "(n/g)·2^g·l·(k + 1)·N·V_key·(B² + 2)/12",
                "rounding": "(n/g)·(1 + kN/2)·B^(−2l)/12",
                "fft": _MULTI_BIT_FFT[key.backend.name],
                "fft_allowance": "What Zama's multi-bit fit or the worst FFT plan adds to `fft`",
            }
        case Rotation(key=key):
            return {
                "key_noise": "n·l·(k + 1)·N·V_key·(B² + 2)/12",
                "rounding": "n·(1 + kN/2)·B^(−2l)/24",
                "fft": _FFT[key.backend.name],
                "fft_allowance": "What the worst of tfhe-rs's FFT plans adds to `fft`",
            }
    return {}


_FIT = "0.00705·B²·2^−106·(l·(k + 1))^1.01827·k^1.22003·N^2.22003"
_FFT = {
    TFHE_RS: f"n·{_FIT}",
    KERNEL: "n·l·(k + 1)·N·(B² + 2)/144·(1 + kN/2)·ε², with the kernel's relative error ε",
}
_MULTI_BIT_FFT = {TFHE_RS: f"(n/g)·(4/3)·2^g·{_FIT}", KERNEL: f"(2^g/g)·{_FFT[KERNEL]}"}


def _source(operator: Operator) -> str:
    try:
        return textwrap.dedent(inspect.getsource(type(operator).added_noise))
    except OSError:
        return f"See added_noise of {type(operator).__name__}"
