"""Writes src/fixtures/vectors.ts: small calls, with the results that NumPy and PyTorch give.

    python scripts/make-vectors.py        (needs numpy, ml_dtypes and torch)

Operands are small whole numbers, so the sums are exact and most vectors allow no error at all.
"""

import json
import math
from pathlib import Path

import ml_dtypes
import numpy as np
import torch
import torch.nn.functional as F
from torch.nn.attention.bias import causal_lower_right

rng = np.random.default_rng(0)
vectors = []


def whole(*shape, dtype=np.float32, low=-4, high=5):
    return rng.integers(low, high, shape).astype(dtype)


def number(value):
    if not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, int):
        return value if abs(value) < 2**53 else str(value)
    return int(value) if value == int(value) and abs(value) < 2**53 else value


def tensor(array, *views):
    array = np.asarray(array)
    flat = np.ascontiguousarray(array).ravel()
    if array.dtype.kind == "c":
        flat = flat.view(flat.real.dtype)
    values = [int(x) for x in flat] if array.dtype.kind in "iub" else flat.astype(np.float64).tolist()
    described = {"dtype": array.dtype.name, "shape": list(array.shape), "data": [number(x) for x in values]}
    return {**described, "views": views} if views else described


def shortened(array):
    """With the fewest digits that round to the same float32."""
    return {**tensor(array), "data": [number(float(str(x))) for x in array.ravel()]}


def record(name, op, args, expected, ulp=0, **options):
    describe = lambda value: tensor(value) if isinstance(value, np.ndarray) else value
    vectors.append({
        "name": name,
        "op": op,
        "args": [describe(argument) for argument in args],
        "options": {key: describe(value) for key, value in options.items()},
        "expected": tensor(expected) if ulp == 0 else shortened(expected),
        "ulp": ulp,
    })


def pytorch(function, *arrays, **options):
    return function(*map(torch.from_numpy, arrays), **options).contiguous().numpy()


def matmuls():
    for a_shape, b_shape in [((2, 3, 4, 5), (3, 5, 2)), ((2, 1, 4, 5), (1, 3, 5, 2)), ((3,), (5, 3, 4)), ((2, 2, 3), (3,))]:
        a, b = whole(*a_shape), whole(*b_shape)
        record(f"matmul {list(a_shape)} x {list(b_shape)}", "matmul", [a, b], a @ b)

    a, b, bias, addend = whole(3, 4), whole(5, 4), whole(5), whole(3, 1)
    expected = np.maximum(2 * a @ b.T + bias - 0.5 * addend, 0)
    args = [a, tensor(b, ["transpose"])]
    record("matmul epilogue", "matmul", args, expected, bias=bias, addend=addend, alpha=2, beta=-0.5, activation="relu")

    for dtype in [np.int8, np.uint16, np.int32, np.int64, np.uint64]:
        limits = np.iinfo(dtype)
        a, b = (rng.integers(limits.min, limits.max, shape, dtype) for shape in [(2, 3), (3, 2)])
        record(f"matmul wraps in {limits.dtype}", "matmul", [a, b], a @ b)
    a, b = whole(3, 3) > 1, whole(3, 3) > 0
    record("matmul in bool", "matmul", [a, b], a @ b)
    a, b = ((whole(2, 3) + 1j * whole(2, 3)).astype(np.complex64) for _ in range(2))
    record("matmul by a conjugate transpose", "matmul", [a, tensor(b, ["conj"], ["transpose"])], a @ b.conj().T)

    for dtype in [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2]:
        high = 9 if np.dtype(dtype).itemsize == 1 else 99
        a, b = whole(3, 5, dtype=dtype, high=high), whole(5, 3, dtype=dtype, high=high)
        expected = (a.astype(np.float64) @ b.astype(np.float64)).astype(dtype)
        record(f"matmul rounds to {np.dtype(dtype).name}", "matmul", [a, b], expected)


def activations():
    # 512 units tell gelu from its approximation, and admit the exp of a shading language.
    x, one = np.array([[-0.75], [0.5], [1.25], [2.5], [7]], np.float32), np.ones((1, 1), np.float32)
    gelu_tanh = lambda t: F.gelu(t, approximate="tanh")
    named = dict(relu6=F.relu6, gelu=F.gelu, gelu_tanh=gelu_tanh, silu=F.silu, sigmoid=torch.sigmoid, tanh=torch.tanh)
    for name, function in named.items():
        record(name, "matmul", [x, one], pytorch(function, x.astype(np.float64)).astype(np.float32), 512, activation=name)
    record("leaky relu", "matmul", [x, one], pytorch(F.leaky_relu, x, negative_slope=0.25), activation={"leakyRelu": 0.25})


