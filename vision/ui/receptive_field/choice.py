"""Choosing a network: a preset, a name, an uploaded description, or the visitor's own table."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from vision.progress import Progress
from vision.receptive_field.chain import Link, longest_chain
from vision.receptive_field.layer_list import Row, read_rows
from vision.receptive_field.result import MAX_INPUT_SIDE, Size, Trace
from vision.receptive_field.sources import PRESETS, trace_description, trace_name
from vision.ui.cache import cached
from vision.ui.feedback import progress_bar
from vision.ui.state import linked, say_if_lost
from vision.ui.text import escape
from vision.ui.uploads import uploader

NONE, BY_NAME, FILE, OWN = "Nothing", "By name…", "From a file…", "My layer list"
MAIN = "network"
_PRESET_OF = {preset.title: name for name, preset in PRESETS.items()}
_OWN_LIST = "_own_layer_list"


@dataclass(frozen=True)
class Choice:
    """All that a trace depends on. Of `name`, `file` and `rows`, one is set."""

    title: str  # may be the user's text
    size: Size | None  # None for the network's usual one
    name: str = ""
    file: bytes | None = None
    rows: tuple[Row, ...] | None = None

    def trace(self) -> Trace:
        with progress_bar() as progress:
            return _trace(self, progress)

    def links(self, end: int | None = None) -> list[Link]:
        """The longest path to layer `end`, or to the widest output."""
        return _links(self, end)


@cached(entries=12)
def _trace(choice: Choice, progress: Progress) -> Trace:
    if choice.rows is not None:
        places = [f"Row {number} of the table" for number in range(1, len(choice.rows) + 1)]
        return read_rows(choice.rows, places, "The table").trace(choice.size)
    if choice.file is not None:
        return trace_description(choice.file, choice.title, choice.size, progress)
    return trace_name(choice.name, choice.size, progress)


@cached(entries=32)
def _links(choice: Choice, end: int | None) -> list[Link]:
    return longest_chain(choice.trace(), end)


def choose_network(
    label: str, key: str, size: Size | None, optional: bool = False
) -> Choice | None:
    """The widgets that pick a network. None until there is one."""
    titles = sorted(_PRESET_OF, key=lambda title: _PRESET_OF[title] != "lenet5")
    own = st.session_state.get(_OWN_LIST)
    options = [*[NONE] * optional, *titles, BY_NAME, FILE, *[OWN] * bool(own)]
    say_if_lost(key, OWN, options, "Your own layer list")
    picked = st.selectbox(label, options, filter_mode=None, **linked(key))
    if picked == BY_NAME:
        name = st.text_input(
            "A torchvision or timm name",
            "efficientnet_b0",
            max_chars=100,
            help="Such as `mobilenet_v2`, `swin_t` or `timm:convnext_atto`. Nothing is downloaded.",
            **linked(f"{key}_name"),
        ).strip()
        return Choice(name, size, name=name) if name else None
    if picked == FILE:
        return _uploaded(key, size)
    if picked == OWN and own:
        return Choice(OWN, size or own[1], rows=own[0])
    return None if picked == NONE else Choice(picked, size, name=_PRESET_OF[picked])


def _uploaded(key: str, size: Size | None) -> Choice | None:
    kept = f"_{key}_file"

    def keep(files: dict[str, bytes]) -> None:
        st.session_state[kept] = files.popitem()

    uploader("A layer list or a Darknet .cfg", keep, key=key, suffixes=["csv", "cfg"], megabytes=1)
    if kept not in st.session_state:
        return None
    name, data = st.session_state[kept]
    st.caption(f"Showing {escape(name)}")
    return Choice(name, size, file=data)


def choose_size() -> Size | None:
    """The input's size, or None for the network's usual one. One side alone makes a square."""
    options: dict[str, Any] = {"value": None, "placeholder": "usual"}
    height, width = (
        column.number_input(f"Input {side}", 1, MAX_INPUT_SIDE, **options, **linked(f"in_{side}"))
        for column, side in zip(st.columns(2), ("height", "width"), strict=True)
    )
    return (height or width, width or height) if height or width else None


def set_own_list(rows: list[Row], size: Size | None) -> None:
    """Make these rows the network. Call it from a callback, since it sets the selector."""
    st.session_state[_OWN_LIST] = tuple(rows), size
    st.session_state[MAIN] = OWN
