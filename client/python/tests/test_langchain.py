import gc
from uuid import UUID

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_tests.integration_tests.vectorstores import VectorStoreIntegrationTests

from akin_client import InvalidError
from akin_client.langchain import AkinVectorStore


class TestTheStandardSuite(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, akin):
        return AkinVectorStore(self.get_embeddings(), client=akin)


class Compass(Embeddings):
    POINTS = {"north": [0, 1], "nearly north": [0.28, 0.96], "east": [1, 0], "south": [0, -1]}

    def embed_query(self, text):
        return self.POINTS[text]

    def embed_documents(self, texts):
        return [self.POINTS[text] for text in texts]


def compass(akin, **options):
    metadatas = [{"id": n, "place": {"is_cold": n != 2}} for n in range(4)]
    texts = list(Compass.POINTS)
    return AkinVectorStore.from_texts(texts, Compass(), metadatas, client=akin, **options)


def texts(documents):
    return [document.page_content for document in documents]


@pytest.mark.parametrize(
    ("metric", "scores"), [("cosine", [1, 0.96, 0, -1]), ("l2", [0, 0.08**0.5, 2**0.5, 2])]
)
def test_scores(akin, metric, scores):
    store = compass(akin, metric=metric)
    assert [s for _, s in store.similarity_search_with_score("north")] == pytest.approx(scores)
    relevant = store.similarity_search_with_relevance_scores("north", score_threshold=0.4)
    assert [score for _, score in relevant] == pytest.approx([1, 0.98, 0.5])


def test_uuids_are_ids(akin):
    ids = [UUID(int=n) for n in range(4)]
    store = compass(akin, ids=ids)
    store.delete(ids[0])
    assert texts(store.get_by_ids(ids[::-1])) == ["south", "east", "nearly north"]


def test_filters_are_over_the_metadata(akin):
    store = compass(akin)
    where = {"$or": [{"id": {"$gte": 3}}, {"$not": {"place.is_cold": True}}]}
    retriever = store.as_retriever(search_kwargs={"filter": where})
    assert texts(retriever.invoke("north")) == ["east", "south"]
    store.delete(filter=where)
    assert texts(store.similarity_search("east")) == ["nearly north", "north"]


def test_marginal_relevance_passes_over_a_near_copy(akin):
    found = compass(akin).max_marginal_relevance_search("north", 2, 3, lambda_mult=0.3)
    assert texts(found) == ["north", "east"]


def test_the_indexing_api(akin):
    store, records = AkinVectorStore(Compass(), client=akin), InMemoryRecordManager("compass")
    assert store.max_marginal_relevance_search("north") == []
    for words in (["north", "east"], ["east", "south"]):
        index(map(Document, words), records, store, cleanup="full", key_encoder="sha256")
    assert texts(store.similarity_search("north")) == ["east", "south"]


def test_misuse_changes_nothing(akin):
    store = compass(akin)
    with pytest.raises(InvalidError, match="unknown option metadata;"):
        store.add_texts(["north"], metadata=[{"tenant": "acme"}])
    with pytest.raises(InvalidError, match="either ids or a filter"):
        store.delete()
    with pytest.raises(InvalidError, match="unknown option where"):
        store.similarity_search("north", where={"id": 1})
    with pytest.raises(InvalidError, match="unknown option collection_name"):
        AkinVectorStore(Compass(), client=akin, collection_name="mine")
    with pytest.raises(InvalidError, match="1 texts, but ids has 0"):
        store.add_texts(["north"], ids=[])
    assert akin.count(store.name) == 4
    akin.add(store.name, [0, 1], "bare")
    with pytest.raises(InvalidError, match="'bare' is no document.*text_key="):
        store.similarity_search("north")


def test_stores_from_texts_without_a_name_are_apart_and_temporary(akin):
    one, other = (
        AkinVectorStore.from_texts([t], Compass(), client=akin) for t in ("east", "south")
    )
    kept = compass(akin, name="kept")
    assert texts(one.similarity_search("north")) == ["east"]
    assert texts(other.similarity_search("north")) == ["south"]
    del one, other, kept
    gc.collect()
    assert [(each.name, each.ephemeral) for each in akin.collections()] == [("kept", False)]


