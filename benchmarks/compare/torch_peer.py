"""Builds a workload in PyTorch. Run as `torch_peer.py train|compile|predict NAME FOLDER`."""

import importlib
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


def causally(x: torch.Tensor, convolution: nn.Module) -> torch.Tensor:
    """Convolves (batch, steps, channels), and drops the outputs that lie beyond the last step."""
    rows = convolution(x.transpose(1, 2).unsqueeze(2))
    return rows.squeeze(2).transpose(1, 2)[:, : x.shape[1]]


MERGES: dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]] = {
    "add": torch.add,
    "multiply": torch.mul,
    "concatenate": lambda a, b: torch.cat((a, b), 1),
}


def module_for(block: catalog.Block, x: torch.Tensor) -> nn.Module:
    width = x.shape[1] if x.ndim == 4 else x.shape[-1]
    match block:
        case catalog.Dense(units):
            return nn.Linear(width, units)
        case catalog.Conv(filters, size, stride, padded, bias):
            padding, groups = size // 2 if padded else 0, 1 if filters else width
            return nn.Conv2d(width, filters or width, size, stride, padding, 1, groups, bias)
        case catalog.CausalConv(filters, dilation):
            # As an image of one row, so that the channels stay last in memory.
            convolution = nn.Conv2d(width, filters, (1, 3), 1, (0, 2 * dilation), (1, dilation))
            return Wired(causally, convolution)
        case catalog.UpConv(filters):
            return nn.ConvTranspose2d(width, filters, 2, 2)
        case catalog.Dropout(rate):
            return nn.Dropout(rate)
        case catalog.Embedding(size):
            return nn.Embedding(catalog.TOKENS, size)
        case catalog.Recurrent(cell, units):
            recurrent = getattr(nn, cell)(width, units, batch_first=True)
            return Wired(lambda x, layer: layer(x)[0][:, -1], recurrent)
        case catalog.BiLSTM(units):
            both_ways = nn.LSTM(width, units, batch_first=True, bidirectional=True)
            return Wired(lambda x, layer: layer(x)[0], both_ways)
        case catalog.SelfAttention(heads):
            attention = nn.MultiheadAttention(width, heads, batch_first=True)
            return Wired(lambda x, layer: layer(x, x, x, need_weights=False)[0], attention)
        case catalog.Join(how, first, second):
            merge = MERGES[how]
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
        case "squeeze":
            return nn.AdaptiveAvgPool2d(1)
        case "flatten":
            return nn.Flatten()
        case "relu":
            return nn.ReLU(inplace=True)
        case "relu6":
            return nn.ReLU6(inplace=True)
        case "gelu":
            return nn.GELU()
        case "silu":
            return nn.SiLU()
        case "tanh":
            return nn.Tanh()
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


def predict_with_onnxruntime(exported: str, row: Any, threads: int) -> None:
    onnxruntime = importlib.import_module("onnxruntime")
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(exported, settings)
    time = seconds(partial(session.run, None, {"row": row}))
    publish("ONNX Runtime", onnxruntime.__version__, "predict", time)


def predict_with_openvino(exported: str, row: Any, threads: int) -> None:
    openvino = importlib.import_module("openvino")
    # Left alone, it would compute in bfloat16 on processors that have that.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = openvino.Core().compile_model(exported, "CPU", settings).create_infer_request()
    time = seconds(partial(request.infer, [row], share_inputs=True, share_outputs=True))
    publish("OpenVINO", openvino.__version__.partition("-")[0], "predict", time)


def predict(workload: catalog.Workload, files: Files) -> None:
    x = torch.as_tensor(np.load(files.epoch)["x0"])
    model, row = build(workload, x).eval(), batch_of(x[:1])
    with torch.inference_mode():
        publish("PyTorch", torch.__version__, "predict", seconds(partial(model, row)))

    exported = str(files.folder / "model.onnx")
    torch.onnx.export(model, (row,), exported, input_names=["row"], dynamo=False)
    for threads in thread_choices():
        predict_with_onnxruntime(exported, row.contiguous().numpy(), threads)
        predict_with_openvino(exported, row.contiguous().numpy(), threads)


if __name__ == "__main__":
    task, name, folder = sys.argv[1:]
    torch.set_flush_denormal(True)
    tasks: dict[str, Callable[[catalog.Workload, Files], None]] = {
        "train": train,
        "compile": partial(train, compiled=True),
        "predict": predict,
    }
    tasks[task](catalog.WORKLOADS[name], Files(Path(folder)))
