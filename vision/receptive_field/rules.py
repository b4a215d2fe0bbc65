"""What each of torch's operations does to a tensor's dependence on the image.

An operation without a rule here is unknown. Weights are taken to be non-zero, and a maximum to
depend on everything that it chooses from.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from vision.receptive_field import taps
from vision.receptive_field.arithmetic import Step, Window
from vision.receptive_field.axis import NOTHING, compress, with_rank
from vision.receptive_field.dependence import (
    CannotFollow,
    Dependence,
    Flags,
    concatenate,
    matrix_product,
    merge,
)
from vision.receptive_field.memory import Memory

MASK_LEVEL = -100  # Swin's; a score pushed down this far gets no weight from a softmax


@dataclass
class Call:
    """One run of an operation. A rule reads it, and may describe it in `step`."""

    op: Any
    arguments: dict[str, Any]  # by name, with defaults
    inputs: list[Tensor]
    outputs: list[Tensor]
    memory: Memory
    step: Step | None = None

    @property
    def name(self) -> str:
        """Without the underscore of an in-place form."""
        return op_name(self.op)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the first input."""
        return tuple(self.inputs[0].shape)

    @property
    def rank(self) -> int:
        """Of the first output."""
        return self.outputs[0].dim()

    def __getitem__(self, name: str) -> Any:
        return self.arguments.get(name)

    def of(self, tensor: Tensor | None = None) -> Dependence:
        """The dependence of `tensor`, by default the first input."""
        return self.memory.read(self.inputs[0] if tensor is None else tensor).dependence

    def only_first(self) -> Dependence:
        """The first input's dependence, where the other inputs must not vary with the image."""
        if not all(self.of(tensor).is_constant for tensor in self.inputs[1:]):
            raise CannotFollow("its weights come from the image")
        return self.of()

    def flags(self, tensor: Any, test: Callable[[Tensor], Tensor]) -> Flags | None:
        """Where a constant of known values passes `test`, or None if nowhere."""
        if not isinstance(tensor, Tensor) or not self.memory.has_values(tensor):
            return None
        found = test(tensor).numpy()
        return compress(with_rank(found[None], self.rank)) if found.any() else None


Rule = Callable[[Call], Dependence | list[Dependence]]
SomeRule = TypeVar("SomeRule", bound=Rule)
RULES: dict[str, Rule] = {}


def op_name(op: Any) -> str:
    name = op.overloadpacket.__name__
    return name if name.endswith("__") else name.removesuffix("_")


def rule_for(op: Any) -> Rule | None:
    if op.namespace != "aten":
        return None
    if op_name(op) in ("max", "min") and op._overloadname == "other":
        return _elementwise
    return RULES.get(op_name(op), _elementwise if torch.Tag.pointwise in op.tags else None)


def _rule(names: str) -> Callable[[SomeRule], SomeRule]:
    def register(rule: SomeRule) -> SomeRule:
        RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


@_rule(
    "relu gelu silu mish elu celu selu hardtanh hardswish hardsigmoid leaky_relu threshold softplus"
    " _prelu_kernel rrelu_with_noise log_sigmoid_forward hardshrink softshrink native_dropout clamp"
    " floor_divide complex polar bernoulli"
)
def _elementwise(call: Call) -> Dependence:
    return merge([call.of(tensor) for tensor in call.inputs], call.rank)


@_rule("clone _to_copy detach alias lift_fresh")
def _unchanged(call: Call) -> Dependence:
    return call.of()


@_rule("copy fill")
def _overwrite(call: Call) -> Dependence:
    return merge([call.of(tensor) for tensor in call.inputs[1:]], call.rank)


@_rule("zero uniform normal")
def _erase(call: Call) -> Dependence:
    in_place = call.op._schema.is_mutable
    return Dependence.constant(call.rank) if in_place else _elementwise(call)


@_rule("add")
def _add(call: Call) -> Dependence:
    masks = [_additive_mask(call, tensor) for tensor in call.inputs]
    return _with_masks(_elementwise(call), masks if call["alpha"] == 1 else [])


