"""What Keras's tests of `keras.ops.numpy` leave out: indexing, and traced arguments."""

import itertools

import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_array_equal

import cornu

ARRAY = np.arange(24, dtype="float32").reshape(2, 3, 4)
MATRIX = ARRAY[0]
INDICES = [
    -1,
    slice(None, None, -2),
    None,
    ...,
    True,
    [0, -1],
    [],
    np.array([[1], [0], [1]]),
    np.array([True, False, True]),
    ARRAY[..., 0] > 6,
]


def test_indexing_is_numpys():
    x = ops.array(ARRAY)
    for key in [*INDICES, *itertools.product(INDICES, repeat=3)]:
        try:
            expected = ARRAY[key]
        except IndexError:
            with pytest.raises(ValueError):
                x[key]
        else:
            assert_array_equal(np.array(x[key]), expected, str(key), strict=True)


def test_coordinates_are_a_tuple_of_indices():
    x = ops.array(ARRAY)
    assert_array_equal(x[ops.where(x > 20)], [21, 22, 23])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x[:, i],
        lambda x, i: x[[i, 0]],
        lambda x, i: ops.roll(x, [i, 1], axis=(0, 1)),
        lambda x, i: ops.clip(x, i, i + 5),
        lambda x, i: ops.full((2,), i),
        lambda x, i: ops.eye(3, k=i),
        lambda x, i: ops.linspace(0, i, 3),
        lambda x, i: ops.pad(x, 1, constant_values=i),
        lambda x, i: ops.slice(x, [1, i], [-1, 2]),
        lambda x, i: ops.slice_update(x, [0, i], ops.ones((3, 1))),
    ],
)
def test_an_argument_may_be_traced(function):
    x = ops.array(MATRIX)
    assert_array_equal(cornu.function(function)(x, ops.array(2)), function(x, 2))


def test_vectorize_passes_excluded_arguments_as_they_are():
    scaled = ops.vectorize(lambda a, text, b: a * len(text) + b, excluded={1})
    assert_array_equal(scaled(MATRIX, "ab", MATRIX[0]), MATRIX * 2 + MATRIX[0])
