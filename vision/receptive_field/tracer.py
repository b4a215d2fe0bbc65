"""The fields of any torch module, from a real forward pass."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from vision.errors import InputError
from vision.progress import Progress, silent
from vision.receptive_field.dependence import Dependence
from vision.receptive_field.follow import Escapes, NeedsValues, Operations
from vision.receptive_field.memory import Content, Memory
from vision.receptive_field.recorder import Recorder
from vision.receptive_field.result import Size, Trace, check_input_size

# For a real pass: a gradient's, or that of a network that branches on the image's values.
MAX_RUN_PARAMETERS = 300_000_000
MAX_RUN_PIXELS = 1024 * 1024


def trace_module(
    network: nn.Module,
    input_size: Size = (224, 224),
    channels: int | None = None,
    progress: Progress = silent,
) -> Trace:
    """Follow `network`, in evaluation mode, on one image `[1, channels, H, W]`.

    The network is left as it was. By default `channels` is what its first convolution takes.
    Raises `InputError`, naming the layer, if it cannot run at this size.
    """
    check_input_size(input_size)
    first = next((m.in_channels for m in network.modules() if isinstance(m, nn.Conv2d)), 3)
    errors = []
    for count in [channels] if channels else dict.fromkeys([first or 3, 3]):
        try:
            return _trace(network, (1, count, *input_size), progress)
        except InputError as error:
            errors.append(error)
    raise errors[0 if first <= 4 else -1]


def check_runnable(network: nn.Module, shape: Sequence[int], why: str) -> None:
    """Refuse a real pass on images `[B, C, H, W]` that would take too much time or memory."""
    parameters = sum(parameter.numel() for parameter in network.parameters())
    if parameters > MAX_RUN_PARAMETERS or shape[2] * shape[3] > MAX_RUN_PIXELS:
        raise InputError(
            f"{why}, which is limited to {MAX_RUN_PARAMETERS // 10**6} million weights and"
            " 1024 x 1024 pixels"
        )


def private_copy(network: nn.Module) -> nn.Module:
    """A copy that shares the weights but takes hooks, and changes of mode, on its own."""
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    for module in network.modules():
        shared |= {id(value): value for value in vars(module).values() if isinstance(value, Tensor)}
    return copy.deepcopy(network, shared)


def _trace(network: nn.Module, shape: tuple[int, ...], progress: Progress) -> Trace:
    try:
        return _follow(network, shape, progress, compute=False)
    except NeedsValues as need:
        check_runnable(network, shape, f"the network must really run ({_first_line(need)})")
    return _follow(network, shape, progress, compute=True)


def _follow(network: nn.Module, shape: tuple[int, ...], progress: Progress, compute: bool) -> Trace:
    memory, size = Memory(), (shape[2], shape[3])
    recorder = Recorder(memory, progress)
    operations = Operations(memory, recorder, compute)
    weights = [p for p in network.parameters() if not nn.parameter.is_lazy(p)]
    for weight in weights:
        memory.forget_values(weight)
    dtype = next((weight.dtype for weight in weights if weight.is_floating_point()), torch.float32)
    noise = torch.Generator().manual_seed(0)
    image = torch.randn(shape, generator=noise) if compute else torch.empty(shape)
    memory.write(image := image.to(dtype), Content(Dependence.of_image(*size)))
    try:
        network = private_copy(network)
        network.eval()
        recorder.watch(network)
        # In inference mode torch would show whole layers instead of their operations.
        with (
            warnings.catch_warnings(action="ignore"),
            torch.inference_mode(False),
            torch.no_grad(),
            Escapes(operations),
            operations,
        ):
            output = network(image)
    except InputError:
        raise
    except Exception as error:
        place = f"layer {recorder.running}" if recorder.running else "the network"
        raise InputError(
            f"{place} cannot run on an input of {size[0]} x {size[1]}: {_first_line(error)}"
        ) from error
    trace = recorder.finish(output, size)
    if not trace.layers:
        raise InputError("the network returns nothing that depends on the image")
    return trace


def _first_line(error: Any) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]
