"""Blind source separation from typed blocks, wired into graphs.

Names load on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0.dev0"

if TYPE_CHECKING:
    from flowbss.block import Block as Block
    from flowbss.context import Context as Context
    from flowbss.context import Observer as Observer
    from flowbss.errors import FlowError as FlowError
    from flowbss.errors import FlowWarning as FlowWarning
    from flowbss.errors import GraphError as GraphError
    from flowbss.graph import Graph as Graph
    from flowbss.numerics.spatial import SourceModel as SourceModel
    from flowbss.paths import InputFile as InputFile
    from flowbss.paths import OutputFile as OutputFile
    from flowbss.scheduler import Result as Result
    from flowbss.scores import History as History
    from flowbss.scores import Scores as Scores
    from flowbss.separation import separate as separate
    from flowbss.separator import Separator as Separator
    from flowbss.systems import FirMatrix as FirMatrix
    from flowbss.systems import LinearSystem as LinearSystem
    from flowbss.systems import Matrix as Matrix
    from flowbss.values import Images as Images
    from flowbss.values import Signal as Signal
    from flowbss.values import SignalOrSpectrogram as SignalOrSpectrogram
    from flowbss.values import Spectrogram as Spectrogram

_EXPORTS = {
    "block": ["Block"],
    "context": ["Context", "Observer"],
    "errors": ["FlowError", "FlowWarning", "GraphError"],
    "graph": ["Graph"],
    "numerics.spatial": ["SourceModel"],
    "paths": ["InputFile", "OutputFile"],
    "scheduler": ["Result"],
    "scores": ["History", "Scores"],
    "separation": ["separate"],
    "separator": ["Separator"],
    "systems": ["FirMatrix", "LinearSystem", "Matrix"],
    "values": ["Images", "Signal", "SignalOrSpectrogram", "Spectrogram"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> Any:
        if name == "blocks":
            return importlib.import_module("flowbss.blocks")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'flowbss' has no attribute {name!r}")
        return getattr(importlib.import_module(f"flowbss.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "blocks"]
