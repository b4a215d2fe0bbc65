"""How quickly each page paints and redraws in Chromium, beside an empty Streamlit page.

    python -m benchmarks.pages [PAGE]...

A redraw runs from the browser sending a slider's step, or a click on the picture, to the frame
after the script has ended and the viewers have drawn. First paint is on a fresh server.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.browser import IS_IDLE, chromium, new_tab, serve, settle, tracebacks, visit
from benchmarks.peers import report
from vision.ui.page import PAGES

REPEATS = 5
EMPTY_PAGE = "import streamlit as st\nst.write(st.slider('Value', 0, 100, 50))\n"

# Each message or change of the script's state moves the end on, to the next frame that is idle.
_STOPWATCH = f"""
let turn = 0;
function awaitIdle() {{
  const mine = ++turn;
  window.drawnAt = null;
  const check = () => {{
    if (mine !== turn) return;
    if (!({IS_IDLE})()) return requestAnimationFrame(check);
    setTimeout(() => mine === turn && (window.drawnAt = performance.now()));
  }};
  requestAnimationFrame(check);
}}
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (message) {{
  window.sentAt ??= performance.now();
  this.addEventListener("message", awaitIdle);
  return send.call(this, message);
}};
new MutationObserver(awaitIdle).observe(
  document, {{ subtree: true, attributeFilter: ["data-test-script-state"] }});
"""
_ELAPSED = "sentAt && drawnAt > sentAt && performance.now() - drawnAt > 250 && drawnAt - sentAt"


def redraw_milliseconds(tab: Page, act: Callable[[int], None]) -> float:
    """The median over `act(0)`, `act(1)`, ..., after one that warms up."""
    times = []
    for repeat in range(REPEATS + 1):
        tab.evaluate("window.sentAt = null")
        act(repeat)
        times.append(tab.wait_for_function(_ELAPSED, polling=100).json_value())
    return statistics.median(times[1:])


def actions(tab: Page) -> dict[str, Callable[[int], None]]:
    """A step of the page's first slider and a click on its first picture that takes one."""
    found: dict[str, Callable[[int], None]] = {}
    slider = tab.get_by_test_id("stSlider").filter(visible=True).get_by_role("slider").first
    if slider.count():
        direction = "ArrowLeft"

        def step(_: int) -> None:
            nonlocal direction
            value, low, high = slider.evaluate("(input) => [input.value, input.min, input.max]")
            direction = {low: "ArrowRight", high: "ArrowLeft"}.get(value, direction)
            slider.press(direction)

        found["slider"] = step
    stage = tab.locator(".large.tool-click .stage, .large.tool-box .stage").first
    if stage.count():

        def click(repeat: int) -> None:
            width, height = stage.evaluate("(stage) => [stage.clientWidth, stage.clientHeight]")
            share = 0.35 + 0.3 * repeat / REPEATS
            stage.click(position={"x": share * width, "y": share * height})

        found["click"] = click
    return found


def first_paint_seconds(tab: Page, url: str, selector: str) -> float:
    start = time.perf_counter()
    tab.goto(url)
    tab.locator(selector).first.wait_for()
    return time.perf_counter() - start


def main(names: list[str]) -> None:
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "empty.py")
        script.write_text(EMPTY_PAGE)
        with serve(script) as url, new_tab(browser) as tab:
            tab.add_init_script(_STOPWATCH)
            empty_paint = first_paint_seconds(tab, url, '[data-testid="stSlider"]')
            settle(tab)
            empty = redraw_milliseconds(tab, actions(tab)["slider"])
        with serve() as url, new_tab(browser) as tab:
            tab.add_init_script(_STOPWATCH)
            paint = first_paint_seconds(tab, url, '.st-key-viewer-home [aria-busy="false"]')
            print(f"first paint of home's picture: {paint:.2f} s; empty page {empty_paint:.2f} s")
            for name in names:
                visit(tab, f"{url}/{'' if name == 'home' else name}")
                if name == "home":  # its picture takes clicks only here
                    tab.get_by_role("tab", name="Objects").click()
                    settle(tab)
                for kind, act in actions(tab).items():
                    taken = redraw_milliseconds(tab, act)
                    peer = f"{taken:.0f} ms against {empty:.0f} ms"
                    report(
                        f"{name}, {kind} / empty page", taken / empty, 2, at_most=True, peer=peer
                    )
                if shown := tracebacks(tab):
                    raise RuntimeError(f"{name}: {shown[0]}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(PAGES))
