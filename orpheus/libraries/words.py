"""An earlier name of `orpheus.parameter_words`, which programs may still import."""

from orpheus.parameter_words import from_words, to_words

__all__ = ["from_words", "to_words"]
