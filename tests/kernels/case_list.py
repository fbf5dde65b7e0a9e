"""The cases of every built-in kernel. Sizes lie on either side of those at which a GPU kernel takes
another path: 4 values to a load, 32 to a warp, a block to a row, and several blocks to a row."""

from dataclasses import dataclass
from itertools import permutations, product
from math import inf, nan

import torch
from inputs import TYPES, Given, Random
from reference import COMPARISONS

FLOATS = ("f32", "f64")
HALVES = ("f16", "bf16")
ONE_OF_EACH_SIZE = ("u8", "f16", "f32", "i64", "c128")
ARITHMETIC = ("add", "sub", "mul", "div")
LENGTHS = (1, 2, 3, 4, 31, 32, 33, 128, 255, 257, 768, 1023, 1024, 1025, 4096, 8191, 8192, 8193)
SPECIALS = [nan, inf, -inf, 0.0, -0.0, 1.0, -2.5]
NOT_FINITE = (nan, inf, -inf)
EVERY = slice(None)
# The kinds of leeway, as in kernel_results.c.
ANY_BUT_FINITE, ANY_VALUE = 1, 2

# Shapes, each with the axis to work along.
ROWS = [((5, length), -1) for length in (*LENGTHS, 12289)]
MANY_SHORT_ROWS = [((20011, 1), 1), ((10007, 3), 1), ((4099, 8), 1), ((1031, 33), 1)]
FEW_LONG_ROWS = [((300007,), 0), ((3, 100000), 1)]
COLUMNS = [
    *(((length, inner), 0) for inner in (2, 3, 64, 1000) for length in (1, 5, 67)),
    *(((3, length, inner), 1) for inner in (2, 3, 64) for length in (2, 257)),
    ((50021, 2), 0),
    ((2, 10007, 3), 1),
    ((2053, 64), 0),
    ((2, 131, 1000), 1),
    ((2003, 3, 2), 1),
]
EVERY_AXIS = [((2, 3, 5, 7), axis) for axis in range(-4, 4)] + [((2, 1, 2, 3, 1, 2, 2, 3), 3)]
LAYOUTS = ROWS + MANY_SHORT_ROWS + FEW_LONG_ROWS + COLUMNS + EVERY_AXIS
EMPTY_BESIDE_AXIS = [((0, 5), 1), ((5, 0), 0), ((2, 3, 0), 1)]
EMPTY_AXIS = [((0,), 0), ((3, 0), 1), ((0, 3), 0), ((2, 0, 3), 1)]


@dataclass
class Case:
    chain: list
    inputs: tuple
    leeway: torch.Tensor | None = None  # Broadcast to the result.
    is_refused: bool = False

    def __str__(self):
        steps = " | ".join(
            " ".join([step["kernel"], *(f"{k}={v}" for k, v in step.get("params", {}).items())])
            for step in self.chain
        )
        return f"{steps} ({'; '.join(map(str, self.inputs))})"


def step(kernel, *inputs, **params):
    parts = {"kernel": kernel, "inputs": inputs, "params": params}
    return {key: part for key, part in parts.items() if part}


def case(kernel, *inputs, leeway=None, **params):
    return Case([step(kernel, **params)], inputs, leeway)


def randoms(type, *shapes):
    return [Random(type, shape) for shape in shapes]


def every_pair_of_specials(type):
    column = Given(type, [[value] for value in SPECIALS], "specials")
    return column, Given(type, SPECIALS, "specials")


