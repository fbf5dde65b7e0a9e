"""The same calls on FAISS's own indexes and on akin's."""

import copy
import gc
import os
import pickle
import signal
import subprocess
import sys

import faiss
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import akin_client.faiss as ours
from akin_client import InvalidError, NotFoundError, UnavailableError, UnsupportedError
from oracle import eventually

D = 24
both_metrics = pytest.mark.parametrize("kind", ["IndexFlatL2", "IndexFlatIP"])


@pytest.fixture(autouse=True)
def running(akin, monkeypatch):
    monkeypatch.setenv("AKIN_SOCKET", akin.socket)
    ours._flat._default_client.cache_clear()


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
        yield index.range_search(x[:10], thresh)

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
            yield index.range_search(x[900:], 16)
        add(600, 900)
        yield index.search(x[900:], 10)
        for twin in (pickle.loads(pickle.dumps(index)), copy.deepcopy(index)):
            yield twin.remove_ids(faiss.IDSelectorNot(faiss.IDSelectorRange(100, 300)))
            yield twin.search(x[900:], 10)
        yield index.ntotal

    assert_same(script)


def test_l2_distances_are_rounded_once(rng):
    index = ours.IndexFlatL2(2)
    index.add([[1, 1]])
    assert index.search([[0, 0]], 1)[0].item() == 2
    for x in (rng.integers(0, 256, (200, 784)), rng.standard_normal((200, 784), np.float32)):
        index = ours.IndexFlatL2(784)
        index.add(x)
        exact = ((x[:9, None].astype(float) - x) ** 2).sum(2).astype(np.float32)
        assert_array_equal(index.search(x[:9], 200)[0], np.sort(exact))
        for edge in exact[0, 1:9]:
            for radius in (edge, np.nextafter(edge, np.float32(np.inf))):
                _, distances, labels = index.range_search(x[:1], radius)
                assert_array_equal(labels, np.flatnonzero(exact[0] < radius))
                assert_array_equal(distances, exact[0, labels])


@pytest.mark.parametrize("labels", [[2, 1, 0], [7, 7, 8], [-(2**63), 2**63 - 1, -(2**63)]])
def test_an_id_map_keeps_every_row_in_order(akin, x, labels):
    index = ours.IndexIDMap(ours.IndexFlatL2(D, name="kept"))
    index.add_with_ids(x[:3], labels)
    assert ours.vector_to_array(index.id_map).tolist() == labels
    assert index.assign(x[:3], 1).ravel().tolist() == labels
    for flat in (index.index, ours.IndexFlatL2(D, name="kept")):
        assert_array_equal(flat.reconstruct_n(0, 3), x[:3])
    assert_array_equal(akin.get("kept", labels[0]).vectors, x[:1])


@both_metrics
def test_labels_that_repeat(x, kind):
    def script(faiss):
        rng = np.random.default_rng(3)
        flat = getattr(faiss, kind)(D)
        index = faiss.IndexIDMap2(flat)
        some, span = faiss.IDSelectorBatch(np.arange(0, 40, 3)), faiss.IDSelectorRange(10, 20)
        bitmap = np.packbits(rng.random(32) < 0.5, bitorder="little")
        selectors = [some, span, faiss.IDSelectorAll(), faiss.IDSelectorBitmap(bitmap)]
        for name in ("And", "Or", "XOr"):
            selectors.append(getattr(faiss, f"IDSelector{name}")(some, span))
        for step, gone in enumerate([np.array([4, 5, 99]), span, selectors[-1], selectors[3]]):
            index.add_with_ids(x[50 * step :][:50], rng.integers(0, 40, 50))
            labels = faiss.vector_to_array(index.id_map)
            yield labels, index.id_map.size(), index.id_map.at(49), index.reconstruct_batch(labels)
            yield index.search_and_reconstruct(x[990:], 5)[:2]
            for selector in selectors:
                params = faiss.SearchParameters(sel=selector)
                for each in (index, flat):
                    yield each.search(x[990:], 5, params=params)
                    yield each.range_search(
                        x[990:], 40 if kind == "IndexFlatL2" else 0, params=params
                    )
            yield index.remove_ids(gone), flat.reconstruct_n()
        for twin in (faiss.clone_index(index), pickle.loads(pickle.dumps(index))):
            index.merge_from(twin, 1)
            yield twin.ntotal, faiss.vector_to_array(index.id_map), flat.reconstruct_n()

    assert_same(script)


@pytest.mark.parametrize("module", [faiss, ours])
def test_errors_are_caught_as_those_of_faiss(module, x):
    flat, labelled = module.IndexFlatL2(D), module.index_factory(D, "Flat,IDMap2")
    flat.add(x[:2])
    labelled.add_with_ids(x[:2], np.array([7, 7]))
    for kind, call, *arguments in [
        (RuntimeError, flat.reconstruct, 2),
        (RuntimeError, flat.reconstruct_n, 1, 2),
        (RuntimeError, labelled.reconstruct, 0),
        (RuntimeError, labelled.add, x),
        (RuntimeError, flat.add_with_ids, x, np.arange(len(x))),
        (RuntimeError, module.IndexIDMap, flat),
        (RuntimeError, module.index_factory, D, "Flat,Flat"),
        (AssertionError, flat.add, x[:, :5]),
        (AssertionError, flat.search, x[:, :5], 1),
        (AssertionError, flat.search, x, 0),
        (AssertionError, labelled.add_with_ids, x, np.arange(3)),
        (AttributeError, setattr, flat, "nprobe", 8),
    ]:
        with pytest.raises(kind):
            call(*arguments)


def test_other_features_are_refused_by_name():
    for owner, name in [(ours, "IndexIVFFlat"), (ours.IndexFlatL2(D), "sa_encode")]:
        assert not hasattr(owner, name)
        with pytest.raises(UnsupportedError, match=f"{name} is not implemented"):
            getattr(owner, name)
    with pytest.raises(UnsupportedError, match="IDSelectorAll"):
        ours.IndexFlatL2(D).remove_ids(faiss.IDSelectorAll())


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


def test_an_index_without_a_name_goes_with_a_process_that_is_killed(akin):
    own = ours.IndexFlatL2(D)
    script = """
import os, akin_client.faiss as faiss
indexes = faiss.IndexFlatL2(1), faiss.IndexFlatL2(1, name="kept")
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    eventually(lambda: [each.name for each in akin.collections()] == [own.name, "kept"])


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


def test_a_label_that_another_writer_takes_meanwhile_keeps_both_rows(monkeypatch):
    first, second = (ours.IndexIDMap(ours.IndexFlatL2(1, name="shared")) for _ in range(2))
    add, rivals = first.client.add, [[7], [8]]

    def add_after_a_rival(*arguments, **options):
        if rivals:
            second.add_with_ids([[len(rivals)]], rivals.pop())
        return add(*arguments, **options)

    monkeypatch.setattr(first.client, "add", add_after_a_rival)
    first.add_with_ids([[3], [4], [5]], [7, 8, 9])
    distances, labels = second.search([[0]], 5)
    assert (distances.tolist(), labels.tolist()) == ([[1, 4, 9, 16, 25]], [[7, 8, 7, 8, 9]])


def test_a_pickle_may_name_the_package_itself(x):
    index = ours.IndexFlatIP(D)
    index.add(x)
    stored = pickle.dumps(index, 0).replace(b"faiss._flat", b"faiss")
    assert_array_equal(pickle.loads(stored).reconstruct_n(), x)
