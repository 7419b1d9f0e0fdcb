"""Chooses the layers that need programs, and records them."""

import json
from collections.abc import Iterator
from typing import Any

import keras

import cornu
from cornu import UnsupportedError, _core
from cornu._nests import leaves_of, map_leaves
from keras_cornu.src.programs import keras_api
from keras_cornu.src.programs.program import Json
from keras_cornu.src.programs.record import Arguments, Operand, Record, result_pattern
from keras_cornu.src.programs.refusals import Entangled, describe
from keras_cornu.src.programs.samples import Samples

Path = list[str | int]

# The keys that place a layer in its model, rather than say what it is.
_PLACEMENT = ("name", "inbound_nodes", "shared_object_id")


def unknown_layers(layer: Any, entry: Json, path: Path) -> Iterator[tuple[Any, Json, Path]]:
    """The outermost layers that C++ cannot read, each with its entry in the config and its path."""
    is_keras = str(entry.get("module")).startswith("keras") and "." not in entry["class_name"]
    if not (is_keras and entry["class_name"] in ("Functional", "Sequential")):
        if not _is_readable(layer, entry):
            yield layer, entry, path
        return
    inner = {held.name: held for held in layer.layers}
    for i, item in enumerate(entry["config"]["layers"]):
        held = inner.get(item.get("name") or item["config"].get("name"))
        if held is not None and not isinstance(held, keras.layers.InputLayer):
            yield from unknown_layers(held, item, [*path, "config", "layers", i])


def _is_readable(layer: Any, entry: Json) -> bool:
    # By its name alone, C++ could take a user's function or class for one that it has.
    is_builtin = all(
        type(inner).__module__.startswith("keras.") for inner in keras_api.layers_within(layer)
    )
    definition = {key: entry[key] for key in ("module", "class_name", "config", "registered_name")}
    text = json.dumps({**definition, "keras_version": keras.version()})
    has_code = any(f'"class_name": "{name}"' in text for name in ("function", "__lambda__"))
    return is_builtin and not has_code and _core.can_read(text)


def record_layers(samples: Samples, found: list[tuple[Any, Json, Path]]) -> list[Json]:
    """A record for each of the `found` layers. Raises `Entangled` if they share weights."""
    layers = list({id(layer): layer for layer, _, _ in found}.values())
    calls = _calls_of(samples, layers)
    records = {}
    for layer in layers:
        record = Record(describe(layer))
        fields = _record_layer(record, layer, calls.get(id(layer), []))
        if layer is not samples.model:
            _require_own_variables(samples.model, layer, record)
        records[id(layer)] = record.finish(**fields)
    return [
        {
            "at": path,
            "as": {
                "class_name": "RecordedLayer",
                "config": {"name": layer.name, "trainable": layer.trainable},
            },
            # The outermost model's compile config is C++'s own business.
            "definition": {
                key: value
                for key, value in entry.items()
                if key not in _PLACEMENT and (path or key != "compile_config")
            },
            **records[id(layer)],
        }
        for layer, entry, path in found
    ]


def _calls_of(samples: Samples, layers: list[Any]) -> dict[int, list[Arguments]]:
    """The different ways in which the model calls each layer, by the layer's id."""
    calls: dict[int, dict[str, Arguments]] = {}
    for training in (False,) if layers[0] is samples.model else (False, True):
        runs = [samples.run_world(shapes, layers, training) for shapes in samples.worlds]
        runs += [samples.run(inputs, layers, training) for inputs in samples.trials]
        for same_call in zip(*(run.calls for run in runs), strict=True):
            nests = [[args, kwargs] for _, args, kwargs in same_call]
            arguments = Arguments(nests[: len(samples.worlds)], nests[len(samples.worlds) :])
            try:
                key = json.dumps(arguments.pattern())
            except ValueError as error:
                raise Entangled(f"{describe(same_call[0][0])}: {error}") from error
            calls.setdefault(id(same_call[0][0]), {}).setdefault(key, arguments)
    return {layer: list(ways.values()) for layer, ways in calls.items()}


