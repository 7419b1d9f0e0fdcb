"""Keras on cornu. The C++ side, which `tests/keras` holds to TensorFlow's results, is the judge."""

import copy
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import layers, optimizers
from numpy.testing import assert_allclose

import cornu

IMAGES, STEPS, TOKENS = (8, 8, 3), (6, 4), (6,)


def attention(**options):
    return lambda x: layers.LayerNormalization()(
        x + layers.MultiHeadAttention(2, 4)(x, x, **options)
    )


def masked(*rest):
    return [layers.Embedding(5, 4, mask_zero=True), *rest]


NETWORKS = {
    "dense": lambda: (STEPS, [layers.Dense(8, "gelu", kernel_regularizer="l2")]),
    "convolutions": lambda: (IMAGES, [layers.Conv2D(4, 3), layers.BatchNormalization(), layers.ReLU(6.0), layers.MaxPooling2D(), layers.DepthwiseConv2D(2), layers.Conv2DTranspose(2, 2, 2)]),
    "channels first": lambda: (IMAGES, [layers.BatchNormalization(axis=1), layers.Conv2D(2, 2, data_format="channels_first")]),
    "attention": lambda: (STEPS, [attention(use_causal_mask=True)]),
    "masked attention": lambda: (TOKENS, masked(attention(), layers.GlobalAveragePooling1D())),
    "lstm": lambda: (STEPS, [layers.LSTM(5, return_sequences=True, go_backwards=True), layers.GRU(3)]),
    "masked lstm": lambda: (TOKENS, masked(layers.LSTM(3, return_sequences=True))),
    "masked both ways": lambda: (TOKENS, masked(layers.Bidirectional(layers.GRU(3, return_sequences=True, reset_after=False)))),
    "any cell": lambda: (TOKENS, masked(layers.RNN([layers.SimpleRNNCell(3), layers.LSTMCell(2)], return_sequences=True))),
    "any cell both ways": lambda: (TOKENS, masked(layers.Bidirectional(layers.SimpleRNN(3, return_sequences=True)))),
}  # fmt: skip


def classifier(shape, body, optimizer="sgd", **options):
    x = inputs = keras.Input(shape, dtype="int32" if shape == TOKENS else "float32")
    for layer in body:
        x = layer(x)
    model = keras.Model(
        inputs, layers.Dense(3, "softmax")(keras.ops.reshape(x, (-1, int(np.prod(x.shape[1:])))))
    )
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"], **options)
    return model


def samples(shape, count=22):
    size = (count, *shape)
    x = np.random.randint(0, 5, size) if shape == TOKENS else np.random.normal(size=size)
    return x, np.random.randint(0, 3, count)


def assert_trains_as_native(model, x, y, path, **options):
    model.save(path)
    native = cornu.load_model(path)
    assert_allclose(model.predict(x, verbose=0), native.predict(x), atol=1e-5)
    options = dict(batch_size=8, epochs=2, shuffle=False, verbose=0, **options)
    history, expected = model.fit(x, y, **options).history, native.fit(x, y, **options)
    assert history.keys() == expected.keys()
    for name in history:
        assert_allclose(history[name], expected[name], rtol=1e-4)
    native.save(path)
    for ours, theirs in zip(
        model.get_weights(), keras.saving.load_model(path).get_weights(), strict=True
    ):
        assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("eagerly", [False, True])
@pytest.mark.parametrize("name", NETWORKS)
def test_layers_train_as_in_cpp(name, eagerly, tmp_path):
    shape, body = NETWORKS[name]()
    model = classifier(shape, body, run_eagerly=eagerly)
    assert_trains_as_native(model, *samples(shape), tmp_path / "model.keras")


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda: optimizers.Adam(0.01),
        lambda: optimizers.AdamW(optimizers.schedules.CosineDecay(0.01, 5), amsgrad=True),
        lambda: optimizers.SGD(0.1, momentum=0.9, nesterov=True, global_clipnorm=0.5),
        lambda: optimizers.RMSprop(0.01, gradient_accumulation_steps=2, use_ema=True),
    ],
)
def test_optimizers_and_weights_as_in_cpp(optimizer, tmp_path):
    model = classifier(TOKENS, [layers.Embedding(5, 4)], optimizer())
    x, y = samples(TOKENS)
    weights = np.random.uniform(size=len(y))
    assert_trains_as_native(
        model, x, y, tmp_path / "model.keras", sample_weight=weights, validation_split=0.2
    )


class Batches(keras.utils.PyDataset):
    def __init__(self, x, y):
        super().__init__()
        self.x, self.y = x, y

    def __len__(self):
        return 3

    def __getitem__(self, i):
        return self.x[8 * i : 8 * i + 8], self.y[8 * i : 8 * i + 8]


@pytest.mark.parametrize("steps_per_execution", [1, 2])
@pytest.mark.parametrize("form", ["tensors", "dataset", "generator", "tensorflow"])
def test_each_form_of_data_gives_the_same(form, steps_per_execution):
    x, y = samples(STEPS)
    expected = classifier(STEPS, [])
    model = classifier(STEPS, [], steps_per_execution=steps_per_execution)
    model.set_weights(expected.get_weights())
    expected.fit(x, y, batch_size=8, shuffle=False, verbose=0)
    data = {
        "tensors": lambda: (cornu.tensor(x), cornu.tensor(y), 8),
        "dataset": lambda: (Batches(x, y),),
        "generator": lambda: ((Batches(x, y)[i] for i in range(3)),),
        "tensorflow": lambda: (
            pytest.importorskip("tensorflow").data.Dataset.from_tensor_slices((x, y)).batch(8),
        ),
    }[form]()
    model.fit(*data, shuffle=False, verbose=0)
    assert_allclose(model.get_weights()[0], expected.get_weights()[0], atol=1e-6)


