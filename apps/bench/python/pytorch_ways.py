"""The ways in which PyTorch can do each workload: its eager functions, and the prepacked MKL and oneDNN operators
that torch.compile puts in their place for a frozen model."""

import re
from functools import partial

import torch
import torch.nn.functional as F

from pytorch_networks import FUSED, network

DTYPES = {name for name, value in vars(torch).items() if isinstance(value, torch.dtype)}
ONEDNN_DTYPES = ("float32", "float16", "bfloat16") if torch.backends.mkldnn.is_available() else ()
CHANNELS_LAST = {2: torch.channels_last, 3: torch.channels_last_3d}

inference = torch.inference_mode()
inference.__enter__()


def describe(threads):
    torch.set_num_threads(threads)
    config = torch.__config__.show()
    patterns = {"MKL": r"Math Kernel Library Version ([\d.]+)", "oneDNN": r"(?:MKL-DNN|oneDNN) v([\d.]+)"}
    libraries = [f"{name} {found[1]}" for name, pattern in patterns.items() if (found := re.search(pattern, config))]
    return ", ".join([torch.__version__, *libraries, f"threads {torch.get_num_threads()}"])


def load(path, shape, dtype):
    tensor = torch.empty(shape, dtype=getattr(torch, dtype))
    with open(path, "rb") as file:
        file.readinto(tensor.view(torch.uint8).numpy())
    return tensor


def save(result, path):
    if not result.is_contiguous():
        raise ValueError("the result is not row-major")
    result.reshape(-1).view(torch.uint8).numpy().tofile(path)


def output(case):
    operand = case.weight if case.input is None else case.input
    return operand.new_empty(case.outShape, dtype=getattr(torch, case.outDType))


def multiplier(case):
    """The function that multiplies without a bias, if there is one for these dtypes."""
    if case.outDType == case.dtype:
        return torch.mm if case.input.ndim == 2 else torch.bmm
    return torch._int_mm if (case.dtype, case.outDType) == ("int8", "int32") else None


def matmul(case):
    a = case.input.mT if "a" in case.transposed else case.input
    b = case.weight.mT if "b" in case.transposed else case.weight
    if multiply := multiplier(case):
        yield multiply.__name__, lambda: partial(multiply, a, b, out=output(case))


def linear(case):
    def activated(make):
        call = make()
        return lambda: torch.ops.aten.gelu_(call())

    for name, make in linear_ways(case):
        yield name, partial(activated, make) if case.activation and "oneDNN" not in name else make


def linear_ways(case):
    """Only oneDNN's has the activation in it."""
    x, weight, bias = case.input, case.weight, case.bias
    multiply = multiplier(case)
    if not multiply:
        return
    name = multiply.__name__ if bias is None else "addmm"
    call = partial(multiply, x) if bias is None else partial(torch.addmm, bias, x)
    yield name, lambda: partial(call, weight.t(), out=output(case))
    # The narrow dtypes have fast kernels only for a weight that is contiguous along k.
    if weight.element_size() >= 4:
        yield f"{name}, weight stored [k, n]", lambda: partial(call, weight.t().contiguous(), out=output(case))
    if case.m == 1 and bias is not None:
        yield "addmv", lambda: partial(torch.addmv, bias, weight, x[0], out=output(case)[0])

    if not x.is_cpu:
        return

    def mkl():
        packed = torch.ops.mkl._mkl_reorder_linear_weight(weight, case.m)
        return partial(torch.ops.mkl._mkl_linear.default, x, packed, weight, bias, case.m)

    def onednn():
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, case.m)
        return partial(torch.ops.mkldnn._linear_pointwise.default, x, packed, bias, *FUSED[case.activation])

    if case.dtype == "float32" and torch.backends.mkl.is_available():
        yield "MKL, prepacked", mkl
    if case.dtype in ONEDNN_DTYPES:
        yield "oneDNN, prepacked", onednn


