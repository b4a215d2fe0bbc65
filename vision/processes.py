"""Sharing work between the processes that `torchrun` starts. Alone, a process does it all."""

import os
from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def rank() -> int:
    """This process's number, from 0."""
    return int(os.environ.get("RANK", 0))


def world_size() -> int:
    """How many processes there are."""
    return int(os.environ.get("WORLD_SIZE", 1))


def share(items: Sequence[Item]) -> Sequence[Item]:
    """This process's part of `items`."""
    return items[rank() :: world_size()]


def wait_for_all() -> None:
    """Return once every process has got here, joining them into one group the first time."""
    if world_size() == 1:
        return
    import atexit
    from datetime import timedelta

    import torch.distributed as dist

    if not dist.is_initialized():
        # One process may wait for hours while another fits SVMs or scores a model.
        dist.init_process_group(timeout=timedelta(days=1))
        atexit.register(dist.destroy_process_group)
    dist.barrier()
