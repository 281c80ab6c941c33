"""The errors that a user can cause. Each message names the cause and the remedy."""


class OrpheusError(Exception):
    """Base of every error that ORPHEUS reports without a traceback."""

    exit_status = 2


class InputError(OrpheusError):
    """An argument or a file cannot be used as it stands."""


class NegativeAnswer(OrpheusError):
    """The question was understood and the answer is no."""

    exit_status = 1


class MeasurementError(NegativeAnswer):
    """One set could not be measured. Data generation skips it and goes on."""
