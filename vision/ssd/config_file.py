"""A box configuration as versioned JSON, in a file of its own or inside a model folder."""

import json
from pathlib import Path
from typing import Any

from vision.errors import InputError
from vision.ssd.config import PRESETS, BoxConfig, Level, Sizes

FORMAT = "vision-explorer-boxes"
VERSION = 1
MAX_BYTES = 10**6


def load_config(name_or_path: str | Path) -> BoxConfig:
    """A preset by name, or the configuration in a file."""
    if isinstance(name_or_path, str) and name_or_path.lower() in PRESETS:
        return PRESETS[name_or_path.lower()]
    path = Path(name_or_path)
    if not path.is_file():
        raise InputError(f"{path}: neither a file nor one of the presets {', '.join(PRESETS)}")
    with path.open("rb") as file:
        return config_from_json(file.read(MAX_BYTES + 1), str(path))


def config_from_json(data: bytes, name: str) -> BoxConfig:
    if len(data) > MAX_BYTES:
        raise InputError(f"{name}: too large for a box configuration, whose limit is 1 MB")
    try:
        stored = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: cut off or not valid JSON ({error})") from error
    return config_from_dict(stored, name)


def config_from_dict(stored: Any, name: str) -> BoxConfig:
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f'{name}: not a box configuration, which has "format": "{FORMAT}"')
    try:
        if stored["version"] > VERSION:
            raise InputError("saved by a later version of Vision Explorer; upgrade to open it")
        levels = tuple(map(_level_from_dict, stored["levels"]))
        return BoxConfig(_whole_pair(stored["input_size"]), levels, stored["clip"])
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except KeyError as error:
        raise InputError(f"{name}: {error} is missing") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name}: a number or a pair of numbers is malformed") from error


def config_to_dict(config: BoxConfig) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "input_size": list(config.input_size),
        "clip": config.clip,
        "levels": [_level_to_dict(level) for level in config.levels],
    }


def config_to_json(config: BoxConfig) -> str:
    """With one line per level, which is easy to edit."""
    stored = config_to_dict(config)
    levels = ",\n".join(f"    {json.dumps(level)}" for level in stored.pop("levels"))
    head = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in stored.items())
    return f'{{\n{head}  "levels": [\n{levels}\n  ]\n}}\n'


def _level_to_dict(level: Level) -> dict[str, Any]:
    stored: dict[str, Any] = {"grid": list(level.grid), "step": list(level.step)}
    if not isinstance(sizes := level.boxes, Sizes):
        return stored | {"shapes": [{"width": w, "height": h} for w, h in level.shapes]}
    return stored | {
        "min_size": sizes.min_size,
        "max_size": sizes.max_size,
        "ratios": list(sizes.ratios),
    }


def _level_from_dict(stored: Any) -> Level:
    grid, step = _whole_pair(stored["grid"]), _pair(stored["step"])
    if "shapes" not in stored:
        ratios = tuple(map(float, list.copy(stored["ratios"])))
        return Level(grid, step, Sizes(*_pair([stored["min_size"], stored["max_size"]]), ratios))
    if "min_size" in stored:
        raise InputError("a level has both shapes and sizes; keep one of them")
    return Level(grid, step, tuple(_pair([s["width"], s["height"]]) for s in stored["shapes"]))


def _pair(values: Any) -> tuple[float, float]:
    first, second = list.copy(values)  # text would unpack into its characters
    return float(first), float(second)


def _whole_pair(values: Any) -> tuple[int, int]:
    first, second = _pair(values)
    if first % 1 or second % 1:
        raise InputError("the input size and grids must be whole numbers")
    return int(first), int(second)