def convolutions():
    x, w, bias = whole(1, 4, 5, 5), whole(6, 2, 3, 3), whole(6)
    record("conv2d in groups", "conv2d", [x, w], pytorch(F.conv2d, x, w, bias, groups=2), groups=2, bias=bias)
    x, w = whole(2, 3, 9), whole(6, 1, 4)
    record("conv1d depthwise, same", "conv1d", [x, w], pytorch(F.conv1d, x, w, groups=3, padding="same"), groups=3, padding="same")
    x, w, options = whole(1, 2, 5, 6), whole(3, 2, 2, 3), dict(stride=[2, 1], padding=[1, 2], dilation=[1, 2])
    args, expected = [np.moveaxis(x, 1, -1), w], np.moveaxis(pytorch(F.conv2d, x, w, **options), 1, -1)
    record("conv2d channels-last", "conv2d", args, expected, layout="channels-last", **options)
    x, w = whole(1, 2, 3, 4, 4), whole(2, 2, 2, 2, 3)
    expected = pytorch(F.conv3d, np.pad(x, [(0, 0), (0, 0), (0, 1), (1, 0), (2, 1)]), w, stride=2)
    record("conv3d padded unevenly", "conv3d", [x, w], expected, stride=2, padding=[[0, 1], [1, 0], [2, 1]])

    x, w, bias = whole(1, 4, 2, 3), whole(4, 3, 2, 2), whole(6)
    options = dict(stride=[2, 1], padding=[1, 0], dilation=[1, 2], groups=2)
    expected = pytorch(F.conv_transpose2d, x, w, bias, output_padding=1, **options)
    record("convTranspose2d in groups", "convTranspose2d", [x, w], expected, bias=bias, outputPadding=1, **options)
    x, w = whole(1, 2, 2, 2, 2), whole(2, 1, 2, 1, 3)
    record("convTranspose3d", "convTranspose3d", [x, w], pytorch(F.conv_transpose3d, x, w, stride=2), stride=2)


def gradients():
    options = dict(stride=[2, 1], padding=[1, 0], dilation=[1, 2], groups=2)
    x, w = whole(2, 4, 4, 4), whole(6, 2, 3, 2)
    leaves = [torch.from_numpy(array).requires_grad_() for array in (x, w)]
    y = F.conv2d(*leaves, **options)
    dy = whole(*y.shape)
    dx, dw = (gradient.numpy() for gradient in torch.autograd.grad(y, leaves, torch.from_numpy(dy)))
    record("input gradient", "convInputGrad", [dy, w], dx, inputShape=x.shape, **options)
    record("weight gradient", "convWeightGrad", [x, dy], dw, weightShape=w.shape, **options)


def folds():
    x, options = whole(1, 2, 4, 5), dict(stride=[2, 1], padding=[1, 0], dilation=[1, 2])
    columns = pytorch(F.unfold, x, kernel_size=[3, 2], **options)
    record("im2col", "im2col", [x], columns, kernel=[3, 2], **options)
    columns = whole(*columns.shape)
    image = pytorch(F.fold, columns, output_size=[4, 5], kernel_size=[3, 2], **options)
    record("col2im", "col2im", [columns], image, size=[4, 5], kernel=[3, 2], **options)


def casts():
    x = np.array([0.1, -1.0625, 1.1875, 1.125, 1.375, 3.14159, 17.5, 100.3, 2**-10, 3 * 2**-10, 3e-5, 440], np.float32)
    for dtype in [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.int16]:
        name = np.dtype(dtype).name
        record(f"cast to {name}", "cast", [x], x.astype(dtype), dtype=name)


def rounded(function, *arrays, **options):
    """In float64, and then rounded once."""
    return pytorch(function, *(array.astype(np.float64) for array in arrays), **options).astype(np.float32)


def elementwise():
    a, b = whole(2, 3), whole(3, low=1)
    for name in ["sub", "mul", "div", "maximum", "minimum"]:
        record(name, name, [a, b], rounded(getattr(torch, name), a, b), 3 * (name == "div"))
    record("add a number", "add", [a], pytorch(lambda t: t + 2.5, a), b=2.5)
    half = whole(4, dtype=np.float16, low=100, high=999)
    record("mul keeps a number wide", "mul", [half], pytorch(lambda t: t * 1.0004, half), b=1.0004)
    wide = np.array([2**31 - 1, -(2**31), 65537], np.int32)
    record("mul wraps in int32", "mul", [wide, wide], pytorch(torch.mul, wide, wide))
    x = np.array([0.01, 0.3, 2.5, 7], np.float32)
    for name, ulp in dict(exp=32, log=8, sqrt=8).items():
        record(name, name, [x], rounded(getattr(torch, name), x), ulp)
    record("abs", "abs", [a], pytorch(torch.abs, a))
    x = np.array([[-4], [-1.5], [0.25], [2], [3.5]], np.float32)
    for name in ["hardswish", "hardsigmoid"]:
        expected = rounded(getattr(F, name), x)
        record(f"activate by {name}", "activate", [x], expected, 8, activation=name)
        record(name, "matmul", [x, np.ones((1, 1), np.float32)], expected, 8, activation=name)


