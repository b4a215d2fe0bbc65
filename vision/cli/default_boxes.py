"""The `default-boxes` command, and the options that choose a box configuration."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from vision.cli.common import json_option, print_json, print_table, print_text

if TYPE_CHECKING:
    from vision.ssd.config import BoxConfig


config_option = click.option(
    "--config",
    default="ssd300",
    metavar="NAME|FILE",
    help="ssd300, ssd300-coco, ssd300-paper, ssd512, or a file such as fit-boxes writes.",
)
input_size_option = click.option(
    "--input-size",
    type=(int, int),
    metavar="H W",
    help="Another input size. Grids grow with it, and boxes keep their size in pixels.",
)


def chosen_config(name: str, input_size: tuple[int, int] | None) -> "BoxConfig":
    from vision.ssd.config_file import load_config

    config = load_config(name)
    return config.with_input_size(input_size or config.input_size)


@click.command()
@config_option
@input_size_option
@click.option(
    "--export",
    type=click.Choice(["vision-explorer", "torchvision", "ssd.pytorch"]),
    help="Print the configuration as this library takes it.",
)
@json_option
def default_boxes(
    config: str, input_size: tuple[int, int] | None, export: str | None, as_json: bool
) -> None:
    """List SSD's default boxes: each level's shapes, or with --json every box."""
    from vision.ssd import layout
    from vision.ssd.export import EXPORTS

    chosen = chosen_config(config, input_size)
    if export:
        written = EXPORTS[export](chosen)
        if as_json:
            return print_json(asdict(written))
        if written.difference:
            print_text(written.difference, err=True)
        return click.echo(written.text, nl=False)
    if as_json:
        boxes = layout.default_boxes(chosen).boxes.astype(float).round(4)
        return print_json({"input_size": chosen.input_size, "boxes": boxes})
    return print_levels(chosen)


def print_levels(config: "BoxConfig") -> None:
    from vision.ssd import layout

    height, width = config.input_size
    print_text(f"{config.count:,} boxes on an input {height} px high and {width} px wide")
    rows = [
        (
            number,
            f"{len(level.ys)} x {len(level.xs)}",
            f"{len(level.indices):,}",
            "  ".join(f"{w:.0f}x{h:.0f}" for w, h in level.shapes),
        )
        for number, level in enumerate(layout.default_boxes(config).levels, start=1)
    ]
    print_table(["level", "grid", "boxes", "shapes (width x height)"], rows)
