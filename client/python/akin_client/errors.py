"""An exception for each of the protocol's error codes."""

from typing import Any


class AkinError(Exception):
    """A failed call. If it is `retryable`, it changed nothing and may succeed later."""

    code = "internal"
    category = "internal"

    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable


class InvalidError(AkinError, ValueError):
    """A wrong value or shape."""

    code, category = "invalid", "request"


class NotFoundError(AkinError, LookupError):
    """There is no such collection, model or id."""

    code, category = "not_found", "request"


class ExistsError(AkinError):
    """The name is taken."""

    code, category = "exists", "request"


class UnsupportedError(AkinError):
    """The daemon is too old for the request, or for the collection."""

    code, category = "unsupported", "request"


class DeniedError(AkinError):
    """This user may only read."""

    code, category = "denied", "request"


class CancelledError(AkinError):
    """The daemon gave the request up, as it does a write whose collection is replaced meanwhile."""

    code, category = "cancelled", "request"


class TimedOutError(AkinError, TimeoutError):
    """The client's timeout has passed."""

    code, category = "timeout", "resource"


class LimitError(AkinError):
    """One of the daemon's limits would be passed."""

    code, category = "limit", "resource"


class ExhaustedError(AkinError):
    """The daemon is out of memory, or at a limit on it."""

    code, category = "exhausted", "resource"


class ProtocolError(AkinError):
    """A broken frame."""

    code, category = "protocol", "connection"


class UnavailableError(AkinError, ConnectionError):
    """The daemon is not running, is stopping, or was lost."""

    code, category = "unavailable", "connection"


class DeviceError(AkinError):
    """The GPU or its driver failed."""

    code, category = "device", "device"


class StorageError(AkinError):
    """The disk is full, or has failed."""

    code, category = "storage", "storage"


class DamagedError(AkinError):
    """The collection's file is damaged, so it is not served."""

    code, category = "damaged", "storage"


# After these the daemon may be about to restart.
LOSSES = (UnavailableError, DeviceError)

_BY_CODE = {kind.code: kind for kind in AkinError.__subclasses__()}


def error_of(reply: dict[str, Any]) -> AkinError:
    error = reply["error"]
    kind = _BY_CODE.get(error["code"], AkinError)
    return kind(error["message"], retryable=error["retryable"])
