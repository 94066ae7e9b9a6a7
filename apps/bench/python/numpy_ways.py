"""The ways in which NumPy can do each workload. It has no convolution."""

import itertools
import math
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

DTYPES = set(np.sctypeDict) - {"bfloat16"}
CACHE_LINE = 64


def describe(threads):
    try:
        from threadpoolctl import threadpool_info
    except ImportError:
        return np.__version__
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    names = [f"{pool['internal_api']} {pool['version']}, threads {pool['num_threads']}" for pool in pools]
    return ", ".join([np.__version__, *names])


def empty(shape, dtype):
    """NumPy itself aligns to only 16 bytes, which splits vector loads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned(array):
    copy = empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def load(path, shape, dtype):
    array = empty(shape, dtype)
    with open(path, "rb") as file:
        file.readinto(array.reshape(-1).view(np.uint8))
    return array


def save(result, path):
    result.tofile(path)


def product(a, b, case):
    out = empty(case.outShape, case.outDType)
    if case.outDType != case.dtype:
        return partial(np.matmul, a, b, out, dtype=case.outDType)
    return partial(np.matmul, a, b, out)


def matmul(case):
    a = case.input.swapaxes(-1, -2) if "a" in case.transposed else case.input
    b = case.weight.swapaxes(-1, -2) if "b" in case.transposed else case.weight
    yield "matmul", lambda: product(a, b, case)
    if a.ndim == 2 and case.outDType == case.dtype:
        yield "dot", lambda: partial(a.dot, b, empty(case.outShape, case.dtype))


def linear(case):
    if case.activation:
        return

    def with_bias(weight):
        multiply, bias = product(case.input, weight, case), case.bias
        if bias is None:
            return multiply

        def call():
            out = multiply()
            return np.add(out, bias, out)

        return call

    yield "matmul", lambda: with_bias(case.weight.T)
    # Without BLAS, NumPy walks along k, where the weight is contiguous already.
    if case.dtype in ("float32", "float64", "complex64", "complex128"):
        yield "matmul, weight stored [k, n]", lambda: with_bias(aligned(case.weight.T))


def padded_image(case):
    """A zeroed image with its padding, and the view of it without."""
    sizes = case.image[2:]
    padded = empty(case.image[:2] + [size + 2 * pad for size, pad in zip(sizes, case.padding)], case.dtype)
    padded.fill(0)
    return padded, padded[(..., *(slice(pad, pad + size) for size, pad in zip(sizes, case.padding)))]


def windows_of(padded, case):
    """A view of shape [batch, channels, *kernel, *windows]."""
    rank = len(case.kernel)
    spans = [dilation * (taps - 1) + 1 for dilation, taps in zip(case.dilation, case.kernel)]
    view = sliding_window_view(padded, spans, range(2, 2 + rank), writeable=True)
    view = view[(..., *(slice(None, None, step) for step in case.stride + case.dilation))]
    return view.transpose(0, 1, *range(2 + rank, 2 + 2 * rank), *range(2, 2 + rank))


def im2col(case):
    def make():
        padded, image = padded_image(case)
        windows = windows_of(padded, case)
        out = empty(windows.shape, case.dtype)

        def call():
            np.copyto(image, case.input)
            np.copyto(out, windows)
            return out

        return call

    yield "sliding_window_view", make


def col2im(case):
    def make():
        padded, image = padded_image(case)
        windows = windows_of(padded, case)
        columns = case.input.reshape(windows.shape)
        taps = [(slice(None), slice(None), *tap) for tap in itertools.product(*map(range, case.kernel))]
        pairs = [(windows[tap], columns[tap]) for tap in taps]
        out = empty(case.image, case.dtype)

        def call():
            padded.fill(0)
            for cells, values in pairs:
                np.add(cells, values, cells)
            np.copyto(out, image)
            return out

        return call

    yield "one add per tap", make


def permute(case):
    def copy(out):
        np.copyto(out, case.input.transpose(case.axes))
        return out

    yield "copyto", lambda: partial(copy, empty(case.outShape, case.dtype))


def add(case):
    yield "add", lambda: partial(np.add, case.input, case.other, empty(case.outShape, case.dtype))


OPERATIONS = {"matmul": matmul, "linear": linear, "im2col": im2col, "col2im": col2im, "permute": permute, "add": add}
