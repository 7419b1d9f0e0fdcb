"""Turns what the back end is asked to do into the steps of a program."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any, NoReturn
from unittest import mock

from cornu import Tensor, _core
from cornu._arrays import adapt
from cornu._nests import leaves_of, map_leaves, with_leaves
from keras_cornu.src.keras_api import config
from keras_cornu.src.programs.program import Block, Step
from keras_cornu.src.programs.refusals import Refusal, place_of
from keras_cornu.src.programs.symbols import Size, Value
from keras_cornu.src.variable import Variable

Body = Callable[[list[Any]], Any]

_numpy = _core.ops("ops.numpy")
_core_ops = _core.ops("ops.core")


class Recorder:
    """Records one program, in a trace. `index_of` gives a variable's position in the record."""

    def __init__(self, world_count: int, index_of: Callable[[Variable], int]) -> None:
        self._worlds = range(world_count)
        self._index_of = index_of
        self._interceptor = self._apply  # C++ only borrows it.
        self._blocks: list[Block] = []  # Those being recorded, the innermost last.
        self._expected_in: dict[int, Block] = {}  # By the id of a value whose shape has a guard.

    def record(self, body: Body, parameters: list[list[Tensor]]) -> Block:
        """The program of `body`, which takes one tensor for each list of worlds."""
        with self._intercepting():
            return self._block(body, parameters)

    def add_step(self, op: str, args: list[Any], **rest: Any) -> Step:
        """Appends a step to the innermost block."""
        if not self._blocks:
            raise Refusal("it uses a tensor or a size from an earlier call.")
        step = Step(op, args, **rest)
        self._blocks[-1].steps.append(step)
        return step

    def add_size(self, op: str, args: list[Any], worlds: list[Any]) -> Size:
        """Appends a step that gives a number."""
        size = Size(self, worlds)
        self.add_step(op, args, results=[size])
        return size

    def expect_shape(self, value: Value, reader: FrameType) -> None:
        """Has the replay check the sizes that Python is about to take for constants."""
        if value.is_sized and self._blocks and self._expected_in.get(id(value)) not in self._blocks:
            self._expected_in[id(value)] = self._blocks[-1]
            self.add_step("expect_shape", [value, value.sizes, place_of(reader)])

    @contextlib.contextmanager
    def _intercepting(self) -> Iterator[None]:
        with (
            mock.patch.multiple(
                _core,
                stack_nested=_core_ops["convert_to_tensor"],
                cond=self._cond,
                while_loop=self._while_loop,
                scan=self._scan,
                vectorized_map=self._vectorized_map,
                custom_gradient=self._custom_gradient,
                recompute=lambda body, arguments: body(arguments),
                identity=_refuse_derivatives,
                jvp=_refuse_derivatives,
                Tape=_refuse_derivatives,
            ),
            mock.patch.multiple(
                Variable,
                _value=property(self._read, _refuse_new_variables),
                _direct_assign=lambda variable, value: self._assign(variable, value),
                _initialize=_refuse_new_variables,
                _initialize_with_initializer=_refuse_new_variables,
            ),
        ):
            _core.intercept_ops(self._interceptor)
            try:
                yield
            finally:
                _core.intercept_ops(None)

    def _in_worlds(self, function: Callable[..., Any], *nests: Any) -> list[Any]:
        """What `function` gives for `nests` in each world. Its ops are not recorded."""

        def as_in(world: int) -> Any:
            return map_leaves(lambda x: x.worlds[world] if _is_symbol(x) else x, nests)

        _core.intercept_ops(None)
        try:
            return [function(*as_in(world)) for world in self._worlds]
        finally:
            _core.intercept_ops(self._interceptor)

    def _apply(self, op: _core.Op, args: list[Any], kwargs: dict[str, Any]) -> Any:
        is_wide = config.floatx() == "float64" or any(
            isinstance(x, Tensor) and x.dtype == "float64" for x in args
        )
        args, kwargs = self._plain([args, kwargs], not is_wide)
        results = self._in_worlds(lambda given, named: op(*given, **named), args, kwargs)
        flat = [leaves_of(result) for result in results]
        if len(set(map(len, flat))) > 1:
            raise Refusal("it loops in Python over an axis that the inputs leave open.")
        symbols = [x for x in leaves_of((args, kwargs)) if _is_symbol(x)]
        is_constant = all(isinstance(x, Value) and x.is_constant for x in symbols)
        is_sized = any(isinstance(x, Size) or x.is_sized for x in symbols)
        made = [
            Value(self, list(worlds), is_constant, is_sized)
            if isinstance(worlds[0], Tensor)
            else Size(self, list(worlds))
            for worlds in zip(*flat, strict=True)
        ]
        result = with_leaves(results[0], made)
        self.add_step(op.name, args, kwargs=kwargs, results=_leaves_and_gaps(result))
        return result

    def _plain(self, argument: Any, narrow: bool = True) -> Any:
        """`argument` as the table gets it: plain values, lists, dictionaries and tensors."""
        if _is_symbol(argument):
            if argument.recorder is not self:
                raise Refusal("it uses a tensor or a size from an earlier call.")
            return argument
        if isinstance(argument, Tensor) and not argument.has_values:
            raise Refusal("it uses a tensor from an earlier call, or from outside `keras.ops`.")
        if argument is None or isinstance(argument, Tensor | bool | int | float | str):
            return argument
        if isinstance(argument, list | tuple):
            return [self._plain(item, narrow) for item in argument]
        if isinstance(argument, slice):
            argument = {"start": argument.start, "stop": argument.stop, "step": argument.step}
        if isinstance(argument, dict):
            return {key: self._plain(item, narrow) for key, item in argument.items()}
        if isinstance(argument, _core.Variable):
            raise Refusal("it uses a `cornu.Variable`. Make weights with `add_weight`.")
        return "..." if argument is ... else self._plain(adapt(argument, narrow, False), narrow)

    def _read(self, variable: Variable) -> Value | None:
        if variable.__cornu_variable__ is None:
            return None
        worlds = [variable.__cornu_variable__.value] * len(self._worlds)
        value = Value(self, worlds, is_constant=False, is_sized=False)
        self.add_step("read", [self._index_of(variable)], results=[value])
        return value

    def _assign(self, variable: Variable, value: Tensor) -> None:
        self.add_step("assign", [self._index_of(variable), self._plain(value)])

    # Branches and loops. Their shapes follow from one pass through each body.

    def _block(self, body: Body, parameters: Sequence[list[Tensor]]) -> Block:
        block = Block([self._new_value(worlds) for worlds in parameters])
        self._blocks.append(block)
        try:
            block.returns = self._plain(body(list(block.parameters)))
        finally:
            self._blocks.pop()
        return block

    def _new_value(self, worlds: list[Tensor]) -> Value:
        return Value(self, worlds, is_constant=False, is_sized=True)

    def _each(self, tensors: list[Any], change: Any = lambda x: x, *more: Any) -> list[Any]:
        """For each tensor, `change(tensor, *more)` in all worlds."""
        return [self._in_worlds(change, x, *more) for x in tensors]

    def _add_control(
        self, op: str, args: list[Any], blocks: list[Block], results: list[list[Tensor]]
    ) -> list[Value]:
        values = [self._new_value(worlds) for worlds in results]
        self.add_step(op, self._plain(args), blocks=blocks, results=values)
        return values

    def _cond(self, predicate: Tensor, if_true: Body, if_false: Body) -> list[Value]:
        def taken(holds: Tensor, a: Tensor, b: Tensor) -> Tensor:
            return b if holds.has_values and not holds else a

        blocks = [self._block(if_true, []), self._block(if_false, [])]
        pairs = zip(blocks[0].returns, blocks[1].returns, strict=True)
        results = [self._in_worlds(taken, predicate, *pair) for pair in pairs]
        return self._add_control("cond", [predicate], blocks, results)

    def _while_loop(self, condition: Body, body: Body, values: list[Tensor]) -> list[Value]:
        state = self._each(values)
        blocks = [self._block(condition, state), self._block(body, state)]
        return self._add_control("while_loop", [values], blocks, state)

    def _scan(
        self, body: Body, initial: list[Tensor], xs: list[Tensor], length: Any, reverse: bool
    ) -> tuple[list[Value], list[Value]]:
        carry = self._each(initial)
        block = self._block(body, carry + self._each(xs, _one_entry))
        length = length if length is None or isinstance(length, Size) else int(length)
        stacked = self._each(block.returns[1], _stacked, xs[0] if xs else length)
        results = self._add_control(
            "scan", [initial, xs, length, reverse], [block], carry + stacked
        )
        return results[: len(carry)], results[len(carry) :]

    def _vectorized_map(self, body: Body, elements: list[Tensor]) -> list[Value]:
        block = self._block(body, self._each(elements, _one_entry))
        stacked = self._each(block.returns, _stacked, elements[0])
        return self._add_control("vectorized_map", [elements], [block], stacked)

    def _custom_gradient(self, body: Body, arguments: list[Tensor]) -> list[Value]:
        blocks = []

        def forward(inputs: list[Any]) -> Any:
            outputs, gradient = body(inputs)
            blocks.append(self._block(gradient, self._each(outputs)))
            return outputs

        blocks.insert(0, self._block(forward, self._each(arguments)))
        outputs = self._each(blocks[0].returns)
        return self._add_control("custom_gradient", [arguments], blocks, outputs)


def _is_symbol(x: Any) -> bool:
    return isinstance(x, Value | Size)


def _leaves_and_gaps(nest: Any) -> list[Any]:
    if not isinstance(nest, list):
        return [nest]
    return [leaf for item in nest for leaf in _leaves_and_gaps(item)]


def _one_entry(xs: Tensor) -> Any:
    return _numpy["zeros"](xs.shape[1:], xs.dtype)


def _stacked(entry: Tensor, like: Tensor | int) -> Any:
    count = like if isinstance(like, int) else like.shape[0]
    return _numpy["broadcast_to"](entry, (count, *entry.shape))


def _refuse_derivatives(*arguments: Any) -> NoReturn:
    raise Refusal("it takes a gradient within its call.")


def _refuse_new_variables(*arguments: Any) -> NoReturn:
    raise Refusal("it makes a variable in each call. Make layers and weights in `build`.")
