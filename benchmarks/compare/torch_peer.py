"""Builds a workload in PyTorch. Run as `torch_peer.py train|compile|predict NAME FOLDER`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import catalog
import numpy as np
import torch
from measure import Files, publish, seconds, thread_choices
from torch import nn


class Wired(nn.Module):
    """Calls `wiring(x, *parts)`."""

    def __init__(self, wiring: Callable[..., Any], *parts: nn.Module) -> None:
        super().__init__()
        self.wiring = wiring
        self.parts = nn.ModuleList(parts)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.wiring(x, *self.parts)


def module_for(block: catalog.Block, x: torch.Tensor) -> nn.Module:
    width = x.shape[1] if x.ndim == 4 else x.shape[-1]
    match block:
        case catalog.Dense(units):
            return nn.Linear(width, units)
        case catalog.Conv(filters, size, stride, padded, bias):
            padding, groups = size // 2 if padded else 0, 1 if filters else width
            return nn.Conv2d(width, filters or width, size, stride, padding, 1, groups, bias)
        case catalog.Dropout(rate):
            return nn.Dropout(rate)
        case catalog.Embedding(size):
            return nn.Embedding(catalog.TOKENS, size)
        case catalog.Recurrent(cell, units):
            recurrent = getattr(nn, cell)(width, units, batch_first=True)
            return Wired(lambda x, layer: layer(x)[0][:, -1], recurrent)
        case catalog.SelfAttention(heads):
            attention = nn.MultiheadAttention(width, heads, batch_first=True)
            return Wired(lambda x, layer: layer(x, x, x, need_weights=False)[0], attention)
        case catalog.Join(how, first, second):
            merge = torch.add if how == "add" else torch.mul
            return Wired(lambda x, a, b: merge(a(x), b(x)), chain(first, x), chain(second, x))
        case "batch_norm":
            return nn.BatchNorm2d(width)
        case "layer_norm":
            return nn.LayerNorm(width)
        case "max_pool":
            return nn.MaxPool2d(2)
        case "global_mean" if x.ndim == 4:
            return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        case "global_mean":
            return Wired(lambda x: x.mean(1))
        case "flatten":
            return nn.Flatten()
        case "relu":
            return nn.ReLU(inplace=True)
        case "relu6":
            return nn.ReLU6(inplace=True)
        case "gelu":
            return nn.GELU()
        case _:
            return nn.Sigmoid()


def chain(blocks: catalog.Blocks, x: torch.Tensor) -> nn.Module:
    """The blocks one after another, sized by running the example `x` through them."""
    modules = nn.Sequential()
    for block in blocks:
        x = modules.append(module_for(block, x))[-1](x)
    return modules


def batch_of(samples: torch.Tensor) -> torch.Tensor:
    """Images in PyTorch's order of axes, with the channels still last in memory."""
    return samples.movedim(3, 1) if samples.ndim == 4 else samples


def build(workload: catalog.Workload, samples: torch.Tensor) -> nn.Module:
    with torch.no_grad():
        model = chain((*workload.body, catalog.Dense(workload.classes)), batch_of(samples[:2]))
    return model.to(memory_format=torch.channels_last)


def train(workload: catalog.Workload, files: Files, compiled: bool = False) -> None:
    data = np.load(files.epoch)
    x, y = torch.as_tensor(data["x0"]), torch.as_tensor(data["y0"], dtype=torch.int64)
    model = build(workload, x)
    forward = torch.compile(model) if compiled else model
    optimizer = (
        torch.optim.SGD(model.parameters(), 0.05, workload.momentum, fused=True)
        if workload.momentum
        else torch.optim.Adam(model.parameters(), fused=True)
    )

    def epoch() -> None:
        for picked in torch.randperm(len(x)).view(workload.steps, -1):
            nn.functional.cross_entropy(forward(batch_of(x[picked])), y[picked]).backward()
            optimizer.step()
            optimizer.zero_grad()

    name = "torch.compile" if compiled else "PyTorch"
    publish(name, torch.__version__, "train", seconds(epoch) / workload.steps)


def predict(workload: catalog.Workload, files: Files) -> None:
    import onnxruntime

    x = torch.as_tensor(np.load(files.epoch)["x0"])
    model, row = build(workload, x).eval(), batch_of(x[:1])
    with torch.inference_mode():
        publish("PyTorch", torch.__version__, "predict", seconds(partial(model, row)))

    exported = str(files.folder / "model.onnx")
    torch.onnx.export(model, (row,), exported, input_names=["row"], dynamo=False)
    for threads in thread_choices():
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(exported, settings)
        time = seconds(partial(session.run, None, {"row": row.contiguous().numpy()}))
        publish("ONNX Runtime", onnxruntime.__version__, "predict", time)


if __name__ == "__main__":
    task, name, folder = sys.argv[1:]
    torch.set_flush_denormal(True)
    tasks: dict[str, Callable[[catalog.Workload, Files], None]] = {
        "train": train,
        "compile": partial(train, compiled=True),
        "predict": predict,
    }
    tasks[task](catalog.WORKLOADS[name], Files(Path(folder)))
