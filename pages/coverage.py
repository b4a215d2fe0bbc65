"""Will default boxes catch the objects in my data set?"""

from dataclasses import asdict

import pandas as pd
import streamlit as st

from vision.labels import LabelSet
from vision.progress import Progress
from vision.ssd.config import MAX_INPUT_SIDE, BoxConfig
from vision.ssd.coverage import Audit, audit
from vision.ui.cache import cached
from vision.ui.charts import table
from vision.ui.feedback import look_for, progress_bar
from vision.ui.page import header, show_tabs
from vision.ui.ssd import audit_views, config_editor, data_set, improving
from vision.ui.state import linked
from vision.ui.text import count, escape


@cached(entries=6)
def audit_of(
    key: str, _labels: LabelSet, config: BoxConfig, letterbox: bool, progress: Progress
) -> Audit:
    progress(0.3, "Matching objects to boxes (the first time, this compiles the matcher)")
    return audit(_labels, config, letterbox=letterbox)


def summary(result: Audit) -> str:
    total, (reason, most) = result.total, max(result.by_reason.items(), key=lambda item: item[1])
    if total.matched == total.objects:
        found = f"Every object, {total.objects:,} in all, owns a box at IoU 0.5 or more."
    else:
        found = (
            f"Objects that own no box at IoU 0.5: **{total.objects - total.matched:,}** of "
            f"{total.objects:,}. The commonest reason, for {most:,}, is **{reason}**."
        )
    return f"{found} Coverage is a proxy: it shows what training has to work with, not its result."


header("coverage")
left, right = st.columns([13, 7], gap="medium")

with right:
    data = data_set.chooser()
    preset = config_editor.preset_picker()
    size_fields, fit_field = st.columns(2), st.container()
    config = config_editor.editor(preset)
    width, height = (
        slot.number_input(
            f"Input {axis}", 1, MAX_INPUT_SIDE, side, 32, **linked(f"input-{axis}-{side}")
        )
        for slot, axis, side in zip(
            size_fields, ("width", "height"), config.input_size[::-1], strict=True
        )
    )
    letterbox = (
        fit_field.segmented_control(
            "Fit images to the input",
            ("Stretch", "Letterbox"),
            default="Stretch",
            required=True,
            width="stretch",
            help="SSD stretches an image to fill its input. A letterbox keeps its shape and pads.",
            **linked("resize"),
        )
        == "Letterbox"
    )

labels = data.labels
with left:
    config = config.with_input_size((height, width))
    if data_set.loaded_labels() is None:
        title = "**Made-up example:** random boxes like a 1920 × 1080 street camera's"
    else:
        title = f"**{escape(labels.source)}**, read as {labels.format}"
    dropped = f"; **{count(len(labels.problems), 'row')} dropped**" if labels.problems else ""
    st.markdown(f"{title}, {count(len(labels), 'image')}{dropped}")
    with progress_bar() as progress:
        result = audit_of(data.key, labels, config, letterbox, progress)
    audit_views.shape_chart(result)

look_for(summary(result))
if unseen := improving.fit_in_use(data):
    st.warning(f"These boxes were fitted to these labels, so the figures flatter them. {unseen}")
audit_views.headline(result)

views = {
    "By class and size": lambda: audit_views.breakdown(result),
    "Worst objects": lambda: audit_views.worst_objects(result),
    "Larger input": lambda: improving.larger_input(data, config, letterbox),
    "Fit boxes": lambda: improving.fitting(data, config, letterbox),
    "Export": lambda: improving.exports(config),
}
if problems := labels.problems:
    views["Dropped rows"] = lambda: table(pd.DataFrame(map(asdict, problems)), "dropped_rows")
show_tabs(views, "coverage_tab")
