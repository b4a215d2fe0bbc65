"""Pretrained backbones' weights, fetched from the Hugging Face hub on first use."""

from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from vision.errors import InputError
from vision.progress import Progress, silent

_WEIGHTS_FILE = "model.safetensors"  # never the pickled alternative


def cached_weights(name: str) -> Path | None:
    """Where a timm model's weights lie on this machine, if they do. Uses no network."""
    path = try_to_load_from_cache(f"timm/{name}", _WEIGHTS_FILE)
    return Path(path) if isinstance(path, str) else None


def fetch_weights(name: str, progress: Progress = silent) -> Path:
    """The weights of a timm model such as `resnet18.a1_in1k`, downloaded if they are missing."""

    class Bar(tqdm):
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total:
                message = f"Downloading {name} ({self.total / 1e6:.0f} MB, once)"
                progress(min(1.0, self.n / self.total), message)

    try:
        return cached_weights(name) or Path(
            hf_hub_download(f"timm/{name}", _WEIGHTS_FILE, tqdm_class=Bar)
        )
    except Exception as error:  # the hub client's errors share no base class
        raise InputError(
            f"The backbone {name} is not on this machine and could not be downloaded from "
            f"huggingface.co ({type(error).__name__}). Go online and try again, or copy "
            "~/.cache/huggingface from a machine that has it."
        ) from error
