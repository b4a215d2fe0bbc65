"""A class on one server: eight tabs at once with different photos, then 200 uploads.

`python -m benchmarks.load [UPLOADS]`, on Linux, where the server's memory is read from /proc.
"""

import os
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.browser import (
    chromium,
    follow_menu,
    new_tab,
    serve,
    settle,
    tracebacks,
    upload,
    visit,
)
from benchmarks.inputs import write_photo
from benchmarks.peers import report
from vision.ui.page import PAGES

TABS = 8


def make_photo(folder: Path, number: int) -> Path:
    """A 3-megapixel JPEG whose pixels and width are its own."""
    return write_photo(folder / f"photo{number}.jpg", number, (1500, 2000 + number))


def server_gigabytes() -> tuple[float, float]:
    """The resident memory of the Streamlit process that this one started: now, and at its peak."""
    children = Path(f"/proc/{os.getpid()}/task/{os.getpid()}/children").read_text().split()
    (server,) = [c for c in children if b"streamlit" in Path(f"/proc/{c}/cmdline").read_bytes()]
    lines = dict(
        line.split(":", 1) for line in Path(f"/proc/{server}/status").read_text().splitlines()
    )
    now, peak = (int(lines[name].split()[0]) * 1024 / 1e9 for name in ("VmRSS", "VmHWM"))
    return now, peak


def faults_of(tab: Page, number: int) -> list[str]:
    """Tracebacks, and a sidebar that names any photo but this tab's."""
    sidebar = tab.get_by_test_id("stSidebar").inner_text().replace("\u2060", "")
    return tracebacks(tab) + ([] if f"photo{number}.jpg" in sidebar else [f"not photo {number}"])


def main(uploads: int) -> None:
    with serve() as url, chromium() as browser, tempfile.TemporaryDirectory() as scratch:
        tabs, faults = [new_tab(browser) for _ in range(TABS)], []
        for number, tab in enumerate(tabs):
            visit(tab, url)
            upload(tab, make_photo(Path(scratch), number))
        for entry in list(PAGES.values())[1:]:
            for tab in tabs:  # all ask before any is waited for
                tab.get_by_test_id("stSidebarNav").get_by_text(entry.title, exact=True).click()
            for number, tab in enumerate(tabs):
                tab.get_by_role("heading", name=entry.title, level=1, exact=True).wait_for()
                settle(tab)
                faults += [f"{entry.title}: {fault}" for fault in faults_of(tab, number)]
            print(f"{entry.title}: {server_gigabytes()[0]:.2f} GB", flush=True)
        report(
            f"Faults in {TABS} tabs on every page",
            len(faults),
            0,
            at_most=True,
            peer="; ".join(faults),
        )
        follow_menu(tabs[0], PAGES["home"].title)
        for number in range(TABS, uploads):
            upload(tabs[0], make_photo(Path(scratch), number))
        now, peak = server_gigabytes()
        report(f"GB after {uploads} uploads", now, 3, at_most=True, peer=f"peak {peak:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
