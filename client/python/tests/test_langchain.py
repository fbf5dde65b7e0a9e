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
    with pytest.raises(InvalidError, match="either ids or a filter"):
        store.delete()
    with pytest.raises(InvalidError, match="unknown option where"):
        store.similarity_search("north", where={"id": 1})
    with pytest.raises(InvalidError, match="unknown option collection_name"):
        AkinVectorStore(Compass(), client=akin, collection_name="mine")
    with pytest.raises(InvalidError, match="1 texts, but ids has 0"):
        store.add_texts(["north"], ids=[])
    assert akin.count("langchain") == 4
    akin.add("langchain", [0, 1], "bare")
    with pytest.raises(InvalidError, match="'bare' is no document"):
        store.similarity_search("north")
