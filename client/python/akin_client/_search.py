"""A search's filters on their way into its request, and the halving of one that is too large."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from mmap import mmap
from typing import Any

from ._attributes import unpack_json
from ._connection import Message
from ._execute import ReadRequest, is_too_large
from ._filter_ids import IdLists
from ._filters import pack_filter
from ._inputs import tensors_in
from ._replies import results_reader
from .errors import AkinError, InvalidError, ProtocolError
from .results import Results

Reader = Callable[[Message, mmap | None], Any]


def copy_of_filter(given: Any) -> Message | None:
    if given is None:
        return None
    if type(given) is not dict and not isinstance(given, Mapping):
        raise InvalidError("filters must have, for each query, None or a dict")
    return dict(given)


class _Numbering:
    """Numbers the queries of several requests as those of one."""

    def __init__(self) -> None:
        self._end = 0

    def next_reader(self, read_piece: Reader) -> Reader:
        start = None

        def read(part: Message, shared: mmap | None) -> Results:
            nonlocal start
            start = self._end if start is None else start
            results: Results = read_piece(part, shared)
            results.first += start
            self._end = results.first + len(results)
            return results

        return read


@dataclass(slots=True)
class Search(ReadRequest[Results, Results]):
    filters: list[Any] | None = None
    id_lists: IdLists | None = None
    first: int = 0  # For a piece of a search, the number of its first query.
    numbering: _Numbering | None = None

    def encode_filters(self, filters: list[Any] | None) -> None:
        """Add the queries' filters to a request whose `only` and `exclude` are still as given."""
        with_ids: list[Any] = [self.request]
        if filters is not None:
            # These tests are quicker than a step of Python for each filter.
            are_dicts = set(map(type, filters)) == {dict}
            if not (are_dicts and set().union(*filters) == {"where"}):
                filters = list(map(dict.copy if are_dicts else copy_of_filter, filters))
                with_ids = [*filters, self.request]
        self.filters, self.id_lists = filters, IdLists(with_ids)
        if (tensor := self.id_lists.tensor) is not None:
            self.request["filter_ids"] = tensor
            self.tensors = [*self.tensors, tensor]
        if filters is not None:
            self.request["filters"] = pack_filter(filters)

    def instead(self, error: AkinError) -> list[ReadRequest[Results, Results]]:
        request = self.request
        # Keys are checked only now, since that takes twice as long as packing them.
        if isinstance(error, ProtocolError) and "filters" in request:
            unpack_json(request["filters"])
        count = 0 if "chain" in request else len(request.get("ids", ()) or self._vectors())
        if count < 2 or not is_too_large(error):
            if self.first:
                error.args = (f"in the part of the search from query {self.first} on: {error}",)
            raise error
        if self.filters is not None and len(self.filters) != count:
            raise InvalidError(f"there are {count} queries, but {len(self.filters)} filters")
        if self.id_lists:
            self.id_lists.put_back()
        self.numbering = self.numbering or _Numbering()
        return [self._piece(slice(0, count // 2)), self._piece(slice(count // 2, count))]

    def _vectors(self) -> Any:
        given = self.request.get("queries", self.request.get("fields"))
        return () if given is None else tensors_in(given)[0]

    def _piece(self, own: slice) -> "Search":
        assert self.numbering
        made = ("filters", "filter_ids", "reply_buffer")
        request = {key: value for key, value in self.request.items() if key not in made}
        if "fields" in request:
            request["fields"] = {name: tensor[own] for name, tensor in request["fields"].items()}
        for key in request.keys() & {"ids", "queries"}:
            request[key] = request[key][own]
        piece = replace(
            self,
            request=request,
            read=self.numbering.next_reader(results_reader(request)),
            tensors=tensors_in(request.get("queries", request.get("fields", []))),
            reply_bytes=self.reply_bytes // 2,
            first=self.first + own.start,
        )
        piece.encode_filters(None if self.filters is None else self.filters[own])
        return piece
