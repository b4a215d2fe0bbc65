"""`audit` on a set the size of COCO beside torchvision's matcher, and `fit-boxes`."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.peers import report, seconds

IMAGES, OBJECTS = 118_000, 830_000
PEER_IMAGES = 5000


def made_up_objects() -> tuple[np.ndarray, np.ndarray]:
    """Each object's image, in no order, and its x, y, width and height in a 640 x 480 frame."""
    random, frame = np.random.default_rng(0), np.array([640, 480])
    side = random.lognormal(4.1, 1, (OBJECTS, 1)) * random.lognormal(0, 0.35, (OBJECTS, 2))
    side = side.clip(2, frame)
    popularity = random.exponential(1, IMAGES)
    image = random.choice(IMAGES, OBJECTS, p=popularity / popularity.sum())
    return image, np.hstack([random.random((OBJECTS, 2)) * (frame - side), side]).round(2)


def write_coco(path: Path, image: np.ndarray, boxes: np.ndarray) -> None:
    """With an outline for every object, which makes the file as large as COCO's own."""
    outline = json.dumps([np.random.default_rng(0).uniform(0, 480, 56).round(2).tolist()])
    images = [
        {"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 480} for i in range(IMAGES)
    ]
    categories = [{"id": i, "name": f"class {i}"} for i in range(80)]
    with path.open("w") as file:
        file.write(json.dumps({"images": images, "categories": categories})[:-1])
        file.write(', "annotations": [')
        for number, (own, box) in enumerate(zip(image, boxes, strict=True)):
            file.write(
                f'{"," if number else ""}{{"segmentation": {outline}, "id": {number}, '
                f'"image_id": {own}, "bbox": {box.tolist()}, "category_id": {number % 80}}}'
            )
        file.write("]}")


def command(*arguments: object) -> tuple[float, dict[str, Any]]:
    """A command's seconds, start-up included, and its answer."""
    start = time.perf_counter()
    words = [sys.executable, "-m", "vision", *map(str, arguments), "--json"]
    answer = subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, json.loads(answer)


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
    image, boxes = made_up_objects()
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.json"), Path(folder, "instances.json")
        write_coco(small, image[:10], boxes[:10])
        command("audit", small)  # compiles the matcher, if this is its first use
        write_coco(large, image, boxes)
        ours, answer = command("audit", large)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        print(f"audit: {answer['objects']:,} objects from {large.stat().st_size / 1e6:.0f} MB")
        count = IMAGES if whole_peer else PEER_IMAGES
        peer = peer_seconds(image, boxes, count) * IMAGES / count
        beside = f"ours {ours:.1f} s, torchvision {peer:.0f} s (timed on {count:,} images)"
        report("audit, times as fast as torchvision's matching", peer / ours, 8, peer=beside)
        gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
        report("audit, peak GB", gigabytes, 2, at_most=True)
        if labels is None:
            return
        for flags in ([], ["--keep-form"]):
            took, fit = command("fit-boxes", labels, "--out", Path(folder, "boxes.json"), *flags)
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
