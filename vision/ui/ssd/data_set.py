"""The data set that a visitor has uploaded, kept from page to page."""

import uuid
from dataclasses import dataclass, replace

import streamlit as st

from vision.errors import InputError
from vision.labels import LabelSet, read_labels
from vision.ssd.example import made_up_street
from vision.ui.uploads import uploader

_LOADED = "_data_set"


@dataclass(frozen=True)
class DataSet:
    key: str  # stands for the labels in caches
    labels: LabelSet


def loaded_labels() -> LabelSet | None:
    """What the visitor uploaded on the coverage page, if anything."""
    loaded = st.session_state.get(_LOADED)
    return loaded.labels if loaded else None


def chooser() -> DataSet:
    """The visitor's data set, or else the made-up one. A bad upload leaves the last good one."""
    uploader(
        "Your VOC, COCO or YOLO labels",
        _load,
        key="labels",
        several=True,
        help="One zip, or loose files. Pictures are not needed, except to letterbox YOLO labels.",
    )
    st.checkbox(
        "The next VOC upload counts from 0",
        key="voc_from_zero",
        help="VOC counts pixels from 1, so 1 is taken off xmin and ymin. Some tools count from 0.",
    )
    if _LOADED not in st.session_state:
        return DataSet("example", made_up_street())
    st.button("Back to the example", icon=":material/undo:", type="tertiary", on_click=_forget)
    return st.session_state[_LOADED]


def _load(contents: dict[str, bytes]) -> None:
    with st.spinner("Reading labels"):
        labels = read_labels(contents, 0 if st.session_state.get("voc_from_zero") else 1)
    if labels.crowd.all():
        dropped = f"; dropped {labels.problems[0]}" if labels.problems else ""
        raise InputError(f"{labels.source}: holds no objects to audit{dropped}")
    # Without its files, which would keep the whole upload in memory.
    st.session_state[_LOADED] = DataSet(uuid.uuid4().hex, replace(labels, files=None))


def _forget() -> None:
    st.session_state.pop(_LOADED, None)
