"""Layers, models, losses and metrics as users write them, for the tests of `cornu.export`."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops


class Positions(keras.Layer):
    """Embeds tokens and their positions. Token 0 is padding."""

    def __init__(self, vocabulary: int, length: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tokens = layers.Embedding(vocabulary, width)
        self.places = layers.Embedding(length, width)

    def call(self, ids: Any) -> Any:
        return self.tokens(ids) + self.places(ops.arange(ops.shape(ids)[1]))

    def compute_mask(self, ids: Any, mask: Any = None) -> Any:
        return ops.not_equal(ids, 0)

    def compute_output_shape(self, shape: Any) -> Any:
        return (*shape, self.tokens.output_dim)

    def build(self, shape: Any) -> None:
        self.tokens.build(shape)
        self.places.build(shape)


class Block(keras.Layer):
    """A transformer's block."""

    def __init__(self, width: int, rate: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.attention = layers.MultiHeadAttention(2, width // 2, dropout=rate)
        self.hidden = keras.Sequential([layers.Dense(2 * width, "gelu"), layers.Dense(width)])
        self.norms = [layers.LayerNormalization(), layers.LayerNormalization()]
        self.dropout = layers.Dropout(rate)

    def call(self, x: Any, mask: Any = None) -> Any:
        allowed = None if mask is None else mask[:, None, :]
        x = self.norms[0](x + self.attention(x, x, attention_mask=allowed, use_causal_mask=True))
        return self.norms[1](x + self.dropout(self.hidden(x)))


class Penalty(keras.regularizers.Regularizer):
    def __call__(self, weight: Any) -> Any:
        return 0.01 * ops.sum(ops.abs(weight) ** 3)

    def get_config(self) -> dict[str, Any]:
        return {}


class Normalized(keras.Layer):
    """Has all that matters only in training."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dense = layers.Dense(
            units,
            use_bias=False,
            kernel_regularizer=Penalty(),
            kernel_constraint=keras.constraints.MaxNorm(0.5),
            activity_regularizer="l2",
        )
        self.norm = layers.BatchNormalization(momentum=0.5)

    def build(self, shape: Any) -> None:
        self.dense.build(shape)
        self.norm.build((*shape[:-1], self.dense.units))
        self.calls = self.add_weight(shape=(), initializer="zeros", trainable=False)
        self.gain = self.add_weight(shape=(), initializer="ones")

    def call(self, x: Any, training: bool = False) -> Any:
        if training:
            self.calls.assign_add(1.0)
        y = self.norm(self.dense(x)) * self.gain
        self.add_loss(0.1 * ops.mean(ops.square(y - 1)))
        return y


class Sampling(keras.Layer):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seeds = keras.random.SeedGenerator(7)

    def call(self, mean: Any, log_variance: Any) -> Any:
        self.add_loss(-0.005 * ops.mean(1 + log_variance - mean**2 - ops.exp(log_variance)))
        noise = keras.random.normal(ops.shape(mean), seed=self.seeds)
        return mean + ops.exp(log_variance / 2) * noise


class Autoencoder(keras.Model):
    """A variational one, as a subclassed model."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.encoder = layers.Dense(16, "relu")
        self.heads = {"mean": layers.Dense(3), "spread": layers.Dense(3)}
        self.sampling = Sampling()
        self.decoder = keras.Sequential([layers.Dense(16, "relu"), layers.Dense(width)])

    def call(self, x: Any) -> Any:
        h = self.encoder(x)
        return self.decoder(self.sampling(self.heads["mean"](h), self.heads["spread"](h)))

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "width": self.width}


class Tagger(keras.Model):
    """A subclassed model for sequences of any length."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.embedding = layers.Embedding(20, 6, mask_zero=True)
        self.both = layers.Bidirectional(layers.LSTM(4, return_sequences=True))
        self.gated = layers.GRU(5, return_sequences=True)
        self.plain = layers.SimpleRNN(3)

    def call(self, ids: Any) -> Any:
        return self.plain(self.gated(self.both(self.embedding(ids))))


class Cell(keras.Layer):
    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state_size = units

    def build(self, shape: Any) -> None:
        self.kernel = self.add_weight(shape=(shape[-1] + self.state_size, self.state_size))

    def call(self, x: Any, states: Any) -> Any:
        h = ops.sin(ops.concatenate([x, states[0]], -1) @ self.kernel)
        return h, [h]


class Sinusoids(keras.Layer):
    """Slices a table that NumPy has made."""

    def build(self, shape: Any) -> None:
        self.table = np.sin(np.arange(20)[:, None] / np.arange(1, shape[-1] + 1)).astype("float32")

    def call(self, x: Any) -> Any:
        if x.shape[1] > len(self.table):
            raise ValueError("too long")
        return x + ops.convert_to_tensor(self.table)[: x.shape[1]]

    def compute_output_shape(self, shape: Any) -> Any:
        return shape


def bent(x: Any) -> Any:
    return (ops.sqrt(x * x + 1) - 1) / 2 + x


def pinball(y_true: Any, y_pred: Any) -> Any:
    error = y_true - y_pred
    return ops.mean(ops.maximum(0.8 * error, -0.2 * error), axis=-1)


def worst(y_true: Any, y_pred: Any) -> Any:
    return ops.max(ops.abs(y_true - y_pred), axis=-1)


class ScaledCrossentropy(keras.losses.Loss):
    def __init__(self, scale: float = 2.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale = scale

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return self.scale * keras.losses.sparse_categorical_crossentropy(y_true, y_pred)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "scale": self.scale}


class Hits(keras.metrics.Metric):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hits = self.add_variable(shape=(), initializer="zeros", name="hits")

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        hits = ops.cast(ops.argmax(y_pred, -1) == ops.cast(y_true, "int32"), "float32")
        self.hits.assign_add(ops.sum(hits if sample_weight is None else hits * sample_weight))

    def result(self) -> Any:
        return self.hits


def transformer(rate: float = 0.0) -> Any:
    """Classifies up to 16 tokens, with a loss and a metric of its own."""
    ids = keras.Input((None,), dtype="int32")
    x = Block(8, rate, name="block")(Positions(20, 16, 8, name="positions")(ids))
    x = Normalized(6, name="normalized")(layers.GlobalAveragePooling1D()(x))
    model = keras.Model(ids, layers.Dense(3, "softmax")(layers.Dense(4, bent)(x)))
    model.compile(keras.optimizers.SGD(0.1, 0.9), ScaledCrossentropy(), metrics=[Hits(name="hits")])
    return model


class Flowing(keras.Layer):
    """Uses each kind of step that a program has."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.recurrence = layers.LSTM(2, return_sequences=True)
        self.dropout = layers.Dropout(0.5)

    def call(self, x: Any) -> Any:
        assert x.shape[1] < 100
        x = self.dropout(self.recurrence(x)) * np.array([1.0, 2.0])
        x = ops.cond(ops.sum(x) > 0, lambda: x, lambda: -x)
        x = ops.fori_loop(0, x.shape[1] // 2, lambda _, y: ops.tanh(y), x)
        x = ops.scan(lambda total, row: (total + row, total + row), x[0], x)[1]
        return ops.vectorized_map(ops.softmax, straight_through(x * 9))

    def compute_output_shape(self, shape: Any) -> Any:
        return (*shape[:-1], 2)

    def build(self, shape: Any) -> None:
        self.recurrence.build(shape)


@ops.custom_gradient
def straight_through(x: Any) -> Any:
    return ops.round(x), lambda *upstream, **_: upstream[0] * ops.cos(x)
