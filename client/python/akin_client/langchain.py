"""A vector store for LangChain.

A document is a row with its id, and the attributes `text` and `metadata`.
"""

from __future__ import annotations

import inspect
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore
from langchain_core.vectorstores.utils import maximal_marginal_relevance

from ._inputs import Where
from .blocking import Client, connect
from .errors import InvalidError, NotFoundError
from .results import Hits

__all__ = ["AkinVectorStore"]

# From 0 to 1. For dot and l2 that holds for embeddings of length 1, where all three agree.
_RELEVANCE: dict[str, Callable[[float], float]] = {
    "cosine": lambda score: (1 + score) / 2,
    "dot": lambda score: (1 + score) / 2,
    "l2": lambda distance: 1 - distance**2 / 4,
}


def _within_metadata(where: Any) -> Any:
    """Metadata may have any key, `id` too, so it cannot be the row's attributes itself."""
    if isinstance(where, list | tuple):
        return list(map(_within_metadata, where))
    if not isinstance(where, Mapping):
        return where  # The daemon says what is wrong with it.
    return dict(
        (key, _within_metadata(value)) if key.startswith("$") else (f"metadata.{key}", value)
        for key, value in where.items()
    )


def _document(id: Any, attributes: Mapping[str, Any] | None) -> Document:
    if not attributes or "text" not in attributes:
        raise InvalidError(f'row {id!r} is no document: it lacks the attribute "text"')
    return Document(attributes["text"], id=str(id), metadata=attributes.get("metadata", {}))


class AkinVectorStore(VectorStore):
    """Documents in the collection `name`, which the first of them makes.

    `client` is by default that of the running daemon. `options` are those of `Client.create`, such
    as `metric` and `type`. Each `filter` is a `where` over the documents' metadata.
    """

    def __init__(
        self,
        embedding: Embeddings,
        name: str = "langchain",
        *,
        client: Client | None = None,
        **options: Any,
    ) -> None:
        # The first add would refuse them too, but only after its texts have been embedded.
        if unknown := options.keys() - inspect.signature(Client.add).parameters:
            raise InvalidError(
                f"unknown option {min(unknown)}; there are name, client, and those of a new "
                "collection, such as metric and type"
            )
        self.name = name
        self.client = client or connect()
        self._embedding = embedding
        self._options = options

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
        store = cls(embedding, **kwargs)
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
        """Add all or none, replacing those with the same ids. A missing id becomes a UUID.

        Other arguments are hints that LangChain passes to every store, such as `batch_size`.
        """
        texts = list(texts)
        for what, given in (("metadatas", metadatas), ("ids", ids)):
            if given is not None and len(given) != len(texts):
                raise InvalidError(f"there are {len(texts)} texts, but {what} has {len(given)}")
        if not texts:
            return []
        named = [str(uuid.uuid4()) if id is None else id for id in ids or [None] * len(texts)]
        attributes = [
            {"text": text, "metadata": metadata or {}}
            for text, metadata in zip(texts, metadatas or [{}] * len(texts), strict=True)
        ]
        vectors = self._embedding.embed_documents(texts)
        self.client.add(self.name, vectors, named, attributes, **self._options)
        return named

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        """Delete by `ids` or by `filter`. Only `filter={}` deletes every document."""
        where = _filter_in(kwargs)
        if (ids is None) == (where is None):
            raise InvalidError("delete needs either ids or a filter; filter={} deletes everything")
        try:
            self.client.delete(self.name, ids, where=where)
        except NotFoundError:
            pass
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """Return those that exist, in the order of `ids`."""
        try:
            rows = self.client.export(self.name, only=ids, vectors=False)
        except NotFoundError:
            return []
        found = dict(zip(rows.ids, rows.attributes or [], strict=True))
        return [_document(id, found[id]) for id in dict.fromkeys(ids) if id in found]

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        return self.similarity_search_by_vector(self._embedding.embed_query(query), k, **kwargs)

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, **kwargs: Any
    ) -> list[Document]:
        return [_document(hit.id, hit.attributes) for hit in self._search(embedding, k, kwargs)]

    def similarity_search_with_score(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """Scores are those of the metric, so under l2 lower is better."""
        hits = self._search(self._embedding.embed_query(query), k, kwargs)
        return [(_document(hit.id, hit.attributes), hit.score) for hit in hits]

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
        hits = self._search(embedding, fetch_k, kwargs, attributes=False)
        if not len(hits):
            return []
        rows = self.client.export(self.name, only=hits.ids)  # Without any deleted meanwhile.
        chosen = maximal_marginal_relevance(
            np.array(embedding), rows.vectors.tolist(), lambda_mult, k
        )
        assert rows.attributes is not None
        return [_document(rows.ids[row], rows.attributes[row]) for row in chosen]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        try:
            metric = self.client.info(self.name).metric
        except NotFoundError:
            metric = "cosine"  # There are no scores to convert.
        return lambda score: min(max(_RELEVANCE[metric](score), 0), 1)

    def _search(
        self, vector: list[float], k: int, kwargs: Mapping[str, Any], attributes: bool = True
    ) -> Hits:
        where = _filter_in(kwargs)
        try:
            return self.client.search(self.name, vector, k, where=where, attributes=attributes)[0]
        except NotFoundError:
            return Hits(np.empty(0, object), np.empty(0, np.float32))


def _filter_in(kwargs: Mapping[str, Any]) -> Where | None:
    """An option that was ignored would be a wrong answer."""
    if unknown := set(kwargs) - {"filter"}:
        raise InvalidError(f"unknown option {min(unknown)}; the only one is filter")
    where: Where | None = _within_metadata(kwargs.get("filter"))
    return where
