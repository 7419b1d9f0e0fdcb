"""A program while it is recorded, and its form in a file."""

import dataclasses
from collections.abc import Callable
from typing import Any

from cornu import Tensor
from cornu._nests import leaves_of
from keras_cornu.src.programs.refusals import Refusal
from keras_cornu.src.programs.symbols import Size, Value

Json = Any

_EFFECTS = ("assign", "expect", "expect_shape")


@dataclasses.dataclass(eq=False)
class Step:
    """One call. Its arguments are nests of plain values, constant tensors and earlier results."""

    op: str
    args: list[Any]
    kwargs: dict[str, Any] = dataclasses.field(default_factory=dict)
    blocks: list["Block"] = dataclasses.field(default_factory=list)
    results: list[Any] = dataclasses.field(default_factory=list)

    def has_effect(self) -> bool:
        """Whether it matters even if its results do not."""
        return self.op in _EFFECTS or any(
            step.has_effect() for block in self.blocks for step in block.steps
        )


@dataclasses.dataclass(eq=False)
class Block:
    """A whole program, or the body of a branch or a loop."""

    parameters: list[Value]
    steps: list[Step] = dataclasses.field(default_factory=list)
    returns: Any = None

    def prune(self, used: set[int]) -> None:
        """Drops the steps that nothing needs. `used` has the ids of what later steps read."""
        used.update(map(id, leaves_of(self.returns)))
        kept = []
        for step in reversed(self.steps):
            if step.has_effect() or not used.isdisjoint(map(id, step.results)):
                kept.append(step)
                used.update(map(id, leaves_of((step.args, step.kwargs))))
                for block in reversed(step.blocks):
                    block.prune(used)
        self.steps = kept[::-1]


class Writer:
    """Numbers the values of one program. `constant` gives a tensor's index in the record."""

    def __init__(self, constant: Callable[[Tensor], int]) -> None:
        self._constant = constant
        self._stack: list[Any] = []
        self._positions: dict[int, int] = {}

    def block(self, block: Block) -> Json:
        """The block, whose values stay on the stack."""
        self._push(block.parameters)
        return {
            "parameters": len(block.parameters),
            "steps": [self._step(step) for step in block.steps],
            "returns": expression(block.returns, self._leaf),
        }

    def _step(self, step: Step) -> Json:
        written = {"op": step.op, "args": expression(step.args, self._leaf)}
        if step.kwargs:
            written["kwargs"] = expression(step.kwargs, self._leaf)["dict"]
        depth = len(self._stack)
        for block in step.blocks:
            written.setdefault("blocks", []).append(self.block(block))
            if step.op != "custom_gradient":  # There the gradient sees the forward pass.
                del self._stack[depth:]
        del self._stack[depth:]
        self._push(step.results)
        return {**written, "results": len(step.results)}

    def _push(self, values: list[Any]) -> None:
        for value in values:
            self._positions[id(value)] = len(self._stack)
            self._stack.append(value)

    def _leaf(self, leaf: Any) -> Json:
        if not isinstance(leaf, Value | Size):
            return {"constant": self._constant(leaf)}
        position = self._positions.get(id(leaf), len(self._stack))
        if position >= len(self._stack) or self._stack[position] is not leaf:
            raise Refusal(
                "it uses a tensor from an earlier call, or from within a branch or a loop."
            )
        return {"value": position}


def expression(nest: Any, leaf: Callable[[Any], Json]) -> Json:
    """`nest` as a file holds it, with `leaf` of all that is not plain. Keys are sorted."""
    if nest is None or isinstance(nest, bool | int | float | str):
        return nest
    if isinstance(nest, list | tuple):
        return [expression(item, leaf) for item in nest]
    if isinstance(nest, dict):
        return {"dict": {str(key): expression(nest[key], leaf) for key in sorted(nest, key=str)}}
    return leaf(nest)
