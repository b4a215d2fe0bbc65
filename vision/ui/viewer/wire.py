"""Pictures and layers in the form that the browser reads.

Rasters go by URL, named by their content, so a redraw sends and decodes only what has changed.
"""

import base64
import itertools
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from streamlit import runtime

from vision.images import Pixels, encode_png, shrink
from vision.picture import Picture
from vision.ui import theme
from vision.ui.cache import cached
from vision.ui.viewer.layers import Layer

_LOSSLESS_PIXELS = 160 * 160  # small pictures are enlarged, and JPEG's blocks would show
_INLINE_BYTES = 32_000  # for a smaller map, a request costs more than sending it every time
_NUMBERS = ("boxes", "points", "lines", "extent", "groups", "fills")


class Media:
    """Serves one viewer's files, each until that viewer is drawn without it or goes."""

    def __init__(self, key: str) -> None:
        self._slots = (f"viewer-{key}-{number}" for number in itertools.count())

    def _serve(self, data: bytes, mimetype: str) -> str:
        return runtime.get_instance().media_file_mgr.add(data, mimetype, next(self._slots))

    def image(self, image: Picture | Pixels, max_side: int) -> str:
        return self._serve(*_encode(image, max_side))

    def raster(self, values: np.ndarray) -> dict[str, Any]:
        binary = values.dtype == bool
        data = values.astype(np.uint8 if binary else "<f4", copy=False).tobytes()
        height, width = values.shape
        if len(data) <= _INLINE_BYTES:
            url = f"data:;base64,{base64.b64encode(data).decode()}"
        else:
            url = self._serve(data, "application/octet-stream")
        return {"url": url, "height": height, "width": width, "binary": binary}


@cached(entries=256)
def _encode(image: Picture | Pixels, max_side: int) -> tuple[bytes, str]:
    pixels = shrink(image.pixels if isinstance(image, Picture) else image, max_side)
    if pixels.shape[2:] != (3,) or pixels.shape[0] * pixels.shape[1] <= _LOSSLESS_PIXELS:
        return encode_png(pixels), "image/png"
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes(), "image/jpeg"


def _packed(values: ArrayLike) -> str:
    return base64.b64encode(np.asarray(values, dtype="<f4").tobytes()).decode()


def layer_data(layer: Layer, media: Media) -> dict[str, Any]:
    """A layer's fields as JSON values, with arrays of numbers as base64 float32."""
    data: dict[str, Any] = {"kind": type(layer).__name__}
    for name, value in vars(layer).items():
        if value is None:
            continue
        if name in _NUMBERS:
            data[name] = _packed(value)
        elif name in ("map", "mask"):
            data["raster"] = media.raster(np.asarray(value))
        elif name == "values":
            data[name] = [[title, _packed(column)] for title, column in value.items()]
        elif name == "highlight":
            data[name] = [[int(region), colour] for region, colour in value.items()]
        elif name == "scale":
            data[name] = theme.SCALES[value]
        elif name == "range":
            data[name] = np.nan_to_num(np.array(value, float)).tolist()
        elif isinstance(value, np.ndarray | np.generic):
            data[name] = value.tolist()
        else:
            data[name] = value
    return data
