"""Layer lists: the page's table of layers, and the CSV that it downloads."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vision.errors import InputError
from vision.receptive_field.arithmetic import Step, Window
from vision.receptive_field.chain import KINDS, Link, trace_chain
from vision.receptive_field.result import Size, Trace

Row = Mapping[str, object]

SETTINGS = (
    "name",
    "type",
    "kernel",
    "stride",
    "padding",
    "dilation",
    "ceil_mode",
    "output_padding",
)
RESULTS = ("n", "j", "r", "start")
VERSION = 1
MAX_LAYERS = 1000
MAX_SETTING = 255

_SUMS = ("total", "totals", "grand total", "sum")
_OTHER_HEADINGS = {
    "layer": "name", "layer_name": "name", "kind": "type", "layer_type": "type", "op": "type",
    "k": "kernel", "kernel_size": "kernel", "filter_size": "kernel", "s": "stride",
    "strides": "stride", "p": "padding", "pad": "padding", "d": "dilation",
    "dilation_rate": "dilation", "ceil": "ceil_mode",
}  # fmt: skip
_OTHER_KINDS = {
    "convolution": "conv", "convolutional": "conv", "pooling": "pool", "maxpool": "pool",
    "avgpool": "pool", "maxpooling": "pool", "averagepooling": "pool", "deconv": "transposed",
    "convtranspose": "transposed", "upsample": "nearest", "globalpool": "global",
}  # fmt: skip


@dataclass(frozen=True)
class LayerList:
    steps: tuple[Step, ...]
    places: tuple[str, ...]  # where each was written, for messages
    input_size: Size | None  # from a row of type "input"

    def trace(self, input_size: Size | None = None) -> Trace:
        return trace_chain(self.steps, input_size or self.input_size or (224, 224), self.places)


def read_csv(text: str, name: str) -> LayerList:
    """A layer list from CSV text. Only the column `kernel` is required; others may be added."""
    lines = max((_from_headings(text, delimiter, name) for delimiter in ",;\t"), key=len)
    if not lines:
        raise InputError(
            f"{name}, line 1: a layer list starts with a line such as"
            " name,kernel,stride,padding,dilation"
        )
    headings = lines[0][1]
    if twice := [heading for heading in SETTINGS if headings.count(heading) > 1]:
        raise InputError(f"{name}, line {lines[0][0]}: two columns give the {twice[0]}")
    for number, cells in lines[1:]:
        if any(map(str.strip, cells[len(headings) :])):
            raise InputError(f"{name}, line {number}: more values than there are columns")
    rows = [dict(zip(headings, cells, strict=False)) for _, cells in lines[1:]]
    return read_rows(rows, [f"{name}, line {number}" for number, _ in lines[1:]], name)


def _from_headings(text: str, delimiter: str, name: str) -> list[tuple[int, list[str]]]:
    """The numbered lines from that of the headings on, which leaves out a spreadsheet's title."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    try:
        lines = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        raise InputError(f"{name}, line {reader.line_num}: {error}") from None
    for index, (number, cells) in enumerate(lines):
        headings = [re.sub(r"\W+", "_", cell.strip().lower()).strip("_") for cell in cells]
        headings = [_OTHER_HEADINGS.get(heading, heading) for heading in headings]
        if "kernel" in headings:
            return [(number, headings), *lines[index + 1 :]]
    return []


def read_rows(rows: Sequence[Row], places: Sequence[str], name: str) -> LayerList:
    """A layer list from a table's rows, whose keys are among `SETTINGS` and "n"."""
    if len(rows) > MAX_LAYERS:
        raise InputError(f"{name}: more than the limit of {MAX_LAYERS:,} layers")
    steps, kept, input_size = [], [], None
    for row, place in zip(rows, places, strict=True):
        cells = {key: str(value).strip() for key, value in row.items() if value is not None}
        try:
            if _whole(cells.get("version") or "1", "version", 1) > VERSION:
                raise InputError("saved by a later version of Vision Explorer; upgrade to open it")
            if not cells.get("type") and cells.get("name", "").lower().rstrip(":") in _SUMS:
                raise InputError(f"{cells['name']!r} looks like a sum, not a layer; remove the row")
            if cells.get("type", "").lower() != "input":
                steps.append(_step(cells))
                kept.append(place)
            elif cells.get("n"):
                height, width = (_whole(part, "n", 1, 10**9) for part in _pair(cells["n"], "n"))
                input_size = height, width
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if not steps:
        raise InputError(f"{name}: there are no layers in it")
    return LayerList(tuple(steps), tuple(kept), input_size)


def table_rows(trace: Trace, links: Sequence[Link]) -> list[dict[str, object]]:
    """The input and then each link, with its settings and its results. `read_rows` reads them."""
    blank: dict[str, object] = dict.fromkeys(SETTINGS + RESULTS, "") | {"ceil_mode": False}
    size = pair_text(trace.input_size)
    rows = [blank | {"name": "input", "type": "input", "n": size, "j": "1", "r": "1"}]
    rows[0] |= {"start": "0.5", "version": str(VERSION)}
    for link in links:
        layer = trace.layers[link.layer]
        results = map(pair_text, (layer.size or (), layer.jump, layer.field, layer.start))
        rows.append(blank | settings(link.step) | dict(zip(RESULTS, results, strict=True)))
    return rows