def as_2d(case):
    """Channels-last and the prepacked operators need two spatial axes, so a 1-D case gets a height of 1."""
    x = case.input.movedim(-1, 1) if case.layout else case.input
    if len(case.kernel) > 1:
        return x, case.weight, case.stride, case.padding, case.dilation
    return x.unsqueeze(2), case.weight.unsqueeze(2), [1, *case.stride], [0, *case.padding], [1, *case.dilation]


def convolution(case):
    if case.outDType != case.dtype:
        return
    transposed, bias, groups = case.op == "convTranspose", case.bias, case.groups
    x, weight, stride, padding, dilation = as_2d(case)
    no_padding = [0] * len(stride)
    layout = CHANNELS_LAST[len(stride)]
    onednn = torch.ops.mkldnn

    def eager(x, weight):
        return torch.convolution(x, weight, bias, stride, padding, dilation, transposed, no_padding, groups)

    def in_layout(result):
        return (result.movedim(1, -1) if case.layout else result).contiguous()

    def channels_last():
        stored = weight.contiguous(memory_format=layout)
        return lambda: in_layout(eager(x.contiguous(memory_format=layout), stored))

    def prepacked():
        if transposed:
            window = (padding, no_padding, stride, dilation, groups)
            pack, run = onednn._reorder_convolution_transpose_weight, onednn._convolution_transpose_pointwise.default
        else:
            window = (padding, stride, dilation, groups)
            pack, run = onednn._reorder_convolution_weight, onednn._convolution_pointwise.default
        packed = pack(weight, *window, list(x.shape))
        return lambda: in_layout(run(x, packed, bias, *window, *FUSED[None]))

    def blocked():
        window = (padding, stride, dilation, groups)
        reorder = getattr(torch._C._nn, f"mkldnn_reorder_conv{len(stride)}d_weight")
        packed, blocked_bias = reorder(weight.to_mkldnn(), *window), bias.to_mkldnn()
        return lambda: torch.mkldnn_convolution(x.to_mkldnn(), packed, blocked_bias, *window).to_dense()

    if not case.layout:
        yield "eager", lambda: partial(eager, x, weight)
    yield "channels-last inside", channels_last
    if case.dtype in ONEDNN_DTYPES and x.is_cpu:
        yield "oneDNN, prepacked", prepacked
        if not transposed and not case.layout:
            yield "oneDNN, blocked inside", blocked


def gradient(case):
    if case.outDType != case.dtype:
        return
    wanted, grad, rank = int(case.op == "convWeightGrad"), case.outputGrad, len(case.kernel)
    # Of the operand whose gradient is wanted, only the shape is read.
    x, weight = (case.input, output(case)) if wanted else (output(case), case.weight)
    window = (case.stride, case.padding, case.dilation, False, [0] * rank, case.groups)

    def backward(*operands):
        return torch.ops.aten.convolution_backward(*operands, None, *window, [not wanted, bool(wanted), False])[wanted]

    def channels_last():
        last = partial(torch.Tensor.contiguous, memory_format=CHANNELS_LAST[rank])
        image, filters = (x, last(weight)) if wanted else (last(x), weight)
        return lambda: backward(last(grad), last(image), last(filters)).contiguous()

    yield "eager", lambda: partial(backward, grad, x, weight)
    if rank > 1:
        yield "channels-last inside", channels_last


def permute(case):
    yield "copy_", lambda: partial(output(case).copy_, case.input.permute(case.axes))


def cast(case):
    yield "copy_", lambda: partial(output(case).copy_, case.input)


def add(case):
    yield "add", lambda: partial(torch.add, case.input, case.other, out=output(case))


def window_2d(case):
    """PyTorch folds over exactly two axes."""
    missing = 2 - len(case.kernel)
    ones = [1] * missing
    window = (ones + case.kernel, ones + case.dilation, [0] * missing + case.padding, ones + case.stride)
    return case.image[:2] + ones + case.image[2:], window


