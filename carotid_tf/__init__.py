"""Segment small vessels in MRI, learning from cheap annotations.

The public API is `__all__`: a function for each command, and the types that they take or raise.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "CarotidError": "errors",
    "LabelMap": "imaging.volume",
    "Scan": "imaging.volume",
    "demo": "api.demo",
    "evaluate": "api.evaluate",
    "export": "api.export",
    "idif": "api.idif",
    "measure_masks": "api.measure",
    "phantom_brain": "api.phantom_brain",
    "phantom_head": "api.phantom_head",
    "phantom_neck": "api.phantom_neck",
    "phantom_pet": "api.phantom_pet",
    "pvs_finetune": "api.pvs_train",
    "pvs_pretrain": "api.pvs_train",
    "pvs_segment": "api.pvs_segment",
    "read_scan": "imaging.read",
    "segment": "api.segment",
    "segment_scan": "api.segment",
    "selftrain": "api.selftrain",
    "wall_evaluate": "api.wall_evaluate",
    "wall_segment": "api.wall_segment",
    "wall_train": "api.wall_train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` waits for no numerical library."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
