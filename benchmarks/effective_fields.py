"""Do coarser heads see more? Each detector's effective fields, averaged over the samples."""

import click

from vision.cli.common import print_table
from vision.field_networks import SUBJECTS, measure, own_ssd, sample_images
from vision.models import find_detector


@click.command()
@click.argument("names", nargs=-1)
def main(names: list[str]) -> None:
    """NAMES are among yolov3, ssd300 (the paper's, on VGG16) and ssd (ours)."""
    rows = []
    for name in names or ["yolov3", "ssd"]:
        subject = SUBJECTS[name] if name in SUBJECTS else own_ssd(find_detector(name))
        trace, size = subject.trace(), subject.input_size
        layers = [trace[head.layer] for head in subject.heads]
        layers += [trace[head.tap] for head in subject.heads if head.tap]
        units = [(layer, *layer.unit_at(size[1] / 2, size[0] / 2, size)) for layer in layers]
        for trained in [True, False] if subject.load_trained else [False]:
            spreads = measure(subject.network(trained), sample_images(size), units)
            for layer, spread in zip(layers, spreads, strict=True):
                field = "global" if layer.is_global else layer.field[0]
                sides = [round(side) for side in spread.sides]
                rows.append([name, trained, layer.name, layer.axes[0].geometry.size, field, *sides])
    print("The side, in pixels, of a square with the area that holds a share of the gradient")
    print_table(["network", "trained", "layer", "grid", "field", "50%", "90%", "99%"], rows)


if __name__ == "__main__":
    main()
