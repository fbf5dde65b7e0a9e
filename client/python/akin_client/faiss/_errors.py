"""Errors that can be caught both as akin's and as those that FAISS raises in their place."""

from ..errors import InvalidError, NotFoundError, UnsupportedError


class ShapeError(InvalidError, AssertionError):
    """FAISS checks shapes and k with assertions."""


class UsageError(InvalidError, RuntimeError):
    pass


class UnknownLabelError(NotFoundError, RuntimeError):
    pass


class MissingFeatureError(UnsupportedError, AttributeError, NotImplementedError):
    """As an AttributeError, it lets a script test for a feature with `hasattr`."""


def missing(feature: str) -> MissingFeatureError:
    return MissingFeatureError(
        f"{feature} is not implemented by akin_client.faiss, which has FAISS's flat indexes and id "
        "maps; akin's docs/python.md lists their calls"
    )
