"""Blind source separation from typed blocks, wired into graphs.

The names in `__init__.pyi` load on first use, so that the command line starts at once.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
