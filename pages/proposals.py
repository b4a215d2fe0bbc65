"""Where might objects be, and how were those boxes found?"""

import streamlit as st

from vision.errors import InputError
from vision.ui import viewer
from vision.ui.feedback import show_error
from vision.ui.page import header
from vision.ui.state import linked

picture = header("proposals")

from vision.ui.rcnn import browse, merges, recall, search  # noqa: E402 (numba, after first paint)

VIEWS = {"Browse": browse.show, "Merges": merges.show, "Recall": recall.show}

left, right = st.columns([7, 3])
with right:
    name = st.segmented_control(
        "View", list(VIEWS), default="Browse", required=True, **linked("proposal-view")
    )
    controls = st.container()
    mode = search.choose_mode()
    without = search.choose_switches(mode)

view = left.container(gap=None)
try:
    with view:
        full = search.find_proposals(picture, mode)
        found = search.find_proposals(picture, mode, without)
except InputError as error:
    with left:
        viewer.show(picture, key="unsearched")
    show_error(error)
else:
    VIEWS[name](picture, found, full, view, controls)
