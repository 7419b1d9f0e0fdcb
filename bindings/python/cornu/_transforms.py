"""Compiling and differentiating Python code."""

import functools
import types
from collections.abc import Callable
from typing import Any, Self

from cornu import _core
from cornu._arrays import tensor
from cornu._core import Tensor, Variable
from cornu._errors import UsageError
from cornu._nests import leaves_of, map_leaves, restored, with_leaves


class Function:
    """A function that is traced, compiled and replayed. Get one from `function`.

    Its Python code runs once for each combination of shapes, dtypes and plain values among the
    arguments, in any nesting. A variable, a model or any other object counts by its identity.
    """

    # Says whether variables mean something else for now than a trace would remember.
    _must_run_uncached: Callable[[], bool] = staticmethod(lambda: False)

    def __init__(self, body: Callable[..., Any]) -> None:
        self._body = body
        self._compiled = _core.Function(getattr(body, "__name__", "function"))
        self._structures: list[Any] = []  # Of what the traces returned.
        self._objects: dict[str, Any] = {}  # Kept alive, so that their ids stay theirs.
        functools.update_wrapper(self, body, updated=())

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if Function._must_run_uncached():
            args, kwargs = map_leaves(lambda x: tensor(x) if _is_array(x) else x, (args, kwargs))
            return self._body(*args, **kwargs)
        args, kwargs = map_leaves(self._as_key, (args, kwargs))
        return self._call(args, kwargs, narrow=True, borrow=False)

    def __get__(self, instance: Any, owner: type | None = None) -> "Function":
        """As a method, it has traces of its own for each instance."""
        if instance is None:
            return self
        name = f"_cornu_function_{id(self)}"
        bound: Function | None = vars(instance).get(name)
        # A copy of the instance has copied this attribute too.
        if bound is None or getattr(bound._body, "__self__", None) is not instance:
            bound = vars(instance)[name] = Function(types.MethodType(self._body, instance))
        return bound

    def _as_key(self, leaf: Any) -> Any:
        if _is_array(leaf) or isinstance(leaf, int | float | str):
            return leaf
        key = f"<object at {id(leaf):#x}>"
        self._objects[key] = leaf
        return key

    def _from_key(self, leaf: Any) -> Any:
        return self._objects.get(leaf, leaf) if isinstance(leaf, str) else leaf

    def _call(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], narrow: bool, borrow: bool
    ) -> Any:
        """With `borrow`, arrays are not copied, and the results may share their memory."""

        def trace(placeholders: Any) -> tuple[int, Any]:
            traced_args, traced_kwargs = map_leaves(
                self._from_key, restored(placeholders, (args, kwargs))
            )
            results = self._body(*traced_args, **traced_kwargs)
            structure = map_leaves(lambda _: None, results)
            if structure not in self._structures:
                self._structures.append(structure)
            return self._structures.index(structure), results

        index, results = self._compiled.call(trace, (args, kwargs), narrow, borrow)
        return restored(results, self._structures[index])

    @property
    def trace_count(self) -> int:
        """How many times the body has been traced."""
        return self._compiled.trace_count


def function(body: Callable[..., Any]) -> Function:
    """Compiles `body`, which computes with tensors and may change variables. Also a decorator."""
    return Function(body)


def _is_array(leaf: Any) -> bool:
    return hasattr(type(leaf), "__array__") and not hasattr(type(leaf), "__cornu_variable__")


class GradientTape:
    """Records ops, to differentiate them. It watches each trainable variable that is read.

        with cornu.GradientTape() as tape:
            loss = loss_fn(y, model(x, training=True))
        gradients = tape.gradient(loss, model.trainable_weights)

    Only a `persistent` tape gives gradients more than once.
    """

    _changes = 0  # Counts the times that any tape has begun to record more.

    def __init__(self, persistent: bool = False) -> None:
        self._persistent = persistent
        self._tape: _core.Tape | None = None

    def __enter__(self) -> Self:
        GradientTape._changes += 1
        if self._tape is None:
            self._tape = _core.Tape(self._persistent)
        else:
            self._tape.resume()
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered().pause()

    def watch(self, sources: Any) -> None:
        """Records what is computed from these tensors or frozen variables."""
        GradientTape._changes += 1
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
        if isinstance(target, list | tuple | dict):
            raise TypeError("GradientTape: expected one target. Add several up in the block.")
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
