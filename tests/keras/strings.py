"""Checks models with string inputs: cornu predicts from a table as Keras does, trains as it does,
and saves a file that Keras opens again.

usage: strings.py CORNU [PATTERN]
"""

import csv
import io
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tables import run
from under_test import IS_KERAS_2, is_at_least, keras, tf

layers = keras.layers

TEXTS = ["The cat sat.", "A dog's day, OUT!", "?!", "the ÄÖ cat\tand the dog", "so\nlong", "x y"]
TOWNS = ["Bern", "Zürich", "Chur", "Bern", "", "Sion"]
TRAINING = {"text": TEXTS, "town": TOWNS}
TABLE: dict[str, list[Any]] = {
    "text": [*TEXTS, "unseen words here, the cat", "Dog"],
    "town": [*TOWNS, "Aarau", "Baden"],
    "code": [7, -3, 2**60 + 1, 0, 7, 12, 99, 5],
    "size": [0.5, -1.0, 2.0, 0.25, 1.5, 0.0, -0.75, 1.0],
}
TARGET = np.linspace(-1, 1.1, 8, dtype="float32")[:, None]
DTYPES = {"text": "string", "town": "string", "code": "int64", "size": "float32"}
BATCH_SIZE = 4


def column(name: str, shape: tuple[int, ...] = (1,)) -> Any:
    return keras.Input(shape, dtype=DTYPES[name], name=name)


def adapted(layer: Any, name: str) -> Any:
    layer.adapt(tf.constant(TRAINING[name]))
    return layer


def embedded(ids: Any, mask_zero: bool = False) -> Any:
    return layers.GlobalAveragePooling1D()(layers.Embedding(200, 3, mask_zero=mask_zero)(ids))


def joined(inputs: Any, *features: Any) -> Any:
    flat = [layers.Rescaling(0.5)(feature) for feature in features]
    return keras.Model(inputs, layers.Dense(1)(layers.Concatenate()(flat) if flat[1:] else flat[0]))


def sequences() -> Any:
    """Without a mask, the result shows the length that each batch is padded to."""
    words = adapted(layers.TextVectorization(), "text")
    head = [layers.Embedding(40, 3), layers.GlobalAveragePooling1D(), layers.Dense(1)]
    return keras.Sequential([column("text", ()), words, *head])


def masked_sequences() -> Any:
    x = column("text")
    known = ["cat", "the", "the cat"]
    words = layers.TextVectorization(vocabulary=known, ngrams=(2, 1), output_sequence_length=9)
    return joined(x, layers.LSTM(2)(layers.Embedding(5, 3, mask_zero=True)(words(x))))


def one_text_in_many_ways() -> Any:
    x = column("text", ())
    letters = layers.TextVectorization(
        split="character", standardize=None, output_sequence_length=9
    )
    whole = layers.TextVectorization(split=None, standardize="lower", vocabulary=["x y", "dog"])
    pairs = layers.TextVectorization(ngrams=(2,), output_sequence_length=3)
    bags = [
        layers.TextVectorization(output_mode="multi_hot", standardize="strip_punctuation"),
        layers.TextVectorization(40, output_mode="count", ngrams=3, pad_to_max_tokens=True),
        layers.TextVectorization(output_mode="tf_idf", ngrams=2),
    ]
    return joined(
        x,
        *[embedded(adapted(layer, "text")(x)) for layer in (letters, pairs)],
        layers.Embedding(9, 2)(layers.Flatten()(whole(x)))[:, 0],
        *[adapted(layer, "text")(x) for layer in bags],
    )


def lookups() -> Any:
    x = column("town")
    known = ["Chur", "Bern"]
    weighted = {"output_mode": "tf_idf", "idf_weights": [0.5, 2.0]}
    return joined(
        x,
        embedded(adapted(layers.StringLookup(), "town")(x)),
        embedded(layers.StringLookup(vocabulary=known, mask_token="", num_oov_indices=5)(x)),
        adapted(layers.StringLookup(output_mode="one_hot", mask_token="Bern"), "town")(x),
        adapted(layers.StringLookup(3, output_mode="multi_hot"), "town")(x),
        layers.StringLookup(6, vocabulary=known, pad_to_max_tokens=True, **weighted)(x),
    )


def salted_lookups() -> Any:
    town, code = column("town"), column("code")
    hashed = {"num_oov_indices": 7, "salt": [3, 4]}
    weighted = layers.IntegerLookup(vocabulary=[7, 5], output_mode="tf_idf", idf_weights=[2.0, 3.0])
    return joined(
        [town, code],
        embedded(layers.StringLookup(vocabulary=["Chur"], **hashed)(town)),
        embedded(layers.IntegerLookup(vocabulary=[7], oov_method="farmhash", **hashed)(code)),
        weighted(code),
    )


