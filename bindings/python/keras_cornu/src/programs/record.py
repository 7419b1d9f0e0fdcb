"""The record of one layer, loss or metric: its variables, constants and programs."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from unittest import mock

import numpy as np

from cornu import Tensor, UnsupportedError, _core
from cornu._nests import leaves_of, map_leaves
from keras_cornu.src.keras_api import SeedGenerator, config
from keras_cornu.src.programs import keras_api
from keras_cornu.src.programs.program import Json, Writer, expression
from keras_cornu.src.programs.recorder import Recorder
from keras_cornu.src.programs.refusals import Refusal, located, refusing_host_draws
from keras_cornu.src.programs.symbols import open_shape
from keras_cornu.src.variable import Variable

Body = Callable[..., Any]


@dataclasses.dataclass
class Operand:
    """A tensor among the arguments of a call, with the mask that it had then."""

    tensor: Tensor
    mask: Tensor | None = None


@dataclasses.dataclass
class Arguments:
    """The arguments of one call at several shapes. Each is a nest with `Operand`s."""

    worlds: list[Any]
    """Those that it is recorded for. Their tensors need no values."""
    trials: list[Any]
    """Those that the program is checked on."""

    def pattern(self) -> Json:
        """What a call must look like, with null for the sizes in which the worlds differ."""
        columns = zip(*map(_operands, self.worlds), strict=True)

        def described(leaf: Any) -> Json:
            if not isinstance(leaf, Operand):
                raise Refusal(f"a file cannot describe its argument {leaf!r}.")
            operands = next(columns)
            masks = [x.mask for x in operands if x.mask is not None]
            spec = _spec([x.tensor for x in operands])
            return {"tensor": {**spec, "mask": _spec(masks)} if masks else spec}

        return expression(self.worlds[0], described)


class Record:
    """Collects programs that share variables. `subject` names their owner in messages."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.variables: list[Variable] = []
        self.descriptions: list[Json] = []
        self.calls: list[Json] = []
        self._indices: dict[int, int] = {}
        self._constants: dict[tuple[Any, ...], int] = {}
        self._programs: dict[str, int] = {}
        self._checks: dict[str, Callable[[_core.Recording], None]] = {}

    def add_variable(self, variable: Variable, description: Json) -> int:
        """Lists a variable, unless it is listed already, and returns its position."""
        if id(variable) not in self._indices:
            name = "/".join(variable.path.split("/")[-2:])
            if any(other["name"] == name for other in self.descriptions):
                name = f"{name}_{len(self.variables)}"
            self._indices[id(variable)] = len(self.variables)
            self.variables.append(variable)
            self.descriptions.append({"name": name, **description})
        return self._indices[id(variable)]

    def add_program(self, body: Body, arguments: Arguments) -> tuple[int, Any]:
        """Records `body(*arguments)`. Returns the program's index, and what the body returned."""
        try:
            with self._noting_generators(), keras_api.looping_over_open_time():
                block = refusing_host_draws(lambda: self._trace(body, arguments.worlds))
            block.prune(set())
            text = json.dumps(Writer(self._constant).block(block))
            key = text + json.dumps(arguments.pattern())
        except Exception as error:
            raise located(error, self.subject) from error
        index = self._programs.setdefault(text, len(self._programs))
        self._checks.setdefault(key, functools.partial(self._check, index, body, arguments.trials))
        return index, block.returns

    def add_call(self, function: str, body: Body, arguments: Arguments) -> None:
        """Records a program that C++ finds by the name `function` and by its arguments."""
        index, _ = self.add_program(body, arguments)
        self.calls.append(
            {"function": function, "arguments": arguments.pattern(), "program": index}
        )

    def finish(self, **fields: Any) -> Json:
        """The record with these further fields, once C++ has replayed it as Keras computes."""
        for variable, description in zip(self.variables, self.descriptions, strict=True):
            if description["role"] == "state":
                description["constant"] = self._constant(_held(variable).value)
        record = {
            "version": _core.PROGRAM_VERSION,
            **fields,
            "floatx": config.floatx(),
            "variables": self.descriptions,
            "constants": [
                {"dtype": dtype, "shape": shape, "data": data.hex()}
                for dtype, shape, data in self._constants
            ],
            "calls": self.calls,
            "programs": list(map(json.loads, self._programs)),
        }
        try:
            recording = _core.Recording(json.dumps(record))
            for check in self._checks.values():
                check(recording)
        except Exception as error:
            raise located(error, self.subject) from error
        return record

    def _trace(self, body: Body, worlds: list[Any]) -> Any:
        flat = [_parameters(world) for world in worlds]
        recorder = Recorder(len(worlds), lambda v: self.add_variable(v, {"role": "state"}))

        def record(placeholders: list[Tensor]) -> Any:
            count = len(flat[0])
            return recorder.record(
                lambda values: body(*_with_parameters(worlds[0], values)),
                [placeholders[i::count] for i in range(count)],
            )

        return traced(record, [(x.shape, x.dtype) for world in flat for x in world])

    def _constant(self, tensor: Tensor) -> int:
        array = np.asarray(tensor)
        data = array.tobytes() if np.little_endian else array.byteswap().tobytes()
        return self._constants.setdefault((tensor.dtype, array.shape, data), len(self._constants))

    def _noting_generators(self) -> Any:
        """Lists the state of each generator that draws, and has it count as cornu's do."""
        draw = SeedGenerator.next

        def counted(generator: Any, ordered: bool = True) -> Any:
            seed = keras_api.given_seed(generator)
            self.add_variable(generator.state, {"role": "seed", "seed": seed})
            return draw(generator)

        return mock.patch.object(SeedGenerator, "next", counted)

    def _check(self, index: int, body: Body, trials: list[Any], recording: _core.Recording) -> None:
        held = list(map(_held, self.variables))
        for trial in trials:
            parameters = _parameters(trial)
            with preserving(self.variables), self._noting_generators():
                copies = [Tensor(x) for x in parameters]  # Keras attaches masks to them.
                expected = body(*_with_parameters(trial, copies)), [v.value for v in held]
            with preserving(self.variables):
                found = recording.replay(index, parameters, held), [v.value for v in held]
            if not agree(found, expected):
                raise Refusal(
                    f"for inputs of the shapes {[x.shape for x in parameters]}, Keras computes "
                    "something else than the recorded program. Its code must depend on more than "
                    "its arguments and weights, such as on a counter or on NumPy's random numbers."
                )


