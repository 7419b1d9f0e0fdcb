"""The tensors and sizes that code sees while it is recorded.

Each has a value in each of several *worlds*, which give the open sizes of the inputs different
numbers. So an axis is open if it differs between the worlds, and no op needs a symbolic shape rule.
"""

import math
import numbers
import operator
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

from cornu import Tensor, _core
from keras_cornu.src.programs.refusals import Refusal, only_validates, package_of, place_of

if TYPE_CHECKING:
    from keras_cornu.src.programs.recorder import Recorder

_numpy = _core.ops("ops.numpy")
_core_ops = _core.ops("ops.core")

# These handle sizes in many ways that do not change a result, so a guard will do for their tests.
_TRUSTED_PACKAGES = {"cornu", "keras", "keras_cornu", "keras_hub"}


def open_shape(tensors: list[Tensor]) -> list[int | None]:
    """The shape of a tensor in all worlds, with None where they differ."""
    if len({x.ndim for x in tensors}) > 1:
        raise Refusal("the number of a tensor's axes depends on an open size")
    axes = zip(*(x.shape for x in tensors), strict=True)
    return [sizes[0] if len(set(sizes)) == 1 else None for sizes in axes]


class Value(Tensor):
    """A tensor that a program computes."""

    def __init__(
        self, recorder: "Recorder", worlds: list[Tensor], is_constant: bool, is_sized: bool
    ) -> None:
        super().__init__(worlds[0])
        self.recorder = recorder
        self.worlds = worlds
        self.sizes = open_shape(worlds)
        self.is_constant = is_constant
        """Whether it depends on no input, size or variable."""
        self.is_sized = is_sized
        """Whether its shape may depend on an open size, even where the worlds agree."""

    @property
    def shape(self) -> tuple[Any, ...]:
        """The sizes, with a `Size` for each open one. Keras's own code gets None, as it expects."""
        caller = sys._getframe(1)
        self.recorder.expect_shape(self, caller)
        if package_of(caller) == "keras":
            return tuple(self.sizes)
        return tuple(self._size(axis) for axis in range(len(self.sizes)))

    @property
    def ndim(self) -> int:
        """The number of axes."""
        self.recorder.expect_shape(self, sys._getframe(1))
        return len(self.sizes)

    @property
    def size(self) -> Any:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def has_values(self) -> bool:
        """Whether Python may read the elements, since they are the same in every call."""
        return self.is_constant and self.worlds[0].has_values

    @property
    def T(self) -> Any:
        """With the axes reversed."""
        return _numpy["transpose"](self)

    def _size(self, axis: int) -> Any:
        if self.sizes[axis] is not None:
            return self.sizes[axis]
        return self.recorder.add_size("dim", [self, axis], [x.shape[axis] for x in self.worlds])

    def __len__(self) -> int:
        if not self.sizes:
            raise TypeError("a tensor of rank 0 has no len()")
        return operator.index(self.shape[0])

    def __iter__(self) -> Iterator[Tensor]:
        entries: list[Tensor] = _core_ops["unstack"](self)
        return iter(entries)

    def __pos__(self) -> Tensor:
        return self

    def __repr__(self) -> str:
        return f"<cornu.Tensor {self.dtype} {tuple(self.sizes)}, being recorded>"

    __str__ = __repr__


def _reader(name: str, reason: str) -> Callable[..., Any]:
    def read(self: Value, *args: Any, **kwargs: Any) -> Any:
        if not self.has_values:
            raise Refusal(reason)
        return getattr(self.worlds[0], name)(*args, **kwargs)

    return read


for _names, _reason in {
    "__bool__": "it branches in Python on a tensor's value. Use `ops.cond` or `ops.where`.",
    "__int__ __float__ __index__ item tolist": "it reads a tensor's value in Python.",
    "__array__ __dlpack__ __reduce__ numpy": "it passes a tensor to NumPy or to another library, "
    "such as TensorFlow. Use `keras.ops`.",
}.items():
    for _name in _names.split():
        setattr(Value, _name, _reader(_name, _reason))