def _record_layer(record: Record, layer: Any, calls: list[Arguments]) -> Json:
    """Adds the layer's weights and programs to `record`, and returns its other fields."""
    groups = _add_weights(record, layer)
    learnable = [i for i, held in enumerate(record.descriptions) if held["role"] == "trainable"]
    frozen = [i for i in learnable if not record.variables[i].trainable]
    parts = [*keras_api.layers_within(layer), *(record.variables[i] for i in learnable)]
    is_mixed = any(part.trainable != layer.trainable for part in parts)
    # C++ passes a single positional argument as it is, and any other number as a list.
    counts = {len(call.worlds[0][0]) for call in calls}
    is_spread = counts != {1}

    for call in calls:
        inputs, keywords = call.pattern()
        for trainable in (True, False, None) if is_mixed else (True, False):
            for training in (False, True):
                index, returned = record.add_program(_body(layer, training, trainable), call)
                record.calls.append(
                    {
                        "training": training,
                        "trainable": trainable,
                        "arguments": [inputs if is_spread else inputs[0], keywords],
                        "results": result_pattern(returned[0]),
                        "program": index,
                    }
                )
    return {
        "policy": layer.dtype_policy.name,
        "input_names": [f"#{i}" for i in range(max([1, *counts]))] if is_spread else [],
        "argument_names": sorted({key for call in calls for key in call.worlds[0][1]}),
        "groups": groups,
        "frozen": frozen,
        "mixture": {"trainable": layer.trainable, "frozen": frozen} if is_mixed else None,
    }


def _body(layer: Any, training: bool, trainable: bool | None) -> Any:
    def call(args: Any, kwargs: Any) -> Any:
        try:
            with keras_api.trainable_as(layer, trainable):
                outputs = map_leaves(cornu.tensor, layer(*args, **kwargs, training=training))
        finally:
            losses = keras_api.take_added_losses(layer)
        return outputs, list(map(keras_api.get_keras_mask, leaves_of(outputs))), losses

    return call


def _add_weights(record: Record, layer: Any) -> dict[str, list[int]]:
    """Lists the weights in Keras's order. Returns their positions for each group of the file."""

    def refuse(reason: str) -> UnsupportedError:
        return UnsupportedError(f"{record.subject} cannot be recorded: {reason}")

    for inner in keras_api.layers_within(layer):
        if keras_api.saves_assets(inner):
            raise refuse(f"{describe(inner)} saves assets, which C++ would lose.")
        if inner.quantization_mode is not None:
            raise refuse(f"{describe(inner)} is quantized.")
    saved: dict[str, list[Any]] = {}
    for path, entries in keras_api.saved_groups(layer).items():
        if "optimizer" in path.split("/"):
            continue
        saved[path] = [entries.get(str(i)) for i in range(len(entries))]
        if not all(isinstance(entry, keras.Variable) for entry in saved[path]):
            raise refuse(f'what it saves under "{path}/vars" is not its variables, by number.')

    in_file = {id(weight): weight for weights in saved.values() for weight in weights}
    learnable = set(map(id, [*keras_api.learnable_weights(layer), *layer.trainable_weights]))
    positions = {}
    for weight in [*layer.weights, *in_file.values()]:
        if id(weight) in learnable and id(weight) not in in_file:
            raise refuse(f'Keras does not save its weight "{weight.path}".')
        if id(weight) in in_file and id(weight) not in positions:
            role = "trainable" if id(weight) in learnable else "fixed"
            description = {"role": role, "shape": weight.shape, "dtype": weight.dtype}
            if role == "trainable":
                description.update(_weight_functions(record, weight))
            positions[id(weight)] = record.add_variable(weight, description)
    return {path: [positions[id(weight)] for weight in weights] for path, weights in saved.items()}


def _weight_functions(record: Record, weight: Any) -> Json:
    """Records the weight's regularizer and constraint."""
    programs = {}
    for key in ("regularizer", "constraint"):
        if (function := getattr(weight, key)) is not None:
            arguments = [[Operand(cornu.tensor(weight))]]
            programs[key], _ = record.add_program(
                lambda x, function=function: cornu.tensor(function(x)),
                Arguments(arguments, arguments),
            )
    return programs


def _require_own_variables(model: Any, layer: Any, record: Record) -> None:
    outside: set[int] = set()
    waiting = [model]
    while waiting:
        other = waiting.pop()
        if other is layer:
            continue
        if type(other).__name__ in ("Functional", "Sequential"):
            waiting.extend(other.layers)
        else:
            outside.update(map(id, other.variables))
    if not outside.isdisjoint(map(id, record.variables)):
        raise Entangled(f"{record.subject} shares variables with another layer")
