"""Tensors, and how arrays become them."""

import copy
import gc
import pickle

import ml_dtypes
import numpy as np
import pytest

import cornu

DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 float16 bfloat16 float32 float64 complex64"
)


@pytest.mark.parametrize("dtype", DTYPES.split())
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_each_dtype_goes_there_and_back(dtype, shape):
    array = np.arange(np.prod(shape)).reshape(shape).astype(getattr(ml_dtypes, dtype, dtype))
    tensor = cornu.tensor(array, dtype)
    assert (tensor.dtype, tensor.shape) == (dtype, shape)
    for same in (tensor, copy.deepcopy(tensor), pickle.loads(pickle.dumps(tensor))):
        np.testing.assert_array_equal(np.asarray(same), array, strict=True)


def test_dlpack_copies_nothing_either_way():
    array = np.arange(6, dtype="float32").reshape(2, 3)
    tensor = cornu.from_dlpack(array)
    for view in (np.from_dlpack(tensor), np.asarray(tensor)):
        assert np.shares_memory(view, array)
        assert not view.flags.writeable


def test_views_keep_their_memory_alive():
    view = np.asarray(cornu.from_dlpack(np.full(100_000, 3.0)))
    result = np.asarray(cornu.tensor(np.full(100_000, 2.0)) * 2)
    gc.collect()
    _ = [cornu.tensor(np.zeros(100_000)) for _ in range(4)]
    assert (view == 3).all() and (result == 4).all()


def test_a_tensor_does_not_follow_the_array_that_it_was_made_from():
    array = np.zeros(3, "float32")
    tensor = cornu.tensor(array)
    array[0] = 1
    tensor.numpy()[1] = 1
    assert tensor.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "array",
    [
        np.arange(12, dtype="float32").reshape(3, 4).T,
        np.arange(12, dtype="float32")[::-2],
        np.arange(4, dtype=">f4"),
        np.broadcast_to(np.float32(2), (2, 2)),
        np.frombuffer(bytes(1) + np.arange(4, dtype="float32").tobytes(), "float32", offset=1),
        np.array([1.0, 2], dtype=object),
        np.array([1, 2], "uint64"),
    ],
)
def test_arrays_in_any_layout(array):
    assert cornu.tensor(array).tolist() == array.tolist()
    assert (cornu.tensor(0) + array).tolist() == array.tolist()


def test_64_bits_narrow_unless_that_would_lose_what_was_asked_for():
    assert cornu.tensor(np.ones(2)).dtype == "float32"
    assert cornu.tensor(np.array([1, 2])).dtype == "int32"
    assert cornu.tensor(np.array([1, 2**40])).tolist() == [1, 2**40]
    assert (cornu.tensor([0.0], "float64") + np.array([0.1])).tolist() == [0.1]


def test_operators():
    x = cornu.tensor([[1.0, 2.0], [3.0, 4.0]])
    a = x.numpy()
    for f in (
        lambda x: 1 - x / 2 + x**2 % 3,
        lambda x: a @ x.T - a * x,
        lambda x: (x > 1) & ~(x == 4),
        lambda x: -abs(x[::-1, None, 0]),
        lambda x: x[[1, 0]],
    ):
        assert isinstance(f(x), cornu.Tensor)
        assert f(x).tolist() == f(a).tolist()
    assert [row.tolist() for row in x] == a.tolist()
    assert f"{x[0, 1]:.1f}" == "2.0"
    assert (x == None) is False  # noqa: E711


@pytest.mark.parametrize(
    "error, message, call",
    [
        (TypeError, "expected numbers", lambda: cornu.tensor("text")),
        (TypeError, "expected numbers", lambda: cornu.tensor([None])),
        (cornu.UnsupportedError, "float8", lambda: cornu.tensor(1, "float8_e5m2")),
        (cornu.ShapeError, r"\(2,\) and \(3,\)", lambda: cornu.tensor([1, 2]) + np.ones(3)),
        (OverflowError, "too (big|large)", lambda: cornu.tensor(1) + 2**70),
        (cornu.ShapeError, "2", lambda: bool(cornu.tensor([1, 2]))),
    ],
)
def test_bad_input(error, message, call):
    with pytest.raises(error, match=message):
        call()


def test_a_list_that_holds_itself():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested"):
        cornu.tensor(1) + endless
