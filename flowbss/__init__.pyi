from . import blocks as blocks
from .block import Block as Block
from .context import Context as Context
from .context import Observer as Observer
from .errors import FlowError as FlowError
from .errors import FlowWarning as FlowWarning
from .errors import GraphError as GraphError
from .graph import Graph as Graph
from .numerics.spatial import SourceModel as SourceModel
from .paths import InputFile as InputFile
from .paths import OutputFile as OutputFile
from .scheduler import Result as Result
from .scores import History as History
from .scores import Scores as Scores
from .separation import separate as separate
from .separator import Separator as Separator
from .systems import FirMatrix as FirMatrix
from .systems import LinearSystem as LinearSystem
from .systems import Matrix as Matrix
from .values import Images as Images
from .values import Signal as Signal
from .values import SignalOrSpectrogram as SignalOrSpectrogram
from .values import Spectrogram as Spectrogram

__version__: str
