"""The last three steps of following a box: its training labels, its regression, and NMS."""

import numpy as np
import pandas as pd
import streamlit as st

from vision.boxes import Boxes, centres, iou, sides
from vision.detection.suppression import nms
from vision.rcnn.labelling import NEGATIVE, POSITIVE, UNUSED, Overlaps, find_overlaps
from vision.rcnn.settings import FINE_TUNING_IOU, HARD_MARGIN, REGRESSION_IOU, SVM_NEGATIVE_IOU
from vision.ui import charts, theme, viewer
from vision.ui.feedback import look_for
from vision.ui.page import link
from vision.ui.rcnn.followed import Followed
from vision.ui.state import linked
from vision.ui.text import count, escape

_SVM_ROLES = {POSITIVE: "positive", UNUSED: "unused", NEGATIVE: "negative"}
_NMS_BOXES = (12, 200)  # the fewest and most of a class's best boxes that are stepped through
_FATES_SHOWN = 6
_EASY_SHOWN = 3


def _overlaps(followed: Followed, boxes: Boxes) -> Overlaps:
    """Objects of classes that the model does not have are background to it."""
    objects = followed.run.picture.objects
    names = [name.casefold() for name in followed.run.detector.class_names]
    classes = np.array(
        [
            names.index(label.casefold()) if label.casefold() in names else -1
            for label in objects.labels
        ],
        np.int64,
    )
    return find_overlaps(boxes, objects.boxes[classes >= 0], classes[classes >= 0], len(names))


def labels(followed: Followed) -> None:
    objects, proposals = followed.run.picture.objects, followed.run.analysis.regions
    if not len(objects):
        followed.show()
        look_for("Mark the picture's objects to see what training would make of this box.")
        link("home", "Mark objects")
        return
    index, names = followed.class_index, followed.run.detector.class_names
    margins = proposals.margins[:, index]
    overlaps = _overlaps(followed, proposals.boxes)
    negative = overlaps.svm_roles()[:, index] == NEGATIVE
    hard = np.flatnonzero(negative & (margins > HARD_MARGIN))
    values = {"margin": margins[hard], "IoU": overlaps.by_class[hard, index]}
    mined = viewer.BoxLayer(
        proposals.boxes[hard], theme.NEGATIVE, name="hard negatives", values=values, width=1.5
    )
    easy = np.flatnonzero(negative & (margins <= HARD_MARGIN))
    easy = easy[np.argsort(-margins[easy])[:_EASY_SHOWN]]
    spared = viewer.BoxLayer(
        proposals.boxes[easy], name="hardest easy ones", values={"margin": margins[easy]}, width=1.5
    )
    followed.show([spared, mined, viewer.object_layer(objects, dashed=True)])
    look_for(
        f"Of the {count(int(negative.sum()), 'proposal')} that are negatives for the "
        f"{followed.label} SVM, **mining would take {len(hard):,}**: those with a margin above −1. "
        "The rest are easy: the trained SVM already rejects them, so they would teach it nothing."
    )

    own = _overlaps(followed, followed.box[None])
    named = [*map(escape, names), None]
    tuned, regressed = named[own.fine_tuning_classes()[0]], named[own.regression_classes()[0]]
    role = _SVM_ROLES[own.svm_roles()[0, index]]
    if role == "negative":
        role = "hard negative" if followed.margin > HARD_MARGIN else "easy negative"
    best, same_class = f"{own.best[0]:.3f}", f"{own.by_class[0, index]:.3f}"
    st.markdown(
        f"| Stage | Its rule | IoU | Role of {followed.name} |\n|---|---|---|---|\n"
        f"| Fine-tuning | IoU ≥ {FINE_TUNING_IOU} takes the object's class; the rest is background "
        f"| {best} | **{f'positive for {tuned}' if tuned else 'background'}** |\n"
        f"| The {followed.label} SVM | only the objects' own boxes are positive; IoU < "
        f"{SVM_NEGATIVE_IOU} is negative | {same_class} | **{role}** |\n"
        f"| Box regression | learns only from IoU ≥ {REGRESSION_IOU} | {best} "
        f"| **{f'an example for {regressed}' if regressed else 'unused'}** |"
    )
    foreign = {
        label for label in objects.labels if label.casefold() not in map(str.casefold, names)
    }
    unknown = f" Not among the model's classes, so background: {', '.join(sorted(foreign))}."
    st.caption(escape(f"The objects are {objects.origin}.{unknown if foreign else ''}"))


