"""Receptive fields: what a unit of any network can see, and what it really uses."""

from vision.lazy import lazy_exports

__getattr__, __all__ = lazy_exports(
    __name__,
    {
        "arithmetic": ["Geometry", "Step", "Window", "closed_form"],
        "chain": ["longest_chain", "trace_chain"],
        "effective": ["gradient_mass"],
        "result": ["Layer", "Trace"],
        "sources": ["PRESETS", "trace_description", "trace_name", "trace_source"],
        "spread": ["Spread"],
        "tracer": ["trace_module"],
    },
)
