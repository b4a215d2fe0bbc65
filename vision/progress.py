"""How long work reports on itself, without knowing whether a page or a terminal is listening."""

from collections.abc import Callable

Progress = Callable[[float, str], None]  # the fraction done, and what is being done


def silent(fraction: float, message: str) -> None:
    """Report to nobody."""