@_rule("mul")
def _multiply(call: Call) -> Dependence:
    product = _elementwise(call)
    for tensor in call.inputs:
        if (zeros := call.flags(tensor, lambda values: values == 0)) is not None:
            product = product.without(zeros[0])
    return product


@_rule("masked_fill")
def _masked_fill(call: Call) -> Dependence:
    filled = call.flags(call["mask"], torch.Tensor.bool)
    if filled is None or isinstance(call["value"], Tensor):
        return _elementwise(call)
    masks = [_additive_mask(call, call.inputs[0]), filled] if call["value"] <= MASK_LEVEL else []
    return _with_masks(_elementwise(call).without(filled[0]), masks)


def _additive_mask(call: Call, tensor: Tensor) -> Flags | None:
    dependence = call.of(tensor)
    if dependence.masked is not None and not dependence.are_zeros:
        return with_rank(dependence.masked, call.rank)
    if not tensor.is_floating_point():
        return None
    return call.flags(tensor, lambda values: values <= MASK_LEVEL)


def _with_masks(dependence: Dependence, masks: Sequence[Flags | None]) -> Dependence:
    for mask in masks:
        if mask is not None:
            earlier = dependence.masked
            dependence = replace(dependence, masked=mask if earlier is None else earlier | mask)
    return dependence


@_rule("view _unsafe_view _reshape_alias squeeze unsqueeze")
def _reshape(call: Call) -> Dependence:
    if call.outputs[0].element_size() != call.inputs[0].element_size():
        raise CannotFollow("it reads the bytes as another type")
    return call.of().reshaped(call.shape, tuple(call.outputs[0].shape))


@_rule("expand")
def _expand(call: Call) -> Dependence:
    return call.of().broadcast(call.rank)


