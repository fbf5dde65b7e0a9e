"""The same calls on FAISS's own indexes and on akin's."""

import copy
import gc
import os
import pickle
import subprocess
import sys

import faiss
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import akin_client.faiss as ours
from akin_client import InvalidError, NotFoundError, UnavailableError

D = 24
both_metrics = pytest.mark.parametrize("kind", ["IndexFlatL2", "IndexFlatIP"])


@pytest.fixture(autouse=True)
def running(akin, monkeypatch):
    monkeypatch.setenv("AKIN_SOCKET", akin.socket)
    ours._default_client.cache_clear()


@pytest.fixture
def x(rng):
    return rng.standard_normal((1000, D), np.float32)


def assert_same(script):
    """`script` takes a module and yields results. FAISS sums in float32, so it is less exact."""
    for found, expected in zip(script(ours), script(faiss), strict=True):
        if not isinstance(expected, tuple):
            found, expected = [found], [expected]
        for a, b in zip(map(np.asarray, found), map(np.asarray, expected), strict=True):
            assert (a.dtype, a.shape) == (b.dtype, b.shape)
            assert_allclose(a, b, rtol=1e-5 * (a.dtype.kind == "f"), atol=1e-5)


def by_label(lims, distances, labels):
    """FAISS gives a range's hits in no order."""
    order = np.lexsort([labels, np.repeat(range(len(lims) - 1), np.diff(lims).astype(int))])
    return lims, distances[order], labels[order]


@both_metrics
def test_search(x, kind):
    def script(faiss):
        index = getattr(faiss, kind)(D)
        index.train(x)
        yield index.is_trained, index.d, index.metric_type, index.ntotal
        yield index.search(x[:2], 3)
        index.add(x[:5])
        yield index.search(x[900:], 8)
        yield index.search(x[:1], 100_001)
        yield index.search_and_reconstruct(x[900:], 8)
        index.add(x[5:900].astype(np.float64))
        yield index.search(x[900:], 10)
        yield index.search(x[:0], 10)
        yield index.assign(x[900:], 2), index.ntotal
        yield index.reconstruct(7), index.reconstruct_n(3, 4), index.reconstruct_n()
        yield index.reconstruct_batch([9, 2, 9])
        index.reset()
        index.add(x[:20])
        yield index.search(x[900:], 3)

    assert_same(script)


@pytest.mark.parametrize(
    ("kind", "thresh"),
    [("IndexFlatL2", t) for t in (-1, 0, 2, 7, np.inf)] + [("IndexFlatIP", t) for t in (-3, 0, 5)],
)
def test_a_range_leaves_out_its_edge(rng, kind, thresh):
    x = rng.integers(-2, 3, (300, 4)).astype(np.float32)

    def script(faiss):
        index = getattr(faiss, kind)(4)
        index.add(x)
        yield by_label(*index.range_search(x[:10], thresh))

    assert_same(script)


@both_metrics
@pytest.mark.parametrize("has_labels", [False, True])
def test_removals_and_selectors(x, kind, has_labels):
    def script(faiss):
        index = flat = getattr(faiss, kind)(D)
        if has_labels:
            index = faiss.IndexIDMap2(flat)

        def add(start, stop):
            labels = 1000 - np.arange(start, stop)
            index.add_with_ids(x[start:stop], labels) if has_labels else index.add(x[start:stop])

        add(0, 600)
        some = faiss.IDSelectorBatch(np.array([5, 450, 460, 470, 5000]))
        span = faiss.IDSelectorRange(440, 465)
        for gone in (np.array([0, 455, 455, 999, -4]), span, some, faiss.IDSelectorRange(880, 999)):
            for selector in (some, span, faiss.IDSelectorNot(span)):
                yield index.search(x[900:], 6, params=faiss.SearchParameters(sel=selector))
            yield index.remove_ids(gone), index.ntotal, index.reconstruct(480)
            yield by_label(*index.range_search(x[900:], 16))
        add(600, 900)
        yield index.search(x[900:], 10)
        for twin in (pickle.loads(pickle.dumps(index)), copy.deepcopy(index)):
            yield twin.remove_ids(faiss.IDSelectorNot(faiss.IDSelectorRange(100, 300)))
            yield twin.search(x[900:], 10)
        yield index.ntotal

    assert_same(script)


def test_normalize(x):
    def script(faiss):
        rows = x * (np.arange(len(x), dtype=np.float32)[:, None] % 3)
        faiss.normalize_L2(rows)
        yield rows

    assert_same(script)


def test_an_index_without_a_name_goes_with_its_object(akin):
    index = ours.IndexFlatL2(D)
    assert [each.ephemeral for each in akin.collections()] == [True]
    del index
    gc.collect()
    assert akin.collections() == []


def test_a_named_index_is_shared_and_stays(akin, x):
    one, other = (ours.IndexFlatL2(D, name="kept", client=akin) for _ in range(2))
    one.add(x)
    assert_array_equal(other.assign(x[7:9], 1), [[7], [8]])
    pickle.loads(pickle.dumps(one)).remove_ids([0, 1])
    assert_array_equal(other.assign(x[7:9], 1), [[5], [6]])
    del one, other
    gc.collect()
    assert akin.count("kept") == 998
    with pytest.raises(InvalidError, match="l2"):
        ours.IndexFlatIP(D, name="kept")


def test_misuse(akin, x):
    index = ours.IndexFlatL2(D)
    index.add(x)
    index.remove_ids([3])
    for key in (-1, 999):
        with pytest.raises(NotFoundError, match=f"no row {key}"):
            index.reconstruct(key)
    with pytest.raises(InvalidError, match="24"):
        index.add(x[:, :5])
    with pytest.raises(InvalidError, match="empty"):
        ours.IndexIDMap(index)
    with pytest.raises(InvalidError, match="METRIC_L2"):
        ours.IndexFlat(D, faiss.METRIC_L1)
    akin.add("words", [1], "one", metric="l2")
    with pytest.raises(InvalidError, match="string ids"):
        ours.IndexFlatL2(1, name="words")


def test_a_script_gets_a_daemon_unless_it_names_one(monkeypatch, folder):
    monkeypatch.setenv("AKIN_SOCKET", str(folder / "none"))
    with pytest.raises(UnavailableError):
        ours.IndexFlatL2(D)
    monkeypatch.delenv("AKIN_SOCKET")
    script = f"""
import akin_client.faiss as faiss, akin_client._address
akin_client._address.SYSTEM_SOCKET = "{folder}/none"
index = faiss.IndexFlatL2(1)
index.add([[1], [5]])
print(index.search([[3.5]], 1)[0].item(), index.client.socket)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    distance, socket = done.stdout.split()
    assert (distance, done.stderr, os.path.exists(socket)) == ("2.25", "", False)


def test_the_factory_makes_flat_indexes(x):
    def script(module):
        module.omp_set_num_threads(1)
        flat = module.index_factory(D, "Flat")
        flat.add(x)
        yield flat.search(x[:3] + 1, 4)
        labelled = module.index_factory(D, "IDMap,Flat", module.METRIC_INNER_PRODUCT)
        labelled.add_with_ids(x, np.arange(len(x)) * 7)
        yield labelled.search(x[:3], 4)

    assert_same(script)
    with pytest.raises(InvalidError, match='no index "IVF16,Flat"'):
        ours.index_factory(D, "IVF16,Flat")
