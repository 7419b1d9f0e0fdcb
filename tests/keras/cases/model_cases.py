"""Whole models: the ways in which layers are put together."""

from typing import Any

import numpy as np
from case import BATCH_SIZE, DROPS_MASKS, MadeInCpp, Model, momentum
from samples import bits, ids, one_hot, padded_ids, pixels, reals
from under_test import VERSION, keras

layers = keras.layers


def sequential() -> Any:
    return keras.Sequential([keras.Input((4,)), layers.Dense(3, "tanh"), layers.Dense(2)])


def sequential_built_late() -> Any:
    model = keras.Sequential([layers.Dense(3, "tanh"), layers.Dense(2)])
    model.build((None, 4))
    return model


def sequential_in_sequential() -> Any:
    inner = keras.Sequential([layers.Dense(3), layers.BatchNormalization()])
    return keras.Sequential([keras.Input((4,)), inner, layers.Dense(2)])


def base() -> Any:
    x = keras.Input((4,))
    y = layers.BatchNormalization(momentum=0.5)(layers.Dense(3)(x))
    return keras.Model(x, layers.Dropout(0.5)(y))


def nested_three_deep() -> Any:
    x = keras.Input((4,))
    middle = keras.Model(x, layers.Dense(4)(sequential()(x)))
    return keras.Sequential([keras.Input((4,)), middle, layers.Dense(2)])


def shared_layer() -> Any:
    a, b, shared = keras.Input((4,)), keras.Input((4,)), layers.Dense(4, "tanh")
    return keras.Model([a, b], layers.Subtract()([shared(shared(a)), shared(b)]))


def shared_model() -> Any:
    a, b, tower = keras.Input((4,)), keras.Input((4,)), sequential()
    return keras.Model([a, b], layers.Concatenate()([tower(a), tower(b)]))


def shared_across_models() -> Any:
    x, shared = keras.Input((4,)), layers.Dense(4, "tanh")
    inner = keras.Sequential([keras.Input((4,)), shared, layers.Dense(4)])
    return keras.Model(x, shared(inner(x)))


def frozen_layers() -> Any:
    frozen = [layers.Dense(3, trainable=False), layers.BatchNormalization(trainable=False)]
    return keras.Sequential([keras.Input((4,)), layers.Dense(3), *frozen, layers.Dense(2)])


def frozen_base() -> Any:
    x, frozen = keras.Input((4,)), base()
    frozen.trainable = False
    return keras.Model(x, layers.Dense(2)(frozen(x, training=False)))


def thawed_base() -> Any:
    x, inner = keras.Input((4,)), base()
    inner.layers[-1].rate = 0.0  # Keras 3.15 overrides the flag, and would draw.
    return keras.Model(x, layers.Dense(2)(inner(x, training=False)))


def always_training() -> Any:
    x = keras.Input((4,))
    return keras.Model(x, layers.BatchNormalization()(layers.Dense(3)(x), training=True))


def augmenting_block() -> Any:
    block = keras.Sequential([layers.RandomFlip(), layers.RandomRotation(0.2)])
    rest = [layers.Rescaling(1 / 255), layers.Conv2D(2, 3)]
    return keras.Sequential([keras.Input((5, 5, 3)), block, *rest])


def words() -> list[Any]:
    return [keras.Input((5,), dtype="int32"), layers.Embedding(4, 3, mask_zero=True)]


def masks_through_recurrent_layers() -> Any:
    return keras.Sequential([*words(), layers.LSTM(3, return_sequences=True), layers.GRU(2)])


