"""One case, passed from Keras to cornu and back, through these files in a folder of its own:

data.npz                        the samples
keras.keras, keras.h5           what Keras saved after an epoch of training
keras.npz                       what its model did next
from.keras.npz, from.h5.npz     what cornu did with each of those files
cornu.keras, cornu.h5           what cornu then saved; cornu.keras2.h5 is for tf_keras
cornu.npz                       what its model did next
*.refused, *.warned             the error or the warnings from saving a file
"""

import random
import re
import shutil
import subprocess
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from case import Case, MadeInCpp, Setup
from observations import Arrays, differences, observe, train
from under_test import IS_KERAS_2, VERSION, keras

FILES_OF_KERAS = ["keras.h5", "keras.keras"]
FILES_OF_CORNU = ["cornu.keras2.h5"] if IS_KERAS_2 else ["cornu.h5", "cornu.keras"]


class Warned(str):
    """A difference in a file for which cornu gave a warning."""


@dataclass
class Verdict:
    failures: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)


def attempt(check: Callable[..., Iterable[str]], *args: Any) -> list[str]:
    """What `check` finds, or the error that it raises."""
    try:
        return list(check(*args))
    except Exception as error:
        # Keras quotes whole configs, and ends with the cause.
        text = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())
        text = text if len(text) < 500 else f"{text[:200]} ... {text[-300:]}"
        return [f"{type(error).__name__}: {text}"]


def draw_data(setup: Setup, count: int, rng: np.random.Generator) -> Arrays:
    data = {f"x {i}": samples.take(count, rng) for i, samples in enumerate(setup.inputs)}
    data |= {f"y {i}": samples.take(count, rng) for i, samples in enumerate(setup.targets)}
    if setup.weighted:
        data["sample_weight 0"] = rng.uniform(0.5, 2, count).astype("float32")
    return data


def stir_weights(model: Any, rng: np.random.Generator) -> None:
    """Zeros and ones would hide a weight that is left out or in the wrong place."""
    for weight in model.trainable_weights:
        weight.assign(rng.uniform(-0.7, 0.7, weight.shape).astype(weight.numpy().dtype))


def resume_from_h5(model: Any, path: Path) -> None:
    """Keras 3 opens an .h5 with an optimizer that cannot train, so this gives it the state."""
    with h5py.File(path) as file:
        group = file["optimizer_weights"]
        state = [group[name][()] for name in group.attrs["weight_names"]]
    optimizer = type(model.optimizer).from_config(model.optimizer.get_config())
    optimizer.build(model.trainable_variables)
    for variable, value in zip(optimizer.variables, state, strict=True):
        variable.assign(value)
    model.optimizer = optimizer


def open_in_keras(path: Path) -> Any:
    model = keras.models.load_model(path, safe_mode=False)  # One case has a Lambda.
    if path.suffix == ".h5" and not IS_KERAS_2:
        resume_from_h5(model, path)
    return model


class Trial:
    def __init__(self, case: Case, root: Path, driver: Path) -> None:
        self.case = case
        self.driver = driver
        self.seed = zlib.crc32(str(case).encode())
        self.folder = root / f"{re.split(r'[^a-zA-Z0-9_.]', str(case))[0]}-{self.seed:08x}"
        self.training = not (case.draws or case.trains_otherwise)
        self.verdict = Verdict()
        if case.trains_otherwise:
            self.verdict.excused.append(f"Training: {case.trains_otherwise}")

    def run(self) -> Verdict:
        """Makes the model, and compares both directions."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.check("Making the model", None, self.make)
        if not self.verdict.failures and not isinstance(self.case, MadeInCpp):
            for name in FILES_OF_KERAS:
                if (self.folder / name).exists():
                    self.check(f"cornu opens {name}", name, self.cornu_agrees, name)
        return self.reopen()

    def reopen(self) -> Verdict:
        """Opens what cornu wrote, perhaps from the model of another release of Keras."""
        if (self.folder / "cornu.npz").exists():
            for name in FILES_OF_CORNU:
                control = "keras" + Path(name).suffix
                self.check(f"Keras opens {name}", control, self.keras_agrees, name)
        return self.verdict

    def check(
        self, step: str, control: str | None, check: Callable[..., Iterable[str]], *args: Any
    ) -> None:
        """Records what `check` finds. `control` is Keras's own file in the same format."""
        found = attempt(check, *args)
        if not found:
            return
        if self.case.cornu_warns and isinstance(found[0], Warned):
            self.verdict.excused.append(f"{step}: {self.case.cornu_warns}")
            return
        if control and (fault := self.fault_with(control)):
            h5_fault = self.case.h5_fault if control.endswith(".h5") else ""
            if reason := h5_fault or self.case.keras_fault:
                self.verdict.excused.append(f"{step}: {reason}")
                return
            found.insert(1, f"Keras {VERSION} fails on {control} too: {fault[0]}")
        self.verdict.failures.append("\n    ".join([step, *found[:3]]))

    def fault_with(self, name: str) -> list[str]:
        """How Keras fails on a file that no cornu had a part in."""
        if (error := self.folder / f"{name}.refused").exists():
            return [error.read_text()]
        return attempt(self.keras_agrees, name) if (self.folder / name).exists() else []

    def make(self) -> list[str]:
        random.seed(self.seed)  # Keras takes its seeds from there.
        rng = np.random.default_rng(self.seed)
        setup = self.case.setup()
        data = draw_data(setup, self.case.count, rng)
        self.store("data", data)
        if isinstance(self.case, MadeInCpp):
            self.run_driver(setup.model, "made")
            return []

        stir_weights(setup.model, rng)
        train(setup.model, data)  # So that the optimizer has a state.
        # Saving an .h5 makes Keras 3.15 forget the optimizer's config, so that comes last.
        for name in reversed(FILES_OF_KERAS):
            self.check(f"Keras saves {name}", name, self.save, setup.model, name)
        self.store("keras", observe(setup.model, data))
        return []

    def save(self, model: Any, name: str) -> list[str]:
        try:
            model.save(self.folder / name)
        except Exception as error:
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / f"{name}.refused").write_text(str(error))
            raise
        return []

    def cornu_agrees(self, name: str) -> Iterable[str]:
        record = "from" + Path(name).suffix
        self.run_driver(name, record)
        return differences(self.load("keras"), self.load(record), training=self.training)

    def keras_agrees(self, name: str) -> Iterable[str]:
        """Whether the file `name` does in Keras what its writer's model did."""
        if (refusal := self.folder / f"{name}.refused").exists():
            return [f"cornu refused to write it: {refusal.read_text()}"]
        seen = observe(open_in_keras(self.folder / name), self.load("data"))
        found = differences(self.load(name.split(".")[0]), seen, training=self.training)
        return map(Warned, found) if (self.folder / f"{name}.warned").exists() else found

    def run_driver(self, source: str, record: str) -> None:
        command = [str(self.driver), source, f"{record}.npz"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)
        if done.returncode != 0:
            raise RuntimeError(f"the driver ended with {done.returncode}: {done.stderr}")

    def store(self, name: str, arrays: Arrays) -> None:
        np.savez(self.folder / f"{name}.npz", allow_pickle=False, **arrays)

    def load(self, name: str) -> Arrays:
        with np.load(self.folder / f"{name}.npz") as arrays:
            return dict(arrays)
