"""What does a unit really use, and does that suit its anchors?"""

import streamlit as st

from vision.ui.feedback import fragment
from vision.ui.page import header
from vision.ui.receptive_field import anchors, depth, gradient, measuring
from vision.ui.receptive_field.measuring import CLASSIFIERS, DETECTORS, PICTURE
from vision.ui.state import linked

UNIT, GROWTH, ANCHORS = VIEWS = ("One unit", "Growth with depth", "Fields and anchors")

picture = header("effective_field")
view = st.segmented_control(
    "View", VIEWS, default=UNIT, required=True, label_visibility="collapsed", **linked("view")
)
first, second, third = st.columns(3)

if view == UNIT:
    sources = CLASSIFIERS | measuring.own_detectors() | DETECTORS
    study = measuring.choose_study(picture, sources, "subject", first, third)
    trace, subject = study.trace(), study.subject
    heads = [head.layer for head in subject.heads]
    layers = {layer.name: layer for layer in trace.layers if layer.module and layer.axes}
    names = list(dict.fromkeys([*heads, *layers]))
    name = second.selectbox(
        "Layer",
        names,
        names.index(subject.opening_layer or heads[0]),
        format_func=lambda name: f"{name} (head)" if name in heads else name,
        **linked(f"unit_of_{len(names)}"),  # so that another network opens on its own default
    )
    is_brief = study.images == PICTURE  # an average over eight must stop at the next click
    (fragment(gradient.show_unit) if is_brief else gradient.show_unit)(study, layers[name])
elif view == GROWTH:
    study = measuring.choose_study(picture, CLASSIFIERS | DETECTORS, "growth_of", first, second)
    depth.show_growth(study)
else:
    sources = DETECTORS | measuring.own_detectors()
    study = measuring.choose_study(picture, sources, "anchors_of", first, second)
    study.trace()  # shows its progress before the objects' sizes are needed
    anchors.show_anchors(study, *anchors.object_sides(study, third))
measuring.untrained_note()
