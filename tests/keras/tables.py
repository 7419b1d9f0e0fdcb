"""Checks that Keras opens what `cornu fit` makes of tables, predicts alike and trains it on.

usage: tables.py CORNU
"""

import csv
import io
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from under_test import keras

EXAMPLE = Path(__file__).parents[2] / "examples" / "predict_in_keras.py"


def write_table(path: Path, rows: int, seed: int) -> None:
    """One with every kind of column, and with gaps."""
    rng = np.random.default_rng(seed)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["when", "size", "income", "town", "remark", "level", "kind"])
        for row in range(rows):
            size = rng.normal(50, 10 * seed)
            mood = rng.choice(["good", "bad"])
            writer.writerow(
                [
                    (datetime(2020, 1, 1) + timedelta(hours=61 * row)).isoformat(),
                    "NA" if row % 11 == 0 else f"{size:.2f}",
                    "unknown" if row % 9 == 0 else rng.integers(1000),
                    rng.choice(["Bern", "Zürich", "Chur", ""]),
                    f"Day {rng.integers(90)} was {mood}, really {mood}!",
                    f"{size + row / 10:.2f}",
                    "high" if (size > 50) == (mood == "good") else "low",
                ]
            )


def run(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def last_columns(text: str, count: int) -> NDArray[np.float64]:
    return np.array([row[-count:] for row in csv.reader(io.StringIO(text))][1:], float)


def main(cornu: str, folder: Path) -> None:
    train, new, model = folder / "train.csv", folder / "new.csv", folder / "model.keras"
    write_table(train, 400, seed=1)
    write_table(new, 40, seed=3)
    fit = ["--data", train, "--epochs", 3, "--seed", 1, "--out", model]

    for target, outputs in (("kind", 2), ("level", 1)):
        run(cornu, "fit", "mlp", "--target", target, *fit)
        ours = last_columns(run(cornu, "predict", model, "--data", new), outputs)
        theirs = last_columns(run(sys.executable, EXAMPLE, model, new), outputs)
        np.testing.assert_allclose(theirs, ours, rtol=1e-5, atol=1e-5)

    for architecture, flags in (("mlp", []), ("lstm", ["--window", 5])):
        run(cornu, "fit", architecture, "--target", "level", *flags, *fit)
        loaded = keras.saving.load_model(model)
        x = np.random.default_rng(0).integers(3, size=(8, *loaded.input_shape[1:])).astype("f")
        np.savez(folder / "x.npz", x=x)
        ours = last_columns(run(cornu, "predict", model, "--data", folder / "x.npz"), 1)
        np.testing.assert_allclose(loaded.predict(x, verbose=0), ours, rtol=1e-5, atol=1e-5)
        assert np.isfinite(loaded.train_on_batch(x, ours + 1)).all()
    print("Keras agrees on the models of tables.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