def test_a_callback_sees_each_batch_and_can_stop():
    model, seen = classifier(STEPS, []), []

    def on_batch(batch, logs):
        seen.append((batch, type(logs["loss"])))
        model.stop_training = batch == 1

    callback = keras.callbacks.LambdaCallback(on_train_batch_end=on_batch)
    model.fit(*samples(STEPS), batch_size=4, epochs=3, callbacks=[callback], verbose=0)
    assert seen == [(0, float), (1, float)] and int(model.optimizer.iterations) == 2


def test_python_runs_once_for_each_shape_and_draws_are_fresh():
    calls = []

    class Noisy(layers.Layer):
        def call(self, x):
            calls.append(x.shape)
            return keras.random.normal(x.shape)

    model = keras.Sequential([Noisy()])
    model.build((None, 3))
    calls.clear()
    outputs = model.predict(np.zeros((10, 3)), batch_size=4, verbose=0)
    assert calls == [(4, 3), (2, 3)]
    assert len(np.unique(outputs)) == outputs.size


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16", "float64"])
def test_other_precisions_learn(policy):
    model = keras.Sequential([layers.Dense(8, "tanh", dtype=policy), layers.Dense(1, dtype=policy)])
    model.compile(optimizers.LossScaleOptimizer(optimizers.Adam(0.03), initial_scale=64.0), "mse")
    x = np.random.normal(size=(64, 2))
    losses = model.fit(x, x.sum(1), epochs=30, verbose=0).history["loss"]
    assert model(x).dtype == policy.removeprefix("mixed_") and losses[-1] < losses[0] / 10


def test_a_layer_that_is_built_in_a_trace_keeps_its_constants():
    class Scaled(keras.Model):
        def __init__(self):
            super().__init__()
            self.scale = layers.Normalization(mean=[1.0, 2.0], variance=[4.0, 4.0])

        def call(self, x):
            return self.scale(x)

    model, x = Scaled(), np.array([[3.0, 2.0]])
    assert model.predict(x, verbose=0).tolist() == model(x).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    "name, arguments",
    [
        *[(name, ()) for name in "AugMix CutMix MixUp RandAugment RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomPerspective".split()],
        *[(name, (0.2,)) for name in "RandomBrightness RandomHue RandomRotation RandomSharpness RandomShear RandomZoom".split()],
        ("RandomTranslation", (0.2, 0.2)),
        ("RandomCrop", (6, 6)),
    ],
)  # fmt: skip
def test_augmentations_draw_anew_in_each_step(name, arguments):
    model = classifier(
        IMAGES, [getattr(layers, name)(*arguments), layers.Resizing(8, 8)], optimizers.SGD(0.0)
    )
    x, y = samples(IMAGES, 4)
    losses = {float(model.train_on_batch(np.abs(x), y)[0]) for _ in range(6)}
    assert len(losses) > 1 and np.isfinite(list(losses)).all()


def test_a_lowered_layer_turns_on_no_dropout_in_keras(tmp_path):
    path = tmp_path / "model.keras"
    body = [layers.UpSampling2D(interpolation="bilinear"), layers.Dropout(0.5)]
    config = keras.Sequential([keras.Input((2, 2, 1)), *body]).to_json()
    path.with_suffix(".json").write_text(config.replace("bilinear", "asymmetric_bilinear"))
    with pytest.warns(UserWarning, match="no weights"):
        native = cornu.load_model(path.with_suffix(".json"))
    native.save(path)
    x = np.arange(1.0, 5.0).reshape(1, 2, 2, 1)
    assert_allclose(keras.saving.load_model(path)(x), native.predict(x))


def test_predictions_follow_a_model_that_grows():
    model, x = keras.Sequential([keras.Input((3,)), layers.Dense(4)]), np.ones((2, 3))
    before = model.predict_on_batch(x)
    model.layers[0].enable_lora(2)
    model.layers[0].lora_kernel_b.assign(np.ones((2, 4)))
    assert not np.allclose(model(x), before)
    assert_allclose(model.predict_on_batch(x), model(x), atol=1e-6)
    model.add(layers.Dense(1))
    assert model.predict_on_batch(x).shape == (2, 1)


def test_a_copy_has_weights_of_its_own():
    layer = layers.Dense(2)
    layer.build((None, 2))
    twin = copy.deepcopy(layer.kernel)
    before = twin.numpy()
    layer.kernel.assign(np.zeros((2, 2)))
    assert before.any() and (twin.numpy() == before).all()


def test_errors_have_keras_context():
    class Wrong(layers.Layer):
        def call(self, x):
            return x @ x

    with pytest.raises(ValueError, match=r"(?s)Wrong.call\(\).*matmul.*\(2, 3\)"):
        Wrong()(np.ones((2, 3)))
    model = classifier(STEPS, [])
    with pytest.raises(ValueError, match="9"):
        model.fit(np.ones((2, *STEPS)), np.array([0, 9]), verbose=0)


def test_training_imports_no_tensorflow():
    code = """
import sys, keras, numpy as np
model = keras.Sequential([keras.layers.Dense(2)])
model.compile("adam", "mse")
model.fit(np.ones((4, 3)), np.ones((4, 2)), verbose=0)
sys.exit("tensorflow" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_gan_example_learns():
    example = Path(__file__).parents[2] / "examples" / "python" / "gan.py"
    output = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True)
    assert abs(float(output.stdout.split()[-1]) - 1) < 0.15
