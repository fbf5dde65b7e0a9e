"""Refuses a frame whose columns or index could be read in two ways.

A frame of vectors has a column for each dimension. An id, index or label among those would be
stored as one more dimension and spoil every score, and nothing later would show it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ._libraries import is_a
from .errors import InvalidError

# The usual names of ids and labels, and those that pandas and Polars give to an index.
_NO_DIMENSION = re.compile(
    r"|(.*[_ .-])?(ids?|idx|index|labels?)|uuid|qid|key|target|class|row_nr"
    r"|level_\d+|unnamed: \d+|__index_level_\d+__",
    re.IGNORECASE,
)
_CAMEL_CASE_ID = re.compile(r".*[a-z]I[dD]")
_NUMBERED = re.compile(r"(.*?)(\d+)(\D?)")  # Such as 7, emb_7 and emb[7].


def _refusal(what: str, name: Any, doubt: str) -> InvalidError:
    return InvalidError(
        f'the {what} have a column "{name}", which {doubt}; leave it out, and give it as ids= or '
        "attributes=, or if it is a dimension, give the values as a NumPy array"
    )


def check_dimensions(names: Sequence[Any], kinds: Sequence[str], what: str) -> None:
    """`kinds` has NumPy's letter for each column's type, or is empty if those are unknown."""
    texts = [str(name).strip() for name in names]
    for text in texts:
        if _NO_DIMENSION.fullmatch(text) or _CAMEL_CASE_ID.fullmatch(text):
            raise _refusal(what, text, "is named as ids, indexes and labels are")

    series: dict[str, list[tuple[int, str]]] = {}
    for text in dict.fromkeys(texts):
        if parts := _NUMBERED.fullmatch(text):
            series.setdefault(parts[1], []).append((int(parts[2]), text))
    for columns in series.values():
        for earlier, later in pairwise(columns):
            if later[0] < earlier[0]:
                raise InvalidError(
                    f'the {what} have the column "{later[1]}" after "{earlier[1]}"; sort the '
                    "columns by number, or to keep their order, give a NumPy array"
                )
    numbered = {text for columns in series.values() if len(columns) > 1 for _, text in columns}
    if numbered:
        for text in texts:
            if text not in numbered:
                raise _refusal(what, text, "is not numbered like the others")
    elif "f" in kinds:
        for text, kind in zip(texts, kinds, strict=True):
            if kind != "f":
                raise _refusal(what, text, "does not hold floats like the others")


def check_named_vector(vector: object, what: str) -> None:
    """One row of a frame still has the names of its columns."""
    given: Any = vector
    if is_a(vector, "pandas", "Series"):
        if given.index.inferred_type != "integer":
            check_dimensions(list(given.index), (), what)
    elif isinstance(vector, tuple) and hasattr(vector, "_fields"):
        check_dimensions(given._fields, (), what)


def check_index(rows: object, what: str) -> None:
    """For rows that come without ids. An unnamed index of numbers only counts them."""
    given: Any = rows
    is_column = is_a(rows, "pandas", "Series") and len(given) and not np.isscalar(given.iloc[0])
    if not (is_column or is_a(rows, "pandas", "DataFrame")):
        return
    index = given.index
    if len(index) and (any(name is not None for name in index.names) or isinstance(index[0], str)):
        raise InvalidError(
            f"the {what} have an index that may hold their ids; give it as ids=, or to have the "
            "rows numbered, leave it out with reset_index(drop=True)"
        )
