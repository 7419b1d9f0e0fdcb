"""A pytest plug-in for Keras's tests: runs them on the installed Keras, and logs how they end."""

import json
import random as pythons_random
import sys
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--outcomes", type=Path, help="appends a line of JSON for each test")
    parser.addoption(
        "--except", type=Path, dest="skipped", help="a JSON list of tests to leave out"
    )


def pytest_configure(config: pytest.Config) -> None:
    let_tests_import_each_other(config.rootpath)
    restore_moved_names()
    # Only the controller learns of a test that crashed its worker.
    if config.option.outcomes and not hasattr(config, "workerinput"):
        config.pluginmanager.register(Log(config.option.outcomes))


def let_tests_import_each_other(root: Path) -> None:
    """They do so as members of the package, which was installed without them."""
    import keras  # noqa: F401

    sys.path.insert(0, str(root))
    for name, module in list(sys.modules.items()):
        if name.startswith("keras.src.") and hasattr(module, "__path__"):
            module.__path__.append(str(root.joinpath(*name.split(".")[2:])))


def restore_moved_names() -> None:
    """Tests from before a release look in `keras.src.backend` for names that it has moved."""
    from keras.src import backend, ops, random
    from keras.src.backend import common, config

    ops.random = random
    for home in (backend.ops, backend.random, backend.rnn, common, config):
        for name in dir(home):
            if not name.startswith("_") and not hasattr(backend, name):
                setattr(backend, name, getattr(home, name))


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    sys.modules["random"] = pythons_random  # Collecting gave that name to the folder of tests.
    if config.option.skipped:
        skipped = set(json.loads(config.option.skipped.read_text()))
        items[:] = [item for item in items if item.nodeid not in skipped]


class Log:
    """Writes each result at once, so that a run which is cut short can go on later."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            crash = getattr(report.longrepr, "reprcrash", None)
            why = crash.message if crash else str(report.longrepr or "")
            with self.path.open("a") as log:
                print(json.dumps([report.nodeid, report.outcome, why[:1000]]), file=log)
