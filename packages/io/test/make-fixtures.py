"""Saves fixtures/, each file by the library that its users save it with.

Last run with NumPy 2.5.4, safetensors 0.8.0, gguf 0.17.1 and ml_dtypes 0.5.4.
"""

import io
import json
import zipfile
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

FOLDER = Path(__file__).parent / "fixtures"
Type = gguf.GGMLQuantizationType
random = np.random.default_rng(0)

# Every format holds these three.
model = {
    "weight": np.arange(6, dtype="f4").reshape(2, 3) / 2,
    "层/bias": np.array([-1.5, 448], dtype="f2"),
    "__proto__": np.array([7, -8, 9], dtype="i4"),
}


class Pipe(io.RawIOBase):
    """Where it cannot seek, zipfile puts the sizes after each member."""

    def __init__(self, file):
        self.write = file.write


np.save(FOLDER / "weight.npy", model["weight"])
np.savez(FOLDER / "stored.npz", **model)
np.savez_compressed(FOLDER / "deflated.npz", **model)
with open(FOLDER / "piped.npz", "wb") as file:
    with zipfile.ZipFile(Pipe(file), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"a comment"
        archive.writestr("__MACOSX/._weight.npy", "a resource fork")
        archive.writestr("notes.txt", "no array")
        for name, array in model.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
np.savez(FOLDER / "nothing.npz")
np.savez_compressed(
    FOLDER / "oddities.npz",
    np.asfortranarray(model["weight"].astype(">f8")),
    scalar=np.int8(5),
    empty=np.zeros((0, 3), "f4"),
    labels=np.array(["cat", "dog"]),
)
zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 0  # As if the archive were beyond 4 GiB.
np.savez_compressed(FOLDER / "zip64.npz", **model)

save_file(model, FOLDER / "model.safetensors", {"format": "np"})
shards = {name: f"model-0000{1 + index % 2}-of-00002.safetensors" for index, name in enumerate(model)}
for shard in set(shards.values()):
    save_file({name: model[name] for name in model if shards[name] == shard}, FOLDER / shard)
index = {"metadata": {"total_size": 40}, "weight_map": shards}
(FOLDER / "model.safetensors.index.json").write_text(json.dumps(index, indent=2) + "\n")


def save_gguf(name, tensors, describe=lambda writer: None, **options):
    writer = gguf.GGUFWriter(FOLDER / name, "test", **options)
    describe(writer)
    for key, value in tensors.items():
        array, kind = value if isinstance(value, tuple) else (value, None)
        writer.add_tensor(key, array.copy(), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def every_value(writer):
    for kind, value in [("uint8", 255), ("int8", -128), ("uint16", 65535), ("int16", -2), ("uint32", 2**32 - 1),
                        ("int32", -3), ("float32", 0.5), ("float64", 0.1), ("bool", True), ("uint64", 2**53 - 1),
                        ("int64", -(2**53)), ("string", "\ufeff层")]:
        getattr(writer, f"add_{kind}")(kind, value)
    writer.add_array("__proto__", ["a", "", "\ufeff"])
    writer.add_array("nested", [[1, 2], [3]])


def blocks(kind, *shape):
    """Random blocks. No byte is above 63, so that every float16 in them is finite."""
    return random.integers(0, 64, gguf.quant_shape_to_byte_shape(shape, kind), dtype="u1"), kind


save_gguf("model.gguf", model, every_value)
save_gguf("big-endian.gguf", {**model, "q": blocks(Type.Q8_0, 1, 32)}, every_value, endianess=gguf.GGUFEndian.BIG)
save_gguf("aligned.gguf", model, lambda writer: writer.add_custom_alignment(24))
save_gguf("split.gguf", model, split_max_tensors=2, small_first_shard=True)

plain = {np.dtype(kind).name: np.array([[1, -2, 3]], kind) for kind in ["f8", "f4", "f2", "i1", "i2", "i4", "i8"]}
plain["bfloat16"] = (plain["float32"].astype(ml_dtypes.bfloat16).view("u1"), Type.BF16)
formats = ["q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q2_K", "q3_K", "q4_K", "q5_K", "q6_K"]
quantized = {name: blocks(Type[name.upper()], 2, 256 if "K" in name else 64) for name in formats}
quantized |= {"row": blocks(Type.Q8_0, 32), "experts": blocks(Type.Q4_0, 2, 3, 32)}
save_gguf("types.gguf", {**plain, **quantized, "foreign": blocks(Type.IQ4_NL, 1, 32)})
np.savez_compressed(FOLDER / "dequantized.npz", **{name: gguf.dequantize(*value) for name, value in quantized.items()})
