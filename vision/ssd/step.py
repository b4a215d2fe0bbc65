"""One picture as a training step sees it, with every box's numbers kept for looking at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from vision.boxes import Boxes, Floats, iou
from vision.ssd.layout import DefaultBoxes, default_boxes
from vision.ssd.loss import Loss, Negatives, Targets, make_targets, mine_negatives, multibox_loss
from vision.ssd.matching import Indices, Match, match
from vision.ssd.network import Prediction
from vision.ssd.settings import Settings


@dataclass(frozen=True)
class Step:
    """N default boxes against one picture's M objects, under one state of the model."""

    defaults: DefaultBoxes
    objects: Boxes  # [M, 4] in network pixels
    is_known: NDArray[np.bool_]  # [M] whether the model has the object's class
    match: Match
    targets: Targets
    offsets: Floats  # [N, 4] as predicted
    probabilities: Floats  # [N, 1 + classes]
    losses: dict[Negatives, Loss]  # the same boxes' losses under each choice of negatives

    @property
    def confidence(self) -> Floats:
        """Each box's confidence loss, `[N]`."""
        return self.losses["hard"].confidence[0].numpy()

    @property
    def rank(self) -> Indices:
        """Each negative's place by that loss, 0 for the hardest, `[N]`."""
        return self.losses["hard"].mining.rank[0].numpy()

    def negatives(self, kind: Negatives) -> Indices:
        """The boxes that this choice keeps, hardest first."""
        kept = np.flatnonzero(self.losses[kind].mining.selected[0].numpy())
        return kept[np.argsort(self.rank[kept])]

    def share_of_loss(self, kind: Negatives) -> float:
        """How much of all negatives' loss those boxes hold."""
        return float(self.losses[kind].of_negatives / self.losses["all"].of_negatives.clamp(1e-30))

    def best_iou(self, boxes: Indices) -> Floats:
        """These default boxes' IoU with whichever object they overlap most."""
        return iou(self.defaults.boxes[boxes], self.objects).max(axis=1, initial=0)


def look_at_step(
    prediction: Prediction,
    settings: Settings,
    objects: Boxes,
    labels: Sequence[str],
    threshold: float,
    ratio: float,
) -> Step:
    """Match, mine and take the loss with the code that trains the model.

    An object of a class that the model lacks is scored as "any class", against the background.
    """
    defaults = default_boxes(settings.config)
    number_of = {_plain(name): number for number, name in enumerate(settings.class_names)}
    classes = np.array([number_of.get(_plain(label), -1) for label in labels], dtype=np.int64)
    matched = match(defaults, objects, threshold=threshold)
    targets = make_targets(defaults, matched, objects, classes.clip(0), np.array([0, len(objects)]))

    offsets, logits = prediction.offsets.cpu(), prediction.logits.cpu().clone()
    probabilities = logits[0].softmax(dim=1).numpy()
    unknown = torch.from_numpy(matched.box[classes[matched.owner] < 0])
    logits[0, unknown, 1] = logits[0, unknown, 1:].logsumexp(dim=1)
    logits[0, unknown, 2:] = -torch.inf
    hard, chance = multibox_loss(offsets, logits, targets, ratio), torch.Generator().manual_seed(0)
    losses: dict[Negatives, Loss] = {"hard": hard}
    for kind in ("random", "all"):
        mining = mine_negatives(hard.confidence, hard.positive, ratio, kind, chance)
        losses[kind] = replace(hard, mining=mining)
    return Step(
        defaults, objects, classes >= 0, matched, targets, offsets[0].numpy(), probabilities, losses
    )


def _plain(name: str) -> str:
    """Makes "Potted plant" the same as VOC's "pottedplant"."""
    return "".join(filter(str.isalnum, name.casefold())) or name