def regression(followed: Followed) -> None:
    before, after, objects = followed.box, followed.refined, followed.run.picture.objects
    corners = [[0, 1], [2, 1], [0, 3], [2, 3]]
    layers: list[viewer.Layer] = [
        viewer.BoxLayer([after], theme.DETECTION, name="after regression", width=3),
        viewer.Lines(np.c_[before[corners], after[corners]], theme.WHITE, arrows=True),
    ]
    result = f"Before and after overlap with IoU {iou(before[None], after[None])[0, 0]:.2f}."
    ious = iou(np.stack([before, after]), objects.boxes)
    if ious.any():
        nearest = ious.sum(axis=0).argmax()
        layers.insert(
            0, viewer.BoxLayer([objects.boxes[nearest]], theme.OBJECT, name="object", dashed=True)
        )
        result = (
            f"Its IoU with the marked {escape(objects.labels[nearest])} goes from "
            f"**{ious[0, nearest]:.2f} to {ious[1, nearest]:.2f}**."
        )
    followed.show(layers)
    look_for(
        f"From the same features, the {followed.label} regressor predicts how to shift and stretch "
        f"{followed.name}. {result}{followed.second_look}"
    )
    offsets = followed.regions.offsets[followed.row, followed.class_index]
    (x, y), (w, h), (dx, dy, dw, dh) = centres(before), sides(before), offsets
    st.latex(
        r"\begin{aligned}"
        rf"x' &= x + w\,d_x = {x:.0f} + {w:.0f} \cdot ({dx:.3f}) = {x + w * dx:.0f} &\qquad "
        rf"w' &= w\,e^{{d_w}} = {w:.0f} \cdot e^{{{dw:.3f}}} = {w * np.exp(dw):.0f} \\"
        rf"y' &= y + h\,d_y = {y:.0f} + {h:.0f} \cdot ({dy:.3f}) = {y + h * dy:.0f} &\qquad "
        rf"h' &= h\,e^{{d_h}} = {h:.0f} \cdot e^{{{dh:.3f}}} = {h * np.exp(dh):.0f}"
        r"\end{aligned}"
    )
    st.caption(
        "x and y are the box's centre, w and h its sides, and the four d are the regressor's "
        "output. The result is cut to the picture."
    )


def suppression(followed: Followed) -> None:
    boxes, scores, own = _rivals(followed)
    result = nms(boxes, scores, followed.nms_iou)
    fates = [
        "kept" if keeper == box else f"removed by box {keeper + 1} at IoU {overlap:.2f}"
        for box, (keeper, overlap) in enumerate(zip(result.keeper, result.overlap, strict=True))
    ]
    step = 1
    if len(result.kept) > 1:
        step = followed.side.slider("NMS step", 1, len(result.kept), **linked("nms-step"))
    best = result.kept[step - 1]
    removed = np.flatnonzero(result.keeper == best)[1:]
    hover = [f"box {i + 1}, score {scores[i]:.2f}\n{fate}" for i, fate in enumerate(fates)]

    def layer(rows: np.ndarray, colour: str, name: str, width: float) -> viewer.BoxLayer:
        written = [f"box {row + 1}" for row in rows] if name == "kept" else []
        texts = [hover[row] for row in rows]
        return viewer.BoxLayer(
            boxes[rows], colour, name=name, labels=written, hover=texts, width=width
        )

    waiting = np.flatnonzero(result.keeper > best)
    followed.show(
        [
            layer(waiting, theme.PROPOSAL, "waiting", 1),
            layer(removed, theme.NEGATIVE, "removed now", 1.5),
            layer(result.kept[:step], theme.DETECTION, "kept", 5),
        ],
        box=followed.refined,
    )
    hidden = " It is below the score threshold, so the result leaves it out."
    look_for(
        f"Step {step} keeps **box {best + 1}**, the best {followed.label} box left "
        f"({scores[best]:+.2f}), and removes {count(len(removed), 'box')} overlapping it by "
        f"more than {followed.nms_iou:.2f}.{hidden if scores[best] < followed.min_score else ''} "
        f"In the end {followed.name}, box {own + 1} here, is **{fates[own]}**."
    )
    lines = [
        f"| {row + 1} | {scores[row]:+.2f} | {fates[row]} |"
        for row in [best, *removed[:_FATES_SHOWN]]
    ]
    st.markdown("\n".join(["| Box | Score | Fate |\n|---|---|---|", *lines]))
    st.caption(
        f"NMS runs for each class apart. These are this one's {len(boxes)} best regressed boxes."
    )
    table = {"box": np.arange(len(boxes)) + 1, "score": scores, "fate": fates}
    charts.download(
        "Every box's fate as CSV",
        lambda: charts.to_csv(
            pd.DataFrame(table | dict(zip(["x1", "y1", "x2", "y2"], boxes.T, strict=True)))
        ),
        f"{followed.run.picture.stem}-nms.csv",
    )


def _rivals(followed: Followed) -> tuple[Boxes, np.ndarray, int]:
    """The class's best regressed boxes and their scores, in order, and the followed one's place."""
    proposals, index = followed.run.analysis.regions, followed.class_index
    boxes, scores, own = proposals.refined[:, index], proposals.scores[:, index], followed.row
    if followed.is_drawn:
        own = len(boxes)
        boxes, scores = np.r_[boxes, [followed.refined]], np.r_[scores, np.float32(followed.score)]
    order = np.argsort(-scores, kind="stable")
    place = int(np.flatnonzero(order == own)[0])
    order = order[: max(place + 1, np.clip((scores > HARD_MARGIN).sum(), *_NMS_BOXES))]
    return boxes[order], scores[order], place
