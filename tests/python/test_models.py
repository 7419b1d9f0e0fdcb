"""Files, single calls and tables, without Keras's training."""

import concurrent.futures
import os
import signal
import subprocess
import sys
import threading

import keras
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cornu


@pytest.fixture
def path(tmp_path):
    model = keras.Sequential(
        [keras.Input((3,)), keras.layers.Dense(16, "relu"), keras.layers.Dense(1)]
    )
    model.compile(keras.optimizers.Adam(0.01), "mse", metrics=["mae"])
    model.save(tmp_path / "model.keras")
    return tmp_path / "model.keras"


@pytest.fixture
def x():
    return np.random.normal(size=(256, 3))


def test_train_save_and_reopen(path, x):
    model = cornu.load_model(path)
    history = model.fit(x, x.sum(1), epochs=20, validation_data=(x, x.sum(1)))
    assert history["loss"][-1] < 0.05
    assert_allclose(model.evaluate(x, x.sum(1))["mae"], history["val_mae"][-1])
    model.save(path)
    outputs = model.predict(x.tolist())
    assert outputs.flags.writeable
    assert_allclose(keras.saving.load_model(path).predict(x, verbose=0), outputs, atol=1e-5)


def test_compile_replaces_what_the_file_had(path, x):
    model = cornu.load_model(path)
    model.compile({"class_name": "SGD", "config": {"learning_rate": 0.0}}, "mae")
    assert_allclose(
        model.fit(x, x[:, 0])["loss"], np.abs(model.predict(x)[:, 0] - x[:, 0]).mean(), rtol=1e-5
    )


def test_keras_is_not_needed(path):
    code = "import sys, cornu; y = cornu.load_model(sys.argv[1]).predict([[1, 2, 3]])"
    code += "; print(y.shape, 'keras' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", code, path], text=True) == "(1, 1) False\n"
    )


def test_the_program_comes_along(path):
    assert "dense" in subprocess.check_output(
        [sys.executable, "-m", "cornu", "summary", path], text=True
    )


def test_a_predictor_has_its_own_weights(path, x):
    model = cornu.load_model(path)
    predictor, before = cornu.Predictor(model, x[:1]), model.predict(x[1:2])
    model.fit(x, x.sum(1))
    assert_allclose(predictor(x[1:2]), before, atol=1e-6)
    predictor.update_weights()
    assert_allclose(predictor(x[1:2]), model.predict(x[1:2]), atol=1e-6)
    with pytest.raises(cornu.ShapeError, match=r"\(1, 3\).*\(3, 1\)"):
        predictor(x[:3, :1])


def test_ctrl_c_stops_training_while_other_threads_run(path, x):
    model = cornu.load_model(path)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(x, x.sum(1), epochs=10**6)
    assert np.isfinite(model.predict(x)).all()


def test_threads_may_train_and_predict_at_once(path, x):
    model = cornu.load_model(path)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        jobs = [
            pool.submit(f)
            for _ in range(20)
            for f in (lambda: model.fit(x, x.sum(1)), lambda: model.predict(x))
        ]
    assert all(len(job.result()) > 0 for job in jobs)
    assert model.evaluate(x, x.sum(1))["loss"] < 0.05


def test_bad_input(path, x):
    model = cornu.load_model(path)
    with pytest.raises(cornu.ShapeError, match="256, 2|32, 2"):
        model.predict(x[:, :2])
    with pytest.raises(ValueError, match="256.*5|5.*256"):
        model.fit(x, x[:5])
    with pytest.raises(TypeError, match="expected numbers"):
        model.predict(np.array([["a", "b", "c"]]))
    with pytest.raises(cornu.FileError, match="missing.keras"):
        cornu.load_model(path.with_name("missing.keras"))


@pytest.fixture
def flats():
    rooms, district = np.random.uniform(1, 6, 300), np.random.choice(["centre", "edge"], 300)
    table = pd.DataFrame({"rooms": rooms, "district": district})
    table["listed"] = pd.Timestamp("2024-01-31") + pd.to_timedelta(
        np.random.randint(0, 900, 300), "D"
    )
    table["sold"] = np.where(district == "centre", "quickly", "slowly")
    table.loc[3, ["rooms", "listed"]] = None
    return table


def test_each_form_of_a_table_is_encoded_alike(flats, tmp_path):
    encoder = cornu.Encoder()
    x = encoder.fit(flats, "sold").x
    assert (encoder.columns, encoder.classes) == (
        ["rooms", "listed", "district"],
        ["quickly", "slowly"],
    )
    flats.to_csv(tmp_path / "flats.csv", index=False)
    for table in (
        flats,
        flats.convert_dtypes(),
        flats.to_dict("list"),
        flats.to_dict("records"),
        {name: flats[name].to_numpy() for name in flats},
        tmp_path / "flats.csv",
    ):
        np.testing.assert_array_equal(encoder.encode(table), x)
    np.testing.assert_array_equal(encoder.encode(flats.iloc[5].to_dict()), x[5:6])
    with pytest.raises(cornu.FileError, match="district"):
        encoder.encode({"rooms": 2, "listed": "2024-03-01"})


def test_an_encoder_feeds_a_model_that_takes_strings():
    folder = os.path.join(os.path.dirname(__file__), "..", "fixtures", "strings")
    model = cornu.load_model(os.path.join(folder, "version2.keras"))
    table = pd.read_csv(os.path.join(folder, "table.csv"))  # Its y is what Keras predicted.
    encoder = cornu.Encoder(model)
    assert_allclose(model.predict(encoder.encode(table))[:, 0], table["y"], atol=1e-5)
    x, y = encoder.read(table)
    losses = model.fit(x, y + 1, epochs=3)["loss"]
    assert losses[-1] < losses[0]


def test_an_encoder_travels_with_a_model_from_keras(flats, tmp_path):
    path, encoder = tmp_path / "flats.keras", cornu.Encoder()
    data = encoder.fit(flats, "sold", validation_split=0.2)
    data.preprocessing.save(path)
    model = keras.Sequential([keras.saving.load_model(path), keras.layers.Dense(2, "softmax")])
    model.compile(keras.optimizers.Adam(0.1), "sparse_categorical_crossentropy")
    model.fit(data.x, data.y, validation_data=data.validation, epochs=5, verbose=0)
    model.save(path)
    trained = cornu.load_model(path)
    encoder.store_in(trained)
    trained.save(path)

    reopened = cornu.load_model(path)
    (answer,) = cornu.Encoder(reopened).predict(
        reopened, {"rooms": 2, "district": "edge", "listed": None}
    )
    assert answer.label == "slowly" and answer.values["slowly"] > 0.9
