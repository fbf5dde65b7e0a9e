"""A vector store for LangChain.

A document is a row with its id, and its text and metadata as attributes. The store writes the
metadata under the attribute `metadata`, since it may have any key, even `id` or `text`. A row that
was added in another way has its own attributes, which count as metadata too. Where both have a key,
the row's own holds, so that a plain `update` takes effect.
"""

from __future__ import annotations

import inspect
import re
import sys
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.runnables.config import run_in_executor
from langchain_core.vectorstores import VectorStore
from langchain_core.vectorstores.utils import maximal_marginal_relevance

from ._inputs import Where, plain_ids
from ._temporary import TemporaryName
from ._tensors import Array
from .blocking import Client, connect
from .errors import InvalidError, NotFoundError
from .results import Hits

__all__ = ["AkinVectorStore"]

_DEFAULT_NAME = "langchain"
_HINTS = {"batch_size", "current_time"}  # LangChain passes these to any store's `add_texts`.
_LENGTH_ERROR = 0.05  # How far storing a unit vector as f8 can change its length.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_NESTED = "metadata"
# Filters cannot ask for a value's type, but a comparison holds only within one.
_NESTED_IS_SCALAR = {"$or": [{_NESTED: {"$gte": x}} for x in ("", -sys.float_info.max, False)]}


def _attributes_for(text: str, metadata: Any, text_key: str) -> dict[str, Any]:
    return {text_key: text, _NESTED: metadata or {}}


def _text_and_metadata(id: Any, attributes: Any, text_key: str) -> tuple[str, dict[str, Any]]:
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


def _over_metadata(where: Any, text_key: str) -> Any:
    """Turn a filter over documents' metadata into one over rows."""
    if isinstance(where, list | tuple):
        return [_over_metadata(each, text_key) for each in where]
    if not isinstance(where, Mapping):
        return where  # The daemon will say what is wrong with the filter.
    operators, paths = {}, []
    for key, value in where.items():
        if key.startswith("$"):
            operators[key] = _over_metadata(value, text_key)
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


def _relevance(scores: Array, metric: str, have_length_one: bool) -> Array:
    """Return numbers from 0 to 1, in the order of the scores.

    For vectors of length 1 that is (1 + cosine) / 2 under every metric. Other vectors' scores have
    no bound, so those are mapped by a curve that never reaches its ends.
    """
    scores = scores.astype(np.float64)
    if have_length_one:
        cosines = 1 - scores**2 / 2 if metric == "l2" else scores
        relevance = (1 + cosines / np.abs(cosines).max(initial=1)) / 2  # Rounding can pass 1.
    elif metric == "l2":
        relevance = 1 / (1 + scores)
    else:
        relevance = (1 + (stretched := np.arcsinh(scores)) / (1 + np.abs(stretched))) / 2
    return np.asarray(relevance)


