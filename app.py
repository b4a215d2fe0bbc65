"""Vision Explorer. Start it with `make run` or `streamlit run app.py`."""

from vision.ui.page import run_app

run_app()
