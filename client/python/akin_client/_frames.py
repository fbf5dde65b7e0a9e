"""Refuses a frame whose columns, index or gaps could be read in two ways.

A frame of vectors has a column for each dimension. An id, index or label among those would be
stored as one more dimension and spoil every score, and nothing later would show it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from ._libraries import is_a
from .errors import InvalidError

# The usual names of ids and labels, and those that pandas and Polars give to an index.
_NO_DIMENSION = re.compile(
    r"|(.*[_ .-])?(ids?|idx|index|labels?|target|class|category|cluster|year)"
    r"|uuid|qid|key|row_nr|level_\d+|unnamed: \d+|__index_level_\d+__",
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
            series.setdefault(parts[1].lower(), []).append((int(parts[2]), text))
    for columns in series.values():
        for earlier, later in pairwise(columns):
            if later[0] < earlier[0]:
                raise InvalidError(
                    f'the {what} have the column "{later[1]}" after "{earlier[1]}"; sort the '
                    "columns by number, or to keep their order, give a NumPy array"
                )
    patterns = [re.sub(r"\d+", "#", text.lower()) for text in texts]  # 1x2 and 2x1 are alike.
    if any(len(columns) > 1 for columns in series.values()):
        usual = Counter(each for each in patterns if "#" in each).most_common(1)[0][0]
        for text, pattern in zip(texts, patterns, strict=True):
            if pattern != usual:
                raise _refusal(what, text, "is not numbered like the others")
        return
    if "f" in kinds:
        for text, kind in zip(texts, kinds, strict=True):
            if kind != "f":
                raise _refusal(what, text, "does not hold floats like the others")
    if any(len(text) == 1 for text in texts):
        for text in texts:
            if len(text) > 1:
                raise _refusal(what, text, "is not named by one letter like the others")


def check_named_vector(vector: object, what: str) -> None:
    """One row of a frame still has the names of its columns."""
    given: Any = vector
    if is_a(vector, "pandas", "Series"):
        if given.index.inferred_type != "integer":
            check_dimensions(list(given.index), (), what)
    elif isinstance(vector, tuple) and hasattr(vector, "_fields"):
        check_dimensions(given._fields, (), what)


def check_index(rows: object, what: str) -> None:
    """Check the index of rows without ids. An unnamed index of numbers only counts them."""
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


def check_same_order(vectors: object, ids: object, attributes: object) -> None:
    """akin pairs rows by position and pandas by index, so the two must not give different rows."""
    fields: Iterable[object] = vectors.values() if isinstance(vectors, Mapping) else [vectors]
    given: list[tuple[str, Any]] = [("vectors", each) for each in fields]
    given += [("ids", ids), ("attributes", attributes)]
    indexes = [(what, x.index) for what, x in given if is_a(x, "pandas", "Series", "DataFrame")]
    for (what, index), (other_what, other) in combinations(indexes, 2):
        if len(index) == len(other) and not index.equals(other) and set(index) == set(other):
            raise InvalidError(
                f"the {what} and the {other_what} have the same index in different orders; to pair "
                "rows by index, use reindex(), or by position, reset_index(drop=True)"
            )


def check_no_gaps(records: Sequence[Mapping[Any, Any]]) -> None:
    """Refuse gaps in an update's table, since null would remove that attribute."""
    for row, record in enumerate(records):
        for name, cell in record.items():
            if cell is None:
                raise InvalidError(
                    f'the attributes have no value at row {row} of the column "{name}", which '
                    "could mean to keep or to remove it; give a dict for each row, which keeps a "
                    "key that it leaves out and removes one that is None"
                )
