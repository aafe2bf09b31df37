"""The one error that users are meant to see."""


class AmberError(Exception):
    """Bad input or a bad setting. The message is one line that names the cause."""


def check_range(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise AmberError(f"--{option} is {value}; it must be from {low} to {high}")