class AkinVectorStore(VectorStore):
    """Documents in the collection `name`, which the first of them makes.

    `client` is by default that of the running daemon. `text_key` is the attribute that has a
    document's text. `options` are those of `Client.create`, such as `metric` and `type`. Each
    `filter` is a `where` over the documents' metadata.
    """

    def __init__(
        self,
        embedding: Embeddings,
        name: str = _DEFAULT_NAME,
        *,
        client: Client | None = None,
        text_key: str = "text",
        **options: Any,
    ) -> None:
        # The first add would refuse them too, but only after its texts have been embedded.
        if unknown := options.keys() - inspect.signature(Client.add).parameters:
            raise InvalidError(
                f"unknown option {min(unknown)}; there are name, client, text_key, and those of a "
                "new collection, such as metric and type"
            )
        self.name = name
        self.client = client or connect()
        self._embedding = embedding
        self._text_key = text_key
        self._options = options
        self._temporary: TemporaryName | None = None

    @property
    def embeddings(self) -> Embeddings:
        return self._embedding

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> AkinVectorStore:
        """Without a `name`, the store has a collection of its own, which goes with it."""
        store = cls(embedding, **kwargs)
        if "name" not in kwargs and store.name == _DEFAULT_NAME:  # A subclass may have its own.
            if store._options.setdefault("ephemeral", True) is False:
                raise InvalidError("a store that is to be kept needs a name=")
            store._temporary = TemporaryName(store.client.socket, "langchain")
            store.name = store._temporary.name
        store.add_texts(texts, metadatas, ids=ids)
        return store

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Add all or none, replacing those with the same ids. A missing id is made up."""
        if unknown := kwargs.keys() - _HINTS:
            raise InvalidError(f"unknown option {min(unknown)}; there are metadatas and ids")
        texts = list(texts)
        ids = None if ids is None else plain_ids(ids, "ids")
        for what, given in (("metadatas", metadatas), ("ids", ids)):
            if given is not None and len(given) != len(texts):
                raise InvalidError(f"there are {len(texts)} texts, but {what} has {len(given)}")
        if not texts:
            return []
        attributes = [
            _attributes_for(text, metadata, self._text_key)
            for text, metadata in zip(texts, metadatas or [{}] * len(texts), strict=True)
        ]
        given_ids = [None] * len(texts) if ids is None else ids
        named: list[Any] | None
        if not self._has_integer_ids():
            named = [str(uuid.uuid4()) if id is None else id for id in given_ids]
        elif all(id is None for id in given_ids):
            named = None
        elif len(named := _integers_among(given_ids)) != len(texts):
            raise InvalidError(f'"{self.name}" has integer ids, so give only those, or none')
        vectors = self._embedding.embed_documents(texts)
        first = self.client.add(self.name, vectors, named, attributes, **self._options).first_id
        return list(map(str, named or range(first, first + len(texts))))

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        """Delete by `ids` or by `filter`. Only `filter={}` deletes every document."""
        where = self._filter_in(kwargs)
        if (ids is None) == (where is None):
            raise InvalidError("delete needs either ids or a filter; filter={} deletes everything")
        try:
            self.client.delete(self.name, None if ids is None else self._row_ids(ids), where=where)
        except NotFoundError:
            pass
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """Return those that exist, in the order of `ids`."""
        wanted = list(dict.fromkeys(self._row_ids(ids)))
        try:
            rows = self.client.get(self.name, wanted, vectors=False, skip_unknown=True)
        except NotFoundError:
            return []
        return list(map(self._document, rows.ids, rows.attributes or []))

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return self.similarity_search_by_vector(self._embedding.embed_query(query), k, **kwargs)

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, **kwargs: Any
    ) -> list[Document]:
        return [
            self._document(hit.id, hit.attributes) for hit in self._search(embedding, k, kwargs)
        ]

    def similarity_search_with_score(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """Scores are those of the metric, so under l2 lower is better."""
        hits = self._search(self._embedding.embed_query(query), k, kwargs)
        return [(self._document(hit.id, hit.attributes), hit.score) for hit in hits]

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        vector = self._embedding.embed_query(query)
        return self.max_marginal_relevance_search_by_vector(
            vector, k, fetch_k, lambda_mult, **kwargs
        )

    def max_marginal_relevance_search_by_vector(
        self,
        embedding: list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        **kwargs: Any,
    ) -> list[Document]:
        if not len(hits := self._search(embedding, fetch_k, kwargs, vectors=True)):
            return []
        chosen = maximal_marginal_relevance(
            np.array(embedding), hits.vectors.tolist(), lambda_mult, k
        )
        return [self._document(hits[rank].id, hits[rank].attributes) for rank in chosen]

    def _similarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        vector = self._embedding.embed_query(query)
        if not len(hits := self._search(vector, k, kwargs, vectors=True)):
            return []
        metric = self.client.info(self.name).metric
        have_length_one = metric == "cosine"
        if not have_length_one:
            lengths = np.linalg.norm(np.vstack([hits.vectors, vector], dtype=np.float64), axis=1)
            have_length_one = bool((np.abs(lengths - 1) <= _LENGTH_ERROR).all())
        relevance = _relevance(hits.scores, metric, have_length_one).tolist()
        documents = [self._document(hit.id, hit.attributes) for hit in hits]
        return list(zip(documents, relevance, strict=True))

    async def _asimilarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        search = self._similarity_search_with_relevance_scores
        return await run_in_executor(None, search, query, k, **kwargs)

    def _document(self, id: Any, attributes: Mapping[str, Any] | None) -> Document:
        text, metadata = _text_and_metadata(id, attributes, self._text_key)
        return Document(text, id=str(id), metadata=metadata)

    def _has_integer_ids(self) -> bool:
        """A document's id is a string, but a collection that `add` loaded may have numbers."""
        try:
            return self.client.info(self.name).ids == "integer"
        except NotFoundError:
            return False

    def _row_ids(self, ids: Sequence[str]) -> list[Any]:
        listed = plain_ids(ids, "ids")
        return _integers_among(listed) if self._has_integer_ids() else listed

    def _search(
        self, vector: list[float], k: int, kwargs: Mapping[str, Any], vectors: bool = False
    ) -> Hits:
        where = self._filter_in(kwargs)
        try:
            return self.client.search(
                self.name, vector, k, where=where, attributes=True, vectors=vectors
            )[0]
        except NotFoundError:
            return Hits(np.empty(0, object), np.empty(0, np.float32))

    def _filter_in(self, kwargs: Mapping[str, Any]) -> Where | None:
        """An option that was ignored would be a wrong answer."""
        if unknown := set(kwargs) - {"filter"}:
            raise InvalidError(f"unknown option {min(unknown)}; the only one is filter")
        where: Where | None = _over_metadata(kwargs.get("filter"), self._text_key)
        return where


def _integers_among(ids: Iterable[Any]) -> list[int]:
    """Only those that print back as they are written, so that "007" is never row 7."""
    numbers = (int(id) for id in ids if _INTEGER.fullmatch(str(id)))
    return [number for number in numbers if -(2**63) <= number < 2**63]
