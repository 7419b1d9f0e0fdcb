"""Inputs and targets, described by the shape of one sample and the way it is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
Draw = Callable[[np.random.Generator, Shape], Array]

CLASSES = 4


@dataclass(frozen=True, repr=False)
class Samples:
    draw: Draw
    shape: Shape
    dtype: str

    def __repr__(self) -> str:
        return f"{self.draw.__name__}({', '.join(map(str, self.shape))})"

    def take(self, count: int, rng: np.random.Generator) -> Array:
        return self.draw(rng, (count, *self.shape)).astype(self.dtype)


def samples_of(dtype: str) -> Callable[[Draw], Callable[..., Samples]]:
    """Turns a way to draw into a function of the sizes: `reals(5, 4)`."""
    return lambda draw: lambda *shape: Samples(draw, shape, dtype)


@samples_of("float32")
def reals(rng: np.random.Generator, shape: Shape) -> Array:
    return rng.normal(size=shape)


@samples_of("float32")
def fractions(rng: np.random.Generator, shape: Shape) -> Array:
    return rng.uniform(0.05, 0.95, shape)


@samples_of("float32")
def pixels(rng: np.random.Generator, shape: Shape) -> Array:
    return rng.uniform(0, 255, shape)


@samples_of("float32")
def bits(rng: np.random.Generator, shape: Shape) -> Array:
    return rng.integers(0, 2, shape)


@samples_of("float32")
def one_hot(rng: np.random.Generator, shape: Shape) -> Array:
    return np.eye(shape[-1])[rng.integers(0, shape[-1], shape[:-1])]


@samples_of("int32")
def ids(rng: np.random.Generator, shape: Shape) -> Array:
    return rng.integers(0, CLASSES, shape)


@samples_of("int32")
def distinct_ids(rng: np.random.Generator, shape: Shape) -> Array:
    """Each of 0, 1, 2... once."""
    return rng.permutation(np.prod(shape)).reshape(shape)


@samples_of("int32")
def padded_ids(rng: np.random.Generator, shape: Shape) -> Array:
    return pad_steps(rng.integers(1, CLASSES, shape), rng)


@samples_of("float32")
def padded_reals(rng: np.random.Generator, shape: Shape) -> Array:
    return pad_steps(rng.normal(size=shape), rng)


def pad_steps(sequences: Array, rng: np.random.Generator) -> Array:
    """Ends each sequence with at least one step of zeros."""
    for sequence in sequences:
        sequence[rng.integers(1, len(sequence)) :] = 0
    return sequences
