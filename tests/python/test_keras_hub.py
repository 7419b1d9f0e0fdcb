"""Tiny KerasHub backbones through `cornu.export`. `scripts/check-all hub` installs KerasHub."""

import importlib.util
import sys

import keras
import numpy as np
import pytest

import cornu

TEXT = {"vocabulary_size": 20, "num_layers": 2, "hidden_dim": 8, "intermediate_dim": 16}
GROUPED = {**TEXT, "num_query_heads": 4, "num_key_value_heads": 2}
ANY_IMAGE = {"image_shape": (None, None, 3)}

BACKBONES = {
    "Bert": {**TEXT, "num_heads": 2, "max_sequence_length": 16, "dropout": 0.0},
    "GPT2": {**TEXT, "num_heads": 2, "max_sequence_length": 16, "dropout": 0.0},
    "Llama": GROUPED,
    "Gemma": {**GROUPED, "head_dim": 4},
    "Qwen": GROUPED,
    "T5": {**TEXT, "num_heads": 2, "dropout": 0.0},
    "Whisper": {
        **TEXT,
        "num_heads": 2,
        "num_mels": 6,
        "max_encoder_sequence_length": 32,
        "max_decoder_sequence_length": 16,
    },
    "ViT": {
        "image_shape": (16, 16, 3),
        "patch_size": 4,
        "num_layers": 2,
        "num_heads": 2,
        "hidden_dim": 8,
        "mlp_dim": 16,
    },
    "MiT": {
        "image_shape": (32, 32, 3),
        "layerwise_depths": [1, 1],
        "num_layers": 2,
        "layerwise_num_heads": [1, 2],
        "layerwise_sr_ratios": [2, 1],
        "max_drop_path_rate": 0.0,
        "layerwise_patch_sizes": [7, 3],
        "layerwise_strides": [4, 2],
        "hidden_dims": [4, 8],
    },
    "ResNet": {
        **ANY_IMAGE,
        "input_conv_filters": [64],
        "input_conv_kernel_sizes": [7],
        "stackwise_num_filters": [64, 8],
        "stackwise_num_blocks": [1, 2],
        "stackwise_num_strides": [1, 2],
        "block_type": "basic_block",
    },
    "DenseNet": {**ANY_IMAGE, "stackwise_num_repeats": [1, 2], "growth_rate": 4},
    "VGG": {**ANY_IMAGE, "stackwise_num_repeats": [1, 2], "stackwise_num_filters": [4, 8]},
}


@pytest.fixture(scope="module")
def hub():
    if importlib.util.find_spec("keras_hub") is None:
        pytest.skip("KerasHub is not installed")
    # KerasHub 0.32 looks for these where Keras had them before 3.16.
    masking = importlib.import_module("keras.src.backend.common.masking")
    for name in ("get_keras_mask", "set_keras_mask"):
        vars(sys.modules["keras.src.backend"]).setdefault(name, getattr(masking, name))
    sys.modules.setdefault("kagglehub", None)  # It serves only to download presets.
    return importlib.import_module("keras_hub")


def inputs_for(model, batch, length):
    generator = np.random.default_rng(length)

    def values(spec):
        is_image = len(spec.shape) == 4
        size = 3 * length if is_image else length + 2 * spec.name.startswith("encoder")
        shape = (batch, *(n or size for n in spec.shape[1:]))
        if spec.dtype == "float32":
            return generator.random(shape, "float32")
        if "mask" in spec.name:
            return (np.arange(size) < generator.integers(1, size + 1, (batch, 1))).astype("int32")
        return generator.integers(0, 2 if "segment" in spec.name else 20, shape, "int32")

    return keras.tree.map_structure(values, model.input)


def assert_close(found, expected):
    for a, b in zip(keras.tree.flatten(found), keras.tree.flatten(expected), strict=True):
        np.testing.assert_allclose(np.asarray(a), np.asarray(b), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", BACKBONES)
def test_backbone_predicts_trains_and_returns(hub, name, tmp_path):
    model = getattr(hub.models, f"{name}Backbone")(**BACKBONES[name])
    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.Dropout):
            layer.rate = 0.0  # MiT has no option for it.
    model.compile(
        keras.optimizers.SGD(0.01, 0.9), keras.tree.map_structure(lambda _: "mse", model.output)
    )
    path = tmp_path / "backbone.keras"
    cornu.export(model, path)
    loaded = cornu.load_model(path)
    for batch, length in ((1, 16), (3, 13)):
        x = inputs_for(model, batch, length)
        assert_close(loaded.predict(x), model(x))

    y = keras.tree.map_structure(lambda output: np.ones(output.shape, "float32"), model(x))
    fit = {"epochs": 2, "shuffle": False, "verbose": 0}
    assert_close(loaded.fit(x, y, **fit)["loss"], model.fit(x, y, **fit).history["loss"])
    loaded.save(path)
    back = keras.saving.load_model(path)
    assert_close(back.weights, model.weights)
    if name != "Whisper":  # Keras unfreezes its positions on loading, and then drops this state.
        assert_close(back.optimizer.variables, model.optimizer.variables)
