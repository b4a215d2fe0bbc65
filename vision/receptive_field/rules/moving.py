"""Operations that only reshape, pick or join elements."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vision.receptive_field.dependence import (
    CannotFollow,
    Dependence,
    concatenate,
    merge,
)
from vision.receptive_field.rules.call import Call, rule
from vision.receptive_field.rules.sliding import pad


@rule("view _unsafe_view _reshape_alias squeeze unsqueeze")
def _reshape(call: Call) -> Dependence:
    if call.outputs[0].element_size() != call.inputs[0].element_size():
        raise CannotFollow("it reads the bytes as another type")
    return call.of().reshaped(call.shape, tuple(call.outputs[0].shape))


@rule("expand")
def _expand(call: Call) -> Dependence:
    return call.of().broadcast(call.rank)


@rule(
    "permute transpose t slice select split split_with_sizes unsafe_split unbind unfold diagonal"
    " flip roll rot90 repeat pixel_shuffle pixel_unshuffle channel_shuffle index index_select"
    " gather im2col"
)
def _move(call: Call) -> list[Dependence]:
    """Run the operation itself on the elements' numbers, and see where they go."""
    if not all(map(call.memory.has_values, call.inputs[1:])):
        raise CannotFollow("its indices are computed from the image or the weights")
    dependence, shape = call.of(), call.shape
    options = dict(list(call.arguments.items())[1:])
    if call.name == "im2col":  # padded first, so that the nominal field goes on past the edge
        pads = options["padding"]
        dependence = pad(dependence, shape, [pads[1], pads[1], pads[0], pads[0]], "constant")
        shape = (*shape[:-2], shape[-2] + 2 * pads[0], shape[-1] + 2 * pads[1])
        options["padding"] = [0, 0]
    if call.name == "slice" and call["step"] > 1:
        dim, step = call["dim"] % len(shape) - len(shape), call["step"]
        axes = (replace(a, jump=a.jump * step) if a.runs_along(dim) else a for a in dependence.axes)
        dependence = replace(dependence, axes=tuple(axes))

    def output(index: int) -> Dependence:
        def move(numbers: list[NDArray]) -> NDArray:
            moved = call.op(torch.from_numpy(numbers[0]), **options)
            return (moved if isinstance(moved, Tensor) else moved[index]).numpy()

        return dependence.moved(shape, move)

    return [output(index) for index in range(len(call.outputs))]


@rule("as_strided")
def _restride(call: Call) -> Dependence:
    return call.memory.read(call.outputs[0]).dependence


@rule("cat stack")
def _concatenate(call: Call) -> Dependence:
    dim = call["dim"] % call.rank
    tensors = [tensor for tensor in call.inputs if tensor.numel()]
    parts = [call.of(tensor) for tensor in tensors]
    if call.name == "cat":
        return concatenate(parts, [tensor.shape[dim] for tensor in tensors], dim)
    parts = [part.mapped(lambda plane: np.expand_dims(plane, dim + 1)) for part in parts]
    return concatenate(parts, [1] * len(parts), dim)


@rule("glu")
def _gated_halves(call: Call) -> Dependence:
    def half(index: int) -> Dependence:
        return call.of().moved(call.shape, lambda n: np.split(n[0], 2, call["dim"])[index])

    return merge([half(0), half(1)], call.rank)
