"""How does a proposal become a detection?"""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from vision.errors import InputError
from vision.models import list_detectors
from vision.ui import viewer
from vision.ui.feedback import fragment, show_error
from vision.ui.page import header
from vision.ui.state import linked

picture = header("detection")

from vision.ui.rcnn import box_steps, detections, feature_steps, scores  # noqa: E402 (slow imports)
from vision.ui.rcnn.followed import follow  # noqa: E402

STEP, RESULT = "detection-step", "Result"
STEPS = {
    "1 Region": feature_steps.region,
    "2 Features": feature_steps.features,
    "3 SVMs": feature_steps.scores,
    "4 Labels": box_steps.labels,
    "5 Regression": box_steps.regression,
    "6 NMS": box_steps.suppression,
}
MODEL_HELP = (
    "rcnn warps every proposal and runs a CNN on each. fast-rcnn runs a larger network once, "
    "and pools every proposal from its feature map."
)

top = st.container()
left, right = st.columns([7, 3])
models = list_detectors("fast-rcnn", "rcnn")
name = right.selectbox(
    "Model", list(models), help=MODEL_HELP, filter_mode=None, **linked("detector")
)
others = [other for other in models if other != name]
beside = right.selectbox(
    "Beside its result", others, None, placeholder="no other model", **linked("beside")
)

view = left.container(gap=None)
try:
    with view:
        runs = [
            detections.run_detector(picture, name, models[name]) for name in (name, beside) if name
        ]
except InputError as error:
    with view:
        viewer.show(picture, key="undetected")
    show_error(error)
    runs = []


def start_following(event: viewer.Event) -> None:
    st.session_state[STEP] = next(iter(STEPS))
    if event.panel:  # the steps are the first model's, so the two change places
        st.session_state.update(detector=beside, beside=name)
        st.rerun()


@fragment
def explore(
    runs: list[detections.Run], top: DeltaGenerator, view: DeltaGenerator, side: DeltaGenerator
) -> None:
    step = top.segmented_control(
        "Step",
        [RESULT, *STEPS],
        default=RESULT,
        required=True,
        label_visibility="collapsed",
        **linked(STEP),
    )
    runs = runs if step == RESULT else runs[:1]
    with side:
        limits = [detections.choose_thresholds(run, named=len(runs) > 1) for run in runs]
    if step != RESULT:
        STEPS[step](follow(runs[0], *limits[0], view, side))
        return
    found = [run.detections(*own) for run, own in zip(runs, limits, strict=True)]
    panels = [
        viewer.Panel(picture, [detections.detection_layer(own)], run.name * (len(runs) > 1))
        for run, own in zip(runs, found, strict=True)
    ]
    with view:
        viewer.panels(
            panels,
            key=detections.VIEWER,
            tool="box",
            hint=detections.HINT,
            on_event=start_following,
        )
    for run, own in zip(runs, found, strict=True):
        detections.describe(run, own)
    detections.offer_downloads(runs[0], found[0])


if runs:
    explore(runs, top, view, right)
scores.show(name, models[name])
