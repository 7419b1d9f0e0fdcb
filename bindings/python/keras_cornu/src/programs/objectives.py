"""Records the losses and metrics that are not Keras's own."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

import cornu
from cornu import UnsupportedError
from cornu._nests import leaves_of
from keras_cornu.src.programs import keras_api
from keras_cornu.src.programs.layers import Path
from keras_cornu.src.programs.program import Json
from keras_cornu.src.programs.record import Arguments, Body, Operand, Record
from keras_cornu.src.programs.refusals import describe, located
from keras_cornu.src.programs.samples import Samples

Shape = tuple[int, ...]


def unknown_objectives(model: Any, config: Json) -> Iterator[tuple[Any, Json, Path]]:
    """The user's losses and metrics, each with its entry in the model's config and its path."""
    if config.get("compile_config"):
        arguments = keras_api.compile_arguments(model)
        for key in ("loss", "metrics", "weighted_metrics"):
            yield from _within(
                arguments[key], config["compile_config"][key], ["compile_config", key]
            )


def _within(given: Any, entry: Json, path: Path) -> Iterator[tuple[Any, Json, Path]]:
    if isinstance(given, tuple) and isinstance(entry, dict):
        yield from _within(list(given), entry["config"]["value"], [*path, "config", "value"])
    elif isinstance(given, list | tuple | dict):
        for key, item in given.items() if isinstance(given, dict) else enumerate(given):
            yield from _within(item, entry[key], [*path, key])
    elif callable(given) and not _is_builtin(given):
        yield given, entry, path


def _is_builtin(objective: Any) -> bool:
    if type(objective) is keras_api.LossFunctionWrapper:
        return _is_builtin(objective.fn)
    if type(objective) is keras.metrics.MeanMetricWrapper:
        return _is_builtin(keras_api.function_of(objective)[0])
    return str(getattr(objective, "__module__", "")).startswith("keras.")


def record_objectives(samples: Samples, found: list[tuple[Any, Json, Path]]) -> list[Json]:
    """A record for each of the `found` losses and metrics."""
    worlds = [leaves_of(samples.run_world(shapes).outputs) for shapes in samples.worlds]
    trials = [leaves_of(samples.run(inputs).outputs) for inputs in samples.trials]
    outputs = list(zip(zip(*worlds, strict=True), zip(*trials, strict=True), strict=True))
    records = []
    for objective, entry, path in found:
        record = _record_loss if path[1] == "loss" else _record_metric
        records.append({"at": path, "definition": entry, **record(objective, outputs)})
    return records


def _record_loss(loss: Any, outputs: list[Any]) -> Json:
    if not isinstance(loss, keras.losses.Loss):
        loss = keras_api.LossFunctionWrapper(loss, name=_name_of(loss))
    record = Record(describe(loss))
    if type(loss).__call__ is not keras.losses.Loss.__call__:
        raise UnsupportedError(f"{record.subject} cannot be recorded: it overrides `__call__`.")
    _add_calls(record, "call", _giving_tensor(loss.call), _pairs(outputs, [loss.dtype], loss.dtype))
    return _finish(record, "RecordedLoss", name=loss.name, reduction=loss.reduction)


def _record_metric(metric: Any, outputs: list[Any]) -> Json:
    wrapper = keras.metrics.MeanMetricWrapper
    if not isinstance(metric, keras.metrics.Metric):
        metric = wrapper(metric, name=_name_of(metric))
    record = Record(describe(metric))
    floatx = keras.config.floatx()
    pairs = _pairs(outputs, [floatx, "int32"], floatx)
    methods = ("update_state", "result", "reset_state")
    if all(getattr(type(metric), name) is getattr(wrapper, name) for name in methods):
        function, keywords = keras_api.function_of(metric)
        _add_calls(record, "call", _giving_tensor(functools.partial(function, **keywords)), pairs)
        return _finish(record, "RecordedMean", name=metric.name)

    metric = type(metric).from_config(metric.get_config())  # The model's own keeps its state.

    def update_state(y_true: Any, y_pred: Any, sample_weight: Any) -> None:
        metric.update_state(y_true, y_pred, sample_weight=sample_weight)

    weighted = [_weighted(pair, rank) for pair in pairs for rank in (None, 1, -1)]
    _add_calls(record, "update_state", update_state, weighted)
    record.add_call("result", _giving_tensor(metric.result), Arguments([[]], [[]]))
    record.add_call("reset_state", metric.reset_state, Arguments([[]], [[]]))
    metric.reset_state()
    return _finish(record, "RecordedMetric", name=metric.name)


def _name_of(function: Any) -> str:
    name = getattr(function, "name", None) or getattr(function, "__name__", type(function).__name__)
    return "lambda" if name == "<lambda>" else str(name)


def _giving_tensor(function: Body) -> Body:
    return lambda *arguments: cornu.tensor(function(*arguments))


def _finish(record: Record, class_name: str, **options: Any) -> Json:
    return {"as": {"class_name": class_name, "config": options}, **record.finish()}


def _add_calls(record: Record, function: str, body: Body, candidates: list[Arguments]) -> None:
    """Records `body` for those of the `candidates` that it takes. It must take one."""
    errors = []
    for arguments in candidates:
        if any(call["arguments"] == arguments.pattern() for call in record.calls):
            continue
        try:
            for nest in arguments.trials + arguments.worlds:
                body(*(x and x.tensor for x in nest))
        except Exception as error:
            errors.append(located(error, record.subject))
            continue
        try:
            record.add_call(function, body, arguments)
        except UnsupportedError as refusal:
            errors.insert(0, refusal)
    if not record.calls:
        raise errors[0]


def _pairs(outputs: list[Any], target_dtypes: list[str], dtype: str) -> list[Arguments]:
    """Each output's predictions, with each kind of targets that they might be compared to."""
    pairs = []
    for worlds, trials in outputs:
        arrays = [np.zeros(x.shape) for x in worlds] + [np.asarray(x) for x in trials]
        predictions = [Operand(cornu.tensor(x, dtype)) for x in arrays]
        kinds = zip(*(_target_shapes(x.shape, i) for i, x in enumerate(arrays)), strict=True)
        for shapes, target_dtype in itertools.product(kinds, target_dtypes):
            targets = [_labels(shape, target_dtype) for shape in shapes]
            nests = list(map(list, zip(targets, predictions, strict=True)))
            pairs.append(Arguments(nests[: len(worlds)], nests[len(worlds) :]))
    return pairs


def _target_shapes(shape: Shape, sample: int) -> list[Shape]:
    """Like the predictions, or class ids, or with a number of columns that differs by `sample`."""
    rows = shape[:-1] if len(shape) > 1 else shape
    columns = 8 + sample + (shape[-1] if len(shape) > 1 else 0)
    return [shape, rows, (*rows, 1), (*rows, columns)]


def _labels(shape: Shape, dtype: str) -> Operand:
    return Operand(cornu.tensor(np.random.default_rng(0).integers(0, 2, shape), dtype))


def _weighted(pair: Arguments, rank: int | None) -> Arguments:
    """With sample weights for the predictions' axes up to `rank`; None for no weights."""

    def extended(nest: list[Operand]) -> list[Any]:
        shape = nest[1].tensor.shape[:rank]
        return [*nest, None if rank is None else _labels(shape, nest[1].tensor.dtype)]

    return Arguments(list(map(extended, pair.worlds)), list(map(extended, pair.trials)))
