"""Every page, on the pictures least like a photo."""

import numpy as np
import pytest

from vision.images import encode_png
from vision.picture import Objects, Picture
from vision.ui.page import PAGES

MARKUP = "<b>**x**</b>"


def picture(pixels, boxes=(), mask=None, ignore=None):
    made = Picture.read(encode_png(pixels.astype(np.uint8)), f"{MARKUP}.png")
    labels = [("dog", MARKUP)[index % 2] for index in range(len(boxes))]
    made = made.with_objects(Objects.of(boxes, labels, ignore, MARKUP))
    return made if mask is None else made.with_mask(np.full(made.working_size, mask), MARKUP)


rng = np.random.default_rng(0)
corners = rng.uniform(0, 100, (500, 2))
dot, flat = np.zeros((1, 1, 3)), np.full((120, 160, 3), 128)
ODD = {
    "1x1, unmarked": picture(dot),
    "1x1, full mask, one ignored object": picture(dot, [[0, 0, 1, 1]], True, [True]),
    "flat, empty mask, 500 objects": picture(
        flat, np.hstack([corners, corners + rng.uniform(1, 20, (500, 2))]), False
    ),
    "3000x90, full mask": picture(
        rng.integers(0, 255, (3, 100, 3)).repeat(30, 0).repeat(30, 1),
        [[0, 0, 3000, 90], [2990, 80, 2991, 81]],
        True,
    ),
}


@pytest.mark.parametrize("odd", ODD)
@pytest.mark.parametrize("name", PAGES)
def test_the_page_shows_a_result_and_keeps_names_as_text(open_page, name, odd):
    app = open_page(name, ODD[odd])
    assert [error.value for error in app.error] == []
    assert app.title[0].value == PAGES[name].title
    assert app.get("bidi_component") or app.get("plotly_chart")
    for kind in ("markdown", "caption", "info", "warning", "success", "subheader"):
        assert not [text.value for text in app.get(kind) if MARKUP in text.value]


@pytest.mark.parametrize("odd", ODD)
@pytest.mark.parametrize("tab_name", ["Objects", "Mask", "Save and load"])
def test_every_tab_of_home(open_page, tab_name, odd):
    app = open_page("home", ODD[odd], home_tab=tab_name)
    assert not app.error
    assert "Undo" in [button.label for button in app.button]
