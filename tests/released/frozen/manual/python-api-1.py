from orpheus.generation import parameter_generation
from orpheus.libraries.tfhe_formats import to_rust
from orpheus.search import Space

found = parameter_generation(
    "tfhe-rs",
    "reference",
    "cjp",
    "2^-128",
    16,
    arguments={"message_modulus": 4},
    space=Space(ranges={"n": (700, 900)}, choices={"keyswitch_bits": 64}),
)
assert found.assessment.log2_perr <= -128
print(found.parameters.values, found.predicted_ms)
print(to_rust(found.parameters))
