"""Seeded random branching networks against the pixels that a gradient reaches."""

import random

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.gradient_reach import reached
from vision.receptive_field import longest_chain, trace_chain, trace_module

WIDTH = 2


class Branches(nn.Module):
    def __init__(self, branches, join):
        super().__init__()
        self.branches, self.join = nn.ModuleList(branches), join
        self.mix = nn.Conv2d(WIDTH * len(branches), WIDTH, 1)

    def forward(self, x):
        maps = [branch(x) for branch in self.branches]
        height, width = (min(m.shape[dim] for m in maps) for dim in (2, 3))
        maps = [m[..., :height, :width] for m in maps]
        if self.join == "cat":
            return self.mix(torch.cat(maps, 1))
        return F.relu(sum(maps)) if self.join == "add" else maps[0] * sum(maps[1:]).tanh()


def pair(rng, *choices):
    return rng.choice(choices), rng.choice(choices)


def keeping(rng, depth):
    """A block whose jump is that of its input."""
    kind = rng.choice(["conv", "same", "pool"] + ["branches", "branches", "hourglass"] * depth)
    if kind == "conv":
        kernel, padding = pair(rng, 1, 2, 3), pair(rng, 1, 2)
        return nn.Conv2d(WIDTH, WIDTH, kernel, 1, padding, groups=rng.choice([1, WIDTH]))
    if kind == "same":
        return nn.Conv2d(WIDTH, WIDTH, pair(rng, 1, 2, 3, 4), 1, "same", pair(rng, 1, 2))
    if kind == "pool":
        return rng.choice([nn.MaxPool2d, nn.AvgPool2d])(3, 1, 1)
    if kind == "branches":
        branches = [keeping(rng, depth - 1) for _ in range(rng.randint(1, 2))]
        branches.append(rng.choice([nn.Identity(), keeping(rng, 0)]))
        return Branches(branches, rng.choice(["add", "cat", "gate"]))
    factor = rng.choice([2, 2, 3])
    up = rng.choice(
        [
            nn.Upsample(scale_factor=factor),
            nn.Upsample(scale_factor=2, mode="bilinear") if factor == 2 else nn.Upsample(None, 3),
            nn.ConvTranspose2d(WIDTH, WIDTH, factor + rng.randint(0, 2), factor),
        ]
    )
    return nn.Sequential(shrinking(rng, factor), keeping(rng, depth - 1), up)


def shrinking(rng, stride):
    if rng.random() < 0.5:
        return nn.Conv2d(WIDTH, WIDTH, pair(rng, 1, 2, 3), stride, 1)
    return rng.choice([nn.MaxPool2d, nn.AvgPool2d])(3, stride, 1, ceil_mode=rng.random() < 0.5)


def network_of(rng):
    blocks = [keeping(rng, 2) for _ in range(3)]
    blocks.insert(rng.randint(0, 3), shrinking(rng, pair(rng, 1, 2)))
    return nn.Sequential(nn.Conv2d(3, WIDTH, 1), *blocks, nn.Conv2d(WIDTH, WIDTH, 1))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("seed", [*range(30), 134])  # 134 repeats only every 9 of 13 units
def test_random_network(seed):
    rng = random.Random(seed)
    network, size = network_of(rng), (rng.randint(48, 60), rng.randint(48, 60))
    trace = trace_module(network, size)
    named = [layer for layer in trace.layers if layer.module]
    probes = [
        (layer, *(rng.choice([0, side - 1, rng.randrange(side)]) for side in layer.size))
        for layer in [*rng.sample(named, 4), *[named[-1]] * 4]
    ]
    assert [layer.box(row, column, True) for layer, row, column in probes] == reached(
        network, size, probes
    )

    # The nominal field is what units far from any edge reach, so look in a much larger image.
    final, large = named[-1], (2 * max(named[-1].field) + 120,) * 2
    far = trace_module(network, large).layers[-1]
    middle = [(far, far.size[0] // 2 + i, far.size[1] // 2 + i) for i in range(-9, 9)]
    boxes = reached(network, large, middle)
    assert boxes == [far.box(row, column) for _, row, column in middle]
    widest = max(box[3] - box[1] for box in boxes), max(box[2] - box[0] for box in boxes)
    assert final.field == far.field == widest
    assert (final.jump, final.start) == (far.jump, far.start)

    links = longest_chain(trace)
    again = trace_chain([link.step for link in links], size)
    for link, layer in zip(links, again.layers, strict=True):
        assert layer.unknown or layer.numbers() == trace.layers[link.layer].numbers()
