"""The kinds of cases. Each puts what it is about into a small compiled model."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from deferred import Deferred, evaluate
from samples import CLASSES, Samples, distinct_ids, reals
from under_test import keras, tf

BATCH_SIZE = 4

DROPS_MASKS = "Keras 3.16.0 drops the mask after a recurrent layer, and other releases keep it"


@dataclass
class Setup:
    """A compiled model, or the name of one that is made in C++, and the data that it takes."""

    model: Any
    inputs: Sequence[Samples]
    targets: Sequence[Samples]
    weighted: bool = False


@dataclass
class Case:
    _: KW_ONLY
    since: str = "2"
    """The oldest Keras that can make this case."""
    draws: bool = False
    """Whether training draws random numbers. Those differ, so its results are not compared."""
    trains_otherwise: str = ""
    """Why this Keras trains in a way that no file can prevent. Training is not compared then."""
    keras_fault: str = ""
    """Why Keras cannot save this model, or reads it as another. That excuses a failure only if
    Keras also fails on the file that Keras wrote."""
    h5_fault: str = ""
    """The same, for an .h5 alone."""
    cornu_warns: str = ""
    """Why Keras computes something else from cornu's file. That excuses a difference only if cornu
    gave a warning when it saved."""
    count: int = 2 * BATCH_SIZE - 1
    """The number of samples. By default the last batch is short."""

    def setup(self) -> Setup:
        raise NotImplementedError


def momentum() -> Any:
    """Has state, and shows an error in a gradient's size, which Adam would divide away."""
    return keras.optimizers.SGD(0.05, momentum=0.5)


def regression(model: Any, inputs: Sequence[Samples]) -> Setup:
    """Fits each output to noise, unless the model comes compiled."""
    if getattr(model, "optimizer", None) is None:
        model.compile(momentum(), ["mean_squared_error"] * len(model.outputs))
    # Keras gets some symbolic shapes wrong, that of "glu" among them.
    x = [tf.ones((BATCH_SIZE, *samples.shape), samples.dtype) for samples in inputs]
    outputs = tf.nest.flatten(model(x if len(x) > 1 else x[0]))
    return Setup(model, inputs, [reals(*output.shape[1:]) for output in outputs])


@dataclass
class Layer(Case):
    """A call of layers on samples.

    A Dense layer before each input of `reals` learns from the gradient of that input. If there
    is none, one after the output learns from what the call gives in training.
    """

    call: Deferred

    def __str__(self) -> str:
        return repr(self.call)

    def setup(self) -> Setup:
        inputs: list[Any] = []
        fed: list[Samples] = []

        def feed(samples: Samples) -> Any:
            fed.append(samples)
            inputs.append(keras.Input(samples.shape, dtype=samples.dtype))
            if samples.draw is not reals().draw:
                return inputs[-1]
            return keras.layers.Dense(samples.shape[-1])(inputs[-1])

        outputs = evaluate(self.call, feed)
        if isinstance(outputs, list | tuple):  # Each needs a name of its own in the logs.
            outputs = [keras.layers.Identity()(output) for output in outputs]
        model = keras.Model(inputs if len(inputs) > 1 else inputs[0], outputs)
        if not model.trainable_weights:
            # The scale keeps a step on pixels from diverging.
            head = keras.layers.Dense(2)(keras.layers.Rescaling(1 / 255)(outputs))
            model = keras.Model(model.input, [outputs, head])
            model.compile(momentum(), ["mean_absolute_error", "mean_squared_error"])
        return regression(model, fed)


@dataclass
class Model(Case):
    """A whole model that a function makes."""

    make: Callable[[], Any]
    inputs: Sequence[Samples]
    targets: Sequence[Samples] = ()
    """By default, reals in the shapes of the outputs."""

    def __str__(self) -> str:
        return f"models.{self.make.__name__}"

    def setup(self) -> Setup:
        model = self.make()
        if self.targets:
            return Setup(model, self.inputs, self.targets)
        return regression(model, self.inputs)


@dataclass
class MadeInCpp(Case):
    """A model of driver/models.cpp, which no file was the source of."""

    name: str
    inputs: Sequence[Samples]
    targets: Sequence[Samples]

    def __str__(self) -> str:
        return f"cpp.{self.name}"

    def setup(self) -> Setup:
        return Setup(self.name, self.inputs, self.targets)


@dataclass(frozen=True, repr=False)
class Task:
    """What a loss or a metric compares: the outputs of a Dense layer, and targets."""

    activation: str
    targets: Samples
    inputs: Samples = reals(3)

    def __repr__(self) -> str:
        return f"{self.activation} against {self.targets}"

    def setup(self, *, weighted: bool, **compiled: Any) -> Setup:
        x = keras.Input(self.inputs.shape)
        model = keras.Model(x, keras.layers.Dense(CLASSES, self.activation)(x))
        model.compile(**evaluate(compiled))
        return Setup(model, [self.inputs], [self.targets], weighted)


@dataclass
class Loss(Case):
    """A loss, as an object or by name."""

    loss: Deferred | str
    task: Task
    weighted: bool = True

    def __str__(self) -> str:
        return f"losses.{self.loss!r}" if isinstance(self.loss, str) else repr(self.loss)

    def setup(self) -> Setup:
        return self.task.setup(optimizer=momentum(), loss=self.loss, weighted=self.weighted)


@dataclass
class Metrics(Case):
    """Metrics that share a model, with sample weights or without."""

    name: str
    task: Task
    loss: str
    metrics: Sequence[Deferred | str]
    weighted: bool = False

    def __str__(self) -> str:
        return f"metrics.{self.name}{', weighted' * self.weighted}"

    def setup(self) -> Setup:
        listed = {"weighted_metrics" if self.weighted else "metrics": self.metrics}
        return self.task.setup(
            optimizer=momentum(), loss=self.loss, weighted=self.weighted, **listed
        )


@dataclass
class Optimizer(Case):
    """An optimizer, on a model whose weights have one to three axes."""

    optimizer: Deferred
    sparse: bool = True
    """Whether the first layer is an Embedding, whose gradient is sparse."""

    def __str__(self) -> str:
        return repr(self.optimizer)

    def setup(self) -> Setup:
        # On TensorFlow alone, Keras squares and clips each share of a repeated id's gradient, where
        # its other back ends and cornu take the sum. So no id is repeated.
        samples = distinct_ids(3) if self.sparse else reals(3, 3)
        x = keras.Input(samples.shape, dtype=samples.dtype)
        y = keras.layers.Embedding(3 * self.count, 3)(x) if self.sparse else x
        y = keras.layers.Conv1D(4, 2, activation="tanh")(y)
        model = keras.Model(x, keras.layers.Dense(3, name="head")(y))
        model.compile(evaluate(self.optimizer), "mean_squared_error")
        return regression(model, [samples])
