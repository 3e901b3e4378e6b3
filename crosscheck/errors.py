"""The two ways in which a command stops early, each with its exit status."""


class CrosscheckError(Exception):
    exit_status: int


class InputError(CrosscheckError, ValueError):
    """Bad usage, or a file that cannot be used as it is."""

    exit_status = 2


class CannotRun(CrosscheckError):
    """Something needed is missing, or nothing was compared."""

    exit_status = 3