def reductions():
    x = whole(2, 3, 4)
    record("sum", "sum", [x], pytorch(torch.sum, x, dim=[0, 2], keepdim=True), axis=[0, 2], keepDims=True)
    record("mean", "mean", [x], rounded(torch.mean, x, dim=1), 4, axis=1)
    record("max", "max", [x], pytorch(torch.amax, x, dim=-1), axis=-1)
    record("min", "min", [x], pytorch(torch.amin, x, dim=0), axis=0)
    record("argmax", "argmax", [x], pytorch(torch.argmax, x, dim=1).astype(np.int32), axis=1)
    x = whole(2, 9, low=0, high=3)
    order = pytorch(torch.argsort, x, descending=True, stable=True)
    record("topK", "topK", [x], order[:, :5].astype(np.int32), k=5)


def normalisations():
    x = whole(3, 4)
    x[1, 2] = -np.inf
    record("softmax", "softmax", [x], rounded(torch.softmax, x, dim=0), 64, axis=0)
    # The bias keeps the results from zero, where a unit in the last place is too strict a measure.
    x, weight, bias = whole(2, 5) / 256, whole(5, low=1, high=3), whole(5, low=6, high=9)
    expected = rounded(lambda t, w, b: F.layer_norm(t, [5], w, b), x, weight, bias)
    record("layerNorm", "layerNorm", [x], expected, 32, weight=weight, bias=bias)
    record("rmsNorm", "rmsNorm", [x], rounded(lambda t, w: F.rms_norm(t, [5], w, 1e-6), x, weight), 32, weight=weight)


def moves():
    table, indices = whole(4, 3), whole(2, 2, dtype=np.int32, low=0, high=4)
    record("gather", "gather", [table, indices], pytorch(F.embedding, indices, table))
    parts = [whole(2, extent, 2) for extent in (1, 3)]
    record("concat", "concat", parts, pytorch(lambda *all: torch.cat(all, 1), *parts), axis=1)


def pools():
    x, shared = whole(1, 1, 5, 6, low=-9, high=0), dict(stride=2, padding=1)
    expected = pytorch(F.max_pool2d, x, kernel_size=[2, 3], dilation=[2, 1], ceil_mode=True, **shared)
    record("maxPool2d", "maxPool2d", [x], expected, kernel=[2, 3], dilation=[2, 1], ceilMode=True, **shared)
    for counts in [True, False]:
        expected = rounded(F.avg_pool2d, x, kernel_size=[2, 3], ceil_mode=True, count_include_pad=counts, **shared)
        name = f"avgPool2d {'with' if counts else 'without'} its padding"
        record(name, "avgPool2d", [x], expected, 4, kernel=[2, 3], ceilMode=True, countPadding=counts, **shared)
    x = whole(1, 2, 7)
    record("avgPool1d", "avgPool1d", [x], rounded(F.avg_pool1d, x, kernel_size=3, ceil_mode=True), 4, kernel=3, ceilMode=True)
    x = whole(1, 2, 2, 3, 4)
    expected = np.moveaxis(pytorch(F.max_pool3d, x, kernel_size=2), 1, -1)
    record("maxPool3d channels-last", "maxPool3d", [np.moveaxis(x, 1, -1)], expected, kernel=2, layout="channels-last")


def attentions():
    q, k, v = whole(4, 2, 3) / 2, whole(2, 3, 3) / 2, whole(2, 3, 2, low=1)
    attend = lambda **options: rounded(F.scaled_dot_product_attention, q, k, v, enable_gqa=True, **options)
    record("attention, causal", "attention", [q, k, v], attend(attn_mask=causal_lower_right(2, 3)), 128, causal=True)
    mask = np.array([[True, False, True], [False, False, False]])
    record("attention, masked", "attention", [q, k, v], attend(attn_mask=torch.from_numpy(mask)), 128, mask=mask)
    mask = whole(4, 1, 3) / 2
    expected = attend(attn_mask=torch.from_numpy(mask).double(), scale=0.25)
    record("attention, biased", "attention", [q, k, v], expected, 128, mask=mask, scale=0.25)

    # PyTorch has no rope of its own, but turning a pair is a product of complex numbers.
    x, cos, sin = whole(2, 3, 5), whole(3, 2) / 4, whole(3, 2) / 4
    for interleaved, (first, second) in {False: ([0, 1], [2, 3]), True: ([0, 2], [1, 3])}.items():
        turned = pytorch(lambda a, b, c, s: torch.complex(a, b) * torch.complex(c, s), x[..., first], x[..., second], cos, sin)
        expected = x.copy()
        expected[..., first], expected[..., second] = turned.real, turned.imag
        record(f"rope{', interleaved' * interleaved}", "rope", [x, cos, sin], expected, interleaved=interleaved)


for make in [matmuls, activations, convolutions, gradients, folds, casts]:
    make()
first_revision = len(vectors)
for make in [elementwise, reductions, normalisations, moves, pools, attentions]:
    make()
for vector in vectors[first_revision:]:
    vector["revision"] = 2

lines = "".join(f"  {json.dumps(vector, separators=(',', ':'))},\n" for vector in vectors)
(Path(__file__).parent.parent / "src/fixtures/vectors.ts").write_text(
    f"// Expected values from NumPy {np.__version__} and PyTorch {torch.__version__}. scripts/make-vectors.py writes this file.\n"
    "import type { Vector } from '../vectors.js';\n\n"
    f"export const vectors: readonly Vector[] = [\n{lines}];\n"
)
