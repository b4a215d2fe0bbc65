"""The one box that the detection page follows through the pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from streamlit.delta_generator import DeltaGenerator

from vision.boxes import Boxes, area, containing
from vision.ui import theme, viewer
from vision.ui.rcnn.detections import HINT, VIEWER, Run
from vision.ui.text import escape

if TYPE_CHECKING:
    from vision.rcnn.heads import ScoredRegions


@dataclass(frozen=True)
class Followed:
    """A proposal or a drawn box, as one class sees it, with the page's settings and places."""

    run: Run
    regions: "ScoredRegions"  # the proposals, or the drawn box alone
    row: int
    class_index: int
    min_score: float
    nms_iou: float
    view: DeltaGenerator
    side: DeltaGenerator

    @property
    def is_drawn(self) -> bool:
        return self.regions is not self.run.analysis.regions

    @property
    def box(self) -> Boxes:
        return self.regions.boxes[self.row]

    @property
    def refined(self) -> Boxes:
        return self.regions.refined[self.row, self.class_index]

    @property
    def margin(self) -> float:
        return float(self.regions.margins[self.row, self.class_index])

    @property
    def score(self) -> float:
        """The margin that NMS and the threshold go by."""
        return float(self.regions.scores[self.row, self.class_index])

    @property
    def second_look(self) -> str:
        """A sentence on how the score came to differ from the margin, if it does."""
        if self.score == self.margin:
            return ""
        return (
            " Once regressed, the box gets a second look from the network, which takes its margin "
            f"from {self.margin:+.2f} to {self.score:+.2f}."
        )

    @property
    def name(self) -> str:
        return "your box" if self.is_drawn else f"proposal {self.row + 1:,}"

    @property
    def label(self) -> str:
        """The class's name, safe for Markdown."""
        return escape(self.run.detector.class_names[self.class_index])

    def show(
        self,
        layers: Sequence[viewer.Layer] = (),
        legend: Mapping[str, str] | None = None,
        box: Boxes | None = None,
    ) -> None:
        """Draw the picture, `layers`, and on top the followed box or `box` in its place."""
        own = [self.box if box is None else box]
        layers = [*layers, viewer.BoxLayer(own, theme.SELECTED, name=self.name, width=3)]
        with self.view:
            picture = self.run.picture
            viewer.show(picture, layers, key=VIEWER, tool="box", legend=legend, hint=HINT, dim=0.15)


def follow(
    run: Run, min_score: float, nms_iou: float, view: DeltaGenerator, side: DeltaGenerator
) -> Followed:
    """The drawn box; else the detection, or best proposal, at the click; else the best of all."""
    event, regions = viewer.last_event(VIEWER), run.analysis.regions
    if isinstance(event, viewer.DrawnBox):
        regions = run.score(event.box)
    scores = regions.scores
    if isinstance(event, viewer.Click):
        scores = np.where(containing(regions.boxes, event.x, event.y)[:, None], scores, -np.inf)
    row, index = np.unravel_index(scores.argmax(), scores.shape)
    if isinstance(event, viewer.Click):
        selection = regions.select(run.detector.class_names, nms_iou)
        kept = selection.suppression.kept
        found = selection.candidates[kept]
        hits = np.flatnonzero(
            containing(found.boxes, event.x, event.y) & (found.scores >= min_score)
        )
        if len(hits):
            smallest = hits[area(found.boxes[hits]).argmin()]
            row, index = selection.rows[kept[smallest]], found.classes[smallest]
    return Followed(run, regions, int(row), int(index), min_score, nms_iou, view, side)
