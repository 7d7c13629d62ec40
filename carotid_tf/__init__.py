"""Segment small vessels in MRI, learning from cheap annotations.

The public API is `__all__`: a function for each command, and the types that they take, return or raise.
`__init__.pyi` lists them. Each is imported on first use, so that `--help` waits for no numerical library.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
