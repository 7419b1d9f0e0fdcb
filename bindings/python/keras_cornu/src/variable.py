"""Keras's variable, over one of cornu's."""

from typing import Any

from cornu import Function, Tensor, _core
from keras_cornu.src.keras_api import KerasVariable, get_autocast_scope, in_stateless_scope
from keras_cornu.src.ops.core import convert_to_tensor
from keras_cornu.src.steps import note_new_part

Function._must_run_uncached = lambda: in_stateless_scope() or get_autocast_scope() is not None


class Variable(KerasVariable):
    """Keeps its value in a `cornu.Variable`, which compiled steps read and update in place."""

    __cornu_variable__: _core.Variable | None = None
    # So that NumPy leaves `array + variable` to the variable.
    __array_priority__ = 100

    @property
    def _value(self) -> Tensor | None:
        return None if self.__cornu_variable__ is None else self.__cornu_variable__.value

    @_value.setter
    def _value(self, value: Any) -> None:
        if value is None:
            self.__cornu_variable__ = None
        else:
            self._initialize(value)

    @property
    def trainable(self) -> bool:
        """Whether tapes watch it and optimizers update it."""
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self._trainable = bool(value)
        if self.__cornu_variable__ is not None:
            self.__cornu_variable__.trainable = self._trainable

    def _initialize(self, value: Any) -> None:
        note_new_part()
        value = convert_to_tensor(value, self._dtype)
        self.__cornu_variable__ = _core.Variable(value, trainable=self._trainable)

    def _initialize_with_initializer(self, initializer: Any) -> None:
        _core.outside_any_trace(
            lambda: self._initialize(initializer(self._shape, dtype=self._dtype))
        )

    def _direct_assign(self, value: Tensor) -> None:
        if self.__cornu_variable__ is None:
            self._initialize(value)
        else:
            self.__cornu_variable__.assign(value)

    def _convert_to_tensor(self, value: Any, dtype: Any = None) -> Tensor:
        return convert_to_tensor(value, dtype)

    def __cornu_tensor__(self) -> Tensor:
        value: Tensor = self.value
        return value

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "__cornu_variable__": self._value}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._value = state["__cornu_variable__"]
