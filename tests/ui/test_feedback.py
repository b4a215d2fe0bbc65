from streamlit.delta_generator import DeltaGenerator
from streamlit.testing.v1 import AppTest


def test_a_jobs_own_thread_can_report(monkeypatch):
    def page():
        from concurrent.futures import ThreadPoolExecutor

        from vision.ui.feedback import progress_bar

        with progress_bar() as report, ThreadPoolExecutor(1) as pool:
            pool.submit(report, 0.5, "Compiling").result()

    monkeypatch.setattr(DeltaGenerator, "empty", lambda _: None)  # so that the bar stays
    [bar] = AppTest.from_function(page).run().get("progress")
    assert (bar.proto.value, bar.proto.text.split()[-1]) == (50, "Compiling")
