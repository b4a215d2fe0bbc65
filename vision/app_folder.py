"""Where `app.py` and `pages/` are: inside the package in a wheel, and beside it in a clone."""

from pathlib import Path

_PACKAGED = Path(__file__).parent / "_app"
APP_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[1]
