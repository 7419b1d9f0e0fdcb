"""The models of the comparison, described once so that every framework builds the same network."""

from dataclasses import dataclass
from typing import Literal

Activation = Literal["relu", "relu6", "gelu", "silu", "sigmoid", "tanh"]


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
class CausalConv:
    """A convolution over time, with three taps."""

    filters: int
    dilation: int


@dataclass(frozen=True)
class UpConv:
    """A transposed convolution that doubles an image's sides."""

    filters: int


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
class BiLSTM:
    """Gives its outputs at all steps."""

    units: int


@dataclass(frozen=True)
class SelfAttention:
    heads: int


@dataclass(frozen=True)
class Join:
    """Joins the results of two branches. An empty branch passes its input on."""

    how: Literal["add", "multiply", "concatenate"]
    first: "Blocks"
    second: "Blocks" = ()


# "squeeze" is the mean of each channel, as an image of one pixel.
Plain = Literal["batch_norm", "layer_norm", "max_pool", "global_mean", "squeeze", "flatten"]
Convolution = Conv | CausalConv | UpConv
Sequence = Embedding | Recurrent | BiLSTM | SelfAttention
Block = Dense | Convolution | Sequence | Dropout | Join | Activation | Plain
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


def encoder(width: int, heads: int) -> Blocks:
    feed_forward: Blocks = (Dense(4 * width), "gelu", Dense(width))
    attention: Blocks = (SelfAttention(heads),)
    return (Join("add", attention), "layer_norm", Join("add", feed_forward), "layer_norm")


def gated_unit(width: int) -> Blocks:
    gate = Join("multiply", (Dense(width), "gelu"), (Dense(width), "sigmoid"))
    return (Join("add", (gate, Dropout(0.1))),)


def resnet50() -> Blocks:
    body: Blocks = (Conv(64, 7, 2), "batch_norm", "relu", "max_pool")
    for width, count in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for index in range(count):
            stride = 2 if width > 64 and index == 0 else 1
            branch: Blocks = (Conv(width, 1, stride), "batch_norm", "relu")
            branch += (Conv(width), "batch_norm", "relu", Conv(4 * width, 1), "batch_norm")
            shortcut: Blocks = (Conv(4 * width, 1, stride), "batch_norm") if index == 0 else ()
            body += (Join("add", branch, shortcut), "relu")
    return (*body, "global_mean")


def squeeze_and_excite(width: int, squeezed: int) -> Blocks:
    gate: Blocks = ("squeeze", Conv(squeezed, 1, bias=True), "silu", Conv(width, 1, bias=True))
    return (Join("multiply", (*gate, "sigmoid")),)


def inverted_residuals(
    stages: list[tuple[int, int, int, int]], activation: Activation, excites: bool
) -> Blocks:
    """MobileNetV2 and EfficientNet. A stage is (width, blocks, window size, first stride)."""
    finish: Blocks = ("batch_norm", activation)
    body: Blocks = (Conv(32, 3, 2), *finish)
    before = 32
    for stage, (width, count, size, stride) in enumerate(stages):
        for index in range(count):
            inner = 6 * before if stage > 0 else before
            branch: Blocks = (Conv(inner, 1), *finish) if stage > 0 else ()
            branch += (Conv(None, size, stride if index == 0 else 1), *finish)
            branch += squeeze_and_excite(inner, before // 4) if excites else ()
            branch += (Conv(width, 1), "batch_norm")
            body += (Join("add", branch),) if index > 0 else branch
            before = width
    return (*body, Conv(1280, 1), *finish, "global_mean")


def unet(width: int, levels: int) -> Blocks:
    twice: Blocks = (Conv(width, bias=True), "relu") * 2
    if levels == 0:
        return twice
    below: Blocks = ("max_pool", *unet(2 * width, levels - 1), UpConv(width))
    return (*twice, Join("concatenate", below), *twice)


def wavenet(width: int) -> Blocks:
    body: Blocks = (Dense(width),)
    for level in range(10):
        convolution = CausalConv(width, 2**level)
        gate = Join("multiply", (convolution, "tanh"), (convolution, "sigmoid"))
        body += (Join("add", (gate, Dense(width))),)
    return (*body, "global_mean")


MLP: Blocks = (Dense(512), "relu", Dropout(0.2), Dense(256), "relu", Dropout(0.2))
CONVNET: Blocks = (*convolve_and_pool(32), *convolve_and_pool(64), "flatten", Dropout(0.5))
TRANSFORMER: Blocks = (Embedding(128), *encoder(128, 4) * 2, "global_mean")
MINILM: Blocks = (Embedding(384), "layer_norm", *encoder(384, 12) * 6, "global_mean")
SPEECH: Blocks = (BiLSTM(320), BiLSTM(320), "global_mean")

MOBILENET_V2_STAGES = [(16, 1, 3, 1), (24, 2, 3, 2), (32, 3, 3, 2), (64, 4, 3, 2)]
MOBILENET_V2_STAGES += [(96, 3, 3, 1), (160, 3, 3, 2), (320, 1, 3, 1)]
MOBILENET_V2 = inverted_residuals(MOBILENET_V2_STAGES, "relu6", excites=False)
EFFICIENTNET_STAGES = [(16, 1, 3, 1), (24, 2, 3, 2), (40, 2, 5, 2), (80, 3, 3, 2)]
EFFICIENTNET_STAGES += [(112, 3, 5, 1), (192, 4, 5, 2), (320, 1, 3, 1)]
EFFICIENTNET_B0 = inverted_residuals(EFFICIENTNET_STAGES, "silu", excites=True)

SMALL = {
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
FULL_SIZE = {
    "resnet50": Workload((224, 224, 3), resnet50(), 1000, 8, 1, momentum=0.9),
    "mobilenet_v2": Workload((224, 224, 3), MOBILENET_V2, 1000, 16, 1, momentum=0.9),
    "efficientnet": Workload((224, 224, 3), EFFICIENTNET_B0, 1000, 8, 2, momentum=0.9),
    "unet": Workload((192, 192, 3), (*unet(32, 3), "global_mean"), 4, 4, 2),
    "encoder": Workload((128,), MINILM, 2, 8, 2),
    "wavenet": Workload((4096, 1), wavenet(32), 16, 8, 4),
    "speech_lstm": Workload((200, 80), SPEECH, 40, 16, 2),
}
WORKLOADS = SMALL | FULL_SIZE
