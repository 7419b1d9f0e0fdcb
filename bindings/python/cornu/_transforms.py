"""Compiling and differentiating Python code."""

import functools
from collections.abc import Callable
from typing import Any, Self

from cornu import _core
from cornu._arrays import tensor
from cornu._core import Tensor, Variable
from cornu._errors import UsageError
from cornu._nests import leaves_of, map_leaves, tensors_of, with_leaves, with_tensors


class Function:
    """A function that is traced, compiled and replayed. Get one from `function`.

    Its Python code runs once for each combination of shapes, dtypes and plain values among the
    arguments. These may be tensors, arrays, numbers and strings, in any nesting.
    """

    def __init__(self, body: Callable[..., Any]) -> None:
        self._body = body
        self._compiled = _core.Function(getattr(body, "__name__", "function"))
        self._results: list[Any] = []  # The structure that each trace returned.
        functools.update_wrapper(self, body, updated=())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments = map_leaves(_argument, (args, kwargs))

        def trace(placeholders: list[Tensor]) -> tuple[int, list[Tensor]]:
            args, kwargs = with_tensors(arguments, placeholders)
            results = map_leaves(_argument, self._body(*args, **kwargs))
            self._results.append(results)
            return len(self._results) - 1, tensors_of(results)

        index, tensors = self._compiled.call(trace, _key_of(arguments))
        return with_tensors(self._results[index], tensors)

    @property
    def trace_count(self) -> int:
        """How many times the body has been traced."""
        return self._compiled.trace_count


def function(body: Callable[..., Any]) -> Function:
    """Compiles `body`, which computes with tensors and may change variables. Also a decorator."""
    return Function(body)


def _argument(leaf: Any) -> Any:
    return leaf if isinstance(leaf, bool | int | float | str) else tensor(leaf)


def _key_of(nest: Any) -> Any:
    """The nest with its dictionaries in the order in which `tensors_of` goes through them."""
    if isinstance(nest, dict):
        return {key: _key_of(nest[key]) for key in sorted(nest, key=str)}
    return [_key_of(item) for item in nest] if isinstance(nest, list | tuple) else nest


class GradientTape:
    """Records ops, to differentiate them. It watches each trainable variable that is read.

        with cornu.GradientTape() as tape:
            loss = loss_fn(y, model(x, training=True))
        gradients = tape.gradient(loss, model.trainable_weights)

    Only a `persistent` tape gives gradients more than once.
    """

    def __init__(self, persistent: bool = False) -> None:
        self._persistent = persistent
        self._tape: _core.Tape | None = None

    def __enter__(self) -> Self:
        if self._tape is None:
            self._tape = _core.Tape(self._persistent)
        else:
            self._tape.resume()
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered().pause()

    def watch(self, sources: Any) -> None:
        """Records what is computed from these tensors or frozen variables."""
        for source in leaves_of(sources):
            self._entered().watch(_source(source))

    def gradient(self, target: Any, sources: Any, output_gradients: Any = None) -> Any:
        """The gradients of the sum of `target * output_gradients`, in the structure of `sources`.

        The sources are all variables, or all watched tensors. One that the target does not depend
        on gets None.
        """
        flat = [_source(source) for source in leaves_of(sources)]
        if len({type(source) for source in flat}) > 1:
            raise TypeError("GradientTape: the sources must be all variables or all tensors")
        weights = None if output_gradients is None else tensor(output_gradients)
        return with_leaves(sources, self._entered().gradient(tensor(target), flat, weights))

    def _entered(self) -> _core.Tape:
        if self._tape is None:
            raise UsageError("a GradientTape records only in a `with` block")
        return self._tape


def _source(source: Any) -> Tensor | Variable:
    source = getattr(source, "__cornu_variable__", source)
    if not isinstance(source, Tensor | Variable):
        raise TypeError(f"GradientTape: expected a tensor or a variable, but got {type(source)}")
    return source
