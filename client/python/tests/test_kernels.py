"""Kernels and chains, against NumPy. tests/kernels has the cases of the kernels themselves."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import akin_client
from akin_client import Chain, Form, InvalidError, LimitError, _reads, aio
from akin_client._connection import Connection
from oracle import assert_best, softmax, whole_numbers

OWN_TYPES = ["f2", "f4", "f8", "i1", "u1", "i8", "?", "c8", "c16"]


def assert_same(found, expected):
    assert isinstance(found, np.ndarray) and found.flags.writeable
    np.testing.assert_array_equal(found, expected, strict=True)


def assert_close(found, expected, tolerance=1e-3):
    assert found.shape == expected.shape
    assert np.linalg.norm(found - expected) <= tolerance * np.linalg.norm(expected)


def unchanged(values):
    return Chain("reshape", values, shape=np.shape(values))


def embedding(rng, rows):
    """Pool, project and normalise: as a chain, and in float64."""
    tokens = rng.normal(size=(rows, 9, 48)).astype(np.float32)
    mask = np.arange(9) < rng.integers(1, 10, (rows, 1))
    projection = rng.normal(size=(16, 48)).astype(np.float32)
    chain = Chain("masked_mean_pool", tokens, mask).then("gemm", projection, trans_b=True)
    pooled = (tokens.astype(float) * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)
    projected = pooled @ projection.T
    return chain.then("normalize"), projected / np.linalg.norm(projected, axis=1, keepdims=True)


@pytest.fixture
def replies(monkeypatch):
    """Every part that arrives from here on."""
    seen, receive = [], Connection.receive

    async def recording(connection, id):
        seen.append(await receive(connection, id))
        return seen[-1]

    monkeypatch.setattr(Connection, "receive", recording)
    return seen


def test_the_listing(akin):
    kernels = akin.kernels()
    gemm = kernels["gemm"]
    assert (gemm.origin, gemm.limit) == ("builtin", "compute") and "f32" in gemm.types
    assert [(each.name, each.optional) for each in gemm.inputs] == [
        ("a", False),
        ("b", False),
        ("c", True),
    ]
    alpha = next(each for each in gemm.params if each.name == "alpha")
    assert (alpha.kind, alpha.required, alpha.default) == ("number", False, "1")
    assert kernels["relu"].available and set(kernels["relu"].backends) <= {"cpu", "cuda"}
    assert kernels.libraries and all(each.name for each in kernels.libraries)
    copy = pickle.loads(pickle.dumps(kernels))
    assert (copy, copy.warnings) == (kernels, kernels.warnings)


def test_tuning_needs_a_tunable_kernel(akin):
    fixed = next(name for name, kernel in akin.kernels().items() if not kernel.tunable)
    with pytest.raises(akin_client.AkinError, match=fixed) as raised:
        akin.tune(fixed)
    assert raised.value.category == "request"


@pytest.mark.parametrize("dtype", OWN_TYPES)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (7,), (2,) * 8, (3, 101, 257)])
def test_every_type_and_rank_comes_back(akin, rng, dtype, shape):
    values = np.asarray(rng.integers(0, 3, shape)).astype(dtype)
    assert_same(akin.run(unchanged(values)), values)


@pytest.mark.parametrize("size", [4, 200])
def test_any_layout_and_byte_order(akin, rng, size):
    values = rng.normal(size=(3, size, size))
    for odd in (
        values.T,
        values[::-1, ::2],
        values.astype(">f8"),
        np.broadcast_to(1.5, (size,) * 2),
    ):
        assert_same(akin.run(unchanged(odd)), odd.astype(float))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([[1, 2]], np.float32([[1, 2]])),
        ((0.5, np.inf, np.nan), np.float32([0.5, np.inf, np.nan])),
        ([True, False], np.array([True, False])),
        ([1j], np.complex64([1j])),
        (np.int32([-(2**31)]), np.int64([-(2**31)])),
        (np.uint16([65535]), np.int64([65535])),
        (np.uint64([2**63 - 1]), np.int64([2**63 - 1])),
        (np.longdouble([0.25]), np.float64([0.25])),
        (np.float64(0.1), np.array(0.1)),
    ],
)
def test_other_inputs(akin, given, expected):
    assert_same(akin.run(unchanged(given)), expected)


def test_pytorch_tensors(akin):
    torch = pytest.importorskip("torch")
    values = torch.arange(24.0).reshape(2, 3, 4).requires_grad_()
    assert_same(akin.run("relu", values), values.detach().numpy())
    assert akin.run("relu", values.bfloat16(), dry=True) == Form("bf16", (2, 3, 4))


def test_parameters(akin, rng):
    x = rng.normal(size=(3, 4, 5))
    assert_close(akin.run("softmax", x, axis=np.int64(1)), softmax(x, 1), 1e-6)
    assert_close(akin.run("sum", x, axis=None), np.array(x.sum()), 1e-6)
    assert_close(akin.run("norm", x, p=np.inf, axis=0), abs(x).max(0), 1e-6)
    assert_same(akin.run("gt", x, other=0.25), x > 0.25)
    assert_same(akin.run("transpose", x, axes=np.array([2, 0, 1])), x.transpose(2, 0, 1))
    assert_same(akin.run("fill", shape=(2, 3), value=7, type=np.int8), np.full((2, 3), 7, np.int8))
    assert_same(akin.run("cast", x, type=np.dtype("f4")), x.astype(np.float32))
    for type in ("bf16", "f8"):
        assert_same(akin.run("cast", [1.5, -448], type=type), np.float32([1.5, -448]))


def test_large_tensors_go_through_shared_memory(akin, rng, replies):
    a, b = whole_numbers(rng, 1000, 300), whole_numbers(rng, 1, 300)
    difference = akin.run("sub", a, b)
    assert "buffer" in replies[-1]["values"]
    assert_same(akin.run("add", a, b), a + b)
    assert_same(difference, a - b)


def test_inputs_and_results_beyond_a_frame(rng, replies):
    values = whole_numbers(rng, 1000, 300)
    with akin_client.start(settings={"limits.frame_bytes": "256KiB"}) as akin:
        found = akin.run("broadcast", values, shape=(3, -1, -1), profile=1)
    assert sum("values" in part for part in replies) > 1
    assert_same(found.result, np.stack([values] * 3))


def test_dry_and_profile(akin, rng):
    chain, expected = embedding(rng, 70)
    assert akin.run(chain, dry=True) == Form("f32", (70, 16))
    profile = akin.run(chain, profile=3)
    assert_close(profile.result, expected)
    assert profile.kernels == ["masked_mean_pool", "gemm", "normalize"]
    assert len(profile.seconds) == 3 and all(0 < seconds < 10 for seconds in profile.seconds)


def test_what_is_used_twice_is_sent_once(akin, rng):
    x = rng.normal(size=(40, 7))
    centred = Chain("sub", x, Chain("mean", x, axis=0))
    scaled = centred.then("div", centred.then("norm", axis=0))
    chain = scaled.then("add", Chain("fill", shape=[7], value=2, type="f64"))
    request = _reads.run(chain).request
    assert len(request["inputs"]) == 1
    assert [step["inputs"] for step in request["chain"]] == [
        [0],
        [0, -1],
        [-1],
        [-2, -1],
        [],
        [-2, -1],
    ]
    expected = x - x.mean(0)
    assert_close(akin.run(chain), expected / np.linalg.norm(expected, axis=0) + 2, 1e-6)
    assert_close(akin.run(pickle.loads(pickle.dumps(centred))), expected, 1e-6)


def test_a_chain_reads_its_arrays_when_it_runs(akin, rng):
    x = np.empty((300, 100), np.float32)
    chain = Chain("mul", x, other=2).then("relu")
    for _ in range(4):
        x[:] = whole_numbers(rng, 300, 100)
        assert_same(akin.run(chain), np.maximum(2 * x, 0))
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(akin.run, [chain] * 16):
            assert_same(found, np.maximum(2 * x, 0))


@pytest.mark.parametrize("rows", [3, 700])
def test_adding_and_searching(akin, rng, rows):
    chain, expected = embedding(rng, rows)
    ids = [f"text {row}" for row in range(rows)]
    assert akin.add("texts", chain, ids, [{"row": row} for row in range(rows)]).added == rows
    assert_close(akin.get("texts", ids).vectors, expected)
    results = akin.search("texts", chain, 1, attributes=True)
    assert results.ids.tolist() == ids and results[2][0].attributes == {"row": 2}
    assert akin.add("texts", chain, ids).replaced == rows


def test_a_chain_is_searched_as_its_result_would_be(akin, rng):
    rows, a, b = (whole_numbers(rng, count, 24) for count in (500, 900, 1))
    akin.add("rows", rows, metric="l2")
    assert_best(akin.search("rows", Chain("sub", a, b), 7), a - b, rows, 7, "l2")
    assert_best(akin.search("rows", Chain("sum", a[:5], axis=0), 7), a[:5].sum(0), rows, 7, "l2")
    streamed = np.concatenate([part.ids for part in akin.iter_search("rows", unchanged(rows), 1)])
    assert streamed.tolist() == list(range(500))
    assert len(akin.search("rows", unchanged(a[:0]))) == 0


@pytest.mark.parametrize(
    ("type", "options", "stored"),
    [("f16", {}, "f16"), ("f64", {}, "f32"), ("f32", {"type": "i8"}, "i8")],
)
def test_a_new_collection_takes_the_results_form(akin, type, options, stored):
    akin.add("rows", Chain("cast", [1, 2, 3], type=type), **options)
    found = akin.info("rows")
    assert (found.rows, found.dim, found.type) == (1, 3, stored)
    assert akin.get("rows", 0).vectors.tolist() == [[1, 2, 3]]


def test_fields(akin, rng):
    rows = whole_numbers(rng, 20, 6)
    akin.create("clips", fields={"image": 4, "text": 6})
    akin.add("clips", unchanged(rows), field="text")
    assert_same(akin.export("clips").vectors["text"], rows)
    assert akin.search("clips", unchanged(rows), 1, field="text").ids.tolist() == list(range(20))
    akin.add("new", unchanged(rows), field="text")
    assert [(field.name, field.dim) for field in akin.info("new").fields] == [("text", 6)]


def test_chains_in_a_write(akin, rng):
    rows = whole_numbers(rng, 2000, 16)
    with akin.write("rows", dim=16) as write:
        write.add(Chain("mul", rows, other=2))
        write.add(rows[:3])
        write.add(Chain("relu", rows))
    expected = np.concatenate([2 * rows, rows[:3], np.maximum(rows, 0)])
    assert_same(akin.export("rows").vectors, expected)
    with pytest.raises(InvalidError), akin.write("rows") as write:
        write.add(rows)
        write.add(Chain("transpose", rows))
    assert akin.count("rows") == len(expected)


def test_a_chain_with_more_labels_than_a_frame_holds(akin):
    def zeros(rows):
        return Chain("fill", shape=[rows, 1])

    with pytest.raises(LimitError, match="several chains .* in one `write`"):
        akin.add("rows", zeros(1 << 20), np.arange(1 << 20))
    with pytest.raises(LimitError, match="several chains"), akin.write("rows", dim=1) as write:
        write.add(zeros(1100), attributes=[{"n": [0] * 1000}] * 1100)
    assert not akin.collections()
    assert akin.add("rows", zeros(2), ["a", "b"], [{"n": 1}] * 2).added == 2


async def test_with_asyncio(akin, rng):
    chain, expected = embedding(rng, 70)
    async with await aio.connect(akin.socket) as client:
        assert "gemm" in await client.kernels()
        assert_close(await client.run(chain), expected)
        await client.add("texts", chain)
        async with client.write("texts") as write:
            await write.add(chain.then("mul", other=-1))
        assert (await client.search("texts", chain, 1)).ids.tolist() == list(range(70))
    assert akin.count("texts") == 140


PAIR = Chain("relu", [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda akin: akin.run(np.ones(2)), "by its name"),
        (lambda akin: akin.run(PAIR, [1]), "its own inputs"),
        (lambda akin: akin.run(PAIR, axis=0), "its own inputs"),
        (lambda akin: akin.run(PAIR, dry=True, profile=1), "either dry or profile"),
        (lambda akin: akin.run(PAIR, profile=0), "profile"),
        (lambda akin: akin.run("mul", [1], 0.1), "other=0.1"),
        (lambda akin: akin.run("relu", ["a"]), "must be numbers"),
        (lambda akin: akin.run("relu", None), "must be numbers"),
        (lambda akin: akin.run("relu", [[1], [1, 2]]), "row 1 has 2 values"),
        (lambda akin: akin.run("relu", np.uint64([2**63])), "64 signed bits"),
        (lambda akin: akin.run("relu", np.ones((1,) * 9)), "8"),
        (lambda akin: akin.run("relu", [1], axle=0), "axle"),
        (lambda akin: akin.run("cast", [1], type=np.int32), "int32"),
        (lambda akin: akin.run("cast", [1], type=float), "not float"),
        (lambda akin: akin.run("add", [1, 2], [1, 2, 3]), "add"),
        (lambda akin: akin.add("new", PAIR.then("sum")), "one vector or a matrix"),
        (lambda akin: akin.add("new", PAIR, [7]), "ids"),
        (lambda akin: akin.add("new", PAIR.then("div", other=0)), "row 0"),
        (lambda akin: akin.add("rows", PAIR, model="blend"), "model"),
        (lambda akin: akin.search("rows", PAIR.then("div", other=0)), "0"),
        (lambda akin: akin.search("rows", PAIR, present={"a": [1]}), "present"),
        (lambda akin: akin.search("rows", [1, 2], field="a"), "field goes with a chain"),
        (lambda akin: akin.matrix("rows", PAIR), "only run, add and search take a Chain"),
        (lambda akin: akin.hopfield("rows", PAIR, beta=1), "run it first"),
        (lambda akin: akin.add("new", {"a": PAIR}), "field="),
        (lambda akin: akin.search("rows", {"a": PAIR}), "field="),
        (lambda akin: akin.add("new", [[1, 2], PAIR]), "take a Chain"),
    ],
)
def test_refusals(akin, call, words):
    akin.add("rows", [1, 2])
    with pytest.raises(InvalidError, match=words):
        call(akin)
    assert [(each.name, each.rows) for each in akin.collections()] == [("rows", 1)]
