"""Exporting a Keras model with its Python layers, from a program or from the command line."""

import argparse
import importlib
import inspect
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import cornu
from cornu._errors import UsageError


def export(
    model: Any, path: str | os.PathLike[str], *, examples: Any = None, compile: bool = True
) -> None:
    """Saves a Keras model as a `.keras` file that C++ runs and trains, custom code included.

    Keras must run on the cornu back end. `examples` is a list of inputs for the model, or one array
    or dictionary. They are needed if the model takes only unusual sizes, or is a subclass whose
    inputs differ in dtype. Without `compile`, the file has no optimizer, losses or metrics.

    Raises `UnsupportedError`, with the layer and the line, for code that cannot be recorded.
    """
    keras = sys.modules.get("keras")
    if keras is None or not isinstance(model, keras.Model):
        raise TypeError(f"expected a Keras model, but got {type(model).__name__}")
    if (backend := keras.backend.backend()) != "cornu":
        raise UsageError(
            f"Keras runs on {backend}, but exporting needs the cornu back end. Save the model, and "
            "run `python -m cornu export IN OUT --import MODULE`."
        )
    if Path(path).suffix != ".keras":
        raise ValueError(f'"{path}": the name of an exported model must end in .keras')
    from keras_cornu.src.programs import archive

    listed = examples if isinstance(examples, list) else [] if examples is None else [examples]
    archive.export(model, Path(path), listed, compile)


def main(arguments: Sequence[str]) -> int:
    """`python -m cornu export`. Returns the exit status."""
    options = _parser().parse_args(arguments)
    cornu.enable_keras()
    import keras

    try:
        objects = {name: x for module in options.modules for name, x in _objects_in(module)}
        model = keras.saving.load_model(
            options.source, objects, compile=options.compile, safe_mode=not options.unsafe
        )
        examples = list(map(_read_example, options.examples))
        export(model, options.target, examples=examples, compile=options.compile)
    except (ImportError, LookupError, OSError, RuntimeError, TypeError, ValueError) as error:
        notes = getattr(error, "__notes__", [])
        print(f"cornu export: {error}", *notes, *_hints(str(error)), sep="\n", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m cornu export",
        description="Copies a Keras model, and adds recorded programs for its custom layers, "
        "losses and metrics, so that it runs and trains without Python.",
    )
    parser.add_argument("source", metavar="IN", help="a model that Keras saved on any back end")
    parser.add_argument("target", metavar="OUT", help="the .keras file to write")
    parser.add_argument(
        "--import",
        dest="modules",
        metavar="MODULE",
        action="append",
        default=[],
        help="a module or .py file with the custom classes and functions; may be repeated",
    )
    parser.add_argument(
        "--example",
        dest="examples",
        metavar="FILE",
        action="append",
        default=[],
        help="an input for the model: .npy, or .npz with an array for each input; may be repeated",
    )
    parser.add_argument(
        "--no-compile",
        dest="compile",
        action="store_false",
        help="leave out the optimizer, the losses and the metrics",
    )
    parser.add_argument(
        "--unsafe",
        action="store_true",
        help="let Keras run the Python lambdas that IN holds; only for a file that you trust",
    )
    return parser


def _objects_in(module: str) -> list[tuple[str, Any]]:
    """The classes and functions of a module, which is looked for in the current folder too."""
    is_file = module.endswith(".py")
    sys.path.insert(0, str(Path(module).parent if is_file else Path.cwd()))
    imported = importlib.import_module(Path(module).stem if is_file else module)
    members = inspect.getmembers(imported, lambda x: inspect.isclass(x) or inspect.isfunction(x))
    # A `softmax` that it has imported must not replace the activation of that name.
    libraries = ("jax", "keras", "numpy", "scipy", "tensorflow", "torch")
    return [(name, x) for name, x in members if str(x.__module__).split(".")[0] not in libraries]


def _read_example(path: str) -> Any:
    arrays = np.load(path, allow_pickle=False)
    if isinstance(arrays, np.ndarray):
        return arrays
    is_list = all(name.startswith("arr_") for name in arrays)
    return list(arrays.values()) if is_list else dict(arrays)


def _hints(message: str) -> list[str]:
    """What Keras's advice comes to on this command line."""
    advice = {
        "safe_mode": "If you trust the file, pass --unsafe.",
        "Could not locate": "Pass the module that defines it with --import.",
    }
    return [hint for sign, hint in advice.items() if sign in message]
