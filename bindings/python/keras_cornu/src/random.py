"""`keras.random`: the C++ table, with the state that Keras draws for each seed."""

from collections.abc import Callable
from typing import Any

from cornu import _core
from keras_cornu.src.keras_api import SeedGenerator, draw_seed, make_default_seed

# Keras looks for these here.
__all__ = ["SeedGenerator", "make_default_seed", "seed_dtype"]


def seed_dtype() -> str:
    """The dtype of a `SeedGenerator`'s state."""
    return "int64"


def _seeded(draw: _core.Op) -> Callable[..., Any]:
    def with_state(*args: Any, **kwargs: Any) -> Any:
        arguments = dict(zip(draw.parameters, args, strict=False), **kwargs)
        return draw(**{**arguments, "seed": draw_seed(arguments.get("seed"))})

    return with_state


globals().update({name: _seeded(draw) for name, draw in _core.ops("random").items()})
