"""The models and maths behind Vision Explorer. Importing it loads neither torch nor Streamlit."""

from vision.lazy import lazy_exports

__version__ = "0.1.0"
__getattr__, __all__ = lazy_exports(
    __name__, {"errors": ["InputError"], "images": ["read_image"], "masks": ["read_mask"]}
)