@_rule(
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
        dependence = _pad(dependence, shape, [pads[1], pads[1], pads[0], pads[0]], "constant")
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


@_rule("as_strided")
def _restride(call: Call) -> Dependence:
    return call.memory.read(call.outputs[0]).dependence


@_rule("cat stack")
def _concatenate(call: Call) -> Dependence:
    dim = call["dim"] % call.rank
    tensors = [tensor for tensor in call.inputs if tensor.numel()]
    parts = [call.of(tensor) for tensor in tensors]
    if call.name == "cat":
        return concatenate(parts, [tensor.shape[dim] for tensor in tensors], dim)
    parts = [part.mapped(lambda plane: np.expand_dims(plane, dim + 1)) for part in parts]
    return concatenate(parts, [1] * len(parts), dim)


@_rule("glu")
def _gated_halves(call: Call) -> Dependence:
    def half(index: int) -> Dependence:
        return call.of().moved(call.shape, lambda n: np.split(n[0], 2, call["dim"])[index])

    return merge([half(0), half(1)], call.rank)


@_rule(
    "mean sum nansum prod amax amin aminmax max min argmax argmin var std var_mean std_mean median"
    " logsumexp linalg_vector_norm norm any all"
)
def _reduce(call: Call) -> Dependence:
    rank = len(call.shape)
    dims = [call["dim"]] if isinstance(call["dim"], int) else call["dim"] or range(rank)
    reduced = call.of().reduced(dims) if rank else call.of()
    if rank == 4 and {dim % 4 for dim in dims} == {2, 3}:
        call.step = Step("global")
    if call.rank == rank:
        return reduced
    return reduced.mapped(lambda plane: plane.squeeze(tuple(dim % rank + 1 for dim in dims)))


@_rule("_softmax _log_softmax _safe_softmax")
def _softmax(call: Call) -> Dependence:
    scores = call.of().unmasked() if call.name == "_log_softmax" else call.of()
    return scores.softmax(call["dim"])


@_rule("native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training")
def _batch_norm(call: Call) -> list[Dependence]:
    dependence = call.only_first().unmasked()
    if call["training"]:  # also instance norm
        dependence = dependence.normalised([0, *range(2, call.rank)])
    return [dependence]


@_rule("native_layer_norm _fused_rms_norm")
def _layer_norm(call: Call) -> list[Dependence]:
    normalised = call.of().normalised(range(-len(call["normalized_shape"]), 0))
    return [merge([normalised, *map(call.of, call.inputs[1:])], call.rank)]


@_rule("native_group_norm")
def _group_norm(call: Call) -> list[Dependence]:
    batch, channels, *rest = call.shape
    grouped = (batch, call["group"], channels // call["group"], *rest)
    dependence = call.only_first().reshaped(call.shape, grouped)
    return [dependence.normalised(range(2, len(grouped))).reshaped(grouped, call.shape)]


@_rule("mm bmm addmm baddbmm")
def _matrix_product(call: Call) -> Dependence:
    *biases, a, b = call.inputs
    # A fixed matrix with zeros, such as one that resamples a map, connects only some elements.
    left, right = (
        replace(call.of(matrix), masked=zeros, are_zeros=True)
        if (zeros := call.flags(matrix, lambda values: values == 0)) is not None
        else call.of(matrix)
        for matrix in (a, b)
    )
    if right.are_zeros:
        product = matrix_product(right.transposed(), left.transposed()).transposed()
    else:
        product = matrix_product(left, right)
    product = merge([product, *map(call.of, biases)], call.rank)
    return _with_masks(product, [_additive_mask(call, bias) for bias in biases])


@_rule("_scaled_dot_product_flash_attention_for_cpu")
def _attention(call: Call) -> list[Dependence]:
    query, key, value = (call.of(tensor) for tensor in call.inputs[:3])
    bias, keys = call["attn_mask"], key.transposed()
    masks = [None if bias is None else _additive_mask(call, bias)]
    if call["is_causal"]:
        later = ~np.tri(call.shape[-2], call["key"].shape[-2], dtype=bool)
        masks.append(with_rank(later[None], call.rank))
    if all(mask is None for mask in masks):
        keys = keys.reduced([-1])  # the softmax will mix them all, so no pair is spelled out
    scores = merge([matrix_product(query, keys), *map(call.of, call.inputs[3:])], call.rank)
    return [matrix_product(_with_masks(scores, masks).softmax(-1), value)]


@_rule("convolution _convolution")
def _convolve(call: Call) -> Dependence:
    batch, channels, *sizes = call.shape
    groups, (_, new_channels, *_) = call["groups"], call.outputs[0].shape
    grouped = call.of().reshaped(call.shape, (batch, groups, channels // groups, *sizes))
    mixed = grouped.reduced([2]).reshaped(
        (batch, groups, new_channels // groups, *sizes), (batch, new_channels, *sizes)
    )
    windows = _windows(call, call["weight"].shape[2:], len(sizes))
    slid = _slide(call, mixed, "transposed" if call["transposed"] else "conv", windows)
    # Weights made from a global summary, as in CondConv, only make the result global.
    weights = [call.of(tensor) for tensor in call.inputs[1:]]
    if any(axis.field > NOTHING for weight in weights for axis in weight.axes):
        raise CannotFollow("its weights come from the image")
    summaries = [w.reduced(range(w.rank)) for w in weights if not w.is_constant]
    return merge([slid, *summaries], call.rank)


@_rule("avg_pool2d avg_pool3d max_pool2d_with_indices max_pool3d_with_indices")
def _pool(call: Call) -> Dependence:
    count = 3 if "3d" in call.name else 2
    windows = _windows(call, call["kernel_size"], count)
    whole_map = all(
        window.kernel == size > 3 and not any(window.padding)
        for window, size in zip(windows, call.shape[-count:], strict=True)
    )
    if whole_map:  # global pooling, spelled out. Up to 3 x 3 it is an ordinary window that fits
        call.step = Step("global")
        return call.of().reduced(range(-count, 0))
    return _slide(call, call.of(), "pool", windows)


def _windows(call: Call, kernel: Sequence[int], count: int) -> list[Window]:
    def each(values: Sequence[int]) -> list[int]:
        return list(values) * count if len(values) == 1 else list(values)

    return [
        Window(size, stride, (pad, pad), dilation, bool(call["ceil_mode"]), extra)
        for size, stride, pad, dilation, extra in zip(
            each(kernel),
            each(call["stride"] or kernel),
            each(call["padding"]),
            each(call["dilation"] or [1]),
            each(call["output_padding"] or [0]),
            strict=True,
        )
    ]


def _slide(call: Call, dependence: Dependence, kind: str, windows: Sequence[Window]) -> Dependence:
    if len(windows) == 2:
        call.step = Step(kind, (windows[0], windows[1]))
    make = taps.transposed if kind == "transposed" else taps.sliding
    for dim, window in enumerate(windows, -len(windows)):
        if window.kernel > 1 or window.stride > 1 or any(window.padding) or window.output_padding:
            dependence = dependence.slid(dim, call.shape[dim], make(call.shape[dim], window))
    return dependence.unmasked()


@_rule("_adaptive_avg_pool2d adaptive_max_pool2d")
def _adaptive_pool(call: Call) -> Dependence:
    dependence, sizes = call.of(), call.outputs[0].shape
    for dim in (-2, -1):
        if sizes[dim] not in (1, call.shape[dim]):
            reads = taps.adaptive(call.shape[dim], sizes[dim])
            dependence = dependence.slid(dim, call.shape[dim], reads)
    if sizes[-2:] == (1, 1):
        call.step = Step("global")
    elif not (call.shape[-2] % sizes[-2] or call.shape[-1] % sizes[-1]):
        down, across = (call.shape[dim] // sizes[dim] for dim in (-2, -1))
        call.step = Step("pool", (Window(down, down), Window(across, across)))
    return dependence.reduced([dim for dim in (-2, -1) if sizes[dim] == 1])


@_rule(
    "upsample_nearest1d upsample_nearest2d _upsample_nearest_exact1d _upsample_nearest_exact2d"
    " upsample_linear1d upsample_bilinear2d upsample_bicubic2d _upsample_bilinear2d_aa"
    " _upsample_bicubic2d_aa"
)
def _resize(call: Call) -> Dependence:
    dependence, name = call.of(), call.name
    factors = [call["scales"]] if "1d" in name else [call["scales_h"], call["scales_w"]]
    windows = []
    for dim, factor in enumerate(factors, -len(factors)):
        size, new_size = call.shape[dim], call.outputs[0].shape[dim]
        if "nearest" in name:
            reads = taps.nearest(size, new_size, factor, exact="exact" in name)
        else:
            radius, corners = 2 if "cubic" in name else 1, call["align_corners"]
            reads = taps.interpolating(size, new_size, factor, radius, corners, "_aa" in name)
        dependence = dependence.slid(dim, size, reads)
        windows += [] if new_size % size else [Window(stride=new_size // size)]
    if len(windows) == 2 and "cubic" not in name and not call["align_corners"]:
        call.step = Step("nearest" if "nearest" in name else "bilinear", (windows[0], windows[1]))
    return dependence


@_rule("constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d")
def _padding(call: Call) -> Dependence:
    pads = call["pad"] or call["padding"]
    if len(pads) == 4 and min(pads) >= 0:
        down, across = Window(padding=(pads[2], pads[3])), Window(padding=(pads[0], pads[1]))
        call.step = Step("pad", (down, across))
    return _pad(call.of(), call.shape, pads, call.name.split("_")[0])


def _pad(
    dependence: Dependence, shape: Sequence[int], pads: Sequence[int], mode: str
) -> Dependence:
    for back, (before, after) in enumerate(zip(pads[::2], pads[1::2], strict=True), 1):
        if before or after:
            size = shape[-back]
            dependence = dependence.slid(-back, size, taps.padding(size, before, after, mode))
    return dependence
