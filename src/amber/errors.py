"""The one error that users are meant to see."""


class AmberError(Exception):
    """Bad input or a bad setting. The message is one line that names the cause."""