def hashes() -> Any:
    x = {name: column(name) for name in TABLE}
    return joined(
        x,
        embedded(layers.Hashing(97)(x["town"])),
        embedded(layers.Hashing(97, salt=5, mask_value="")(x["town"])),
        layers.Hashing(11, salt=[1, 2], output_mode="one_hot")(x["text"]),
        embedded(layers.Hashing(97, mask_value=0)(x["code"])),
        embedded(layers.HashedCrossing(97)((x["code"], x["town"]))),
        layers.HashedCrossing(13, output_mode="one_hot")((x["text"], x["town"])),
        x["size"],
    )


def nested() -> Any:
    inner = {"a": column("town"), "b": column("text")}
    shared = adapted(layers.StringLookup(output_mode="one_hot"), "town")
    words = adapted(layers.TextVectorization(output_sequence_length=4), "text")
    features = joined(inner, shared(inner["a"]), shared(inner["b"]), embedded(words(inner["b"])))
    town, text = column("town"), column("text")
    return joined([text, town], features({"a": town, "b": text}))


def feature_space() -> Any:
    kinds = {"town": "string_categorical", "text": "string_hashed", "size": "float"}
    space = keras.utils.FeatureSpace(kinds, crosses=[("town", "text")], crossing_dim=8)
    rows = {**TRAINING, "size": TABLE["size"][: len(TEXTS)]}
    space.adapt(tf.data.Dataset.from_tensor_slices(rows))
    return joined(space.get_inputs(), space.get_encoded_features())


CASES: list[Callable[[], Any]] = [
    *(sequences, masked_sequences, one_text_in_many_ways, lookups, hashes, nested, feature_space),
    *[salted_lookups] * is_at_least("3.16"),
]


def batches(model: Any) -> list[tuple[Any, Any]]:
    def cells(x: Any, rows: slice) -> Any:
        name = x.name.split(":")[0]
        return tf.reshape(tf.constant(TABLE[name][rows], DTYPES[name]), (-1, *x.shape[1:]))

    inputs = model.inputs[0] if isinstance(model, keras.Sequential) else model.input
    parts = [slice(start, start + BATCH_SIZE) for start in range(0, len(TARGET), BATCH_SIZE)]
    return [
        (tf.nest.pack_sequence_as(inputs, [cells(x, p) for x in tf.nest.flatten(inputs)]), y)
        for p, y in zip(parts, tf.split(TARGET, len(parts)), strict=True)
    ]


def predictions(model: Any) -> Any:
    return np.concatenate([model(x) for x, _ in batches(model)])


def check(model: Any, cornu: str, folder: Path) -> None:
    def agree(found: Any) -> None:
        np.testing.assert_allclose(found, predictions(model), rtol=1e-4, atol=1e-5)

    table, theirs = folder / "table.csv", folder / "keras.keras"
    ours = folder / "cornu.keras"
    with table.open("w", newline="", encoding="utf-8") as file:
        rows = zip(*TABLE.values(), TARGET[:, 0], strict=True)
        csv.writer(file).writerows([[*TABLE, "target"], *rows])
    data = ["--data", table, "--batch-size", BATCH_SIZE]

    def predicted_by_cornu(path: Path) -> Any:
        rows = list(csv.reader(io.StringIO(run(cornu, "predict", path, *data))))
        return np.array([row[-1:] for row in rows[1:]], float)

    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(rng.uniform(-0.7, 0.7, weight.shape).astype("float32"))
    model.compile(keras.optimizers.SGD(0.05), "mean_squared_error")
    model.save(theirs)
    agree(predicted_by_cornu(theirs))

    run(cornu, "fit", theirs, *data, "--target", "target", "--no-shuffle", "--out", ours)
    for batch in batches(model):
        model.train_step(batch)
    agree(predicted_by_cornu(ours))
    if IS_KERAS_2 and "tf_idf" in model.to_json():
        return  # cornu refuses to write it for Keras 2.
    legacy = folder / "cornu.h5"
    run(cornu, "convert", ours, legacy, "--keras-version", 2 if IS_KERAS_2 else 3)
    agree(predicted_by_cornu(legacy))
    for path in [legacy] if IS_KERAS_2 else [ours, legacy]:
        agree(predictions(keras.models.load_model(path, compile=False)))


def main(cornu: str, pattern: str = "") -> int:
    failures = 0
    for case in CASES:
        if not re.search(pattern, case.__name__):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(case(), cornu, Path(scratch))
            except (Exception, SystemExit) as error:
                failures += 1
                print(f"FAILED {case.__name__}: {str(error)[-1000:]}", flush=True)
    print(f"Keras disagrees on {failures} of the models of strings.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
