"""The Python client of akin, a daemon for exact similarity search.

`connect` reaches a running daemon, and `start` starts a private one. The modules `aio`, `faiss`,
`langchain` and `dask` are imported by name.
"""

from ._chain import Chain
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
from .kernels import Form, Kernel, Kernels, Profile, Tuning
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
    "Chain",
    "Client",
    "Collection",
    "Daemon",
    "DamagedError",
    "DeniedError",
    "DeviceError",
    "ExhaustedError",
    "ExistsError",
    "Field",
    "Form",
    "Hit",
    "Hits",
    "InvalidError",
    "Kernel",
    "Kernels",
    "LimitError",
    "Matrix",
    "Model",
    "NotFoundError",
    "Pairs",
    "Profile",
    "ProtocolError",
    "Recall",
    "Results",
    "Rows",
    "StorageError",
    "TimedOutError",
    "Tuning",
    "UnavailableError",
    "UnsupportedError",
    "Write",
    "Written",
    "connect",
    "start",
]
