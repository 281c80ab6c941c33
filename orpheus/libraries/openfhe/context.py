"""OpenFHE's `BinFHEContext`: its numbers, its JSON file, and the `ginx` set that it is."""

import json
import math
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from orpheus.circuit import ParameterSet, Pattern
from orpheus.circuit.loader import bundled_pattern
from orpheus.errors import InputError
from orpheus.parameters import TERNARY, Gaussian, SecretDistribution
from orpheus.parameters.primes import smallest_root, transform_prime
from orpheus.parameters.quantities import plainly
from orpheus.parameters.secret_distributions import GaussianSecret
from orpheus.security.instance import LweInstance

PATTERN = "ginx"
#: The contexts of the sets that OpenFHE ships, by name.
RECORD = Path(__file__).with_name("shipped.json")
_METHODS, _SECRETS = ("", "AP", "GINX", "LMKCDEY"), ("GAUSSIAN", "UNIFORM_TERNARY")
#: `KeyGenGaussian` has this σ, whatever the noise's is.
_GAUSSIAN_SECRET = GaussianSecret.of(3.19)
_MOST = 2**62
_Sigma = Annotated[float, Field(gt=0, le=_MOST)]


def check_pattern(pattern: Pattern) -> None:
    if pattern.name != PATTERN:
        raise InputError(f"OpenFHE runs the pattern {PATTERN}, not {pattern.name}")


