"""The Python client of akin, a daemon for exact similarity search.

`connect` reaches a running daemon, and `start` starts a private one. The modules `aio`, `faiss`,
`langchain` and `dask` are imported by name.

The package is layered, and each layer imports only those below it:

    blocking, aio      the two clients, which only bind operations to methods
    _reads, _writes    a function for each request; its signature is the method's
    _execute           sends a read request, repeats it after a loss, and joins or streams its parts
    _inputs, _replies  convert between NumPy and the protocol's tensors
    _pool              idle connections; each call takes one for itself, so threads share no state
    _connection        frames and shared buffers on one socket

Every operation is written once, as a coroutine, and the blocking client runs it without an event
loop. A new option of search is a parameter of `search` in `_reads`, and both clients and
Dask's get it.

The package speaks the protocol itself rather than wrapping libakin, so that it installs without a
compiler and can wait under asyncio.
"""

from ._chain import Chain
from .blocking import Client, Write, connect, start
from .daemon import Daemon
from .errors import (
    AkinError,
    CancelledError,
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
    Attribute,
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
    "CancelledError",
    "Client",
    "Attribute",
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
