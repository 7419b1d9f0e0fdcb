"""Finds inputs that suit a model, and sees what its layers are called with."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import keras
import numpy as np

import cornu
from cornu import Tensor
from cornu._nests import leaves_of, map_leaves, with_leaves
from keras_cornu.src.programs import keras_api
from keras_cornu.src.programs.record import Operand, preserving, traced
from keras_cornu.src.programs.refusals import Entangled, describe, located

Shapes = list[tuple[int, ...]]
"""One for each input of a model."""

# For open axes: lengths that a short table of positions allows, and sides that many strides divide.
_SIZES = (3, 5, 7, 10, 16, 32, 64, 96, 128, 224, 512)
_WORLD_BATCHES = (2, 6, 12)
_TRIAL_BATCHES = (4, 8)


@dataclasses.dataclass
class Run:
    """What happened in one call of a model."""

    calls: list[tuple[Any, Any, Any]]
    """The layer, the positional arguments and the keywords of each call of a watched layer."""
    outputs: Any


@dataclasses.dataclass
class Samples:
    """The inputs that a model is recorded for, and those that the recording is checked on."""

    model: Any
    specs: Any
    """The inputs as a nest of `keras.KerasTensor`, with None for each open size."""
    worlds: list[Shapes] = dataclasses.field(default_factory=list)
    trials: list[Any] = dataclasses.field(default_factory=list)
    computes: bool = False
    """Whether the model cannot be traced, as with a lookup that Keras leaves to TensorFlow."""

    def run_world(self, shapes: Shapes, watched: Sequence[Any] = (), training: bool = False) -> Run:
        """Calls the model on inputs of these shapes, if possible without computing anything."""
        if self.computes:
            return self.run(self.made_up(shapes), watched, training)
        dtypes = [spec.dtype for spec in leaves_of(self.specs)]
        run: Run = traced(
            lambda inputs: self._call(with_leaves(self.specs, inputs), watched, training),
            list(zip(shapes, dtypes, strict=True)),
        )
        return run

    def run(self, inputs: Any, watched: Sequence[Any] = (), training: bool = False) -> Run:
        """Calls the model, and leaves its variables as they were."""
        with preserving():
            return self._call(map_leaves(Tensor, inputs), watched, training)

    def predict(self, inputs: Any) -> tuple[Any, bool]:
        """The outputs, and whether a second call repeats them: no draw or state plays a part."""
        with preserving():
            first, second = (self._call(map_leaves(Tensor, inputs), (), False) for _ in range(2))
        pairs = zip(leaves_of(first.outputs), leaves_of(second.outputs), strict=True)
        return first.outputs, all(
            np.asarray(a).tobytes() == np.asarray(b).tobytes() for a, b in pairs
        )

    def made_up(self, shapes: Shapes) -> Any:
        """Inputs with values. Integers are 0 and 1, which suit any table and any mask."""
        generator = np.random.default_rng(0)

        def values(spec: Any, shape: tuple[int, ...]) -> Tensor:
            drawn = generator.random(shape)
            return cornu.tensor(drawn if "float" in spec.dtype else drawn > 0.25, spec.dtype)

        return with_leaves(self.specs, map(values, leaves_of(self.specs), shapes))

    def _call(self, inputs: Any, watched: Sequence[Any], training: bool) -> Run:
        try:
            with _watching(watched) as calls:
                return Run(calls, self.model(inputs, training=training))
        finally:
            keras_api.take_added_losses(self.model)


def find_samples(model: Any, examples: list[Any], open_axes: bool = True) -> Samples:
    """Samples for `model`, among which are the `examples`.

    A subclassed model does not declare its inputs. With `open_axes`, each axis for which it also
    takes another size counts as open; otherwise only the batch axis does.
    """
    examples = [map_leaves(cornu.tensor, example) for example in examples]
    errors: list[Exception] = []
    for computes in (False, True):
        for specs in _declared_or_seen_specs(model, examples):
            samples = Samples(model, specs, computes=computes)
            if _fill(samples, examples, open_axes, errors):
                return samples
    error = located(errors[0], describe(model))
    error.add_note("If the model takes only some sizes or dtypes, pass such inputs as `examples`.")
    raise error from errors[0]


def declares_inputs(model: Any) -> bool:
    """Whether the model begins with `keras.Input`s."""
    return isinstance(model, keras.Function) or (
        isinstance(model, keras.Sequential) and getattr(model, "inputs", None) is not None
    )


def _declared_or_seen_specs(model: Any, examples: list[Any]) -> Iterator[Any]:
    def spec(x: Any) -> Any:
        return keras.KerasTensor(x.shape, x.dtype)

    def for_any_batch(x: Any) -> Any:
        return keras.KerasTensor(_open([x.shape], ())[0], x.dtype)

    if declares_inputs(model):
        inputs = model.input if isinstance(model, keras.Function) else model.inputs[0]
        yield map_leaves(for_any_batch, inputs)  # A batch size binds only a stateful model.
        yield map_leaves(spec, inputs)
    elif examples:
        yield map_leaves(spec, examples[0])
    elif (shapes := (model.get_build_config() or {}).get("input_shape")) is not None:
        for dtype in (keras.config.floatx(), "int32"):
            yield keras.tree.map_shape_structure(
                lambda shape, dtype=dtype: keras.KerasTensor(shape, dtype), shapes
            )
    else:
        raise cornu.UsageError(
            f"{describe(model)} does not tell what its inputs are. Pass some as `examples`."
        )


def _fill(samples: Samples, examples: list[Any], open_axes: bool, errors: list[Exception]) -> bool:
    """Chooses the worlds and the trials. Returns whether the model takes any of the candidates."""

    def takes(shapes: Shapes) -> bool:
        try:
            samples.run_world(shapes)
        except Exception as error:
            errors.append(error)
            return False
        return True

    declared = [spec.shape for spec in leaves_of(samples.specs)]
    if declares_inputs(samples.model):
        examples = [_conformed(example, samples.specs) for example in examples]
    given = [[x.shape for x in leaves_of(example)] for example in examples]
    if not declares_inputs(samples.model):
        seen = [[tuple(shape) for shape in declared]] if None not in _inner(declared) else []
        given = given or [_sized(_open(shapes, ()), shapes, 2) for shapes in seen]
        if given and not takes(given[0]):
            return False
        declared = _open(declared, _flexible_axes(given, takes) if open_axes else ())
    candidates = _candidates(declared, takes, 5 if samples.computes else len(_SIZES))
    candidates = candidates or [shapes for shapes in given if takes(shapes)]
    if not candidates:
        return False
    spread = [candidates[i] for i in (0, len(candidates) // 2, -1)]
    others = [*(shapes for shapes in candidates if shapes not in spread), *spread]
    samples.worlds = [*map(_sized, [declared] * 3, spread, _WORLD_BATCHES), *given]
    if not all(map(takes, samples.worlds)):
        return False
    trials = map(_sized, [declared] * 2, others, _TRIAL_BATCHES)
    samples.trials = [*map(samples.made_up, trials), *examples]
    return True


def _conformed(example: Any, specs: Any) -> Any:
    pairs = zip(leaves_of(example), leaves_of(specs), strict=True)
    return with_leaves(specs, [cornu.tensor(x, spec.dtype) for x, spec in pairs])


def _inner(shapes: Sequence[Any]) -> list[Any]:
    return [size for shape in shapes for size in shape[1:]]


def _open(shapes: Sequence[Any], axes: Sequence[tuple[int, int]]) -> list[Any]:
    """`shapes` with None for the batch, and for each (axis, size) among `axes`."""
    return [
        tuple(
            None if axis == 0 or (axis, size) in axes else size for axis, size in enumerate(shape)
        )
        for shape in shapes
    ]


def _sized(declared: Sequence[Any], shapes: Shapes, batch: int) -> Shapes:
    """`shapes` with this batch size, wherever that is open."""
    return [
        (batch, *shape[1:]) if shape and pattern[0] is None else shape
        for pattern, shape in zip(declared, shapes, strict=True)
    ]


def _flexible_axes(given: list[Shapes], takes: Callable[[Shapes], bool]) -> list[tuple[int, int]]:
    """The pairs (axis, size) of the first of `given` at which the model takes another size too."""

    def changed(pair: tuple[int, int], other: int) -> Shapes:
        return [tuple(other if at == pair else at[1] for at in enumerate(s)) for s in given[0]]

    pairs = sorted({at for shapes in given[:1] for s in shapes for at in enumerate(s) if at[0] > 0})
    return [
        (axis, size)
        for axis, size in pairs
        if any(takes(changed((axis, size), other)) for other in {2 * size, size // 2} - {0, 1})
    ]


def _candidates(declared: list[Any], takes: Callable[[Shapes], bool], most: int) -> list[Shapes]:
    """Shapes that the model takes, from small to large.

    Open axes differ from each other where the model allows it, so that code which compares two is
    found out. Otherwise only those of one input differ, or else none.
    """
    counter = itertools.count()
    ways: list[Callable[[int], int]] = [lambda _: next(counter), lambda axis: axis - 1, lambda _: 0]
    best: list[Shapes] = []
    tried = []
    for way in ways:
        offsets = [
            [way(axis) if size is None and axis > 0 else 0 for axis, size in enumerate(shape)]
            for shape in declared
        ]
        if offsets in tried:
            continue
        tried.append(offsets)
        sizes = _SIZES if None in _inner(declared) else _SIZES[:1]
        ladder = (_sized(declared, _at_size(declared, offsets, size), 2) for size in sizes)
        best = max(best, list(itertools.islice(filter(takes, ladder), most)), key=len)
        if len(best) >= len(_WORLD_BATCHES):
            break
    return best


def _at_size(declared: list[Any], offsets: list[list[int]], size: int) -> Shapes:
    step = 32 if size >= 32 else 1
    return [
        tuple(size + step * k if n is None else n for n, k in zip(shape, ks, strict=True))
        for shape, ks in zip(declared, offsets, strict=True)
    ]


@contextlib.contextmanager
def _watching(layers: Sequence[Any]) -> Iterator[list[tuple[Any, Any, Any]]]:
    """Yields a list that gets the calls of `layers`, but not of one within another."""
    calls = []
    running: list[Any] = []
    watched = set(map(id, layers))

    def watch(call: Callable[..., Any]) -> Callable[..., Any]:
        def noted(layer: Any, *args: Any, **kwargs: Any) -> Any:
            if running or id(layer) not in watched:
                return call(layer, *args, **kwargs)
            calls.append((layer, *_snapshot(args, kwargs)))
            running.append(layer)
            flag = kwargs.get("training", keras_api.inherited_training())
            try:
                outputs = call(layer, *args, **kwargs)
            finally:
                running.pop()
            if keras_api.inherited_training(flag) != flag:
                raise Entangled(f"{describe(layer)} changes `training` for the layers after it")
            return outputs

        return noted

    with contextlib.ExitStack() as patches:
        for cls in set(map(type, layers)):
            patches.enter_context(mock.patch.object(cls, "__call__", watch(cls.__call__)))
        yield calls


def _snapshot(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The arguments as C++ will pass them, which is without those that say nothing."""

    def operand(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor | np.ndarray):
            return leaf
        return Operand(cornu.tensor(leaf), keras_api.get_keras_mask(leaf))

    named = {key: x for key, x in kwargs.items() if key != "training" and x is not None}
    own_masks = leaves_of(map_leaves(keras_api.get_keras_mask, args[:1]))
    passed = leaves_of(named.get("mask"))
    if not passed or list(map(id, passed)) == list(map(id, own_masks)):
        named.pop("mask", None)
    return map_leaves(operand, (args, named))
