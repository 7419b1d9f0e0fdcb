"""What a model is seen to do in Keras, and whether two such records agree.

driver/main.cpp makes the same record of a model in cornu.
"""

from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any

import numpy as np
from case import BATCH_SIZE
from samples import Array
from under_test import keras, tf

Arrays = dict[str, Array]

# Shares of a tensor's largest element. They allow for another order of sums, not another formula.
RESULT_TOLERANCE = 1e-4
UPDATE_TOLERANCE = 1e-3
ROUNDING = 1e-6


def numbered(arrays: Arrays, prefix: str) -> list[Array]:
    keys = (f"{prefix} {i}" for i in count())
    return [arrays[key] for key in takewhile(arrays.__contains__, keys)]


def batches(model: Any, data: Arrays) -> Iterator[tuple[Any, ...]]:
    def like(structure: Any, prefix: str, rows: slice) -> Any:
        tensors = [tf.constant(array[rows]) for array in numbered(data, prefix)]
        if isinstance(structure, dict):
            return dict(zip(sorted(structure), tensors, strict=True))
        return tensors if len(tensors) > 1 else tensors[0]

    # A Sequential has no `input` until it has been called.
    x, y = (None, None) if isinstance(model, keras.Sequential) else (model.input, model.output)
    for start in range(0, len(data["x 0"]), BATCH_SIZE):
        rows = slice(start, start + BATCH_SIZE)
        batch = like(x, "x", rows), like(y, "y", rows)
        yield (*batch, like(None, "sample_weight", rows)) if "sample_weight 0" in data else batch


def run_epoch(model: Any, step: Any, data: Arrays) -> Arrays:
    """The logs of `fit` or `evaluate`, which would take far longer to set up than to run."""
    model.reset_metrics()
    for batch in batches(model, data):
        step(batch)
    return {name: np.asarray(value) for name, value in model.get_metrics_result().items()}


def train(model: Any, data: Arrays) -> Arrays:
    logs = run_epoch(model, model.train_step, data)
    model.optimizer.finalize_variable_values(model.trainable_weights)
    return logs


def weights(model: Any, kind: str) -> Arrays:
    # tf_keras lists a lookup table too, which is no variable.
    variables = [weight for weight in model.weights if hasattr(weight, "assign")]
    return {f"{kind} {i}": variable.numpy() for i, variable in enumerate(variables)}


def observe(model: Any, data: Arrays) -> Arrays:
    """Predicts, evaluates, and trains for an epoch."""
    for layer in model.layers:
        if getattr(layer, "stateful", False):
            layer.reset_states()
    seen = weights(model, "weight")
    outputs = [tf.nest.flatten(model.predict_step(batch)) for batch in batches(model, data)]
    for i, parts in enumerate(zip(*outputs, strict=True)):
        seen[f"output {i}"] = np.concatenate(parts)
    seen |= {f"evaluate {name}": v for name, v in run_epoch(model, model.test_step, data).items()}
    seen |= {f"fit {name}": v for name, v in train(model, data).items()}
    return seen | weights(model, "trained")


def differences(expected: Arrays, found: Arrays, *, training: bool) -> Iterator[str]:
    """A line for each thing on which the two records disagree."""
    for key in expected | found:
        kind, _, name = key.partition(" ")
        if kind in ("fit", "trained") and not training:
            continue
        if key not in expected or key not in found:
            yield f"{key} is {'missing' if key in expected else 'unexpected'}"
            continue
        wanted, got = expected[key].astype(float), found[key].astype(float)
        if wanted.shape != got.shape:
            yield f"{key}: expected the shape {wanted.shape}, found {got.shape}"
            continue

        size = np.abs(wanted).max()
        if kind == "weight":
            allowed = 0.0
        elif kind == "trained":
            # A wrong gradient hardly moves a weight, so it is measured against the update.
            update = np.abs(wanted - expected[f"weight {name}"]).max()
            allowed = UPDATE_TOLERANCE * update + ROUNDING * size
        else:
            allowed = RESULT_TOLERANCE * size + ROUNDING
        errors = np.abs(wanted - got)
        if not (errors <= allowed).all():  # A NaN on either side is a difference too.
            worst = errors.argmax()
            yield f"{key}: expected {wanted.flat[worst]:.7g}, found {got.flat[worst]:.7g}"