class Size:
    """An open size, or a number or truth that was computed from one."""

    # So that NumPy leaves `array * size` to the size.
    __array_priority__ = 100

    def __init__(self, recorder: "Recorder", worlds: list[Any]) -> None:
        self.recorder = recorder
        self.worlds = worlds
        self.equates_sizes = False

    def __cornu_tensor__(self) -> Tensor:
        converted: Tensor = _core_ops["convert_to_tensor"](self)
        return converted

    def __bool__(self) -> bool:
        caller = sys._getframe(1)
        truth = self if isinstance(self.worlds[0], bool) else _computed("ne", operator.ne, self, 0)
        is_trusted = package_of(caller) in _TRUSTED_PACKAGES or only_validates(caller)
        if len(set(truth.worlds)) > 1 or not (is_trusted or self.equates_sizes):
            raise Refusal(
                "it branches in Python on a size that the inputs leave open. Use `ops.cond`, or "
                "give the input that size."
            )
        return bool(truth._fixed(caller))

    def __index__(self) -> int:
        return operator.index(self._fixed(sys._getframe(1)))

    def __int__(self) -> int:
        return int(self._fixed(sys._getframe(1)))

    def __float__(self) -> float:
        return float(self._fixed(sys._getframe(1)))

    def __hash__(self) -> NoReturn:
        raise Refusal("it looks up a size that the inputs leave open in a set or a dictionary.")

    def _fixed(self, caller: FrameType) -> Any:
        """The one value that it has in all worlds, which the replay then checks."""
        if len(set(self.worlds)) > 1:
            raise Refusal(
                "it needs a Python number for a size that the inputs leave open. Pass the size "
                "to `keras.ops` as it is, or give the input that size."
            )
        self.recorder.add_step("expect", [self, self.worlds[0], place_of(caller)])
        return self.worlds[0]

    def __neg__(self) -> Any:
        return _computed("sub", operator.sub, 0, self)

    def __pos__(self) -> "Size":
        return self

    def __floor__(self) -> Any:
        return _computed("floor", lambda x, _: math.floor(x), self, 0)

    def __ceil__(self) -> Any:
        return -math.floor(-self)

    def __repr__(self) -> str:
        return "<open size>"


def _computed(name: str, function: Callable[[Any, Any], Any], a: Any, b: Any) -> Size:
    size = a if isinstance(a, Size) else b
    columns = [x.worlds if isinstance(x, Size) else [x] * len(size.worlds) for x in (a, b)]
    result: Size = size.recorder.add_size(f"size.{name}", [a, b], list(map(function, *columns)))
    if name in ("eq", "ne") and isinstance(a, Size) and isinstance(b, Size):
        result.equates_sizes = columns[0] == columns[1]
    return result


def _operator(name: str, op: str, is_reflected: bool) -> Callable[[Size, Any], Any]:
    """A method of `Size`. With an array as the other operand it is the function `op`."""

    def apply(self: Size, other: Any) -> Any:
        if isinstance(other, numbers.Real) and hasattr(other, "item"):
            other = other.item()
        operands = (other, self) if is_reflected else (self, other)
        if isinstance(other, Size | int | float):
            return _computed(name, getattr(operator, f"__{name}__"), *operands)
        return _numpy[op](*operands) if hasattr(other, "shape") else NotImplemented

    return apply


for _name, _op in {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "mod",
    "pow": "power",
    "and": "logical_and",
    "or": "logical_or",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
}.items():
    setattr(Size, f"__{_name}__", _operator(_name, _op, False))
    _reflected = {"lt": "gt", "le": "ge"}.get(_name, f"r{_name}")
    if _name not in ("eq", "ne"):
        setattr(Size, f"__{_reflected}__", _operator(_name, _op, True))
