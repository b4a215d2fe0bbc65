"""Which of its default boxes does SSD learn from?"""

import streamlit as st

from vision.boxes import rescale
from vision.models import list_detectors
from vision.ssd.settings import STAGES, Settings
from vision.ui.feedback import progress_bar
from vision.ui.page import header
from vision.ui.ssd import mining_views
from vision.ui.ssd.predictions import offer_detections, predictions_of, step_of
from vision.ui.state import linked


def scene_at(stage: str) -> mining_views.Scene:
    boxes = rescale(picture.objects.boxes, picture.size, settings.config.input_size)
    step = step_of(picture, folders[model], stage, boxes, picture.objects.labels, threshold, ratio)
    return mining_views.Scene(picture, settings.class_names, step)


picture = header("mining")
left, right = st.columns([13, 7], gap="medium")
folders = list_detectors("ssd")

with right:
    model = "ssd"
    if len(folders) > 1:
        model = st.selectbox("Model", folders, filter_mode=None, **linked("mining_model"))
    threshold = st.slider("IoU that makes a positive", 0.1, 0.9, 0.5, 0.05, **linked("match_iou"))
    ratio = st.slider("Negatives kept per positive", 1, 20, 3, **linked("mining_ratio"))
    stage = st.segmented_control(
        "State of the model", STAGES, default="final", required=True, width="stretch",
        format_func=str.capitalize, **linked("mining_stage"),
    )  # fmt: skip

settings = Settings.of(folders[model])
with left, progress_bar() as progress:
    predictions = predictions_of(picture, folders[model], progress)
if not picture.objects:
    offer_detections(picture, predictions["final"], settings, (left, right))
    st.stop()

scene = scene_at(stage)
with right:
    drawn = st.segmented_control(
        "Draw", mining_views.DRAWN, default="Both", required=True, width="stretch",
        **linked("mining_draw"),
    )  # fmt: skip
    box = st.number_input(
        "Box", 0, settings.config.count - 1, None, placeholder="Click a box, or type its number",
        label_visibility="collapsed", **linked(mining_views.BOX),
    )  # fmt: skip
    box = int(scene.step.rank.argmin()) if box is None else box
    mining_views.box_story(scene, box)
with left:
    mining_views.main_view(scene, box, drawn)
mining_views.summary(scene)

views = {
    "Hard against random": lambda: mining_views.hard_against_random(scene),
    "Ranking": lambda: mining_views.ranking(scene),
    "Positives": lambda: mining_views.positives(scene),
    "Over training": lambda: mining_views.over_training(
        {stage: scene_at(stage) for stage in STAGES}, folders[model].card.get("steps", {})
    ),
    "Loss": lambda: mining_views.loss_split(scene),
}
for tab, view in zip(
    st.tabs(list(views), key="mining_tab", on_change="rerun"), views.values(), strict=True
):
    if tab.open:
        with tab:
            view()
