"""Writes a `.keras` file with the programs that C++ needs."""

import contextlib
import json
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np

import cornu
from cornu import UnsupportedError
from cornu._nests import leaves_of, map_leaves
from keras_cornu.src.programs import keras_api
from keras_cornu.src.programs.layers import record_layers, unknown_layers
from keras_cornu.src.programs.objectives import record_objectives, unknown_objectives
from keras_cornu.src.programs.program import Json
from keras_cornu.src.programs.record import agree, preserving
from keras_cornu.src.programs.refusals import Entangled, describe
from keras_cornu.src.programs.samples import Samples, declares_inputs, find_samples

_CONFIG = "config.json"
_PROGRAMS = "cornu_programs.json"
_TRAINING_METHODS = ("train_step", "test_step", "compute_loss", "compute_metrics")


def export(model: Any, path: Path, examples: list[Any], compile: bool) -> None:
    """`cornu.export`. The file at `path` changes only if all succeeds."""
    if examples and not all(layer.built for layer in keras_api.layers_within(model)):
        model(map_leaves(cornu.tensor, examples[0]))
    if not model.built:
        raise cornu.UsageError(f"{describe(model)} is not built. Call it, or pass `examples`.")
    keras_api.global_seed_generator()  # It must not be made while a layer is recorded.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, _whole_tracebacks(), preserving():
        plain, exported = Path(folder, "plain.keras"), Path(folder, "exported.keras")
        model.save(plain)
        for layer in keras_api.layers_within(model):
            if getattr(layer, "stateful", False) and hasattr(layer, "reset_state"):
                layer.reset_state()  # As it is after loading.
        _Export(model, plain, exported, compile).write(examples)
        exported.replace(path)


class _Export:
    """Copies the archive that Keras wrote, and adds the programs."""

    def __init__(self, model: Any, source: Path, target: Path, compile: bool) -> None:
        self._model, self._source, self._target = model, source, target
        with zipfile.ZipFile(source) as archive:
            self._config = json.loads(archive.read(_CONFIG))
        if not compile:
            self._config.pop("compile_config", None)
        self._layers = list(unknown_layers(model, self._config, []))
        self._objectives = list(unknown_objectives(model, self._config))
        self._problem = _training_problem(model) if self._config.get("compile_config") else None

    def write(self, examples: list[Any]) -> None:
        if self._problem:
            warnings.warn(
                f"{self._problem}. C++ can only predict until it is compiled.", stacklevel=4
            )
            self._objectives = []
        if not self._layers and not self._objectives:
            self._copy([])
            with contextlib.suppress(ValueError, TypeError, LookupError):
                cornu.load_model(self._target, compile=False)
                return
        weight_count = len(self._model.weights)
        samples = find_samples(self._model, examples)
        if len(self._model.weights) > weight_count:
            raise cornu.UsageError(
                f"{describe(self._model)} had not made its weights yet. Call it before exporting."
            )
        try:
            self._write_for(samples)
        except UnsupportedError as error:
            if declares_inputs(self._model):
                raise
            # Nobody said that its axes are open. C++ then refuses other sizes than these.
            fixed = find_samples(self._model, examples, open_axes=False)
            if fixed.worlds == samples.worlds:
                raise
            self._write_for(fixed)
            shapes = [(None, *shape[1:]) for shape in fixed.worlds[0]]
            warnings.warn(f"Exported only for the shapes {shapes}, since {error}", stacklevel=4)

    def _write_for(self, samples: Samples) -> None:
        objectives = record_objectives(samples, self._objectives) if self._objectives else []
        whole: list[Any] = [(self._model, self._config, [])]
        if all(path for _, _, path in self._layers):
            # What keeps layers from being recorded apart may not matter within one program.
            with contextlib.suppress(Entangled):
                layers = record_layers(samples, self._layers) if self._layers else []
                return self._write_checked(samples, layers + objectives)
        return self._write_checked(samples, record_layers(samples, whole) + objectives)

    def _write_checked(self, samples: Samples, records: list[Json]) -> None:
        self._copy(records)
        try:
            loaded = cornu.load_model(self._target, compile=False)
            found = [loaded.predict(x, leaves_of(x)[0].shape[0]) for x in samples.trials]
        except (ValueError, TypeError, LookupError, OSError) as error:
            raise Entangled(
                f"C++ cannot run the exported {describe(self._model)}: {error}"
            ) from error
        for inputs, outputs in zip(samples.trials, found, strict=True):
            expected, is_repeatable = samples.predict(inputs)
            if not is_repeatable:
                outputs, expected = (map_leaves(np.zeros_like, x) for x in (outputs, expected))
            if not agree(outputs, expected):
                raise Entangled(f"C++ computes the exported {describe(self._model)} otherwise")

    def _copy(self, records: list[Json]) -> None:
        with zipfile.ZipFile(self._source) as source, zipfile.ZipFile(self._target, "w") as target:
            for member in source.infolist():
                if member.filename == _CONFIG:
                    target.writestr(member, json.dumps(self._config))
                    continue
                with source.open(member) as read, target.open(member, "w") as written:
                    shutil.copyfileobj(read, written)
            if records or self._problem:
                programs = {"records": records, "compile_problem": self._problem}
                text = json.dumps(programs, separators=(",", ":"))
                target.writestr(zipfile.ZipInfo(_PROGRAMS), text, zipfile.ZIP_DEFLATED)


def _training_problem(model: Any) -> str | None:
    own = [
        f"`{name}`"
        for name in _TRAINING_METHODS
        if getattr(type(model), name) is not getattr(keras.Model, name)
    ]
    return (
        f"{describe(model)} has its own {' and '.join(own)}, which is not recorded" if own else None
    )


@contextlib.contextmanager
def _whole_tracebacks() -> Iterator[None]:
    """Keeps Keras from rewriting exceptions, whose frames tell the layer and the line."""
    was_filtering = keras.config.is_traceback_filtering_enabled()
    keras.config.disable_traceback_filtering()
    try:
        yield
    finally:
        if was_filtering:
            keras.config.enable_traceback_filtering()
