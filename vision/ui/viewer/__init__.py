"""The canvas viewer: pictures with layers on them. It draws and points, and computes nothing.

click = viewer.last_click("cells")      # read first, so that one rerun shows the result
viewer.show(picture, [Grid(38, 38), BoxLayer(boxes, theme.PROPOSAL)], key="cells", tool="click")
"""

from vision.ui.viewer.events import (
    Click,
    DrawnBox,
    Event,
    Stroke,
    forget,
    last_click,
    last_event,
    take_event,
)
from vision.ui.viewer.layers import (
    BoxLayer,
    Grid,
    HeatMap,
    Layer,
    Lines,
    MaskLayer,
    Points,
    Regions,
    object_layer,
)
from vision.ui.viewer.mount import Panel, panels, show, strip

__all__ = [
    "BoxLayer", "Click", "DrawnBox", "Event", "Grid", "HeatMap", "Layer", "Lines", "MaskLayer",
    "Panel", "Points", "Regions", "Stroke", "forget", "last_click", "last_event", "object_layer",
    "panels", "show", "strip", "take_event",
]  # fmt: skip
