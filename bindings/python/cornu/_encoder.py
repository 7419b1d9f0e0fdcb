"""Tables as a model's tensors, and its outputs as named answers."""

import dataclasses
import datetime
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cornu import _core
from cornu._arrays import Array, into_numpy
from cornu._models import Model, as_json

Names = str | Sequence[str]
Inputs = Any
"""An array, or a list of them."""


@dataclasses.dataclass(frozen=True)
class Answer:
    """What a model says of one row."""

    label: str | None
    """The class that was chosen; None for a regression."""
    values: dict[str, float]
    """The probability of each class, or the value of each target."""


@dataclasses.dataclass(frozen=True)
class TrainingData:
    """What `Encoder.fit` gives."""

    x: Inputs
    y: Array
    validation: tuple[Inputs, Array] | None
    """The rows that were held out."""
    preprocessing: Model | None
    """The layers that a new model should begin with: they impute, scale and one-hot encode `x`."""


class Encoder:
    """All that was decided about a table: that in `model`'s file, or else nothing yet.

    A table is a DataFrame, a dictionary of columns, a dictionary that is one row, a list of such
    rows, or the path of a file. A list of strings is a table of one column.

    The inputs of a model that has several are a list of arrays.
    """

    def __init__(self, model: Model | None = None) -> None:
        self._encoder = _core.Encoder() if model is None else _core.Encoder.of(model._model)

    def fit(
        self,
        table: Any,
        target: Names,
        *,
        validation_split: float = 0.0,
        ignore: Names = (),
        categories: Names = (),
        numbers: Names = (),
        words: Names = (),
        task: str | None = None,
        group: str = "",
        window: int = 0,
        horizon: int | None = None,
    ) -> TrainingData:
        """Decides, from the rows that are not held out, whatever is still open.

        The options are those of `cornu fit`.
        """
        lists = dict(
            target=target, ignore=ignore, categories=categories, numbers=numbers, words=words
        )
        options = as_json(
            **{
                key: [names] if isinstance(names, str) else list(names)
                for key, names in lists.items()
            },
            validation_split=validation_split,
            task=task,
            group=group,
            window=window,
            horizon=horizon,
        )
        training, validation, preprocessing = self._encoder.fit(_source_of(table), options)
        return TrainingData(
            *_pair(training),
            None if validation is None else _pair(validation),
            None if preprocessing is None else Model(preprocessing),
        )

    def read(self, table: Any) -> tuple[Inputs, Array]:
        """The inputs and targets, to train or evaluate on."""
        return _pair(self._encoder.read(_source_of(table)))

    def encode(self, table: Any) -> Inputs:
        """The inputs, to predict for."""
        if isinstance(table, str | os.PathLike):
            return _arrays(self._encoder.read_inputs(_source_of(table)))
        names, rows = _rows_of(table)
        return _arrays(
            self._encoder.encode([dict(zip(names, map(_cell, row), strict=True)) for row in rows])
        )

    def decode(self, outputs: Any) -> list[Answer]:
        """An answer for each sample of a model's outputs."""
        return [
            Answer(label or None, dict(zip(names, values, strict=True)))
            for label, names, values in self._encoder.decode(outputs)
        ]

    def predict(self, model: Model, table: Any) -> list[Answer]:
        """An answer for each row."""
        return self.decode(model.predict(self.encode(table)))

    def store_in(self, model: Model) -> None:
        """Puts this into the model, and so into its files."""
        self._encoder.store_in(model._model)

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have."""
        return self._encoder.columns

    @property
    def targets(self) -> list[str]:
        """The columns that are predicted."""
        return self._encoder.targets

    @property
    def classes(self) -> list[str]:
        """The class of each output; none for a regression."""
        return self._encoder.classes


def _arrays(inputs: _core.Tensor | Sequence[_core.Tensor]) -> Inputs:
    return into_numpy(inputs) if isinstance(inputs, _core.Tensor) else list(map(into_numpy, inputs))


def _pair(tensors: Sequence[_core.Tensor]) -> tuple[Inputs, Array]:
    return _arrays(tensors[0]), into_numpy(tensors[1])


def _rows_of(table: Any) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The names of the columns, and the rows with None for each missing value."""
    if hasattr(table, "itertuples"):
        rows = table.astype(object).where(table.notna(), None).itertuples(index=False, name=None)
        return [str(name) for name in table.columns], list(rows)
    if isinstance(table, list | tuple | np.ndarray) and all(isinstance(row, str) for row in table):
        table = {"text": table}
    if isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
        names = list({name: None for row in table for name in row})
        table = {name: [row.get(name) for row in table] for name in names}
    if not hasattr(table, "items"):
        raise TypeError(
            f"expected a DataFrame, a dictionary or a path, but got {type(table).__name__}"
        )
    columns = {
        str(name): list(values)
        if isinstance(values, Iterable) and not isinstance(values, str)
        else [values]
        for name, values in table.items()
    }
    lengths = {name: len(values) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns must have one length, but theirs are {lengths}")
    return list(columns), list(zip(*columns.values(), strict=True))


def _plain(value: Any) -> str | int | float:
    """A number, or what a CSV file would hold."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    # pandas.NA answers a comparison with itself, and NaN and NaT differ from themselves.
    if value is None or not isinstance(differs := value != value, bool | np.bool_) or differs:
        return ""
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return (
            int(value)
            if isinstance(value, numbers.Integral)
            else float(str(value) if isinstance(value, np.floating) else value)
        )
    return str(value)


def _cell(value: Any) -> str | float:
    """An integer that a float would round, such as a long code, keeps its digits."""
    plain = _plain(value)
    return str(plain) if isinstance(plain, int) and abs(plain) > 2**53 else plain


def _source_of(table: Any) -> _core.DataSource:
    if isinstance(table, str | os.PathLike):
        return _core.DataSource(os.fspath(table))
    names, rows = _rows_of(table)
    cells = [[_plain(value) for value in row] for row in rows]
    has_floats = any(isinstance(cell, float) for row in cells for cell in row)
    return _core.DataSource.of_cells(names, [list(map(str, row)) for row in cells], has_floats)
