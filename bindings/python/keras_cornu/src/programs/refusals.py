"""Says where in the user's code something could not be recorded."""

import ast
import contextlib
import functools
import linecache
import random
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import keras
import numpy as np

from cornu import UnsupportedError

_LIBRARIES = {"cornu", "jax", "keras", "keras_cornu", "numpy", "optree", "tensorflow", "torch"}


class Refusal(UnsupportedError):
    """Code does what no program can. The message continues "... cannot be recorded: "."""


class Entangled(UnsupportedError):
    """A layer cannot be recorded apart from the rest of its model."""


def package_of(frame: FrameType) -> str:
    """The top-level package of the code that runs in `frame`."""
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def is_users(frame: FrameType) -> bool:
    """Whether `frame` runs code that is neither Python's own nor that of an array library."""
    return package_of(frame) not in _LIBRARIES and package_of(frame) not in sys.stdlib_module_names


def describe(thing: Any) -> str:
    """A layer, loss or metric as messages name it."""
    return f'{type(thing).__name__} "{thing.name}"'


def place_of(frame: FrameType) -> str:
    """The user's innermost file and line. A model should not carry the folders around."""
    frame = next((outer for outer, _ in traceback.walk_stack(frame) if is_users(outer)), frame)
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def located(error: Exception, subject: str) -> UnsupportedError:
    """`error` with the innermost layer and the innermost line of the user's that it passed."""
    frames = [*traceback.walk_tb(error.__traceback__), *getattr(error, "frames", ())][::-1]
    owners = (frame.f_locals.get("self") for frame, _ in frames)
    layers = [owner for owner in owners if isinstance(owner, keras.Layer)]
    own = [layer for layer in layers if not type(layer).__module__.startswith("keras.")]
    if own or (layers and isinstance(error, Refusal)):
        inner = describe((own or layers)[0])
        subject = subject if inner == subject else f"{inner} in {subject}"
    reason = str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
    return UnsupportedError(f"{subject} cannot be recorded: {reason}{_quoted_line(frames)}")


def _quoted_line(frames: Iterable[tuple[FrameType, int]]) -> str:
    for frame, line in frames:
        if is_users(frame):
            file = frame.f_code.co_filename
            return f'\n  File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'
    return ""


def only_validates(frame: FrameType) -> bool:
    """Whether `frame` is at the test of an `assert`, or of an `if` that does nothing but raise."""
    return frame.f_lineno in _validating_lines(
        "".join(linecache.getlines(frame.f_code.co_filename))
    )


@functools.lru_cache(maxsize=16)
def _validating_lines(source: str) -> set[int]:
    lines: set[int] = set()
    with contextlib.suppress(SyntaxError):  # A notebook's cell may not be Python.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Assert) or (
                isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise)
            ):
                lines.update(range(node.lineno, (node.test.end_lineno or node.lineno) + 1))
    return lines


def _host_random_state() -> Any:
    _, keys, *rest = np.random.get_state(legacy=True)  # noqa: NPY002
    return random.getstate(), np.asarray(keys).tobytes(), rest


def refusing_host_draws(run: Callable[[], Any]) -> Any:
    """`run()`, unless it draws from Python's or NumPy's generator, which a program would freeze."""
    before = _host_random_state()
    result = run()
    if _host_random_state() == before:
        return result
    refusal = Refusal("it draws from Python's or NumPy's random numbers. Use `keras.random`.")
    with _watching_for_draws() as frames:
        run()
    vars(refusal)["frames"] = frames
    raise refusal


@contextlib.contextmanager
def _watching_for_draws() -> Iterator[list[tuple[FrameType, int]]]:
    """Yields a list that gets the first line of the user's that draws."""
    found: list[tuple[FrameType, int]] = []
    state = _host_random_state()
    last: list[tuple[FrameType, int]] = []

    def on_line(frame: FrameType, event: str, argument: Any) -> Any:
        if found or not is_users(frame):
            return None
        if _host_random_state() != state:
            found.extend(last)
        last[:] = [(frame, frame.f_lineno)]
        return on_line

    previous = sys.gettrace()
    sys.settrace(on_line)
    try:
        yield found
    finally:
        sys.settrace(previous)