def traced(function: Callable[[list[Tensor]], Any], specs: list[Any]) -> Any:
    """What `function` gives for placeholders of these shapes and dtypes. Nothing is computed."""
    results = []

    def body(placeholders: list[Tensor]) -> list[Tensor]:
        results.append(function(placeholders))
        return []

    _core.infer_specs(specs, body)
    return results[0]


@contextlib.contextmanager
def preserving(variables: Iterable[Variable] = ()) -> Iterator[None]:
    """Undoes at the end all that Keras assigns meanwhile, and what C++ assigns to `variables`."""
    saved = {id(variable): (variable, _held(variable).value) for variable in variables}
    assign = Variable._direct_assign

    def noted(variable: Variable, value: Tensor) -> None:
        if variable.__cornu_variable__ is not None and not _core.is_tracing():
            saved.setdefault(id(variable), (variable, _held(variable).value))
        assign(variable, value)

    try:
        with mock.patch.object(Variable, "_direct_assign", noted):
            yield
    finally:
        for variable, value in saved.values():
            _held(variable).assign(value)


def agree(found: Any, expected: Any) -> bool:
    """Whether two nests of arrays differ by no more than the order of their sums explains."""
    a, b = (list(map(np.asarray, leaves_of(nest))) for nest in (found, expected))
    return len(a) == len(b) and all(map(_is_close, a, b))


def _is_close(a: Any, b: Any) -> bool:
    if a.shape != b.shape:
        return False
    if np.array_equal(a, b) or b.dtype.kind in "biu":
        return bool(np.array_equal(a, b))
    tolerance = 1e-3 if b.dtype.itemsize > 2 else 5e-2
    a, b = (x.astype(np.complex128 if x.dtype.kind == "c" else np.float64) for x in (a, b))
    largest = np.abs(b[np.isfinite(b)]).max(initial=1e-3)
    return bool(np.allclose(a, b, rtol=0, atol=tolerance * largest, equal_nan=True))


def result_pattern(returned: Any) -> Json:
    """The shapes and dtypes of what a recorded body has returned."""
    return expression(returned, lambda x: {"tensor": _spec(getattr(x, "worlds", [x]))})


def _held(variable: Variable) -> _core.Variable:
    if variable.__cornu_variable__ is None:
        raise UnsupportedError(f"the variable {variable.path} has no value yet")
    return variable.__cornu_variable__


def _spec(tensors: list[Tensor]) -> Json:
    return {"shape": open_shape(tensors), "dtype": tensors[0].dtype}


def _operands(nest: Any) -> list[Operand]:
    return [leaf for leaf in leaves_of(nest) if isinstance(leaf, Operand)]


def _parameters(nest: Any) -> list[Tensor]:
    """A program's parameters: each tensor, and then its mask if it has one."""
    return [x for leaf in _operands(nest) for x in (leaf.tensor, leaf.mask) if x is not None]


def _with_parameters(nest: Any, parameters: list[Any]) -> Any:
    """The inverse of `_parameters`, with the masks attached as Keras attaches them."""
    remaining = iter(parameters)

    def filled(leaf: Any) -> Any:
        if not isinstance(leaf, Operand):
            return leaf
        tensor = next(remaining)
        if leaf.mask is not None:
            keras_api.set_keras_mask(tensor, next(remaining))
        return tensor

    return map_leaves(filled, nest)
