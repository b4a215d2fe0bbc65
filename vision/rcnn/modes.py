"""Selective search's three published settings. Naming them does not import numba."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from vision.errors import InputError

MAX_SIDE = 500  # larger images are searched at this size
MIN_BOX_SIDE = 20  # at that size
SIMILARITIES = {"C": "colour", "T": "texture", "S": "size", "F": "fill"}
COMPILING = "Compiling inner loops for this machine. This happens once and takes some seconds."


class Strategy(NamedTuple):
    """One way to grow a merge tree."""

    colour_space: str
    k: int  # larger values give larger first segments
    similarities: str  # the letters of those that are summed


@dataclass(frozen=True)
class Mode:
    """Every combination of these is a strategy."""

    colour_spaces: tuple[str, ...]
    similarities: tuple[str, ...]
    scales: tuple[int, ...]

    def without(self, names: Collection[str]) -> "Mode":
        """The mode less some colour spaces, by name, and similarities, by letter."""
        spaces = tuple(space for space in self.colour_spaces if space not in names)
        sums = ("".join(s for s in letters if s not in names) for letters in self.similarities)
        similarities = tuple(dict.fromkeys(letters for letters in sums if letters))
        if not spaces or not similarities:
            raise InputError("Selective search needs at least one colour space and one similarity.")
        return Mode(spaces, similarities, self.scales)


MODES = {
    "single": Mode(("HSV",), ("CTSF",), (100,)),
    "fast": Mode(("HSV", "Lab"), ("CTSF", "TSF"), (50, 100)),
    "quality": Mode(
        ("HSV", "Lab", "rgI", "H", "I"), ("CTSF", "TSF", "F", "S"), (50, 100, 150, 300)
    ),
}