class Context(BaseModel, frozen=True):
    method: Literal["AP", "GINX", "LMKCDEY"] = "GINX"
    key_dist: Literal["GAUSSIAN", "UNIFORM_TERNARY"] = "UNIFORM_TERNARY"
    n: int = Field(ge=2, le=65536)
    N: int = Field(ge=2, le=65536)
    q: int = Field(ge=2, le=_MOST)
    Q: int = Field(ge=2, le=_MOST)
    q_ks: int = Field(ge=2, le=_MOST)
    ks_base: int = Field(ge=2, le=_MOST)
    #: How many coefficients of the secret have each gadget base.
    bases: dict[int, int]
    #: Of ciphertexts and the public key, of the switching key, and of the refresh key.
    sigmas: tuple[_Sigma, _Sigma, _Sigma]

    @property
    def secret(self) -> SecretDistribution:
        return TERNARY if self.key_dist == "UNIFORM_TERNARY" else _GAUSSIAN_SECRET

    def instances(self) -> dict[str, LweInstance]:
        """What the refresh key, the switching key and a fresh ciphertext pose to an attacker."""
        fresh, switching, refresh = (math.log2(sigma) for sigma in self.sigmas)
        # The public key is under the ring's secret too, with the ciphertexts' σ.
        found = {
            "pbs": (self.N, min(refresh, fresh), self.Q),
            "ks": (self.n, switching, self.q_ks),
        }
        if self.q / 2**fresh > self.q_ks / 2**switching:
            found["ciphertexts"] = (self.n, fresh, self.q)
        return {
            name: LweInstance(n, log2_sigma, plainly(math.log2(modulus)), None, self.secret)
            for name, (n, log2_sigma, modulus) in found.items()
        }

    @classmethod
    def of(cls, parameters: ParameterSet) -> Self:
        check_pattern(parameters.pattern)
        values: dict[str, Any] = dict(parameters.values)
        arguments: dict[str, Any] = dict(parameters.arguments)
        ring, switching = (round(2 ** parameters.noise[key].log2_q) for key in ("pbs", "ks"))
        bases = {1 << values["fine_base_log"]: values["fine_steps"]}
        coarse = 1 << values["pbs_base_log"]
        bases[coarse] = bases.get(coarse, 0) + values["coarse_steps"]
        return cls(
            n=sum(bases.values()),
            N=values["N"],
            q=arguments["q"] or 2 * values["N"],
            Q=transform_prime(ring, values["N"]),
            q_ks=switching,
            ks_base=values["ks_base"],
            bases=dict(sorted(bases.items())),
            sigmas=(arguments["sigma"],) * 3,
        )

    def parameter_set(self, p: int = 2, norm: float | None = None) -> ParameterSet:
        """Raises InputError, with the reason, if `ginx` does not describe this context.

        Without a `norm`, gates take any inputs. Only OpenFHE's own sets are taken as it claims
        them, for independent inputs.
        """
        if norm is None and self in named_contexts().values():
            norm = math.sqrt(gate_inputs(p))
        if self.method != "GINX":
            raise InputError(f"there is no noise formula for OpenFHE's {self.method} method")
        if len(set(self.sigmas)) > 1 or self.secret != TERNARY or len(self.bases) > 2:
            raise InputError(
                "the formulas cover ternary secrets, one σ for all keys, and up to two gadget bases"
            )
        if sum(self.bases.values()) != self.n or any(b < 2 or b & (b - 1) for b in self.bases):
            raise InputError("the gadget bases must be powers of two, one for each of n steps")
        bits, fine = self.Q.bit_length(), min(self.bases)
        values: dict[str, int | str] = {"N": self.N, "Q_bits": bits}
        fine_steps = self.bases[fine] if len(self.bases) == 2 else 1
        values |= {"coarse_steps": self.n - fine_steps, "fine_steps": fine_steps}
        for name, base in (("pbs", max(self.bases)), ("fine", fine)):
            values[f"{name}_base_log"] = base.bit_length() - 1
            values[f"{name}_level"] = _digits(self.Q, base) - 1
        values |= {"ks_base": self.ks_base, "ks_level": _digits(self.q_ks, self.ks_base)}
        widest = max(_digits(self.Q, base) * (base.bit_length() - 1) for base in self.bases)
        values["word_bits"] = 32 if bits <= 28 and widest < 32 else 64
        sigma, q = self.sigmas[0], None if self.q == 2 * self.N else self.q
        noise = {
            key: Gaussian(math.log2(sigma), plainly(math.log2(modulus)))
            for key, modulus in (("pbs", self.Q), ("ks", self.q_ks))
        }
        arguments = {"p": p, "norm": norm, "sigma": sigma, "q": q}
        return ParameterSet(bundled_pattern(PATTERN), arguments, values, noise)

    def to_file(self) -> dict[str, Any]:
        """The JSON that `DeserializeBinFHECryptoContext` reads. The order of its keys matters."""
        key_dist, base = _SECRETS.index(self.key_dist), min(self.bases)
        lwe = {"n": self.n, "N": self.N, "q": _versioned({"v": self.q}), "Q": {"v": self.Q}}
        lwe |= {"qKS": {"v": self.q_ks}, "sigma": self.sigmas[0], "sigmaKS": self.sigmas[1]}
        lwe |= {"bKS": self.ks_base, "keyDist": key_dist}
        ring = {"co": 2 * self.N, "rd": self.N, "cm": {"v": self.Q}}
        ring |= {"ru": {"v": smallest_root(self.Q, self.N)}, "bm": {"v": 0}, "br": {"v": 0}}
        rgsw = {
            "bN": self.N,
            "bQ": {"v": self.Q},
            "bq": {"v": self.q},
            "bR": 64,
            "bG": base,
            "bmethod": _METHODS.index(self.method),
            "bs": self.sigmas[2],
            "bdigitsG": _digits(self.Q, base),
            "bparams": _pointer(4, {"value0": _versioned(ring)}),
            "numAutoKeys": 10,
            "baseGMap": [{"key": each, "value": count} for each, count in self.bases.items()],
            "keyDist": key_dist,
        }
        both = {"lweparams": _pointer(2, lwe), "rgswparams": _pointer(3, rgsw)}
        return {"value0": _versioned({"params": _pointer(1, both)})}

    @classmethod
    def from_file(cls, tree: Any) -> Self:
        """From what OpenFHE 1.6's `SerializeToFile` writes."""
        try:
            both = tree["value0"]["params"]["ptr_wrapper"]["data"]
            lwe, rgsw = (both[each]["ptr_wrapper"]["data"] for each in ("lweparams", "rgswparams"))
            if "baseGMap" not in rgsw:
                raise InputError("the context is from before OpenFHE 1.6, and omits its secret")
            ring = rgsw["bparams"]["ptr_wrapper"]["data"]["value0"]
            twice = [(lwe["N"], rgsw["bN"], ring["rd"]), (lwe["keyDist"], rgsw["keyDist"])]
            twice += [(lwe["Q"]["v"], rgsw["bQ"]["v"], ring["cm"]["v"])]
            if any(len(set(each)) > 1 for each in [*twice, (lwe["q"]["v"], rgsw["bq"]["v"])]):
                raise InputError("the context's two halves disagree on N, Q, q or the secret")
            bases = {each["key"]: each["value"] for each in rgsw["baseGMap"]}
            if not bases and rgsw["bdigitsG"] != _digits(lwe["Q"]["v"], max(rgsw["bG"], 2)):
                raise InputError("the context's number of digits is not the one that Q needs")
            return cls.model_validate(
                {
                    **{name: lwe[name] for name in ("n", "N")},
                    **{name: lwe[name]["v"] for name in ("q", "Q")},
                    "method": dict(enumerate(_METHODS))[rgsw["bmethod"]],
                    "key_dist": dict(enumerate(_SECRETS))[lwe["keyDist"]],
                    "q_ks": lwe["qKS"]["v"],
                    "ks_base": lwe["bKS"],
                    "bases": bases or {rgsw["bG"]: lwe["n"]},
                    "sigmas": (lwe["sigma"], lwe["sigmaKS"], rgsw["bs"]),
                }
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"the context's {first['loc'][0]}: {first['msg']}") from error
        except (KeyError, TypeError) as error:
            raise InputError(
                f"it is not a context of OpenFHE 1.6: {error} is missing or malformed"
            ) from error


@cache
def named_contexts() -> dict[str, Context]:
    recorded = json.loads(RECORD.read_text(encoding="utf-8"))
    return {name: Context.model_validate(own) for name, own in recorded.items()}


def gate_inputs(p: int) -> int:
    """OpenFHE's plaintext modulus is twice a gate's inputs, and 2 stands for 4."""
    return max(p // 2, 2)


def _digits(modulus: int, base: int) -> int:
    return next((count for count in range(1, 64) if base**count >= modulus), 64)


def _versioned(fields: dict[str, Any]) -> dict[str, Any]:
    return {"cereal_class_version": 0, **fields}


def _pointer(number: int, fields: dict[str, Any]) -> dict[str, Any]:
    """A shared pointer, as the cereal library writes it."""
    wrapper = {"id": 2**31 + number, "data": _versioned(fields)}
    return {"polymorphic_id": 2**30, "ptr_wrapper": wrapper}