def all_layers(trace: Trace) -> list[dict[str, str]]:
    """Every layer's results, for people to read."""
    rows = []
    for layer in trace.layers:
        smallest = tuple(axis.smallest for axis in layer.axes)
        remarks = {
            f"unknown after {layer.unknown}": layer.unknown,
            "global": layer.is_global,
            f"from {pair_text(smallest)} by position": smallest != layer.field,
            "exceeds the input": layer.exceeds(trace.input_size),
        }
        numbers = {
            "size": layer.size or (),
            "jump": layer.jump,
            "field": layer.field,
            "start": layer.start,
            "shortest path": [axis.shortest for axis in layer.axes],
            "clipped": [axis.clipped for axis in layer.axes],
        }
        rows.append(
            {"layer": layer.name, "type": layer.kind}
            | {heading: pair_text(pair) or "?" for heading, pair in numbers.items()}
            | {"remarks": ", ".join(text for text, applies in remarks.items() if applies)}
        )
    return rows


def settings(step: Step) -> dict[str, object]:
    """The cells of a step's row that apply to its kind."""
    cells: dict[str, object] = {"name": step.name, "type": step.kind}
    if step.kind in ("global", "gate", "unknown"):
        return cells
    cells["stride"] = pair_text([window.stride for window in step.windows])
    if step.kind in ("nearest", "bilinear"):
        return cells
    for key in ("kernel", "dilation", *["output_padding"] * (step.kind == "transposed")):
        cells[key] = pair_text([getattr(window, key) for window in step.windows])
    pads = ["+".join(map(str, dict.fromkeys(window.padding))) for window in step.windows]
    cells["padding"] = "same" if step.same_padding else pair_text(pads)
    return cells | {"ceil_mode": step.windows[0].ceil_mode}


def pair_text(pair: Sequence[object]) -> str:
    """Height by width, as "1x7", or one value if they are the same."""
    texts = (f"{value:.10g}" if isinstance(value, float) else str(value) for value in pair)
    return "x".join(dict.fromkeys(texts))


def _step(cells: Mapping[str, str]) -> Step:
    written = cells.get("type") or "conv"
    kind = re.sub(r"2d|[\W_]", "", written.lower())
    kind = _OTHER_KINDS.get(kind, kind)
    if kind not in KINDS:
        raise InputError(f"the type {written!r} is none of {', '.join(KINDS)}")
    if kind in ("conv", "pool", "transposed") and not cells.get("kernel"):
        raise InputError("the kernel is missing")
    if kind in ("nearest", "bilinear") and not cells.get("stride"):
        raise InputError("the stride, which is the factor to upsample by, is missing")

    def numbers(key: str, default: str, least: int) -> list[int]:
        return [_whole(part, key, least) for part in _pair(cells.get(key) or default, key)]

    padding = (cells.get("padding") or "0").lower()
    if padding == "same" and kind == "transposed":
        raise InputError("give a transposed convolution's padding as a number")
    pads = [
        [_whole(end, "padding", 0) for end in part.split("+", 1)]
        for part in _pair("0" if padding in ("same", "valid") else padding, "padding")
    ]
    ceil = (cells.get("ceil_mode") or "false").lower()
    if ceil not in ("true", "yes", "1", "false", "no", "0"):
        raise InputError(f"ceil_mode is true or false, not {ceil!r}")
    down, across = (
        Window(kernel, stride, (pad[0], pad[-1]), dilation, ceil in ("true", "yes", "1"), extra)
        for kernel, stride, pad, dilation, extra in zip(
            numbers("kernel", "1", 1),
            numbers("stride", cells["kernel"] if kind == "pool" else "1", 1),
            pads,
            numbers("dilation", "1", 1),
            numbers("output_padding", "0", 0),
            strict=True,
        )
    )
    # A download guards a name such as "=x" from spreadsheets with an apostrophe.
    name = re.sub(r"^'(?=[=+\-@])", "", cells.get("name", ""))
    return Step(kind, (down, across), name, padding == "same")


def _pair(text: str, what: str) -> list[str]:
    parts = re.split(r"\s*[x×,]\s*", text.lower().strip("()[] "))
    if len(parts) > 2:
        raise InputError(f"{what} is one number or two, such as 1x7, not {text!r}")
    return [parts[0], parts[-1]]


def _whole(text: str, what: str, least: int, most: int = MAX_SETTING) -> int:
    match = re.fullmatch(r"\s*([0-9]{1,10})(\.0*)?\s*", text)
    if not match or not least <= int(match[1]) <= most:
        raise InputError(f"{what} must be a whole number from {least} to {most}, not {text!r}")
    return int(match[1])
