"""Compiled functions, gradients and control flow."""

import collections
import gc
import weakref

import keras
import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose

import cornu

both_ways = pytest.mark.parametrize("run", [lambda f: f, cornu.function], ids=["eager", "compiled"])


def test_a_function_keeps_structures_and_traces_once_for_each_shape():
    Pair = collections.namedtuple("Pair", "sum rest")

    @cornu.function
    def f(named, scale=1):
        return Pair(named["b"] - named["a"] * scale, {1: (None, "text")})

    for size in (2, 2, 3):
        result = f({"b": np.full(size, 5.0), "a": np.ones(size)}, scale=2)
        assert result.sum.tolist() == [3] * size and result.rest == {1: (None, "text")}
    assert f.trace_count == 2


def test_variables_and_models_are_arguments_by_identity():
    @cornu.function
    def gradient(layer, weights, x):
        with cornu.GradientTape() as tape:
            y = layer(x)
        weights[0].assign(weights[0] + 1)
        return tape.gradient(y, weights)[1]

    for units in (1, 2):
        layer = keras.layers.Dense(units, kernel_initializer="zeros")
        layer.build((None, 1))
        assert gradient(layer, layer.weights, np.ones((3, 1))).tolist() == [3] * units
        assert layer.kernel.numpy().tolist() == [[1] * units]


def test_a_method_is_traced_for_each_instance():
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        @cornu.function
        def scale(self, x):
            return x * self.factor

    assert [float(Scaler(factor).scale(np.float32(2))) for factor in (3, 4)] == [6, 8]


def test_a_stateless_scope_neither_meets_nor_leaves_a_trace():
    weight = keras.Variable(3.0)
    read = cornu.function(lambda: weight * 1)
    for _ in range(2):
        with keras.StatelessScope([(weight, 5.0)]):
            assert float(read()) == 5
        assert float(read()) == 3


def test_sizes_may_be_computed_with_ops():
    def f(x):
        half = ops.cast(ops.ceil(ops.shape(x)[0] / 2), "int32")
        return ops.top_k(x[:half], ops.minimum(2, half))[0].reshape(1, -1).sum(axis=1)

    assert cornu.function(f)(np.arange(5.0)).tolist() == [3]


def test_a_function_that_fails_changes_no_variable():
    count = keras.Variable(0)

    @cornu.function
    def f(index):
        count.assign_add(1)
        return ops.take(ops.arange(3), index)

    f(np.array(1))
    with pytest.raises(ValueError, match="7"):
        f(np.array(7))
    assert int(count) == 1


def test_a_python_branch_on_a_traced_value_is_refused():
    with pytest.raises(cornu.UsageError):
        cornu.function(lambda x: 1 if x > 0 else 2)(np.float32(1))


@both_ways
def test_gradients_of_variables_and_of_gradients(run):
    w, unused = keras.Variable(3.0), keras.Variable(1.0)

    def f(x):
        with cornu.GradientTape() as outer:
            slope = ops.grad(lambda x: w * x**3)(x)
        return outer.gradient(slope, {"w": w, "unused": unused})

    gradients = run(f)(cornu.tensor(2.0))
    assert float(gradients["w"]) == 12 and gradients["unused"] is None


@both_ways
def test_custom_gradient(run):
    @ops.custom_gradient
    def scaled(x, factor):
        return x * factor, lambda upstream: (upstream * 7 * x, None)

    assert run(ops.grad(lambda x: scaled(x, 2.0)))(cornu.tensor([1.0, 2.0])).tolist() == [7, 14]


@both_ways
@pytest.mark.parametrize(
    "f, value, slope",
    [
        (lambda x: ops.cond(x > 1, lambda: x * x, lambda: -x), 4, 4),
        (lambda x: ops.switch(ops.cast(x, "int32") + 5, [ops.sin, ops.cos, ops.square], x), 4, 4),
        (lambda x: ops.while_loop(lambda y: y < 10, lambda y: y * x, x), 16, 32),
        (
            lambda x: ops.while_loop(lambda y: y < 10, lambda y: y * x, x, maximum_iterations=1),
            4,
            4,
        ),
        (lambda x: ops.fori_loop(1, 3, lambda i, y: y * x + i, 1.0), 8, 5),
        (lambda x: ops.scan(lambda c, _: (c * x, c), x, length=3)[1][-1], 8, 12),
        (lambda x: ops.sum(ops.map(lambda a: a * x, ops.arange(3.0))), 6, 3),
        (lambda x: ops.sum(ops.vectorized_map(lambda a: a * x, ops.arange(3.0))), 6, 3),
        (lambda x: ops.associative_scan(ops.multiply, ops.stack([x] * 5), reverse=True)[0], 32, 80),
        (lambda x: keras.remat(lambda y: y**3)(x), 8, 12),
        (lambda x: ops.jvp(lambda y: y**3, (x,), (1.0,))[1], 12, 12),
    ],
)
def test_control_flow_with_its_gradient(run, f, value, slope):
    assert_allclose(run(lambda x: (f(x), ops.grad(f)(x)))(cornu.tensor(2.0)), (value, slope))


def test_statistics_from_before_a_tape_are_constants_to_it():
    def f(x):
        mean, variance = ops.moments(x, [0])
        with cornu.GradientTape() as tape:
            tape.watch(x)
            y = ops.batch_normalization(x, mean, variance, -1)
        return tape.gradient(y, x)

    x = cornu.tensor(np.random.normal(size=(5, 3)))
    assert_allclose(cornu.function(f)(x), f(x), rtol=1e-5)


def test_a_trained_model_is_collected():
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(np.ones((4, 2)), np.ones(4), verbose=0)
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None
