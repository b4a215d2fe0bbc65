"""`audit` on a set the size of COCO beside torchvision's matcher, and `fit-boxes`."""

import json
import tempfile
from pathlib import Path

import click
import numpy as np

from benchmarks.inputs import made_up_objects, write_coco
from benchmarks.peers import command, report, seconds

IMAGES, OBJECTS = 118_000, 830_000
PEER_IMAGES = 5000


def peer_seconds(image: np.ndarray, boxes: np.ndarray, count: int) -> float:
    """`box_iou` and `SSDMatcher` on the first `count` images, with the tensors ready."""
    import torch
    from torchvision.models.detection._utils import SSDMatcher
    from torchvision.ops import box_iou

    from vision.ssd import PRESETS, default_boxes

    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) * 300 / [640, 480, 640, 480]
    in_order = torch.from_numpy(corners[np.argsort(image)]).float()
    per_image = [own for own in in_order.split(np.bincount(image).tolist())[:count] if len(own)]
    defaults, matcher = torch.tensor(default_boxes(PRESETS["ssd300"]).boxes), SSDMatcher(0.5)

    def match_all() -> None:
        for own in per_image:
            matcher(box_iou(own, defaults))

    return seconds(match_all)


@click.command()
@click.argument("labels", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--whole-peer", is_flag=True, help="Time the peer on every image, not on a part.")
def main(labels: Path | None, whole_peer: bool) -> None:
    """Time the audit on made-up labels. Given LABELS, such as VOC2007, also fit boxes to them."""
    with tempfile.TemporaryDirectory() as folder:
        command("audit", write_coco(Path(folder, "small.json"), 2, 10))  # compiles the matcher
        large = write_coco(Path(folder, "instances.json"), IMAGES, OBJECTS)
        ours, gigabytes, answer = command("audit", large)
        objects = json.loads(answer)["objects"]
        print(f"audit: {objects:,} objects from {large.stat().st_size / 1e6:.0f} MB")
        count = IMAGES if whole_peer else PEER_IMAGES
        peer = peer_seconds(*made_up_objects(IMAGES, OBJECTS), count) * IMAGES / count
        beside = f"ours {ours:.1f} s, torchvision {peer:.0f} s (timed on {count:,} images)"
        report("audit, times as fast as torchvision's matching", peer / ours, 8, peer=beside)
        report("audit, peak GB", gigabytes, 2, at_most=True)
        if labels is None:
            return
        for flags in ([], ["--keep-form"]):
            took, _, answer = command("fit-boxes", labels, "--out", Path(folder, "b.json"), *flags)
            fit = json.loads(answer)
            before, after = fit["before"]["uncovered"], fit["after"]["uncovered"]
            beside = f"{before} to {after} of {fit['after']['objects']} unseen objects"
            if flags:
                print(f"fit-boxes --keep-form, left uncovered: {beside}, in {took:.1f} s")
                continue
            report(
                "fit-boxes, left uncovered", after / max(1, before), 0.45, at_most=True, peer=beside
            )
            report("fit-boxes, seconds", took, 60, at_most=True)


if __name__ == "__main__":
    main()
