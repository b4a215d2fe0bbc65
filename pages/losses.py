"""Why the losses differ: their weights, maps and gradients on one mask and one prediction."""

import streamlit as st

from vision.ui.page import header
from vision.ui.saliency import experiments, loss_maps
from vision.ui.saliency.case import choose_case

picture = header("losses")
left, right = st.columns([7, 3])
with right:
    case = choose_case(picture)
with left:
    analysis, shares = loss_maps.analysis_of(case)
    loss_maps.show_weights(case, analysis)
loss_maps.say_what_to_see(analysis, shares)

gradients, faults, charges, released = st.tabs(
    ["Loss and gradient", "Ranking faults", "Three charges against BCE", "Published and released"],
    key="losses-tab",
    on_change="rerun",
)
if gradients.open:
    with gradients:
        names = ("bce", "wbce", "iou", "wiou", "ppa")
        loss_maps.show_loss_maps(case, analysis, shares, names, "gradients")
        loss_maps.show_formulas(analysis)
        st.caption(
            "**BCE** is binary cross-entropy, averaged over pixels. **IoU** is one minus the soft "
            "intersection over union. **wBCE** and **wIoU** weight each pixel, and **PPA**, "
            "F3Net's pixel position aware loss, is their sum."
        )
if faults.open:
    with faults:
        experiments.show_faults(case)
if charges.open:
    with charges:
        experiments.show_charges(case)
if released.open:
    with released:
        loss_maps.show_released(case, analysis, shares)
