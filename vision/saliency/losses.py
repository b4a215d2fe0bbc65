"""F3Net's losses (Wei, Wang and Huang, AAAI 2020, section 3.3).

Each takes logits and masks, both `[B, 1, H, W]`, scores every image by itself and averages.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from vision.saliency.recipe import GAMMA, LOSS_TERMS, WINDOW

_IMAGE = (1, 2, 3)  # the dimensions of one image
_CACHED_PIXELS = 2**19


def hardness(masks: Tensor, window: int = WINDOW) -> Tensor:
    """The paper's alpha: how far each pixel is from the mean of its zero-padded window."""
    if window < 1 or window % 2 == 0:
        raise ValueError(f"the window must be odd and positive, not {window}")
    half = window // 2
    # A window's sum is a difference of running sums, so its size costs nothing.
    running = F.pad(masks, (half + 1, half)).cumsum(-1)
    rows = running[..., window:] - running[..., :-window]
    running = F.pad(rows, (0, 0, half + 1, half)).cumsum(-2)
    sums = running[..., window:, :] - running[..., :-window, :]
    return torch.sub(masks, sums, alpha=1 / window**2).abs_()


def pixel_weights(masks: Tensor, window: int = WINDOW, gamma: float = GAMMA) -> Tensor:
    """w = 1 + gamma x alpha, `[B, 1, H, W]`."""
    return hardness(masks, window).mul(gamma).add_(1)


class _CrossEntropy(torch.autograd.Function):
    """Per-pixel BCE of logits. Torch's own spends most of its time in `log1p`, slow on a CPU."""

    @staticmethod
    def forward(context: Any, logits: Tensor, masks: Tensor) -> Tensor:
        context.save_for_backward(logits, masks)
        return logits.relu().addcmul_(logits, masks, value=-1).sub_(logits.abs().sigmoid_().log_())

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, Tensor | None]:
        logits, masks = context.saved_tensors
        by_mask = -upstream[0] * logits if context.needs_input_grad[1] else None
        return upstream[0] * (logits.sigmoid() - masks), by_mask


def cross_entropy(logits: Tensor, masks: Tensor) -> Tensor:
    """Each pixel's binary cross-entropy, `[B, 1, H, W]`."""
    return _CrossEntropy.apply(logits, masks)


def bce_term(logits: Tensor, masks: Tensor, weights: Tensor | None) -> Tensor:
    """sum(w bce) / sum(w) per image, `[B]`. Without weights, the plain mean."""
    per_pixel = cross_entropy(logits, masks)
    if weights is None:
        return per_pixel.mean(_IMAGE)
    return (per_pixel * weights).sum(_IMAGE) / weights.sum(_IMAGE)


def overlap(logits: Tensor, masks: Tensor, weights: Tensor | None) -> tuple[Tensor, Tensor]:
    """The weighted soft intersection and union per image, both `[B]`."""
    predicted = logits.sigmoid() if weights is None else logits.sigmoid() * weights
    wanted = masks if weights is None else masks * weights
    intersection = (predicted * masks).sum(_IMAGE)
    return intersection, predicted.sum(_IMAGE) + wanted.sum(_IMAGE) - intersection


def iou_term(logits: Tensor, masks: Tensor, weights: Tensor | None) -> Tensor:
    """1 - (intersection + 1) / (union + 1) per image, `[B]`."""
    intersection, union = overlap(logits, masks, weights)
    return 1 - (intersection + 1) / (union + 1)


TERMS: dict[str, Callable[[Tensor, Tensor, Tensor | None], Tensor]] = {
    "bce": lambda logits, masks, _: bce_term(logits, masks, None),
    "iou": lambda logits, masks, _: iou_term(logits, masks, None),
    "wbce": bce_term,
    "wiou": iou_term,
}


def named_loss(name: str, logits: Tensor, masks: Tensor, weights: Tensor | None = None) -> Tensor:
    """The loss called `name` in `LOSS_TERMS`. Pass `weights` to reuse or change them."""
    if logits.ndim != 4 or logits.shape != masks.shape:
        raise ValueError(
            f"logits and masks must both be [B, 1, H, W], not {list(logits.shape)} "
            f"and {list(masks.shape)}"
        )
    # Half precision cannot hold sums over a whole image.
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    masks = masks.to(logits.dtype)
    if masks.is_cpu and masks.max() > 1.5:  # elsewhere, looking would stall the device
        raise ValueError(f"masks run from 0 to 1, not to {masks.max():g}; divide them by 255")
    # A few images at a time stay in a CPU's cache.
    step = max(1, _CACHED_PIXELS // masks[0].numel()) if logits.is_cpu else len(masks)
    terms, losses = LOSS_TERMS[name], []
    for start, some_logits in zip(range(0, len(masks), step), logits.split(step), strict=True):
        some_masks = masks[start : start + step]
        if not {"wbce", "wiou"} & set(terms):
            some_weights = None
        elif weights is None:
            some_weights = pixel_weights(some_masks)
        else:
            some_weights = weights[start : start + step]
        losses += [TERMS[term](some_logits, some_masks, some_weights) for term in terms]
    return torch.cat(losses).sum() / len(masks)


def bce_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Binary cross-entropy, every pixel alike."""
    return named_loss("bce", logits, masks)


def iou_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """One minus the soft IoU, every pixel alike."""
    return named_loss("iou", logits, masks)


def wbce_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy weighted towards boundaries and thin parts."""
    return named_loss("wbce", logits, masks)


def wiou_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """One minus the soft IoU, weighted towards boundaries and thin parts."""
    return named_loss("wiou", logits, masks)


def ppa_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """The pixel position aware loss as published: wBCE + wIoU."""
    return named_loss("ppa", logits, masks)


def released_ppa_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """PPA as the authors' code computes it: plain BCE + wIoU.

    That code passes `reduce='none'`, which PyTorch reads as true, so the weights multiply a mean
    and cancel.
    """
    return named_loss("ppa-released", logits, masks)
