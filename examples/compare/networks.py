"""The PyTorch half of networks.mjs: loads each state dict strictly, and prints the networks' outputs as JSON."""

import json
import sys

import torch
import torch.nn.functional as F
import torchvision
import transformers
from safetensors.torch import load_file


def loaded(model, weights):
    model.load_state_dict(weights, strict=True)
    return model.double().eval()


def classifier(create):
    return lambda weights, pictures: loaded(create(), weights)(pictures.double())


def minilm(weights, ids):
    """With padding, so that the mask counts. The modules after BERT are those of sentence-transformers."""
    sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6, "num_attention_heads": 12}
    config = transformers.BertConfig(vocab_size=len(weights["embeddings.word_embeddings.weight"]), **sizes)
    bert = loaded(transformers.BertModel(config, add_pooling_layer=False), weights)
    padded = F.pad(ids.long(), (0, 9))
    mask = padded != 0
    tokens = bert(input_ids=padded, attention_mask=mask).last_hidden_state
    return F.normalize((tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))


NETWORKS = {
    "ResNet-18": classifier(torchvision.models.resnet18),
    "MobileNetV2": classifier(torchvision.models.mobilenet_v2),
    "MiniLM-L6": minilm,
}

outputs = {}
for name, network in NETWORKS.items():
    weights = load_file(f"{sys.argv[1]}/{name}.safetensors")
    given = weights.pop("input")
    with torch.no_grad():
        outputs[name] = [float(f"{value:.7g}") for value in network(weights, given)[0].tolist()]
versions = f"torchvision {torchvision.__version__} and transformers {transformers.__version__}"
print(json.dumps({"versions": versions, "outputs": outputs}))
