"""A page whose map and download are over 1 MiB, and change only in a spot far from their middle."""

import numpy as np
import streamlit as st

from vision.ui import charts, viewer

values = np.zeros((1200, 1200), np.uint8)
values[240:360] = 255 * st.toggle("Lit")
viewer.show(None, [viewer.HeatMap(values, scale="grey")], key="test", size=(1, 1), height=200)
charts.download("Save", values.tobytes, "values.bin")
st.container(height=1000, border=False)
viewer.show(None, [viewer.HeatMap(values[::8, ::8], scale="grey")], key="below", size=(1, 1))
