"""Operations that work element by element, and the attention masks that they apply."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from vision.receptive_field.axis import with_rank
from vision.receptive_field.dependence import (
    Dependence,
    Flags,
    merge,
)
from vision.receptive_field.rules.call import Call, rule

MASK_LEVEL = -100  # Swin's; a score pushed down this far gets no weight from a softmax


@rule(
    "relu gelu silu mish elu celu selu hardtanh hardswish hardsigmoid leaky_relu threshold softplus"
    " _prelu_kernel rrelu_with_noise log_sigmoid_forward hardshrink softshrink native_dropout clamp"
    " floor_divide complex polar bernoulli"
)
def elementwise(call: Call) -> Dependence:
    return merge([call.of(tensor) for tensor in call.inputs], call.rank)


@rule("clone _to_copy detach alias lift_fresh")
def _unchanged(call: Call) -> Dependence:
    return call.of()


@rule("copy fill")
def _overwrite(call: Call) -> Dependence:
    return merge([call.of(tensor) for tensor in call.inputs[1:]], call.rank)


@rule("zero uniform normal")
def _erase(call: Call) -> Dependence:
    in_place = call.op._schema.is_mutable
    return Dependence.constant(call.rank) if in_place else elementwise(call)


@rule("add")
def _add(call: Call) -> Dependence:
    masks = [additive_mask(call, tensor) for tensor in call.inputs]
    return with_masks(elementwise(call), masks if call["alpha"] == 1 else [])


@rule("mul")
def _multiply(call: Call) -> Dependence:
    product = elementwise(call)
    for tensor in call.inputs:
        if (zeros := call.flags(tensor, lambda values: values == 0)) is not None:
            product = product.without(zeros[0])
    return product


@rule("masked_fill")
def _masked_fill(call: Call) -> Dependence:
    filled = call.flags(call["mask"], torch.Tensor.bool)
    if filled is None or isinstance(call["value"], Tensor):
        return elementwise(call)
    masks = [additive_mask(call, call.inputs[0]), filled] if call["value"] <= MASK_LEVEL else []
    return with_masks(elementwise(call).without(filled[0]), masks)


def additive_mask(call: Call, tensor: Tensor) -> Flags | None:
    dependence = call.of(tensor)
    if dependence.masked is not None and not dependence.are_zeros:
        return with_rank(dependence.masked, call.rank)
    if not tensor.is_floating_point():
        return None
    return call.flags(tensor, lambda values: values <= MASK_LEVEL)


def with_masks(dependence: Dependence, masks: Sequence[Flags | None]) -> Dependence:
    for mask in masks:
        if mask is not None:
            earlier = dependence.masked
            dependence = replace(dependence, masked=mask if earlier is None else earlier | mask)
    return dependence
