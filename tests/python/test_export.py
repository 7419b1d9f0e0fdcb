"""`cornu.export`: Keras is the judge of what C++ computes from the recorded programs."""

import inspect
import json
import math
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import custom_objects as own
import keras
import numpy as np
import pytest
from keras import layers, ops

import cornu

OBJECTS = dict(inspect.getmembers(own, lambda x: getattr(x, "__module__", "") == own.__name__))
RNG = np.random.default_rng(0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.keras"


def floats(*shape):
    return RNG.standard_normal(shape).astype("float32")


def tokens(batch, length):
    ids = RNG.integers(1, 20, (batch, length), dtype="int32")
    return ids * (np.arange(length) <= RNG.integers(length // 2, length, (batch, 1)))


def exported(model, path, **options):
    cornu.export(model, path, **options)
    return cornu.load_model(path)


def assert_close(found, expected):
    for a, b in zip(keras.tree.flatten(found), keras.tree.flatten(expected), strict=True):
        np.testing.assert_allclose(np.asarray(a), np.asarray(b), rtol=1e-4, atol=1e-5)


def assert_predicts(loaded, model, *inputs):
    for x in inputs:
        assert_close(loaded.predict(x), model(x, training=False))


def assert_trains(model, path, x, y, **options):
    """Both train; then Keras goes on from C++'s file as from its own state."""
    loaded = exported(model, path)
    fit = {"batch_size": 4, "epochs": 2, "shuffle": False, "verbose": 0, **options}
    assert_close(loaded.fit(x, y, **fit), model.fit(x, y, **fit).history)
    loaded.save(path)
    back = keras.saving.load_model(path, OBJECTS)
    assert_close(back.weights, model.weights)
    assert_close(back.optimizer.variables, model.optimizer.variables)
    assert_close(cornu.load_model(path).fit(x, y, **fit), model.fit(x, y, **fit).history)


def records_in(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("cornu_programs.json"))["records"]


class Applies(keras.Layer):
    """Calls `function`, which is not saved, so only C++ can open the file."""

    def __init__(self, function, **kwargs):
        super().__init__(**kwargs)
        self.function = function

    def call(self, x):
        return self.function(x)

    def compute_output_shape(self, shape):
        return shape

    def get_config(self):
        return {"name": self.name}


def applying(function, shape=(None, 4)):
    x = keras.Input(shape)
    return keras.Model(x, Applies(function, name="mine")(layers.Dense(4)(x)))


def test_transformer_predicts_at_any_batch_size_and_length(path):
    model = own.transformer(0.3)
    assert_predicts(exported(model, path), model, tokens(1, 1), tokens(9, 16), tokens(3, 11))
    names = [record["definition"]["class_name"] for record in records_in(path)]
    assert sorted(names) == [
        "Block",
        "Dense",
        "Hits",
        "Normalized",
        "Positions",
        "ScaledCrossentropy",
    ]


@pytest.mark.parametrize("frozen", ["none", "whole", "part"])
def test_transformer_trains_and_returns_to_keras(path, frozen):
    model = own.transformer()
    x, y = tokens(12, 9), RNG.integers(0, 3, 12)
    if frozen == "none":
        model.fit(x, y, verbose=0)  # So the optimizer has a state to hand over.
        assert_trains(model, path, x, y, sample_weight=RNG.random(12))
        return
    layer = model.get_layer("normalized")
    (layer if frozen == "whole" else layer.norm).trainable = False
    fit = {"batch_size": 4, "epochs": 2, "shuffle": False, "verbose": 0}
    assert_close(exported(model, path).fit(x, y, **fit), model.fit(x, y, **fit).history)


def test_dropout_draws_anew_and_follows_the_seed(path):
    model = keras.Sequential([keras.Input((None, 8)), own.Block(8, 0.5)])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    cornu.export(model, path)
    x = floats(4, 5, 8)

    def losses():
        cornu.set_random_seed(3)
        return cornu.load_model(path).fit(x, x, epochs=3, shuffle=False)["loss"]

    assert len(set(losses())) == 3
    assert losses() == losses()


def test_subclassed_autoencoder_learns(path):
    model = own.Autoencoder(5)
    model.compile(keras.optimizers.Adam(0.02), "mse")
    x = floats(64, 2) @ floats(2, 5)
    model(x)
    loaded = exported(model, path)
    assert not np.array_equal(loaded.predict(x), loaded.predict(x))
    history = loaded.fit(x, x, batch_size=16, epochs=30)["loss"]
    assert history[-1] < history[0] / 10
    loaded.save(path)
    back = keras.saving.load_model(path, OBJECTS)
    assert back.evaluate(x, x, verbose=0) < history[0] / 10


def test_subclassed_recurrences_take_other_lengths_and_train(path):
    model = own.Tagger()
    model.compile("adam", own.pinball, metrics=[own.worst, "mae"])
    x = tokens(8, 6)
    model(x)
    assert_predicts(exported(model, path), model, tokens(1, 1), tokens(5, 23))
    assert "fused.rnn" in json.dumps(records_in(path))
    assert_trains(model, path, x, floats(8, 3))


def test_nested_shared_and_wrapped_layers(path):
    inner = keras.Sequential([layers.RNN(own.Cell(4), return_sequences=True), own.Sinusoids()])
    block = own.Block(4)
    a, b = keras.Input((None, 3)), keras.Input((None, 4))
    pooled = [layers.GlobalMaxPooling1D()(block(x)) for x in (inner(a), b)]
    model = keras.Model([a, b], layers.Lambda(own.bent)(layers.Add()(pooled)))
    model.compile("rmsprop", "mse")
    x = [floats(8, 20, 3), floats(8, 2, 4)]
    loaded = exported(model, path)
    assert_predicts(loaded, model, x)
    assert all(record["at"] for record in records_in(path))
    with pytest.raises(cornu.ShapeError, match=r"custom_objects.py:\d+.*another path"):
        loaded.predict([floats(1, 21, 3), floats(1, 2, 4)])
    assert_trains(model, path, x, floats(8, 4))


def test_time_distributed_over_an_open_length(path):
    step = keras.Sequential([layers.Dense(3, own.bent), layers.BatchNormalization()])
    model = keras.Sequential([keras.Input((None, 2)), layers.TimeDistributed(step)])
    model.compile("sgd", "mse")
    assert_trains(model, path, floats(8, 5, 2), floats(8, 5, 3))


def test_tensors_and_settings_as_keywords(path):
    class Weighted(keras.Layer):
        def call(self, x, mask=None, power=1):
            return {"total": ops.sum(x * mask[..., None] ** power, 1), "first": x[:, 0]}

    x, weights = keras.Input((None, 3), name="x"), keras.Input((None,), name="weights")
    outputs = Weighted()(x=x, mask=weights, power=2)
    model = keras.Model({"x": x, "weights": weights}, outputs)
    inputs = {"x": floats(2, 9, 3), "weights": floats(2, 9)}
    exported(model, path).save(path)
    assert all(record["at"] for record in records_in(path))
    assert_predicts(cornu.load_model(path), model, inputs)
    assert_close(keras.saving.load_model(path, {"Weighted": Weighted})(inputs), model(inputs))


def test_weights_tied_across_layers_stay_tied(path):
    embedding = layers.Embedding(20, 4)
    ids = keras.Input((None,), dtype="int32")
    logits = Applies(lambda x: x @ ops.transpose(embedding.embeddings))(embedding(ids))
    model = keras.Model(ids, logits)
    model.compile("sgd", "mse")
    x, y = tokens(4, 5), floats(4, 5, 20)
    history = exported(model, path).fit(x, y, epochs=3)
    assert_close(history, model.fit(x, y, epochs=3, verbose=0).history)


def heads(x):
    batch, length, width = x.shape
    split = ops.reshape(x, (batch * length, 2, width // 2))
    return ops.reshape(split[:, ::-1], (-1, length, width)) / length**0.5


def padded_to_multiple(x):
    length = ops.shape(x)[1]
    padded = ops.pad(x, [[0, 0], [0, math.ceil(length / 4) * 4 - length], [0, 0]])
    return ops.flip(padded, 1)[:, :length]


RECORDABLE = {
    "sizes": heads,
    "ceiling": padded_to_multiple,
    "causal": lambda x: ops.tril(ops.ones((x.shape[1], x.shape[1]))) @ x,
    "tile": lambda x: x + ops.tile(x[:1], [ops.shape(x)[0], 1, 1]),
    "size_as_tensor": lambda x: x / ops.cast(ops.shape(x)[1], "float32") + np.ones(4) * x.shape[0],
    "numpy_product": lambda x: x / np.prod(x.shape[1:]),
    "equal_shapes": lambda x: x + ops.tanh(x) if x.shape == ops.tanh(x).shape else x,
    "unpacking": lambda x: ops.stack([*ops.moveaxis(x, -1, 0)][::-1], -1),
    "cond": lambda x: ops.cond(ops.sum(x) > 0, lambda: x * 2, lambda: x - 1),
    "cond_on_size": lambda x: ops.cond(x.shape[1] > 6, lambda: x * 2, lambda: x - 1),
    "while": lambda x: ops.fori_loop(0, x.shape[1], lambda i, y: ops.tanh(y) + x, x),
    "scan": lambda x: ops.scan(lambda sum, row: (sum + row, sum * row), x[0], x)[1],
    "scan_length": lambda x: ops.scan(lambda y, _: (y / 2, None), x, length=x.shape[1])[0],
    "vectorized_map": lambda x: ops.vectorized_map(lambda row: row - ops.mean(row), x),
    "custom_gradient": own.straight_through,
    "remat": keras.remat(ops.tanh),
}


@pytest.mark.parametrize("function", RECORDABLE.values(), ids=RECORDABLE)
def test_sizes_and_control_flow(path, function):
    model = applying(function)
    model.compile("sgd", "mse")
    loaded = exported(model, path)
    assert_predicts(loaded, model, floats(1, 1, 4), floats(3, 9, 4))
    x = floats(3, 6, 4)
    fit = {"epochs": 2, "shuffle": False, "verbose": 0}
    assert_close(loaded.fit(x, x, **fit), model.fit(x, x, **fit).history)


UNRECORDABLE = {
    "tensor's value": lambda x: x if ops.sum(x) > 0 else -x,
    "branches in Python on a size": lambda x: x if x.shape[1] > 9999 else -x,
    "needs a Python number": lambda x: x / math.sqrt(x.shape[1]),
    "Python number for a size": lambda x: sum(x[:, i : i + 1] for i in range(x.shape[1])) + x,
    "loops in Python": lambda x: ops.stack([row for row in x]),
    "NumPy": lambda x: x + np.tanh(x),
    "Python's or NumPy's random": lambda x: x + random.random(),
    "NumPy's random": lambda x: x + np.random.rand(),
    "makes a variable": lambda x: layers.Dense(4)(x),
    "gradient": lambda x: ops.grad(ops.tanh)(x),
}


@pytest.mark.parametrize("reason", UNRECORDABLE)
def test_refusal_names_the_layer_and_the_line(path, reason):
    function = UNRECORDABLE[reason]
    with pytest.raises(cornu.UnsupportedError, match=reason) as refusal:
        cornu.export(applying(function), path)
    assert 'Applies "mine"' in str(refusal.value)
    assert f'test_export.py", line {function.__code__.co_firstlineno}' in str(refusal.value)
    assert not list(path.parent.iterdir())


def test_check_against_keras_finds_hidden_state(path):
    generator = np.random.default_rng()
    with pytest.raises(cornu.UnsupportedError, match='"mine".*something else'):
        cornu.export(applying(lambda x: x + generator.normal(size=4)), path)


def test_size_that_only_looked_fixed_is_guarded(path):
    model = applying(lambda x: x * len(x[0, :2]))
    loaded = exported(model, path)
    assert_predicts(loaded, model, floats(1, 2, 4))
    with pytest.raises(cornu.ShapeError, match="does not hold for these sizes"):
        loaded.predict(floats(1, 1, 4))
    with pytest.raises(cornu.UnsupportedError, match="needs a Python number"):
        cornu.export(model, path, examples=floats(1, 1, 4))


def test_subclass_that_needs_its_length_is_exported_for_that_length(path):
    class Unrolled(keras.Model):
        def call(self, x):
            return sum(x[:, i] * i for i in range(x.shape[1]))

    model = Unrolled()
    with pytest.warns(UserWarning, match=r"only for the shapes \[\(None, 5\)\]"):
        loaded = exported(model, path, examples=floats(2, 5))
    assert_predicts(loaded, model, floats(7, 5))
    with pytest.raises(cornu.ShapeError, match="not recorded for"):
        loaded.predict(floats(7, 6))


def test_losses_and_metrics_get_the_targets_as_they_are(path):
    class Column(keras.losses.Loss):
        def call(self, y_true, y_pred):
            return ops.square(y_true - y_pred[:, 0])

    def weighted(y_true, y_pred):
        return ops.mean(ops.abs(y_true[:, :2] - y_pred), -1) * y_true[:, 2]

    x = keras.Input((5,))
    model = keras.Model(x, [layers.Dense(1, name="a")(x), layers.Dense(2, name="b")(x)])
    model.compile("sgd", {"a": Column(), "b": weighted}, metrics={"b": [weighted]})
    data = floats(8, 5), [floats(8), floats(8, 3)]
    fit = {"batch_size": 4, "epochs": 2, "shuffle": False, "verbose": 0}
    assert_close(exported(model, path).fit(*data, **fit), model.fit(*data, **fit).history)


def test_only_a_stateful_model_keeps_its_batch_size(path):
    model = keras.Sequential([layers.Dense(2, own.bent)])
    model(floats(2, 5))
    assert_predicts(exported(model, path), model, floats(7, 5))
    recurrence = layers.RNN(own.Cell(3), stateful=True)
    model = keras.Sequential([keras.Input((None, 2), batch_size=2), recurrence])
    x = floats(6, 4, 2)
    assert_close(exported(model, path).predict(x, 2), model.predict(x, 2, verbose=0))


def test_training_flag_of_an_inner_call_reaches_later_layers_as_in_keras(path):
    dropout = layers.Dropout(0.5)
    inference = Applies(lambda x: dropout(x, training=False))
    model = keras.Sequential([keras.Input((3,)), inference, layers.BatchNormalization()])
    model.compile("sgd", "mse")
    x, fit = floats(8, 3) + 5, {"epochs": 2, "verbose": 0}
    assert_close(exported(model, path).fit(x, x, **fit), model.fit(x, x, **fit).history)


def test_own_train_step_is_not_passed_over(path):
    class Stepping(own.Autoencoder):
        def train_step(self, data):
            return {}

    model = Stepping(5)
    model.compile("adam", "mse")
    with pytest.warns(UserWarning, match="train_step"):
        loaded = exported(model, path, examples=floats(2, 5))
    with pytest.raises(cornu.FileError, match="train_step"):
        loaded.fit(floats(2, 5), floats(2, 5))


def test_mixed_precision(path):
    block = own.Normalized(4, dtype="mixed_bfloat16")
    model = keras.Sequential([keras.Input((3,)), block, layers.Dense(2)])
    assert_predicts(exported(model, path), model, floats(5, 3))


def test_command_exports_a_saved_model(path, capsys):
    model = own.transformer()
    model.save(path)
    with pytest.raises(cornu.UnsupportedError, match="python -m cornu export"):
        cornu.load_model(path)
    target = path.with_name("exported.keras")
    assert cornu._export.main([str(path), str(target)]) == 1
    assert "with --import" in capsys.readouterr().err
    command = [sys.executable, "-B", "-m", "cornu", "export", path, target]
    subprocess.run(
        [*command, "--import", "custom_objects"], cwd=Path(own.__file__).parent, check=True
    )
    assert_predicts(cornu.load_model(target), model, tokens(3, 7))
