"""Small, insecure sets for circuit bootstrapping, in which any one term can be made to lead."""

from orpheus.circuit import ParameterSet, load_pattern
from orpheus.parameters import Gaussian

GADGETS = {"ks": (6, 3), "pbs": (15, 2), "trace": (12, 3), "scheme_switch": (17, 2)}


def cbs_set(arguments=None, *, pattern="circuit_bootstrap", noise=None, **changes):
    """A change is a value, or a gadget as (base_log, level). `noise` gives log2 σ by key."""
    values = {"product_log2_sigma": 62, "lwe_N": 32, "n": 32, "k": 2, "N": 128}
    for name, value in (GADGETS | {"selector": (7, 2)} | changes).items():
        is_gadget = isinstance(value, tuple)
        names = (f"{name}_base_log", f"{name}_level") if is_gadget else (name,)
        values |= zip(names, value if is_gadget else (value,), strict=True)
    sigmas = dict.fromkeys(GADGETS, 2.0) | (noise or {})
    noises = {key: Gaussian(sigma) for key, sigma in sigmas.items()}
    return ParameterSet(load_pattern(pattern), arguments or {"p": 2}, values, noises)
