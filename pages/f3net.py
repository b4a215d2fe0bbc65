"""F3Net's decoder as a diagram to click, filled with the current picture's activations."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from vision.ui.feedback import fragment, look_for
from vision.ui.page import header, link
from vision.ui.saliency import diagram, results
from vision.ui.saliency.total_loss import show_total_loss
from vision.ui.state import linked

FIRST_PART = "CFM 1.1"


def choose(name: str) -> None:
    st.session_state["part"] = name


@fragment
def explore(parts: dict[str, diagram.Part], view: DeltaGenerator, side: DeltaGenerator) -> None:
    with side:
        chosen = st.selectbox("Part", list(parts), list(parts).index(FIRST_PART), **linked("part"))
        channels = range(1, parts[FIRST_PART].shown.shape[1] + 1)
        number = st.select_slider("Channel", ["mean", *channels], **linked("channel"))
        channel = number - 1 if isinstance(number, int) else None
    with view:
        diagram.show_diagram(parts, chosen, channel, choose)
    look_for(f"**{chosen}.** {parts[chosen].explanation}")
    diagram.show_part(picture, parts[chosen], channel)


picture = header("f3net")
left, right = st.columns([7, 3])
with right:
    folder = results.choose_model()
    name = results.choose_decoder(folder, "Trained with")
view = left.container(gap=None)
with view:
    decoding = results.decoding_of(picture, folder, name)
explore(diagram.parts_of(decoding), view, right.container())
right.caption(
    "Coloured boxes show features, each on its own scale: bright is active. Grey ones show "
    "the probability of the object. A CFM is a cross feature module, which joins two levels."
)

total = st.expander("The total loss, term by term", True, key="total-loss", on_change="rerun")
if total.open:
    with total:
        if picture.mask is None:
            st.markdown("The loss compares each map with a mask of what should stand out.")
            link("home", "Cut out or upload a mask")
        else:
            show_total_loss(decoding, picture.mask, folder, name)
