"""Writes src/fixtures/ggml-blocks.ts: blocks that ggml quantised, their values, and its products with them.

    python scripts/make-ggml-blocks.py DIR        (needs numpy and gguf; DIR holds libggml-base.so and libggml-cpu.so)

The values come from both ggml and gguf-py, which have to agree bit for bit.
"""

import base64
import ctypes
import json
import sys
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from importlib.metadata import version
from pathlib import Path

import gguf
import numpy as np

base = ctypes.CDLL(f"{sys.argv[1]}/libggml-base.so", ctypes.RTLD_GLOBAL)
cpu = ctypes.CDLL(f"{sys.argv[1]}/libggml-cpu.so")
rng = np.random.default_rng(0)


class InitParams(ctypes.Structure):
    _fields_ = [("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool)]


def call(name, *arguments, returns=c_void_p, library=base):
    function = getattr(library, name)
    function.restype = returns
    result = function(*[each.ctypes.data_as(c_void_p) if isinstance(each, np.ndarray) else each for each in arguments])
    return c_void_p(result) if returns is c_void_p else result


def type_of(format):
    return gguf.GGMLQuantizationType[format.upper()]


def quantize(format, values):
    blocks = np.zeros(gguf.quant_shape_to_byte_shape(values.shape, type_of(format)), np.uint8)
    call(f"quantize_row_{format}_ref", values, blocks, c_int64(values.size))
    return blocks


def dequantize(format, blocks):
    expected = gguf.dequantize(blocks, type_of(format))
    values = np.zeros_like(expected)
    call(f"dequantize_row_{format}", blocks, values, c_int64(values.size))
    assert values.tobytes() == expected.tobytes(), format
    return values


def multiply(format, blocks, x):
    context = call("ggml_init", InitParams(2**24, None, False))

    def tensor(type, array):
        made = call("ggml_new_tensor_2d", context, c_int(type), c_int64(x.shape[1]), c_int64(len(array)))
        ctypes.memmove(call("ggml_get_data", made), array.tobytes(), array.nbytes)
        return made

    product = call("ggml_mul_mat", context, tensor(type_of(format), blocks), tensor(type_of("f32"), x))
    graph = call("ggml_new_graph", context)
    call("ggml_build_forward_expand", graph, product)
    assert call("ggml_graph_compute_with_ctx", context, graph, c_int(1), returns=c_int, library=cpu) == 0
    return np.frombuffer(ctypes.string_at(call("ggml_get_data", product), 4 * len(x) * len(blocks)), np.float32)


def text(array):
    return base64.b64encode(array.tobytes()).decode()


# Every 32 codes have a 127 among them, so rounding x to 8 bits loses nothing.
codes = rng.integers(-127, 128, (1, 256), dtype=np.int8)
codes[:, ::32] = 127


def sample(format):
    shape = (2, 256 if format.endswith("K") else 64)
    spreads = np.repeat(rng.uniform(0.02, 1, (shape[0], shape[1] // 16)), 16, axis=1)
    blocks = quantize(format, (rng.standard_normal(shape) * spreads).astype(np.float32))
    product = multiply(format, blocks, codes[:, : shape[1]].astype(np.float32) / 128)
    return {"shape": shape, "blocks": text(blocks), "values": text(dequantize(format, blocks)), "product": product.tolist()}


def near_halves(steps):
    """A block whose values lie within an ulp of halfway between two codes, where a fused or inexact step shows."""
    extreme = np.float32(rng.uniform(0.5, 4) * rng.choice([-1, 1]))
    halves = ((rng.integers(-steps, steps, 32) + 0.5) * extreme / steps).astype(np.float32)
    block = (halves.view(np.int32) + rng.integers(-1, 2, 32, dtype=np.int32)).view(np.float32)
    block[rng.integers(32)] = extreme
    return block


ramp = np.arange(32) - 15.5
hard = np.array(
    [
        *[near_halves(steps) for steps in [8, 127] for _ in range(5)],
        np.r_[127, ramp[1:]],  # exact halves, for q8_0
        np.r_[-8, ramp[1:] % 15 - 7],  # and for q4_0
        np.r_[ramp[:-1], 15.5],  # the largest magnitude has both signs
        np.r_[15.5, ramp[:-1]],
        np.zeros(32),
        ramp * 1e-6,  # the scale is a subnormal float16
    ],
    np.float32,
).reshape(-1, 64)

formats = ["q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q2_K", "q3_K", "q4_K", "q5_K", "q6_K"]
samples = "".join(f"  {format}: {json.dumps(sample(format))},\n" for format in formats)
rounded = {format: text(quantize(format, hard)) for format in ["q8_0", "q4_0"]}
ggml_version = call("ggml_version", returns=c_char_p).decode()
(Path(__file__).parent.parent / "src/fixtures/ggml-blocks.ts").write_text(
    f"""// From ggml {ggml_version} and gguf-py {version("gguf")}, with bytes in base64. scripts/make-ggml-blocks.py writes this file.

/** int8. Each product is with as many of these as it needs, over 128. */
export const inputCodes = {json.dumps(text(codes))};

/** The values are float32. */
export const samples = {{
{samples}}};

/** Values in float32 that are hard to round, and the blocks of each format for them. */
export const rounding = {json.dumps({"shape": hard.shape, "values": text(hard), **rounded})};
"""
)