def masks_into_the_loss() -> Any:
    tagger = [layers.SimpleRNN(3, return_sequences=True), layers.Dense(4, "softmax")]
    model = keras.Sequential([*words(), *tagger])
    model.compile(momentum(), "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def encoder_and_decoder() -> Any:
    (source, embed), target = words(), keras.Input((5,), dtype="int32")
    _, *state = layers.LSTM(3, return_state=True)(embed(source))
    return keras.Model([source, target], layers.LSTM(3)(embed(target), initial_state=state))


def transformer_block() -> Any:
    tokens, embed = words()
    x = embed(tokens)
    x = layers.Add()([x, layers.MultiHeadAttention(2, 2)(x, x, use_causal_mask=True)])
    return keras.Model(tokens, layers.GlobalAveragePooling1D()(layers.LayerNormalization()(x)))


def stateful() -> Any:
    return keras.Sequential([keras.Input((3, 2), BATCH_SIZE), layers.GRU(2, stateful=True)])


def named_inputs_and_outputs() -> Any:
    inputs = {name: keras.Input((4,), name=name) for name in ("left", "right")}
    both = layers.Concatenate()(list(inputs.values()))
    price, sold = layers.Dense(1, name="price"), layers.Dense(1, "sigmoid", name="sold")
    model = keras.Model(inputs, {"price": price(both), "sold": sold(both)})
    model.compile(
        momentum(),
        loss={"price": "huber", "sold": "binary_crossentropy"},
        loss_weights={"price": 0.3, "sold": 2.0},
        metrics={"price": ["mae"], "sold": [keras.metrics.BinaryAccuracy()]},
    )
    return model


def operators() -> Any:
    x = keras.Input((5, 4))
    y = layers.Dense(4)(x)
    return keras.Model(x, (2.0 * y - x)[:, 1:, ::2] / 3.0)


def operations() -> Any:
    x, ops = keras.Input((5, 4)), keras.ops
    y = ops.matmul(layers.Dense(4)(x), ops.transpose(x, (0, 2, 1)))
    return keras.Model(x, ops.mean(ops.top_k(ops.tanh(y), 2)[0], axis=1))


def adapted() -> Any:
    standardize, look_up = layers.Normalization(), layers.IntegerLookup(output_mode="multi_hot")
    standardize.adapt(np.array([[1.0, -2.0], [3.0, 0.5], [0.0, 4.0]]))
    look_up.adapt(np.array([3, 1, 3]))
    amounts, tags = keras.Input((2,)), keras.Input((3,), dtype="int32")
    features = [layers.Dense(2)(standardize(amounts)), layers.Dense(2)(look_up(tags))]
    return keras.Model([amounts, tags], layers.Add()(features))


def python_function() -> Any:
    twice = layers.Lambda(lambda x: 2 * x, output_shape=(3,), name="twice")
    return keras.Sequential([keras.Input((4,)), layers.Dense(3), twice])


def python_arithmetic() -> Any:
    x = keras.Input((5, 4))
    shift = [0.5, 1.0, 2.0]
    steps = layers.TimeDistributed(layers.Lambda(lambda x: x / 2 - 1, output_shape=(4,)))(x)
    shifted = layers.Lambda(lambda x: (x - shift) ** 2)(layers.Dense(3)(steps))
    pair = layers.Lambda(lambda x, k: x[0] + k * x[1], arguments={"k": 0.1})
    return keras.Model(x, pair([shifted, layers.Dense(3)(x)]))


ROWS = reals(4)
WORDS = padded_ids(5)
PAIRS = reals(2)

FLAGS_DIFFER = "a call's training flag wins in 3.16, and that of `fit` or `predict` in 3.15"
OVERRIDES_FLAGS = FLAGS_DIFFER if VERSION.startswith("3.15.") else ""

# fmt: off
CASES = [
    Model(sequential, [ROWS]),
    Model(sequential_built_late, [ROWS]),
    Model(sequential_in_sequential, [ROWS]),
    Model(nested_three_deep, [ROWS]),
    Model(shared_layer, [ROWS, ROWS]),
    Model(shared_model, [ROWS, ROWS]),
    Model(shared_across_models, [ROWS], keras_fault="it reads the shared layer as two"),
    Model(frozen_layers, [ROWS]),
    Model(frozen_base, [ROWS], trains_otherwise=OVERRIDES_FLAGS, keras_fault=FLAGS_DIFFER),
    Model(thawed_base, [ROWS], keras_fault=FLAGS_DIFFER),
    Model(always_training, [ROWS], keras_fault=FLAGS_DIFFER),
    Model(augmenting_block, [pixels(5, 5, 3)], draws=True),
    Model(masks_through_recurrent_layers, [WORDS], keras_fault=DROPS_MASKS),
    Model(masks_into_the_loss, [WORDS], [ids(5)], keras_fault=DROPS_MASKS),
    Model(encoder_and_decoder, [WORDS, WORDS]),
    Model(transformer_block, [WORDS]),
    Model(stateful, [reals(3, 2)], count=2 * BATCH_SIZE),
    Model(named_inputs_and_outputs, [ROWS, ROWS], [reals(1), bits(1)]),
    Model(operators, [reals(5, 4)]),
    Model(operations, [reals(5, 4)], since="3"),
    Model(adapted, [reals(2), ids(3)], h5_fault="it leaves a vocabulary out of an .h5"),
    Model(python_function, [ROWS], keras_fault="Keras 3 does not read a Lambda of Keras 2"),
    Model(python_arithmetic, [reals(5, 4)]),

    MadeInCpp("sequential", [ROWS], [PAIRS]),
    MadeInCpp("sequential_built_late", [ROWS], [PAIRS]),
    MadeInCpp("nested", [ROWS], [PAIRS]),
    MadeInCpp("shared", [ROWS, ROWS], [ROWS]),
    MadeInCpp("frozen_base", [ROWS], [PAIRS], trains_otherwise=OVERRIDES_FLAGS),
    MadeInCpp("thawed_base", [ROWS], [PAIRS], trains_otherwise=OVERRIDES_FLAGS),
    MadeInCpp("convnet", [pixels(6, 6, 3)], [ids()], draws=True),
    MadeInCpp("augmenting_network", [pixels(6, 6, 3)], [PAIRS], draws=True),
    MadeInCpp("masks_through_recurrent_layers", [WORDS], [PAIRS]),
    MadeInCpp("masks_into_the_loss", [WORDS], [ids(5)], cornu_warns=DROPS_MASKS),
    MadeInCpp("encoder_and_decoder", [WORDS, WORDS], [PAIRS]),
    MadeInCpp("transformer_block", [WORDS], [reals(3)]),
    MadeInCpp("operations", [reals(5, 4)], [PAIRS]),
    MadeInCpp("image_functions", [reals(6, 6, 3)], [PAIRS], since="3"),
    MadeInCpp("sequence_functions", [reals(5, 4)], [PAIRS], since="3"),
    MadeInCpp("two_outputs", [ROWS], [reals(1), bits(1)]),
    MadeInCpp("adapted", [ROWS], [PAIRS]),
    MadeInCpp("old_hard_sigmoid", [reals(5, 4)], [PAIRS]),
    MadeInCpp("sparsemax", [ROWS], [ROWS], since="3.16"),  # 3.15 has another formula by this name.
    MadeInCpp("running_sum_sparsemax", [ROWS], [ROWS], since="3", cornu_warns="only 3.15 has this formula"),
    MadeInCpp("random_crop", [pixels(6, 6, 3)], [PAIRS], draws=True),
    MadeInCpp("tversky", [ROWS], [bits(4)], since="3.16"),  # 3.15 swaps alpha and beta.
    MadeInCpp("intersection_over_union", [ROWS], [one_hot(4)]),
    MadeInCpp("huber_with_momentum", [ROWS], [PAIRS]),
]
# fmt: on