def with_special_lines(type, length, axis):
    """Twelve lines of that length along axis 0 or 1. The last is an ordinary one."""
    x = Random(type, (length, 12) if axis == 0 else (12, length))
    lines = [
        [(0, nan)],
        [(-1, nan)],
        [(length // 2, inf)],
        [(-1, -inf)],
        [(0, inf), (-1, -inf)],
        [(0, inf), (-1, nan)],
        [(EVERY, -inf)],
        [(EVERY, inf)],
        [(EVERY, 0.0)],
        [(slice(0, -1), -inf)],
        [(0, nan), (-1, inf)],
    ]
    for line, changes in enumerate(lines):
        for place, value in changes:
            x = x.having((place, line) if axis == 0 else (line, place), value)
    return x


def special_lines(type):
    for length in (3, 100, 1025, 20000):
        yield with_special_lines(type, length, 1), 1
    for length in (3, 1025):
        yield with_special_lines(type, length, 0), 0


def with_marked_ends(type, shape, axis, value):
    """The first line begins with a value that stands out, and the last line ends with one."""
    x = Random(type, shape)
    if not shape or shape[axis] < 1000:
        return x
    return x.having((0,) * len(shape), value).having((-1,) * len(shape), 1.5 * value)


def binary_cases():
    broadcasts = [
        ((), ()),
        ((), (33,)),
        ((33,), ()),
        ((1,), (5, 8)),
        ((5, 8), (8,)),
        ((7,), (5, 7)),
        ((5, 7), (5, 1)),
        ((5, 1), (5, 8)),
        ((31, 1), (1, 33)),
        ((67, 256), (256,)),
        ((67, 256), (67, 1)),
        ((2, 3, 5, 8), (3, 1, 1)),
        ((2, 1, 5, 1), (3, 1, 4)),
        ((2, 1, 2, 1, 2, 1, 2, 1), (1, 3, 1, 3, 1, 3, 1, 3)),
        ((0,), (0,)),
        ((3, 0), (1,)),
        ((1, 4), (0, 1)),
    ]
    few = [
        ((3,), (3,)),
        ((1025,), (1025,)),
        ((5, 8), (8,)),
        ((31, 1), (1, 33)),
        ((), ()),
        ((0,), ()),
    ]
    same = [((length,), (length,)) for length in (1, 3, 4, 31, 33, 255, 257, 1023, 8193, 300007)]
    for type, kernel in product(FLOATS, (*ARITHMETIC, "axpy", *COMPARISONS)):
        params = {"alpha": -1.5} if kernel == "axpy" else {}
        # These three show which input is which, and the rest share their paths.
        for shapes in broadcasts + same if kernel in ("sub", "axpy", "lt") else few:
            yield case(kernel, *randoms(type, *shapes), **params)
        yield case(kernel, *every_pair_of_specials(type), **params)
    for type, kernel in product(FLOATS, (*ARITHMETIC, *COMPARISONS)):
        yield case(kernel, Random(type, (3, 87)).having((1, 5), 0.1), other=0.1)
        for other in (0, -2.5, "inf", -inf, "nan"):
            yield case(kernel, Given(type, SPECIALS, "specials"), other=other)
    for type in FLOATS:
        yield case("axpy", *randoms(type, (257,), (257,)))
        yield case("axpy", *every_pair_of_specials(type), alpha=0)


def mixed_type_cases():
    pairs = [("f32", other) for other in ("f64", "f16", "bf16", "f8", "i8", "u8", "i64", "bool")]
    pairs += [("f64", "f16"), ("f64", "i64"), ("f16", "bool"), ("bf16", "u8"), ("f16", "bf16")]
    for first, second in pairs:
        a, b = Random(first, (5, 33)), Random(second, (33,))
        yield case("mul", a, b)
        yield case("sub", b, a)
        yield case("ge", a, b)
    yield case("add", Random("f32", (33,)), Random("f64", ()))
    for type in HALVES:
        for kernel in (*ARITHMETIC, "axpy", "lt"):
            yield case(kernel, *randoms(type, (5, 33), (5, 33)))
        yield case("mul", Random(type, (33,)), other=3)
        yield case("eq", Given(type, [0.1, 0.5]), other=0.1)
        for kernel in ("relu", "sigmoid", "tanh", "softmax", "normalize", "fft", "ifft"):
            yield case(kernel, Random(type, (5, 33)))
        for kernel in ("sum", "mean", "min", "max", "norm"):
            yield case(kernel, Random(type, (5, 4099), "positive"), axis=1)
        for kernel in ("max_pool2d", "avg_pool2d"):
            yield case(kernel, Random(type, (2, 3, 9, 8)), kernel_size=2)
        yield case("conv2d", *randoms(type, (2, 3, 9, 8), (4, 3, 3, 3), (4,)))
    yield case("mul", Given("f16", [300, -300, 2]), other=300)
    yield case("mul", Given("f32", [1e30, -1e30, 2]), other=1e10)
    yield case("relu", Random("f8", (33,)))


def unary_cases():
    far = [-1e4, -710, -104, -89, -20, -9, 9, 20, 89, 104, 710, 1e4]
    for type, kernel in product(FLOATS, ("relu", "sigmoid", "tanh")):
        for shape in [(), (0,), (2, 0, 3), (1,), (3,), (4,), (33,), (3, 5, 17), (1024,), (70001,)]:
            yield case(kernel, Random(type, shape))
        yield case(kernel, Given(type, SPECIALS, "specials"))
        yield case(kernel, Given(type, far, "far from 0"))
        yield case(kernel, Given(type, [1e-12, -3e-12, 2e-11], "near 0"))
        yield case(kernel, Given(type, [-30, -31, -32.5]))


def reduction_cases():
    kernels = [(name, {}) for name in ("sum", "mean", "min", "max", "norm")]
    kernels += [("norm", {"p": 1}), ("norm", {"p": "inf"})]
    for turn, (type, (kernel, params)) in enumerate(product(FLOATS, kernels)):
        # They share their paths, so all but two take turns with the layouts.
        layouts = LAYOUTS if kernel in ("sum", "max") else LAYOUTS[turn % 3 :: 3]
        for shape, axis in layouts + EMPTY_BESIDE_AXIS + [((), 0), ((), -1)]:
            x = with_marked_ends(type, shape, axis, -40 if kernel == "min" else 40)
            yield case(kernel, x, axis=axis, **params)
        for x, axis in special_lines(type):
            yield case(kernel, x, axis=axis, **params)
        for shape in [(), (1,), (33,), (3, 5, 7), (257, 129)]:
            yield case(kernel, Random(type, shape), **params)
        yield case(kernel, Random(type, (3, 5, 7)), keepdim=True, **params)
        yield case(kernel, Random(type, (3, 5, 7)), dim=1, keepdim=True, **params)
        for spread in ("positive", "negative"):
            yield case(kernel, Random(type, (3, 37), spread), axis=1, **params)
        if kernel not in ("min", "max") and params.get("p") != "inf":
            yield case(kernel, Random(type, (0, 3)), **params)
            for shape, axis in EMPTY_AXIS:
                yield case(kernel, Random(type, shape), axis=axis, **params)
    for kernel, value in product(("sum", "min", "max"), NOT_FINITE):
        yield case(kernel, Random("f32", (300000,)).having(200001, value))
    yield case("mean", Random("f32", (1 << 20,), "positive"))
    yield case("norm", Random("f32", (3, 33)), p=2, axis=0)
    yield case("norm", Random("f32", (3, 33)), p=inf, axis=0)


def scaling_cases():
    for type, kernel in product(FLOATS, ("softmax", "normalize")):
        for shape, axis in LAYOUTS + EMPTY_BESIDE_AXIS + EMPTY_AXIS + [((), 0)]:
            yield case(kernel, Random(type, shape), axis=axis)
        for x, axis in special_lines(type):
            yield case(kernel, x, axis=axis)
        for shape in [(33,), (3, 33), (3, 5, 7)]:
            yield case(kernel, Random(type, shape))
        yield case(kernel, Random(type, (3, 5, 7)), dim=0)
    for type in FLOATS:
        for shape, axis in [((9, 7), 1), ((5, 1000), 1), ((2, 20011), 1), ((300, 5), 0)]:
            yield case("softmax", Random(type, shape, "large"), axis=axis)
            for p in (1, "inf"):
                yield case("normalize", Random(type, shape), axis=axis, p=p)
        rows = [[1e4, 1e4 + 1, 1e4 - 2], [-1e4, -1e4 - 1, -1e4 + 2], [3e38, -3e38, 3e38]]
        yield case("softmax", Given(type, rows, "huge"))
        for p in (1, "inf"):
            yield case("normalize", with_special_lines(type, 33, 1), p=p)
        yield case("normalize", Random(type, (9, 4)), eps=2.0)
        yield case("normalize", Given(type, [[3e-14, -4e-14], [3e-12, 4e-12]], "tiny"))
        yield case("normalize", Given(type, [[0, 0], [3, 4]]), eps=0)


def token_pooling_cases():
    def pool(x, mask):
        return case("masked_mean_pool", x, mask)

    shapes = [(1, 1), (7, 5), (3, 1, 4), (3, 33, 3), (2, 3, 5, 8), (4, 128, 384), (3, 31, 1025)]
    shapes += [(2, 8193, 2), (1, 1025, 64), (1031, 3, 4), (0, 5, 4), (3, 0, 4), (3, 5, 0)]
    for type in FLOATS:
        for shape in shapes:
            yield pool(Random(type, shape), Random("i64", shape[:-1], "mask"))
        for mask_type, dim in product(("bool", "u8", "i8", "i64"), (12, 13)):
            mask = Random(mask_type, (4, 9), "mask").having(1, 0).having(2, 1)
            yield pool(Random(type, (4, 9, dim)), mask)
        for mask_type in (*FLOATS, "f16"):
            yield pool(Random(type, (4, 9, 12)), Random(mask_type, (4, 9), "positive").having(3, 0))
        yield pool(Random(type, (4, 9, 12)), Random("bool", (4, 9), "any").having(0, False))
        for weight, value in product((0, 1), NOT_FINITE):
            mask = Random("i64", (3, 9), "mask").having((1, 4), weight)
            yield pool(Random(type, (3, 9, 8)).having((1, 4, 2), value), mask)
        for weight in (nan, inf):
            yield pool(
                Random(type, (3, 9, 8)), Random(type, (3, 9), "positive").having((1, 4), weight)
            )
        yield pool(Random(type, (2, 2, 3)), Given(type, [[1e-10, 2e-10], [1e-9, 3e-9]], "tiny"))
    for type, mask_type in product(HALVES, ("i64", "bool", "f32")):
        spread = "positive" if mask_type == "f32" else "mask"
        yield pool(Random(type, (3, 33, 64)), Random(mask_type, (3, 33), spread).having(1, 0))


def gemm_cases():
    def operands(type, m, k, n, trans_a=False, trans_b=False, batch=(), b_batch=()):
        a, b = (k, m) if trans_a else (m, k), (n, k) if trans_b else (k, n)
        return randoms(type, batch + a, b_batch + b)

    sizes = [(1, 1, 1), (1, 257, 33), (33, 255, 1), (31, 1, 33), (64, 64, 64), (129, 67, 131)]
    sizes += [(2, 8193, 3), (1025, 3, 5), (32, 384, 128), (0, 3, 5), (3, 5, 0), (3, 0, 5)]
    for type in (*FLOATS, "f16"):
        for size in sizes:
            yield case("gemm", *operands(type, *size))
        for trans_a, trans_b in product((False, True), repeat=2):
            flags = {"trans_a": trans_a, "trans_b": trans_b}
            yield case("gemm", *operands(type, 33, 31, 67, **flags), **flags)
            yield case("gemm", *operands(type, 16, 72, 40, **flags), **flags)
            for batch, b_batch in [((3,), ()), ((3,), (3,)), ((2, 3), (2, 3))]:
                inputs = operands(type, 5, 9, 7, **flags, batch=batch, b_batch=b_batch)
                yield case("gemm", *inputs, **flags)
        for shapes in [((33,), (33,)), ((33,), (33, 5)), ((5, 33), (33,)), ((2, 5, 33), (33,))]:
            yield case("gemm", *randoms(type, *shapes))
        for shapes in [((0,), (0,)), ((0, 3, 4), (0, 4, 5)), ((2, 3, 0), (2, 0, 5))]:
            yield case("gemm", *randoms(type, *shapes))
        yield case("gemm", *randoms(type, (33,), (5, 33)), trans_b=True)
        yield case("gemm", *randoms(type, (33, 5), (33,), (5,)), trans_a=True)

        a, b = operands(type, 5, 33, 7)
        for shape in [(5, 7), (7,), (5, 1), ()]:
            yield case("gemm", a, b, Random(type, shape), alpha=0.5, beta=-2)
        for params in [{}, {"alpha": 0}, {"alpha": 0, "beta": 0}, {"beta": 0.25}]:
            yield case("gemm", a, b, Random(type, (5, 7)), **params)
        yield case("gemm", a, b, alpha=-3, beta=5)
        yield case("gemm", *randoms(type, (3, 5, 9), (3, 9, 7), (3, 1, 7)), beta=2)
        yield case("gemm", *randoms(type, (3, 5, 9), (9, 7), (5, 7)), alpha=2)
        yield case("gemm", *randoms(type, (3, 0), (0, 5), (5,)), beta=2)
        yield case("gemm", *randoms(type, (3, 0), (0, 5)), Given(type, nan), beta=0)
        for shapes in [((1, 2, 3), (4, 3, 5)), ((3, 1, 5, 9), (4, 9, 7)), ((5, 9), (2, 9, 7))]:
            yield case("gemm", *randoms(type, *shapes))
            yield case("gemm", *randoms(type, *(s[:-2] + s[:-3:-1] for s in shapes[::-1])))
        for value in NOT_FINITE:
            yield case("gemm", a.having((1, 3), value), b, Random(type, (5, 7)), alpha=0)
            yield case("gemm", a.having((1, 32), value), b.having((32, 2), 0))
            yield case("gemm", a, b.having((0, 6), value).having((7, 6), inf))
            for beta in (0, 1):
                yield case("gemm", a, b, Random(type, (5, 7)).having((2, 3), value), beta=beta)
        yield case("gemm", *operands(type, 64, 256, 72), tf32=True)
    # A sum of this length is computed in parts.
    for flags in ({}, {"trans_a": True, "trans_b": True}):
        inputs = operands("f32", 2, (1 << 20) + 5, 2, **flags)
        yield case("gemm", *inputs, Random("f32", (2,)), beta=300, **flags)
    long_sum = Random("f16", (1 << 22,), "positive")
    yield case("gemm", long_sum, long_sum, Given("f16", 1000), alpha=2**-22)
    # A sum in f16 would be far off, and then overflow.
    yield case("gemm", Random("f16", (8, 8192), "positive"), Random("f16", (8192, 8), "positive"))
    yield case("gemm", Given("f16", [[300, 300]]), Given("f16", [[300], [200]]), alpha=0.125)
    for first, second in [("bf16", "bf16"), ("f16", "f32"), ("f32", "f64"), ("i8", "f32")]:
        yield case("gemm", Random(first, (5, 33)), Random(second, (33, 7)))
    yield case("gemm", *operands("f16", 5, 33, 7), Random("f32", (7,)))


def image_pooling_cases():
    windows = [
        {"kernel_size": 1},
        {"kernel_size": 2},
        {"kernel_size": [3, 2]},
        {"kernel_size": 3, "stride": 1, "padding": 1},
        {"kernel_size": 3, "stride": 2, "padding": 1},
        {"kernel_size": [2, 5], "stride": [3, 1], "padding": [0, 2]},
        {"kernel_size": 2, "ceil_mode": True},
        {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True},
        {"kernel_size": 2, "stride": 3, "padding": 1, "ceil_mode": True},
        {"kernel_size": [11, 14]},
    ]
    for type, kernel in product(FLOATS, ("max_pool2d", "avg_pool2d")):
        x = Random(type, (2, 3, 11, 14))
        for window in windows:
            yield case(kernel, x, **window)
            if kernel == "avg_pool2d" and "padding" in window:
                yield case(kernel, x, **window, count_include_pad=False)
        for shape in [(3, 7, 5), (1, 1, 2, 2), (0, 3, 4, 4), (1, 2, 255, 257), (257, 3, 4, 4)]:
            yield case(kernel, Random(type, shape), kernel_size=2)
        for params in windows[1], windows[4]:
            yield case(kernel, Random(type, x.shape, "negative"), **params)
            yield case(kernel, x.having((0, 1), -inf).having((1, 2, slice(0, 4)), -inf), **params)
            for value in (nan, inf):
                spotted = x.having((0, 0, 0, 0), value).having((1, 1, 5, 7), value)
                yield case(kernel, spotted.having((1, 1, 4, 6), -inf), **params)
    for type, dilation, ceil_mode in product(FLOATS, (2, [1, 3]), (False, True)):
        window = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": ceil_mode}
        yield case("max_pool2d", Random(type, (2, 3, 12, 14)), **window, dilation=dilation)


def convolution_cases():
    layers = [
        ((1, 1, 1, 1), (1, 1, 1, 1), {}),
        ((2, 3, 9, 11), (4, 3, 3, 3), {}),
        ((3, 9, 11), (4, 3, 2, 5), {}),
        ((2, 3, 9, 11), (5, 3, 9, 11), {}),
        ((2, 33, 7, 5), (31, 33, 1, 1), {}),
        ((2, 3, 9, 11), (4, 3, 1, 1), {"stride": 2, "padding": 2}),
        ((1, 3, 33, 31), (8, 3, 7, 7), {"stride": 2, "padding": 3}),
        ((2, 16, 16, 16), (16, 16, 3, 3), {"padding": 1}),
        ((2, 3, 9, 11), (4, 3, 3, 3), {"dilation": 2}),
        ((2, 3, 13, 11), (4, 3, 3, 2), {"stride": [2, 3], "padding": [1, 0], "dilation": [1, 4]}),
        ((2, 6, 9, 11), (4, 3, 3, 3), {"groups": 2, "padding": [0, 2]}),
        ((2, 5, 9, 11), (5, 1, 3, 3), {"groups": 5, "padding": 1}),
        ((3, 4, 9, 11), (12, 1, 3, 3), {"groups": 4, "stride": 2, "dilation": 2, "padding": 2}),
        ((1, 1, 129, 257), (2, 1, 3, 3), {}),
        ((0, 3, 9, 11), (4, 3, 3, 3), {}),
    ]
    for type in FLOATS:
        for shape, filters, params in layers:
            yield case("conv2d", *randoms(type, shape, filters), **params)
            yield case("conv2d", *randoms(type, shape, filters, filters[:1]), **params)
        x, weight, bias = randoms(type, (2, 4, 8, 8), (4, 2, 3, 3), (4,))
        # Padding times a weight that is not finite is NaN, unless the algorithm skips the padding.
        on_padding = torch.zeros(4, 8, 8)
        on_padding[1, 0, :] = on_padding[1, :, 0] = ANY_VALUE
        for value in NOT_FINITE:
            spoilt = weight.having((1, 0, 0, 0), value)
            yield case("conv2d", x.having((1, 2, 0, 3), value), weight, groups=2, padding=1)
            yield case("conv2d", x, spoilt, groups=2)
            yield case("conv2d", x, spoilt, groups=2, padding=1, leeway=on_padding)
            yield case("conv2d", x, weight, bias.having(2, value), groups=2)
    yield case("conv2d", Random("u8", (1, 3, 9, 11)), Random("f32", (4, 3, 3, 3)))
    yield case("conv2d", *randoms("f32", (1, 3, 9, 11), (4, 3, 3, 3)), Random("f64", (4,)))


def fourier_cases():
    lengths = (1, 2, 3, 4, 8, 31, 33, 60, 255, 256, 257, 1000, 1009, 1024, 8191, 8192)
    for type, kernel in product((*FLOATS, "c64", "c128"), ("fft", "ifft")):
        takes_all = TYPES[type].is_complex == (kernel == "ifft")
        for length in lengths if takes_all else (1, 60, 1009):
            yield case(kernel, Random(type, (length,) if length > 1000 else (3, length)))
        for axis in (0, 1, 2, -2):
            yield case(kernel, Random(type, (6, 7, 8)), axis=axis)
        for norm in ("backward", "ortho", "forward"):
            yield case(kernel, Random(type, (12, 5)), dim=0, norm=norm)
        yield case(kernel, Random(type, (1031, 4)))
        yield case(kernel, Random(type, (0, 8)))
        yield case(kernel, Random(type, (8,)).having(EVERY, 0))
        # Which parts of such a row are NaN and which infinite depends on the algorithm. With any,
        # none of its values is finite, and the other rows are untouched.
        second_row = torch.tensor([[0], [ANY_BUT_FINITE], [0]])
        for length, value in product((8, 31), (nan, inf)):
            yield case(kernel, Random(type, (3, length)).having((1, 3), value), leeway=second_row)
    yield case("fft", Random("c64", (65536,)))


def fill_cases():
    for type in TYPES:
        yield case("fill", shape=[3, 343], value=3, type=type)
        yield case("fill", Random(type, (5, 7)))
    for shape in ([], [0], [2, 0, 3], [1], [3], [4], [8193], [300007], [2] * 8):
        yield case("fill", shape=shape, value=-0.1)
    for type, value in product((*FLOATS, *HALVES, "c64"), (0.1, "nan", "inf", -inf, -0.0)):
        yield case("fill", shape=[5], value=value, type=type)
    for type, value in [("i8", -128), ("u8", 255), ("i64", -(2**40) - 1), ("i64", -2.7)]:
        yield case("fill", shape=[5], value=value, type=type)
    yield case("fill", shape=[5], value=0.5, type="bool")
    yield case("fill", Random("f64", (5, 7)), shape=[3], value=1)
    yield case("fill", Random("f64", (5, 7)), type="i8", value=1)


def cast_cases():
    edges = [*SPECIALS, 0.5, -0.5, 0.999, 1.5, 2.5, 127.9, 128, -129, 255.9, 256, 300, 448, 464]
    edges += [465, -1000, 65504, 65519, 65520, 2.0**31, -(2.0**40) - 2.0**20, 2.0**63, -(2.0**63)]
    edges += [1e30, 1e300, 2.0**-9, 2.0**-10, 2.0**-24, 2.0**-25, 1e-40, 1e-300]
    ties = [1 + odd * 2.0**-bits for bits in (4, 8, 11, 24) for odd in (1, 3)]
    integers = [0, 1, -1, 127, 128, -129, 256, 257, 2049, 65520, 2**24 + 1, 2**53 + 1]
    for source, type in product(TYPES, TYPES):
        yield case("cast", Random(source, (3, 43)), type=type)
    for type in TYPES:
        for source in FLOATS:
            yield case("cast", Given(source, edges, "edges"), type=type)
            yield case("cast", Given(source, ties, "ties"), type=type)
        yield case("cast", Given("i64", [*integers, 2**63 - 1, -(2**63)], "edges"), type=type)
        yield case("cast", Given("c64", [0, 1j, -2.5, complex(3, nan)]), type=type)
        yield case("cast", Random("f32", (4099,), "any"), type=type)
        yield case("cast", Random(type, (4099,), "any"), type="f32")
    for shape, type in product([(), (0, 3), (1,), (1024,), (100003,)], ("f16", "f64", "bool")):
        yield case("cast", Random("f32", shape), type=type)


def moving_cases():
    def bits(type, shape):
        return Random(type, shape, "" if type == "bool" else "any")

    matrices = [(1, 1), (1, 33), (3, 5), (31, 33), (64, 64), (65, 129), (257, 67), (128, 192)]
    matrices += [(2, 8193), (8191, 3), (3, 67, 69), (1031, 2, 3), (0, 3), (2, 3, 0), (7,), ()]
    orders = [((5, 33, 67), axes) for axes in permutations(range(3))]
    orders += [((2, 3, 37, 35), axes) for axes in [(0, 2, 3, 1), (0, 3, 1, 2), (0, 2, 1, 3)]]
    orders += [((67, 2, 3, 65), (3, 2, 1, 0)), ((3, 1, 5, 1), (-1, 2, 1, 0))]
    orders += [((2, 3, 4, 5, 6), axes) for axes in [(4, 2, 0, 3, 1), (1, 0, 3, 2, 4)]]
    orders += [((2, 3) * 4, (7, 0, 5, 2, 3, 4, 1, 6))]
    spreads = [((), [3, 5]), ((1,), [1025]), ((33,), [5, 33]), ((64,), [67, 64]), ((5, 1), [5, 33])]
    spreads += [((3, 1, 4), [2, -1, 5, -1]), ((3, 4), [3, 4]), ((1, 3), [0, 3]), ((), [])]
    for type in ONE_OF_EACH_SIZE:
        for shape in matrices:
            yield case("transpose", bits(type, shape))
        for shape, axes in orders:
            yield case("transpose", bits(type, shape), axes=list(axes))
        for shape, target in spreads:
            yield case("broadcast", bits(type, shape), shape=target)
        for axis, start, end in product((0, 1, 2), (0, 1, 4, -3), (1, 9, 12, -1)):
            yield case("slice", bits(type, (3, 13, 16)), axis=axis, start=start, end=end)
        yield case("slice", bits(type, (5, 9)), start=-100, end=8)
        yield case("slice", bits(type, (4099,)), start=2)
        yield case("slice", bits(type, (0, 4)), end=2)
    for type in TYPES:
        yield case("transpose", bits(type, (67, 3, 65)), dim0=0, dim1=2)
        yield case("broadcast", bits(type, (3, 1)), shape=[2, 3, 7])
        yield case("reshape", bits(type, (6, 35)), shape=[7, -1, 3])
    for dim0, dim1 in [(0, 1), (-1, 0), (1, 1)]:
        yield case("transpose", bits("f64", (3, 5, 7)), dim0=dim0, dim1=dim1)
    yield case("transpose", bits("f32", (1023, 1025)))
    for shape, target in [((), [1, 1]), ((1,), []), ((3, 0), [0, 7]), ((0, 4), [-1, 2])]:
        yield case("reshape", bits("f32", shape), shape=target)
    yield case("reshape", bits("f64", (3, 8193)), shape=-1)


def chain_cases():
    chains = []
    for type in FLOATS:
        tokens, mask = Random(type, (8, 33, 96)), Random("i64", (8, 33), "mask").having(2, 0)
        embed = [
            step("masked_mean_pool", 0, 1),
            step("gemm", -1, 2, trans_b=True),
            step("normalize"),
        ]
        attend = [
            step("gemm", 0, 1, trans_b=True, alpha=0.25),
            step("softmax"),
            step("gemm", -1, 2),
        ]
        see = [step("conv2d", padding=1), step("relu"), step("max_pool2d", kernel_size=2)]
        see += [step("avg_pool2d", kernel_size=2), step("reshape", shape=[2, -1])]
        centre = [step("mean", axis=0), step("sub", 0, -1), step("norm", axis=1, keepdim=True)]
        centre += [step("div", -2, -1)]
        gate = [step("gt", other=0), step("mul", -1, 0), step("sigmoid", 0), step("axpy", -1, -2)]
        chains += [
            (embed, [tokens, mask, Random(type, (40, 96))]),
            (attend, randoms(type, (3, 17, 16), (3, 33, 16), (3, 33, 24))),
            (see, randoms(type, (2, 3, 16, 12), (5, 3, 3, 3), (5,))),
            (centre, randoms(type, (1025, 33))),
            (gate, randoms(type, (5, 257))),
            ([step("fft"), step("ifft"), step("cast", type=type)], randoms(type, (3, 60))),
            ([step("softmax"), step("max", axis=1)], randoms(type, (2, 20011))),
            ([step("reshape", shape=[7, 5]), step("transpose")], randoms(type, (35,))),
            ([step("relu"), step("sum", axis=0)], randoms(type, (0, 3))),
        ]
    halve = [step("cast", 0, type="f16"), step("gemm", -1, 1), step("cast", type="f32")]
    shift = [step("fill", value=2), step("add", 0, -1), step("broadcast", shape=[3, -1])]
    chains += [
        (halve, [Random("f32", (9, 64)), Random("f16", (64, 24))]),
        (shift, randoms("f32", (33,))),
        (
            [step("tanh"), *[step("add", -1, 0), step("tanh")] * 15, step("relu")],
            randoms("f32", (257,)),
        ),
    ]
    # A repeated chain is replayed as a CUDA graph. Each run draws new values, so that a replay
    # cannot pass with what the run before has left.
    for chain, inputs in chains:
        yield from [Case(chain, inputs)] * 4


def replayed_cases():
    """Chains that differ in one thing take turns, so that none can pass with another's graph."""

    def chain(*wiring, kernel="sub", other=2, axis=0):
        return [step(kernel, *wiring), step("mul", other=other), step("softmax", axis=axis)]

    square = randoms("f32", (12, 12), (12, 12))
    alike = [
        Case(chain(0, 1), square),
        Case(chain(1, 0), square),
        Case(chain(0, 1, kernel="add"), square),
        Case(chain(0, 1, other=3), square),
        Case(chain(0, 1, axis=1), square),
        Case(chain(0, 1), randoms("f32", (9, 16), (9, 16))),
        Case(chain(0, 1), randoms("f64", (12, 12), (12, 12))),
    ]
    yield from alike * 4
    # A lone step is a chain too. These need scratch memory or a library's plan.
    for type in FLOATS:
        for lone in [
            case("sum", Random(type, (300007,))),
            case("mean", Random(type, (50021, 2)), axis=0),
            case("normalize", Random(type, (3, 100000))),
            case("gemm", *randoms(type, (3, 5, 9), (3, 9, 7), (7,)), alpha=2, beta=3),
            case("conv2d", *randoms(type, (2, 16, 16, 16), (16, 16, 3, 3), (16,))),
            case("fft", Random(type, (2, 1009))),
            case("ifft", Random(type, (31, 6)), axis=0),
        ]:
            yield from [lone] * 4


def refused_cases():
    x, image = randoms("f32", (3, 5), (1, 4, 5, 5))
    for refused in [
        case("add", x, Random("f32", (3,))),
        case("gemm", x, x),
        case("gemm", x, x, x, trans_b=True),
        case("sum", x, axis=2),
        case("softmax", x, axis=-3),
        case("max", Random("f32", (3, 0)), axis=1),
        case("min", Random("f32", (0,))),
        case("masked_mean_pool", image, x),
        case("max_pool2d", image, kernel_size=6),
        case("max_pool2d", image, kernel_size=2, padding=2),
        case("avg_pool2d", image, kernel_size=2, stride=0),
        case("conv2d", image, Random("f32", (2, 3, 3, 3))),
        case("conv2d", image, Random("f32", (3, 2, 3, 3)), groups=2),
        case("conv2d", image, Random("f32", (2, 4, 3, 3)), dilation=3),
        case("fft", Random("f32", (3, 0))),
        case("transpose", x, axes=[0, 0]),
        case("broadcast", x, shape=[3, 10]),
        case("reshape", x, shape=[4, -1]),
        case("reshape", x, shape=[-1, -1]),
    ]:
        yield Case(refused.chain, refused.inputs, is_refused=True)


def all_cases():
    yield from binary_cases()
    yield from mixed_type_cases()
    yield from unary_cases()
    yield from reduction_cases()
    yield from scaling_cases()
    yield from token_pooling_cases()
    yield from gemm_cases()
    yield from image_pooling_cases()
    yield from convolution_cases()
    yield from fourier_cases()
    yield from fill_cases()
    yield from cast_cases()
    yield from moving_cases()
    yield from chain_cases()
    yield from replayed_cases()
    yield from refused_cases()
