"""Branches and loops. In a trace each body runs once, and stays a branch or a loop."""

from collections.abc import Callable, Sequence
from typing import Any

import cornu
from cornu import Tensor, _core
from cornu._nests import leaves_of, with_leaves

__all__ = [
    "associative_scan",
    "cond",
    "fori_loop",
    "map",
    "scan",
    "switch",
    "vectorized_map",
    "while_loop",
]

Body = Callable[..., Any]

_numpy = _core.ops("ops.numpy")


def _flat(nest: Any) -> list[Tensor]:
    return [cornu.tensor(leaf) for leaf in leaves_of(nest)]


def _like(nest: Any, before: Sequence[Tensor]) -> list[Tensor]:
    """The state of a loop after a step. A plain number keeps the dtype of what it replaces."""
    leaves = leaves_of(nest)
    if len(leaves) != len(before):
        raise ValueError(
            f"the loop's body is given {len(before)} values, but returns {len(leaves)}"
        )
    return [
        cornu.tensor(leaf, old.dtype if isinstance(leaf, int | float) else None)
        for leaf, old in zip(leaves, before, strict=True)
    ]


def _is_known(value: Any) -> bool:
    return not _core.is_tracing() or cornu.tensor(value).has_values


def cond(pred: Any, true_fn: Body, false_fn: Body) -> Any:
    """`true_fn()` or `false_fn()`."""
    if _is_known(pred):
        return true_fn() if cornu.tensor(pred) else false_fn()
    returned = None

    def flat(branch: Body) -> Body:
        def run(_: list[Tensor]) -> list[Tensor]:
            nonlocal returned
            returned = branch()
            return _flat(returned)

        return run

    results = _core.cond(cornu.tensor(pred, "bool"), flat(true_fn), flat(false_fn))
    return with_leaves(returned, results)


def switch(index: Any, branches: Sequence[Body], *operands: Any) -> Any:
    """`branches[index](*operands)`, with the index limited to those that exist."""
    if len(branches) == 1:
        return branches[0](*operands)
    index = cornu.tensor(index)
    half = len(branches) // 2
    return cond(
        index < half,
        lambda: switch(index, branches[:half], *operands),
        lambda: switch(index - half, branches[half:], *operands),
    )


def while_loop(cond: Body, body: Body, loop_vars: Any, maximum_iterations: Any = None) -> Any:
    """Replaces `loop_vars` by `body(*loop_vars)` while `cond(*loop_vars)` holds."""
    is_sequence = isinstance(loop_vars, list | tuple)
    structure = tuple(loop_vars) if is_sequence else (loop_vars,)

    # The first tensor of the state counts the iterations.
    def goes_on(state: list[Tensor]) -> Tensor:
        holds = cornu.tensor(cond(*with_leaves(structure, state[1:])), "bool")
        return holds if maximum_iterations is None else holds & (state[0] < maximum_iterations)

    def step(state: list[Tensor]) -> list[Tensor]:
        return [state[0] + 1, *_like(body(*with_leaves(structure, state[1:])), state[1:])]

    state = _flat((0, structure))
    if _core.is_tracing():
        state = _core.while_loop(goes_on, step, state)
    else:
        while goes_on(state):  # Here the shapes may change.
            state = step(state)
    results = with_leaves(structure, state[1:])
    return results if is_sequence else results[0]


def fori_loop(lower: Any, upper: Any, body_fun: Body, init_val: Any) -> Any:
    """Replaces `init_val` by `body_fun(i, init_val)` for each `i` from `lower` to below `upper`."""
    return while_loop(
        lambda i, _: i < upper, lambda i, value: (i + 1, body_fun(i, value)), (lower, init_val)
    )[1]


def scan(
    f: Body,
    init: Any,
    xs: Any = None,
    length: Any = None,
    reverse: bool = False,
    unroll: int | bool = 1,
) -> tuple[Any, Any]:
    """The last carry, and the stacked outputs, of `f(carry, x)` over the first axis of `xs`."""
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")
    if not isinstance(unroll, bool) and (not isinstance(unroll, int) or unroll < 1):
        raise ValueError(
            f"`unroll` must be an positive integer or boolean. Received: unroll={unroll}"
        )
    if xs is None and length is None:
        raise ValueError("Got no `xs` to scan over and `length` not provided.")
    outputs = None

    def step(state: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        nonlocal outputs
        carry, outputs = f(with_leaves(init, state[:count]), with_leaves(xs, state[count:]))
        return _like(carry, state[:count]), _flat(outputs)

    count = len(leaves_of(init))
    carry, stacked = _core.scan(step, _flat(init), _flat(xs), length, reverse)
    return with_leaves(init, carry), with_leaves(outputs, stacked)


def map(f: Body, xs: Any) -> Any:
    """`f` of each entry along the first axis of `xs`, one after another."""
    return scan(lambda _, x: ((), f(x)), (), xs)[1]


def vectorized_map(function: Body, elements: Any) -> Any:
    """The same, with each op applied to all entries at once."""
    outputs = None

    def body(each: list[Tensor]) -> list[Tensor]:
        nonlocal outputs
        outputs = function(with_leaves(elements, each))
        return _flat(outputs)

    results = _core.vectorized_map(body, _flat(elements))
    return with_leaves(outputs, results)


def associative_scan(f: Body, elems: Any, reverse: bool = False, axis: int = 0) -> Any:
    """The running results of an associative `f` along `axis`, in about log2(length) rounds."""
    if not callable(f):
        raise TypeError(f"`f` should be a callable. Received: f={f}")
    flat = _flat(elems)
    length = flat[0].shape[axis]
    if any(x.shape[axis] != length for x in flat):
        raise ValueError(
            "Array inputs to associative_scan must have the same first dimension. "
            f"(saw: {[x.shape for x in flat]})"
        )

    def part(start: int | None, stop: int | None, step: int = 1) -> list[Tensor]:
        return [x[(slice(None),) * (axis % x.ndim) + (slice(start, stop, step),)] for x in flat]

    if reverse:
        flat = part(None, None, -1)
    # Hillis and Steele's scan: after a round, each entry covers twice as many before it.
    reach = 1
    while reach < length:
        joined = _flat(
            f(with_leaves(elems, part(None, -reach)), with_leaves(elems, part(reach, None)))
        )
        flat = [
            _numpy["concatenate"](pair, axis)
            for pair in zip(part(None, reach), joined, strict=True)
        ]
        reach *= 2
    return with_leaves(elems, part(None, None, -1) if reverse else flat)
