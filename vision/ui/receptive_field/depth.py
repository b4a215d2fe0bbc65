"""How the effective field grows with depth, against the linear and square-root laws."""

from itertools import takewhile

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from vision.receptive_field.chain import longest_chain
from vision.receptive_field.spread import growth_laws
from vision.ui import charts, theme
from vision.ui.feedback import look_for
from vision.ui.receptive_field.measuring import COLOURS, Study


def show_growth(study: Study) -> None:
    trace = study.trace()
    size = trace.input_size
    links = takewhile(lambda link: link.step.slides, longest_chain(trace))
    layers = [trace.layers[link.layer] for link in links]
    blocks = [layer for layer in trace.layers if layer.kind == "Block"]  # a transformer's
    layers += blocks
    units = [(layer.name, *layer.unit_at(size[1] / 2, size[0] / 2, size)) for layer in layers]
    sides = {w: [spread.side for spread in spreads] for w, spreads in study.measure(units).items()}

    names = [layer.name for layer in layers]
    depth = [index + (not blocks) for index in range(len(layers))]  # patches come before block 1
    theoretical = [max(size) if layer.is_global else layer.field[0] for layer in layers]
    table = {"layer": names, "theoretical (px)": theoretical}
    figure = go.Figure()
    figure.add_scatter(x=depth, y=theoretical, name="theoretical", line_color=theme.FIELD)
    verdicts = []
    for weights, measured in sides.items():
        colour = COLOURS[weights]
        table[f"effective, {weights} (px)"] = [round(side, 1) for side in measured]
        figure.add_scatter(
            x=depth, y=measured, name=f"effective, {weights}", mode="markers", marker_color=colour
        )
        verdict = f"{weights.capitalize()}, it ends at **{measured[-1]:.0f} px**"
        if not blocks:
            laws = growth_laws([layer.axes[0].geometry for layer in layers], measured)
            for (name, law), dash in zip(laws.items(), ("dot", "solid"), strict=True):
                line = {"color": colour, "dash": dash, "width": 1.5}
                figure.add_scatter(
                    x=depth, y=law.sides, name=f"{name} law", mode="lines", line=line
                )
            verdict += (
                f"; the square-root law misses it by {laws['square-root'].miss:.0%} and the linear"
                f" law by {laws['linear'].miss:.0%}"
            )
        verdicts.append(verdict + ".")
    figure.update_traces(text=names, hovertemplate="%{text}: %{y:.0f} px", marker_size=8)
    figure.update_xaxes(title="blocks" if blocks else "layers along the longest path")
    figure.update_yaxes(title="side of the field (px)", rangemode="tozero")
    charts.chart(figure, "effective-growth", height=420)
    opening = (
        "From the first block on, attention sees the whole image, so neither law applies."
        if blocks
        else f"The theoretical field grows to **{theoretical[-1]} px**."
    )
    look_for(f"{opening} The effective field is smaller. {' '.join(verdicts)}")
    st.caption(
        f"The central unit, on an input of {size[0]} px, which no effective field can exceed. Its"
        " size is the side of a square with the area that holds 90% of the gradient. By the linear"
        " law the layers' widths add; by the square-root law their variances do. For n equal layers"
        " that is n and √n. Each law is scaled by the one factor that suits the dots best."
    )
    with st.expander("The numbers"):
        charts.table(pd.DataFrame(table), "effective-growth")
