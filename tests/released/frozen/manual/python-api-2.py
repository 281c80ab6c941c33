from orpheus.assessment import assess
from orpheus.circuit import ParameterSet, load_pattern
from orpheus.cost import load_cost_model
from orpheus.parameters import TUniform

values = {"n": 918, "k": 1, "N": 2048, "modulus_switch": "centered", "keyswitch_bits": 64}
values |= {"pbs_base_log": 23, "pbs_level": 1, "ks_base_log": 4, "ks_level": 4}
noise = {"ks": TUniform(45), "pbs": TUniform(17)}
mine = ParameterSet(load_pattern("cjp"), {"p": 16, "norm": 5}, values, noise)

assert round(assess(mine).log2_perr, 1) == -129.6
print(assess(mine).security_bits, load_cost_model("tfhe-rs", "reference", "cjp").predicted_ms(mine))
