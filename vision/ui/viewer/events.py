"""What the user did in a viewer. Read it before drawing; it is dropped when the picture changes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st

from vision.boxes import Boxes, Floats
from vision.ui.state import current_picture

_EVENTS = "_viewer_events"


@dataclass(frozen=True)
class Click:
    x: float
    y: float
    panel: int
    layer: str | None = None  # the name of the layer whose item answered to the pointer
    index: int | None = None  # that item


@dataclass(frozen=True)
class DrawnBox:
    box: Boxes  # [4], inside the picture
    panel: int


@dataclass(frozen=True)
class Stroke:
    points: Floats  # [N, 2]
    radius: float  # in the panel's coordinates
    panel: int


Event = Click | DrawnBox | Stroke


def _events() -> dict[str, Event]:
    picture = current_picture().key
    if st.session_state.get(_EVENTS, (None,))[0] != picture:
        st.session_state[_EVENTS] = (picture, {})
    return st.session_state[_EVENTS][1]


def record(key: str, sent: dict[str, Any]) -> Event | None:
    """Store what the browser sent, unless it was still showing an earlier picture."""
    if sent["picture"] != current_picture().key:
        return None
    event: Event
    if sent["kind"] == "box":
        event = DrawnBox(np.array(sent["box"], np.float32), sent["panel"])
    elif sent["kind"] == "stroke":
        event = Stroke(np.array(sent["points"], np.float32), sent["radius"], sent["panel"])
    else:
        event = Click(sent["x"], sent["y"], sent["panel"], sent.get("layer"), sent.get("index"))
    _events()[key] = event
    return event


def last_event(key: str) -> Event | None:
    """The latest event in the viewer `key`. It stays until the next one: use it for a selection."""
    return _events().get(key)


def last_click(key: str) -> Click | None:
    """`last_event`, if it is a click."""
    event = last_event(key)
    return event if isinstance(event, Click) else None


def take_event(key: str) -> Event | None:
    """The latest event, given once only: use it for an action, such as adding a box."""
    return _events().pop(key, None)


def forget(key: str) -> None:
    """Drop a selection, such as when the settings that it was made under change."""
    take_event(key)
