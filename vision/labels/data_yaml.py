"""Ultralytics' description of a data set, which names its classes and its splits' folders."""

from typing import Any

import yaml

from vision.errors import InputError
from vision.labels.files import Files


def read_data_yaml(files: Files, path: str) -> dict[str, Any]:
    """Its entries, or none if this YAML file is about something else."""
    if b"names" not in files.read(path).replace(b"\0", b""):
        return {}
    text = files.text(path)
    try:
        # The base loader builds nothing but text, so a class called `no` or `010` stays as it is.
        stored = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{files.describe(path)}{where}: not valid YAML") from error
    return stored if isinstance(stored, dict) and "names" in stored else {}
