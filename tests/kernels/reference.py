"""The kernels of docs/kernels.md, in PyTorch. Comments mark where that page has its own rule."""

import functools

import torch
import torch.nn.functional as F
from inputs import TYPES


def gemm(a, b, c=None, alpha=1, beta=1, trans_a=False, trans_b=False, tf32=False):
    a = a.mT if trans_a and a.dim() > 1 else a
    b = b.mT if trans_b and b.dim() > 1 else b
    product = alpha * (a @ b) if alpha else torch.zeros_like(a @ b)  # As torch.addmm.
    return product if c is None or beta == 0 else product + beta * c.expand_as(product)


def binary(function):
    return lambda a, b=None, other=None: function(a, float(other) if b is None else b)


def reduction(function):
    return lambda x, axis=None, keepdim=False: function(x, dim=axis, keepdim=keepdim)


def norm(x, axis=None, keepdim=False, p=2):
    return torch.linalg.vector_norm(x, float(p), dim=axis, keepdim=keepdim)


def normalize(x, axis=None, p=2, eps=1e-12):
    return F.normalize(x, float(p), int(x.dim() > 1) if axis is None else axis, eps)


def masked_mean_pool(x, mask):
    weights = mask.unsqueeze(-1)
    return (x * weights).sum(-2) / weights.sum(-2).clamp(min=1e-9)


def fourier(function):
    def transform(x, axis=-1, norm="backward"):
        x = x.float() if x.dtype.itemsize < 4 else x
        if x.numel() == 0 and x.shape[axis] > 0:  # MKL refuses a batch of none.
            return x.to(torch.promote_types(x.dtype, torch.complex64))
        return function(x, dim=axis, norm=norm)

    return transform


def fill(like=None, shape=None, value=0, type=None):
    dtype = TYPES[type] if type else torch.float32 if like is None else like.dtype
    value = float(value) if isinstance(value, str) else value
    return torch.full(like.shape if shape is None else shape, value, dtype=dtype)


def cast(x, type):
    dtype = TYPES[type]
    if x.is_complex() and not dtype.is_complex and dtype != torch.bool:
        x = x.real
    if x.is_floating_point() and type in ("i8", "u8", "i64"):
        # PyTorch leaves the result for a float that does not fit undefined.
        x = x.double()
        x = torch.where((x >= -(2.0**63)) & (x < 2.0**63), x, 0).to(torch.int64)
    return x.to(dtype)


def transpose(x, dim0=-2, dim1=-1, axes=None):
    if axes is not None:
        return x.permute(axes)
    return x.transpose(dim0, dim1) if x.dim() > 1 else x


COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
MOVING = {
    "fill": fill,
    "cast": cast,
    "transpose": transpose,
    "broadcast": lambda x, shape: x.expand(shape),
    "slice": lambda x, axis=-1, start=0, end=None: x.movedim(axis, 0)[start:end].movedim(0, axis),
    "reshape": lambda x, shape: x.reshape(shape),
}
CHOOSING = {
    **{name: binary(getattr(torch, name)) for name in COMPARISONS},
    "min": reduction(torch.amin),
    "max": reduction(torch.amax),
    "max_pool2d": F.max_pool2d,
}
ROUNDING = {
    **{name: binary(getattr(torch, name)) for name in ("add", "sub", "mul", "div")},
    "gemm": gemm,
    "axpy": lambda x, y, alpha=1: torch.add(y, x, alpha=alpha),
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "sum": reduction(torch.sum),
    "mean": reduction(torch.mean),
    "norm": norm,
    "softmax": lambda x, axis=-1: torch.softmax(x, axis),
    "normalize": normalize,
    "masked_mean_pool": masked_mean_pool,
    "avg_pool2d": F.avg_pool2d,
    "conv2d": F.conv2d,
    "fft": fourier(torch.fft.fft),
    "ifft": fourier(torch.fft.ifft),
}


def common_type(inputs):
    """PyTorch's promotion, but an input of rank 0 counts like any other, and f8 as f32."""
    floats = [x.dtype for x in inputs if x.is_floating_point() or x.is_complex()]
    floats = [torch.float32 if dtype == TYPES["f8"] else dtype for dtype in floats]
    return functools.reduce(torch.promote_types, floats)


def widen(x):
    return x.to(torch.complex128 if x.is_complex() else torch.float64)


def run_step(kernel, inputs, params):
    """Returns the result in the inputs' own types, and in float64 unless that one is exact."""
    params = {"axis" if key == "dim" else key: value for key, value in params.items()}
    if kernel in MOVING:
        return MOVING[kernel](*inputs, **params), None
    inputs = [x.to(common_type(inputs)) for x in inputs]
    if kernel in CHOOSING:
        return CHOOSING[kernel](*inputs, **params), None
    return ROUNDING[kernel](*inputs, **params), ROUNDING[kernel](*map(widen, inputs), **params)


def run_chain(chain, inputs):
    """Returns the result; the same before its last rounding; and the types that steps have rounded
    to, which are none if it is exact."""
    results, rounded_to = [], []
    for step in chain:
        places = step.get("inputs", [-1] if results else range(len(inputs)))
        taken = [results[place] if place < 0 else inputs[place] for place in places]
        native, wide = run_step(step["kernel"], taken, step.get("params", {}))
        results.append(native if wide is None else wide.to(native.dtype))
        rounded_to += [] if wide is None else [native.dtype]
    return results[-1], results[-1] if wide is None else wide, rounded_to
