"""A parameter set as `name=value` words: an outside program's arguments, and a trace's notes."""

from collections.abc import Mapping

from orpheus.circuit import ParameterSet, Pattern
from orpheus.circuit.pattern import Argument
from orpheus.errors import InputError
from orpheus.parameters import Distribution, Gaussian, TUniform
from orpheus.parameters.quantities import plainly


def to_words(parameters: ParameterSet) -> dict[str, str]:
    """Under the names of a dataset's columns."""
    words: dict[str, object] = {"pattern": parameters.pattern.name}
    words |= {f"arg.{name}": value for name, value in parameters.arguments.items()}
    words |= parameters.values
    for key, noise in parameters.noise.items():
        words[f"key_log2_q.{key}"] = noise.log2_q
        words[f"key_log2_sigma.{key}"] = noise.log2_sigma
        if isinstance(noise, TUniform):
            words[f"key_bound_log2.{key}"] = noise.bound_log2
    return {name: str(value) for name, value in words.items() if value is not None}


def from_words(
    words: Mapping[str, str], pattern: Pattern, arguments: Mapping[str, Argument]
) -> ParameterSet:
    """The set of `pattern` that these words hold. `arguments` override theirs."""
    stated = {name: words.get(f"arg.{name}") for name in pattern.parameters}
    bound = pattern.bind({**stated, **arguments})
    values: dict[str, int | str] = {
        name: int(word) if word.isascii() and word.isdigit() else word
        for name, word in words.items()
    }
    outline = pattern.outline(bound, values)
    own = {name: values[name] for name in (*outline.choices, *outline.ranges) if name in values}
    noise = {key: _noise(words, key) for key in outline.keys}
    return ParameterSet(pattern, bound, own, noise)


def _noise(words: Mapping[str, str], key: str) -> Distribution:
    try:
        log2_q = plainly(float(words[f"key_log2_q.{key}"]))
        if bound := words.get(f"key_bound_log2.{key}"):
            return TUniform(int(bound), log2_q)
        return Gaussian(float(words[f"key_log2_sigma.{key}"]), log2_q)
    except KeyError as error:
        raise InputError(f"{error} is missing") from error
    except ValueError as error:
        raise InputError(f"the noise of key `{key}` is not a number") from error
