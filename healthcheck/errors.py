"""Failures that are ours or the user's. A domain's faults are findings, never exceptions."""


class HealthcheckError(Exception):
    """Shown to the user as its message alone, so the message names the cause and holds no secret."""

    exit_status = 2


class BadInput(HealthcheckError):
    """Bad usage, settings or input."""


class Unavailable(HealthcheckError):
    """The network, the store or Redis cannot be reached."""

    exit_status = 3


class NetworkLost(Unavailable):
    """Our own network failed while a domain was examined, so what was seen of it proves nothing."""


class NotMeasured(Exception):
    """Something could not be found out. Its argument is a coded reason (`model/reason.py`)."""
