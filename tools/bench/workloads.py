"""Records the PyTorch workloads that docs/adaptive.md measures, with random weights and inputs.

Usage: workloads.py FOLDER. Those under FOLDER/held-out had no part in the design of `adaptive`.
"""

import pathlib
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torchvision
import vkpool_torch
from torch import nn

# A workload gives its model, and then pauses before each step.
Workload = Iterator[Any]


def infer_images(model: Any, steps: int, shape: Callable[[], tuple[int, ...]]) -> Workload:
    yield model.eval()
    with torch.no_grad():
        for _ in range(steps):
            yield None
            model(torch.randn(shape()))


def train(model: Any, optimizer: Any, steps: int, loss: Callable[[], Any]) -> Workload:
    yield model
    stepper = optimizer(model.parameters(), lr=1e-3)
    for _ in range(steps):
        yield None
        stepper.zero_grad(set_to_none=True)
        loss().backward()
        stepper.step()


def train_images(model: Any, optimizer: Any, steps: int, batch: int, side: int) -> Workload:
    return train(model, optimizer, steps, lambda: model(torch.randn(batch, 3, side, side)).mean())


def any_image(least: int, most: int) -> tuple[int, ...]:
    return 1, 3, 32 * random.randint(least, most), 32 * random.randint(least, most)


def tokens(words: int, longest: int, most_rows: int) -> Any:
    length = min(longest, 4 + int(random.lognormvariate(0, 0.7) * longest / 4))
    return torch.randint(words, (length, random.randint(1, most_rows)))


def lstm_train() -> Workload:
    parts = nn.ModuleList([nn.Embedding(8000, 256), nn.LSTM(256, 384, 2), nn.Linear(384, 8000)])
    return train(parts, torch.optim.Adam, 6, lambda: parts[2](
        parts[1](parts[0](tokens(8000, 60, 16)))[0]).log_softmax(-1).mean())


def encoder_train() -> Workload:
    layers = nn.TransformerEncoder(nn.TransformerEncoderLayer(256, 8, 1024), 4)
    model = nn.Sequential(nn.Embedding(6000, 256), layers, nn.Linear(256, 6000))
    return train(model, torch.optim.AdamW, 12,
                 lambda: model(tokens(6000, 160, 8)).log_softmax(-1).mean())


def decode(width: int, depth: int, beams: bool) -> Workload:
    """A decoder whose cache grows by concatenation, and with `beams` is reordered at each token."""
    layers = nn.ModuleList(nn.ModuleList([nn.Linear(width, 3 * width), nn.Linear(width, 4 * width),
                                          nn.Linear(4 * width, width)]) for _ in range(depth))
    head = nn.Linear(width, 16000)
    yield nn.ModuleList([layers, head])
    with torch.no_grad():
        for _ in range(4):
            rows = random.randint(2, 8)
            cache = [[torch.empty(rows, 0, width)] * 2 for _ in layers]
            for length in [random.randint(40, 400)] + [1] * 25:
                yield None
                state = torch.randn(rows, length, width)
                for (project, up, down), kept in zip(layers, cache):
                    query, *fresh = project(nn.functional.layer_norm(state, [width])).chunk(3, -1)
                    kept[:] = [torch.cat(pair, 1) for pair in zip(kept, fresh)]
                    state = state + (query @ kept[0].transpose(1, 2)).softmax(-1) @ kept[1]
                    state = state + down(up(state).relu())
                head(state[:, -1]).softmax(-1)
                if beams:
                    cache = [[part[torch.randperm(rows)] for part in kept] for kept in cache]


def experts_train() -> Workload:
    experts = nn.ModuleList(nn.Sequential(nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 256))
                            for _ in range(18))

    def loss() -> Any:
        state = torch.randn(2048, 256)
        for first in range(0, 18, 6):
            routes = torch.multinomial(torch.rand(6) + 0.1, 2048, replacement=True)
            for expert in range(6):
                rows = (routes == expert).nonzero()[:, 0]
                state = state.index_add(0, rows, experts[first + expert](state[rows]))
        return state.mean()
    return train(experts, torch.optim.Adam, 8, loss)


def graph_train() -> Workload:
    layers = nn.ModuleList(nn.Linear(128, 128) for _ in range(6))

    def loss() -> Any:
        nodes = random.randint(500, 6000)
        edges = torch.randint(nodes, (2, nodes * random.randint(2, 8)))
        state = torch.randn(nodes, 128)
        for layer in layers:
            state = layer(state.index_add(0, edges[1], state[edges[0]])).relu()
        return state.mean()
    return train(layers, torch.optim.Adam, 25, loss)


MODELS = torchvision.models
WORKLOADS: dict[str, Callable[[], Workload]] = {
    "tuning/mobilenet-sizes": lambda: infer_images(MODELS.mobilenet_v3_large(), 25,
                                                   lambda: any_image(5, 20)),
    "tuning/densenet-train": lambda: train_images(MODELS.densenet121(), torch.optim.SGD, 4, 2, 96),
    "tuning/swin-infer": lambda: infer_images(MODELS.swin_t(), 6, lambda: (2, 3, 224, 224)),
    "tuning/encoder-train": encoder_train,
    "tuning/decode": lambda: decode(384, 6, beams=False),
    "tuning/graph-train": graph_train,
    "held-out/resnet50-train": lambda: train_images(MODELS.resnet50(), torch.optim.Adam, 4, 4, 128),
    "held-out/convnext-sizes": lambda: infer_images(MODELS.convnext_tiny(), 16,
                                                    lambda: any_image(4, 14)),
    "held-out/efficientnet-batches": lambda: infer_images(
        MODELS.efficientnet_b0(), 16, lambda: (random.randint(1, 6), 3, 192, 192)),
    "held-out/lstm-train": lstm_train,
    "held-out/beam-search": lambda: decode(256, 8, beams=True),
    "held-out/experts-train": experts_train,
}


def main() -> None:
    torch.set_num_threads(1)
    for name, make in WORKLOADS.items():
        random.seed(1)
        torch.manual_seed(1)
        path = pathlib.Path(sys.argv[1], name + ".json")
        path.parent.mkdir(parents=True, exist_ok=True)
        workload = make()
        model = next(workload)
        with vkpool_torch.Recorder(path) as recorder:
            recorder.add_module(model)
            for _ in workload:
                recorder.mark("step")


if __name__ == "__main__":
    main()
