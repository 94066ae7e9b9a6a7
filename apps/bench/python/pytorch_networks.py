"""The three networks in PyTorch, with batch norms folded. Each runs eagerly; frozen by TorchScript; and on the
prepacked operators with fused epilogues that torch.compile chooses, which needs no compiler here."""

from functools import partial

import torch
import torch.nn.functional as F

ACTIVATIONS = {None: lambda x: x, "relu": torch.relu_, "relu6": partial(F.relu6, inplace=True), "gelu": F.gelu}
FUSED = {
    None: ("none", [], ""),
    "relu": ("relu", [], ""),
    "relu6": ("hardtanh", [0.0, 6.0], ""),
    "gelu": ("gelu", [], "none"),
}


class Eager:
    """Makes layers. Each takes an input, and may take an addend, which comes before the activation."""

    def __init__(self, weights, layout=torch.contiguous_format):
        self.weights = weights
        self.layout = layout

    def conv_norm(self, conv, norm, activation=None, stride=1, groups=1):
        statistics = [self.weights[f"{norm}.{name}"] for name in ("weight", "bias", "running_mean", "running_var")]
        scale = statistics[0] / (statistics[3] + 1e-5).sqrt()
        weight = (self.weights[f"{conv}.weight"] * scale[:, None, None, None]).contiguous(memory_format=self.layout)
        window = ([weight.shape[2] // 2] * 2, [stride] * 2, [1, 1], groups)
        return self.convolution(weight, statistics[1] - statistics[2] * scale, window, activation)

    def linear(self, *modules, activation=None):
        joined = [torch.cat([self.weights[f"{module}.{name}"] for module in modules]) for name in ("weight", "bias")]
        return self.product(*joined, activation)

    def convolution(self, weight, bias, window, activation):
        padding, stride, dilation, groups = window
        return finished(lambda x: F.conv2d(x, weight, bias, stride, padding, dilation, groups), activation)

    def product(self, weight, bias, activation):
        return finished(lambda x: F.linear(x, weight, bias), activation)


def finished(layer, activation):
    activate = ACTIVATIONS[activation]
    return lambda x, addend=None: activate(layer(x) if addend is None else layer(x).add_(addend))


class Prepacked(Eager):
    """A weight is packed on the first call, for that input's shape."""

    def convolution(self, weight, bias, window, activation):
        fused, packed = torch.ops.mkldnn._convolution_pointwise, []

        def call(x, addend=None):
            if not packed:
                packed.append(torch.ops.mkldnn._reorder_convolution_weight(weight, *window, list(x.shape)))
            if addend is None:
                return fused.default(x, packed[0], bias, *window, *FUSED[activation])
            return fused.binary(x, addend, packed[0], bias, *window, "add", None, activation, [], None)

        return call

    def product(self, weight, bias, activation):
        fused, packed = torch.ops.mkldnn._linear_pointwise, []

        def call(x, addend=None):
            if not packed:
                packed.append(torch.ops.mkldnn._reorder_linear_weight(weight, x.numel() // x.shape[-1]))
            if addend is None:
                return fused.default(x, packed[0], bias, *FUSED[activation])
            return fused.binary(x, addend, packed[0], bias, "add")

        return call


def resnet(make):
    def block(name):
        stride = 2 if f"{name}.downsample.0.weight" in make.weights else 1
        first = make.conv_norm(f"{name}.conv1", f"{name}.bn1", "relu", stride)
        second = make.conv_norm(f"{name}.conv2", f"{name}.bn2", "relu")
        if stride == 1:
            return lambda x: second(first(x), x)
        shortcut = make.conv_norm(f"{name}.downsample.0", f"{name}.downsample.1", None, stride)
        return lambda x: second(first(x), shortcut(x))

    stem = [make.conv_norm("conv1", "bn1", "relu", 2), lambda x: F.max_pool2d(x, 3, 2, 1)]
    return classifier(make, stem + [block(f"layer{stage}.{at}") for stage in range(1, 5) for at in range(2)], "fc")


def mobilenet(make):
    def clipped(name, stride=1, groups=1):
        return make.conv_norm(f"{name}.0", f"{name}.1", "relu6", stride, groups)

    def block(index):
        modules = [f"features.{index}.conv.{at}" for at in range(3 if index == 1 else 4)]
        *expansion, depthwise, projection, norm = modules
        outputs, hidden = make.weights[f"{projection}.weight"].shape[:2]
        stride = 2 if index in (2, 4, 7, 14) else 1
        widen = clipped(*expansion) if expansion else lambda x: x
        filtered, project = clipped(depthwise, stride, hidden), make.conv_norm(projection, norm)
        return lambda x: project(filtered(widen(x)), x if stride == 1 and x.shape[1] == outputs else None)

    features = [clipped("features.0", 2), *map(block, range(1, 18)), clipped("features.18")]
    return classifier(make, features, "classifier.1")


def classifier(make, features, head):
    start = [lambda x: x.contiguous(memory_format=make.layout)]
    return start + features + [lambda x: F.adaptive_avg_pool2d(x, 1).flatten(1), make.linear(head)]


def minilm(make):
    tables = ("word", "position", "token_type")
    word, position, kind = [make.weights[f"embeddings.{name}_embeddings.weight"] for name in tables]
    position, width, heads = position + kind[0], word.shape[1], 12

    def norm(module):
        weight, bias = [make.weights[f"{module}.LayerNorm.{name}"] for name in ("weight", "bias")]
        return lambda x: F.layer_norm(x, [width], weight, bias, 1e-12)

    def layer(name):
        project = make.linear(*[f"{name}.attention.self.{role}" for role in ("query", "key", "value")])
        mix, narrow = make.linear(f"{name}.attention.output.dense"), make.linear(f"{name}.output.dense")
        widen = make.linear(f"{name}.intermediate.dense", activation="gelu")
        first_norm, second_norm = norm(f"{name}.attention.output"), norm(f"{name}.output")

        def call(x, mask):
            q, k, v = project(x).unflatten(2, (3, heads, -1)).permute(2, 0, 3, 1, 4).unbind()
            x = first_norm(mix(F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2), x))
            return second_norm(narrow(widen(x), x))

        return call

    embedding_norm, layers = norm("embeddings"), [layer(f"encoder.layer.{index}") for index in range(6)]

    def encode(ids):
        mask = (ids != 0).unsqueeze(1)
        x = embedding_norm(F.embedding(ids, word) + position[: ids.shape[1]])
        for call in layers:
            x = call(x, mask.unsqueeze(1))
        return F.normalize((mask.float() @ x).squeeze(1))

    return [encode]


class Sequence(torch.nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers = layers

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


NETWORKS = {"ResNet-18": resnet, "MobileNetV2": mobilenet, "MiniLM-L6": minilm}


def network(case):
    def built(maker, layout=torch.contiguous_format):
        return Sequence(NETWORKS[case.model](maker(vars(case), layout))).eval()

    def frozen():
        module = torch.jit.optimize_for_inference(torch.jit.trace(built(Eager), case.input))
        for _ in range(2):  # It profiles its first runs, and then optimises.
            module(case.input)
        return partial(module, case.input)

    yield "eager", lambda: partial(built(Eager).forward, case.input)
    if case.input.ndim == 4:
        yield "eager, channels-last", lambda: partial(built(Eager, torch.channels_last).forward, case.input)
    yield "frozen", frozen
    if case.input.is_cpu and torch.backends.mkldnn.is_available():
        yield "oneDNN, prepacked and fused", lambda: partial(built(Prepacked, torch.channels_last).forward, case.input)