@pytest.mark.parametrize("ids", [None, ["0", "1", "2"]])
def test_a_collection_that_add_loaded(akin, ids):
    attributes = [
        {"body": "north", "lang": "en", "n": 1, "metadata": "raw"},
        {"body": "east", "lang": "de", "n": 2, "metadata": {"lang": "fr", "place": {"x": 1}}},
        {"body": "south", "place": {"x": 2}},
    ]
    akin.add("loaded", [[0, 1], [1, 0], [0, -1]], ids, attributes)
    store = AkinVectorStore(Compass(), "loaded", client=akin, text_key="body")
    (added,) = store.add_texts(["nearly north"], [{"lang": "en", "body": "own"}])
    assert [each.metadata for each in store.get_by_ids(["0", "1", "02", "2", added])] == [
        {"lang": "en", "n": 1, "metadata": "raw"},
        {"lang": "de", "n": 2, "place": {"x": 1}},
        {"place": {"x": 2}},
        {"lang": "en", "body": "own"},
    ]
    for where, expected in [
        ({"lang": "en"}, ["north", "nearly north"]),
        ({"lang": "fr"}, []),
        ({"lang": "de", "n": 2}, ["east"]),
        ({"lang": {"$ne": "en"}}, ["east", "south"]),
        ({"lang": None}, ["south"]),
        ({"place.x": {"$gte": 1}, "$and": [{"n": {"$exists": False}}]}, ["south"]),
        ({"body": {"$exists": True}}, ["nearly north"]),
        ({"metadata": {"$exists": True}}, ["north"]),
    ]:
        assert texts(store.similarity_search("north", filter=where)) == expected
    store.add_texts(["east"], ids=["0"])
    store.delete(["1", "unknown"])
    store.delete(filter={"place.x": 2})
    assert texts(store.similarity_search("north")) == ["nearly north", "east"]


@pytest.mark.parametrize("metric", ["dot", "l2"])
@pytest.mark.parametrize("heights", [[-3e4, -50, -2, 0.5, 3, 7, 1e6], [1.01, 1.02, -1.01, -1.02]])
async def test_relevance_keeps_the_order_of_scores(akin, metric, heights):
    attributes = [{"text": str(height)} for height in heights]
    akin.add("rows", [[0, height] for height in heights], None, attributes, metric=metric)
    store = AkinVectorStore(Compass(), "rows", client=akin)
    found = store.similarity_search_with_relevance_scores("north", 9)
    relevance = [score for _, score in found]
    assert relevance == sorted(set(relevance), reverse=True) and len(found) == len(heights)
    assert relevance[0] <= 1 and relevance[-1] >= 0
    assert await store.asimilarity_search_with_relevance_scores("north", 9) == found


@pytest.mark.parametrize("key", ["acl", "metadata.acl"])
@pytest.mark.parametrize("public", ["public", {"group": "all"}])
def test_an_update_changes_the_metadata(akin, key, public):
    store = AkinVectorStore(Compass(), client=akin)
    store.add_texts(["north"], [{"acl": public, "n": 1}], ids=["1"])
    akin.update(store.name, "1", {key: "private"})
    assert store.similarity_search("north", filter={"acl": public}) == []
    assert store.similarity_search("north", filter={"acl.group": "all"}) == []
    (found,) = store.similarity_search("north", filter={"acl": "private", "n": 1})
    assert found.metadata == {"acl": "private", "n": 1}


def test_a_filter_is_not_taken_for_ids(akin):
    store = AkinVectorStore(Compass(), client=akin)
    store.add_texts(["north"], ids=["lang"])
    with pytest.raises(InvalidError, match="filter="):
        store.delete({"lang": "en"})
    with pytest.raises(InvalidError, match="not a dict"):
        store.add_texts(["east"], ids={"lang": "en"})
    assert texts(store.get_by_ids(["lang"])) == ["north"]
