"""How a LangChain document's metadata lies in a row's attributes.

The store writes it under the attribute `metadata`, since it may have any key, even `id` or `text`.
A row that was added in another way has its own attributes, which count as metadata too. Where both
have a key, the row's own holds, so that a plain `update` takes effect.
"""

import sys
from collections.abc import Mapping
from typing import Any

from .errors import InvalidError

_NESTED = "metadata"
# Filters cannot ask for a value's type, but a comparison holds only within one.
_NESTED_IS_SCALAR = {"$or": [{_NESTED: {"$gte": x}} for x in ("", -sys.float_info.max, False)]}


def attributes_for(text: str, metadata: Any, text_key: str) -> dict[str, Any]:
    return {text_key: text, _NESTED: metadata or {}}


def text_and_metadata(id: Any, attributes: Any, text_key: str) -> tuple[str, dict[str, Any]]:
    metadata = dict(attributes or {})
    if (text := metadata.pop(text_key, None)) is None:
        raise InvalidError(
            f'row {id!r} is no document: it lacks the attribute "{text_key}"; if another one has '
            "its text, name that with text_key="
        )
    if isinstance(metadata.get(_NESTED), dict):
        nested = metadata.pop(_NESTED)
        metadata = nested | metadata
    return str(text), metadata


def over_metadata(where: Any, text_key: str) -> Any:
    """Turn a filter over documents' metadata into one over rows."""
    if isinstance(where, list | tuple):
        return [over_metadata(each, text_key) for each in where]
    if not isinstance(where, Mapping):
        return where  # The daemon will say what is wrong with the filter.
    operators, paths = {}, []
    for key, value in where.items():
        if key.startswith("$"):
            operators[key] = over_metadata(value, text_key)
        else:
            paths.append(_on_path(key, value, text_key))
    if not paths:
        return operators
    if "$and" in operators:
        paths.append({"$and": operators.pop("$and")})
    return operators | {"$and": paths}


def _on_path(path: str, condition: Any, text_key: str) -> dict[str, Any]:
    nested, root = f"{_NESTED}.{path}", path.partition(".")[0]
    if root in ("id", "vector", text_key):  # The row's own are no metadata.
        return {nested: condition}
    is_own: dict[str, Any] = {"$or": [{key: {"$exists": True}} for key in sorted({root, path})]}
    if root == _NESTED:
        is_own = _NESTED_IS_SCALAR
    return {"$or": [{"$and": [is_own], path: condition}, {"$not": is_own, nested: condition}]}
