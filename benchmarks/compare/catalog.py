"""The models of the comparison, described once so that every framework builds the same network."""

from dataclasses import dataclass
from typing import Literal

Activation = Literal["relu", "relu6", "gelu", "sigmoid"]


@dataclass(frozen=True)
class Dense:
    units: int


@dataclass(frozen=True)
class Conv:
    """A square convolution. Without `filters` it is depthwise."""

    filters: int | None
    size: int = 3
    stride: int = 1
    padded: bool = True
    bias: bool = False


@dataclass(frozen=True)
class Dropout:
    rate: float


@dataclass(frozen=True)
class Embedding:
    width: int


@dataclass(frozen=True)
class Recurrent:
    """Gives its last output only."""

    cell: Literal["LSTM", "GRU"]
    units: int


@dataclass(frozen=True)
class SelfAttention:
    heads: int


@dataclass(frozen=True)
class Join:
    """Adds or multiplies the results of two branches. An empty branch passes its input on."""

    how: Literal["add", "multiply"]
    first: "Blocks"
    second: "Blocks" = ()


Plain = Literal["batch_norm", "layer_norm", "max_pool", "global_mean", "flatten"]
Block = Dense | Conv | Dropout | Embedding | Recurrent | SelfAttention | Join | Activation | Plain
Blocks = tuple[Block, ...]

TOKENS = 10_000


@dataclass(frozen=True)
class Workload:
    """A classifier: its body, then a dense layer with one score for each class."""

    shape: tuple[int, ...]  # Of one sample, channels last.
    body: Blocks
    classes: int
    batch_size: int
    steps: int  # In one epoch.
    momentum: float | None = None  # Trains with SGD instead of Adam.

    @property
    def reads_tokens(self) -> bool:
        return isinstance(self.body[0], Embedding)


def resnet(depth: int) -> Blocks:
    body: Blocks = (Conv(16), "batch_norm", "relu")
    for width in (16, 32, 64):
        for index in range((depth - 2) // 6):
            stride = 2 if width > 16 and index == 0 else 1
            branch: Blocks = (Conv(width, 3, stride), "batch_norm", "relu")
            branch += (Conv(width), "batch_norm")
            shortcut: Blocks = (Conv(width, 1, 2), "batch_norm") if stride == 2 else ()
            body += (Join("add", branch, shortcut), "relu")
    return (*body, "global_mean")


def mobilenet() -> Blocks:
    finish: Blocks = ("batch_norm", "relu6")
    body: Blocks = (Conv(16, 3, 2), *finish)
    for index in range(7):
        width, stride = 32 << (index + 1) // 2, 1 + index % 2
        body += (Conv(None, 3, stride), *finish, Conv(width, 1), *finish)
    return (*body, "global_mean")


def convolve_and_pool(filters: int) -> Blocks:
    return (Conv(filters, padded=False, bias=True), "relu", "max_pool")


def encoder(width: int) -> Blocks:
    feed_forward: Blocks = (Dense(4 * width), "gelu", Dense(width))
    return (Join("add", (SelfAttention(4),)), "layer_norm", Join("add", feed_forward), "layer_norm")


def gated_unit(width: int) -> Blocks:
    gate = Join("multiply", (Dense(width), "gelu"), (Dense(width), "sigmoid"))
    return (Join("add", (gate, Dropout(0.1))),)


MLP: Blocks = (Dense(512), "relu", Dropout(0.2), Dense(256), "relu", Dropout(0.2))
CONVNET: Blocks = (*convolve_and_pool(32), *convolve_and_pool(64), "flatten", Dropout(0.5))
TRANSFORMER: Blocks = (Embedding(128), *encoder(128) * 2, "global_mean")

WORKLOADS = {
    "tabular": Workload((30,), (Dense(64), "relu", Dense(64), "relu"), 2, 32, 4096),
    "mlp": Workload((784,), MLP, 10, 128, 192),
    "convnet": Workload((28, 28, 1), CONVNET, 10, 128, 32),
    "resnet20": Workload((32, 32, 3), resnet(20), 10, 64, 6, momentum=0.9),
    "mobilenet": Workload((96, 96, 3), mobilenet(), 10, 32, 8),
    "lstm": Workload((80,), (Embedding(64), Recurrent("LSTM", 128)), 2, 32, 48),
    "transformer": Workload((128,), TRANSFORMER, 2, 16, 16),
    "gru": Workload((50,), (Embedding(48), Recurrent("GRU", 100)), 3, 32, 64),
    "gated": Workload((45,), (Dense(90), *gated_unit(90) * 4), 7, 256, 256),
}
