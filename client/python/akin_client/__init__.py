"""The Python client of akin, a daemon for exact similarity search.

`connect` reaches a running daemon, and `start` starts a private one. The modules `aio`, `faiss`,
`langchain` and `dask` are imported by name.
"""

from .blocking import Client, Write, connect, start
from .daemon import Daemon
from .errors import (
    AkinError,
    DamagedError,
    DeniedError,
    DeviceError,
    ExhaustedError,
    ExistsError,
    InvalidError,
    LimitError,
    NotFoundError,
    ProtocolError,
    StorageError,
    TimedOutError,
    UnavailableError,
    UnsupportedError,
)
from .results import (
    Collection,
    Field,
    Hit,
    Hits,
    Matrix,
    Model,
    Pairs,
    Recall,
    Results,
    Rows,
    Written,
)

__version__ = "0.1.0"

__all__ = [
    "AkinError",
    "Client",
    "Collection",
    "Daemon",
    "DamagedError",
    "DeniedError",
    "DeviceError",
    "ExhaustedError",
    "ExistsError",
    "Field",
    "Hit",
    "Hits",
    "InvalidError",
    "LimitError",
    "Matrix",
    "Model",
    "NotFoundError",
    "Pairs",
    "ProtocolError",
    "Recall",
    "Results",
    "Rows",
    "StorageError",
    "TimedOutError",
    "UnavailableError",
    "UnsupportedError",
    "Write",
    "Written",
    "connect",
    "start",
]
