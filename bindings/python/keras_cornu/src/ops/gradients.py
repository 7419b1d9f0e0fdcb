"""Taking gradients, and stating them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import cornu
from cornu import Tensor, _core
from cornu._nests import leaves_of, map_leaves, tensors_of, with_leaves, with_tensors
from keras_cornu.src.keras_api import KerasVariable, standardize_argnums

__all__ = ["custom_gradient", "grad", "remat"]

Body = Callable[..., Any]

_numpy = _core.ops("ops.numpy")


def _read_variables(nest: Any) -> Any:
    return map_leaves(lambda leaf: leaf.value if isinstance(leaf, KerasVariable) else leaf, nest)


def grad(f: Body, argnums: int | Sequence[int] = 0) -> Body:
    """The function that gives the gradient of the sum of `f`, for its arguments at `argnums`."""

    def gradient_of_f(*args: Any, **kwargs: Any) -> Any:
        positions = standardize_argnums(argnums, len(args))
        arguments = list(args)
        for i in positions:
            # The same tensor may also be another argument, or be captured by `f`.
            arguments[i] = map_leaves(lambda x: _core.identity(cornu.tensor(x)), args[i])
        sources = tuple(arguments[i] for i in positions)
        with cornu.GradientTape() as tape:
            tape.watch(sources)
            result = f(*arguments, **kwargs)
        flat = leaves_of(sources)
        gradients = [
            _numpy["zeros_like"](source) if gradient is None else gradient
            for source, gradient in zip(flat, tape.gradient(result, flat), strict=True)
        ]
        nested = with_leaves(sources, gradients)
        return nested[0] if isinstance(argnums, int) else nested

    return gradient_of_f


def jvp(fun: Body, primals: Any, tangents: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`fun(*primals)`, and its derivative in the direction `tangents`."""
    returned: Any = None

    def body(at: list[Tensor]) -> list[Tensor]:
        nonlocal returned
        returned = fun(*with_leaves(primals, at))
        return tensors_of(returned)

    points = [cornu.tensor(x) for x in leaves_of(primals)]
    directions = [
        cornu.tensor(t, x.dtype) for t, x in zip(leaves_of(tangents), points, strict=True)
    ]
    values, derivatives = (
        with_tensors(returned, flat) for flat in _core.jvp(body, points, directions)
    )
    return (values[0], derivatives[0], values[1]) if has_aux else (values, derivatives)


def custom_gradient(fun: Body) -> Body:
    """Wraps a `fun` that returns its result and the function that differentiates it."""

    @functools.wraps(fun)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        arguments = _read_variables(args)
        outputs: Any = None

        def body(inputs: list[Tensor]) -> tuple[list[Tensor], Body]:
            nonlocal outputs
            outputs, gradient = fun(*with_tensors(arguments, inputs), **kwargs)
            structure = outputs

            def flat_gradient(cotangents: list[Tensor]) -> list[Tensor | None]:
                gradients = gradient(with_tensors(structure, cotangents))
                return _one_for_each_tensor(arguments, gradients)

            return tensors_of(outputs), flat_gradient

        results = _core.custom_gradient(body, tensors_of(arguments))
        return with_tensors(outputs, results)

    return wrapper


def _one_for_each_tensor(arguments: tuple[Any, ...], gradients: Any) -> list[Tensor | None]:
    if len(arguments) == 1 and not (isinstance(gradients, tuple) and len(gradients) == 1):
        gradients = (gradients,)
    if not isinstance(gradients, list | tuple) or len(gradients) != len(arguments):
        raise ValueError(
            f"custom_gradient: expected a gradient, or None, for each of {len(arguments)} arguments"
        )
    flat: list[Tensor | None] = []
    for argument, gradient in zip(arguments, gradients, strict=True):
        sources = tensors_of(argument)
        if gradient is None or not sources:
            flat += [None] * len(sources)
        else:
            flat += [
                cornu.tensor(g, x.dtype) for g, x in zip(leaves_of(gradient), sources, strict=True)
            ]
    return flat


def remat(f: Body) -> Body:
    """Wraps `f` so that its gradient computes its activations again, rather than keeping them."""

    @functools.wraps(f)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        arguments = (args, kwargs)
        outputs = None

        def body(inputs: list[Tensor]) -> list[Tensor]:
            nonlocal outputs
            traced_args, traced_kwargs = with_tensors(arguments, inputs)
            outputs = f(*traced_args, **traced_kwargs)
            return tensors_of(outputs)

        results = _core.recompute(body, tensors_of(arguments))
        return with_tensors(outputs, results)

    return wrapper