def im2col(case):
    if len(case.kernel) > 2:
        return
    image, window = window_2d(case)
    yield "im2col", lambda: partial(torch.ops.aten.im2col.out, case.input.view(image), *window, out=output(case))

    def strided():
        pads = [pad for pad in reversed(case.padding) for _ in range(2)]
        rank, out = len(case.kernel), output(case)

        def call():
            view = F.pad(case.input, pads)
            for axis, (taps, stride, dilation) in enumerate(zip(case.kernel, case.stride, case.dilation)):
                view = view.unfold(2 + axis, dilation * (taps - 1) + 1, stride)[..., ::dilation]
            view = view.movedim(tuple(range(-rank, 0)), tuple(range(2, 2 + rank)))
            return out.view(view.shape).copy_(view)

        return call

    yield "Tensor.unfold and copy", strided


def col2im(case):
    if len(case.kernel) > 2:
        return
    image, window = window_2d(case)
    fold = partial(torch.ops.aten.col2im.out, case.input, image[2:], *window)
    yield "col2im", lambda: partial(fold, out=output(case).view(image))


def attention(case):
    q, k, v = case.q, case.k, case.v
    fused = F.scaled_dot_product_attention
    grouped = case.heads != case.kvHeads
    if case.causal and case.queries > 1:
        # is_causal aligns the starts, which is the same only for as many queries as keys.
        seen = torch.ones(case.queries, case.keys, dtype=torch.bool, device=q.device).tril(case.keys - case.queries)
        mask = {"is_causal": True} if case.queries == case.keys else {"attn_mask": seen}
        yield "fused", lambda: partial(fused, q, k, v, enable_gqa=grouped, **mask)
        return

    # Where every query sees every key, the heads that share their keys can pass for one head with more queries.
    stacked = q.view(1, case.kvHeads, -1, case.width)

    def products():
        scores, out = q.new_empty(*stacked.shape[1:3], case.keys), torch.empty_like(stacked[0])
        queries, keys, values = stacked[0], k[0].mT, v[0]

        def call():
            scores.baddbmm_(queries, keys, beta=0, alpha=case.width**-0.5)
            return torch.bmm(torch.softmax(scores, -1, out=scores), values, out=out)

        return call

    yield "fused", lambda: partial(fused, q, k, v, enable_gqa=grouped)
    if grouped:
        yield "fused, heads stacked", lambda: partial(fused, stacked, k, v)
    yield "bmm and softmax", products


def softmax(case):
    yield "softmax", lambda: partial(torch.softmax, case.input, -1, out=output(case))


def layer_norm(case):
    yield "layer_norm", lambda: partial(torch.layer_norm, case.input, case.weight.shape, case.weight, case.bias)


def max_pool(case):
    x, rank = case.input, len(case.kernel)
    window = (case.kernel, case.stride, case.padding, case.dilation)
    pool = getattr(torch, f"max_pool{rank}d")
    yield "eager", lambda: partial(pool, x, *window)
    if rank == 1:
        return
    layout = CHANNELS_LAST[rank]
    yield "channels-last inside", lambda: lambda: pool(x.contiguous(memory_format=layout), *window).contiguous()
    if case.dtype in ONEDNN_DTYPES and x.is_cpu:
        yield "oneDNN", lambda: lambda: pool(x.to_mkldnn(), *window).to_dense()


OPERATIONS = {
    "matmul": matmul,
    "linear": linear,
    "conv": convolution,
    "convTranspose": convolution,
    "convInputGrad": gradient,
    "convWeightGrad": gradient,
    "im2col": im2col,
    "col2im": col2im,
    "permute": permute,
    "cast": cast,
    "add": add,
    "attention": attention,
    "softmax": softmax,
    "layerNorm": layer_norm,
    "maxPool": max_pool,
    "network": network,
}
