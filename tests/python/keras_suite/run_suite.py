"""Runs the tests of a checkout of Keras on the installed Keras, with cornu as its back end.

A test counts if it passes on the NumPy back end or on JAX. Those two runs are kept in the work
folder, and go on where they were cut short.
"""

import argparse
import collections
import fnmatch
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
# The folders of Keras's sources, with the share of their tests that should pass.
TARGETS = {
    ("ops", "layers", "losses", "metrics", "activations", "initializers", "random"): 0.97,
    ("optimizers", "trainers", "models", "callbacks", "saving"): 0.95,
}
# Lines that know only Keras's own back ends, or only the checkout's release.
REWRITES = {
    r"import \w+Trainer as Trainer": "import Trainer",
    r"raise ImportError\(f.Invalid backend.*": "from keras_cornu.src.trainer import Trainer",
    r'"torch": "cpu",': '"torch": "cpu", "cornu": "cpu",',
}


def copy_tests(checkout: Path, tests: Path) -> None:
    """Copies the tests alone, so that they import the installed Keras."""
    shutil.rmtree(tests, ignore_errors=True)
    sources = checkout / "keras" / "src"
    for path in sources.rglob("*_test.py"):
        text = path.read_text()
        for old, new in REWRITES.items():
            text = re.sub(old, new, text)
        copy = tests / path.relative_to(sources)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)
    shutil.copy(checkout / "conftest.py", tests)
    (tests / "pytest.ini").touch()


def read_outcomes(log: Path) -> dict[str, tuple[str, str]]:
    """How each test ended, and why."""
    lines = log.read_text().splitlines() if log.exists() else []
    return {test: (outcome, why) for test, outcome, why in map(json.loads, lines)}


def passed(log: Path) -> set[str]:
    return {test for test, (outcome, _) in read_outcomes(log).items() if outcome == "passed"}


def run_tests(backend: str, work: Path, folders: list[str], jobs: int, skipped: set[str]) -> Path:
    """Runs what is neither `skipped` nor in the back end's log yet, and returns that log."""
    log = work / f"{backend}.jsonl"
    (work / "skipped.json").write_text(json.dumps([*skipped, *read_outcomes(log)]))
    environment = os.environ | {
        "KERAS_BACKEND": backend,
        "KERAS_ALLOW_UNOFFICIAL_BACKEND": "1",
        "PYTHONPATH": os.pathsep.join([str(HERE.resolve()), os.environ.get("PYTHONPATH", "")]),
    }
    command = [sys.executable, "-m", "pytest", "-p", "outcomes", "--import-mode=importlib"]
    command += ["-q", "--tb=no", "-rN", "--disable-warnings", "--continue-on-collection-errors"]
    command += [f"-n{jobs}", f"--outcomes={log}", f"--except={work / 'skipped.json'}", *folders]
    subprocess.run(command, cwd=work / "tests", env=environment, check=False)
    return log


def excluded_among(tests: set[str]) -> set[str]:
    """Those that match a pattern in `exclusions.txt`."""
    lines = (HERE / "exclusions.txt").read_text().splitlines()
    patterns = [line for line in lines if line and not line.startswith("#")]
    return {test for pattern in patterns for test in fnmatch.filter(tests, pattern)}


def report(counted: set[str], log: Path) -> bool:
    """Prints the failures and the shares that pass. Returns whether the targets are met."""
    outcomes, good, excluded = read_outcomes(log), passed(log), excluded_among(counted)
    for test in sorted(counted - good - excluded):
        outcome, why = outcomes.get(test, ("not run", ""))
        print(outcome, test, " ".join(why.split())[:150])
    by_folder = collections.defaultdict(set)
    for test in counted:
        by_folder[test.split("/")[0]].add(test)

    def share(tests: set[str]) -> str:
        return (
            f"{len(tests & good):6} of {len(tests):<6}{len(tests & good) / max(len(tests), 1):7.1%}"
        )

    print(f"\n{'':14}{'all that count':>23}{'less the excluded':>27}")
    all_met = True
    for folders, target in TARGETS.items():
        group = {test for folder in folders for test in by_folder[folder]}
        for name, tests in [
            *((folder, by_folder[folder]) for folder in folders),
            ("together", group),
        ]:
            print(f"{name:14}{share(tests)}    {share(tests - excluded)}")
        all_met &= len((group - excluded) & good) >= target * len(group - excluded)
        print()
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of keras-team/keras")
    parser.add_argument("folders", nargs="*", default=[name for group in TARGETS for name in group])
    parser.add_argument("--work", type=Path, default=Path("build/keras-tests"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    work, folders, jobs = arguments.work.resolve(), arguments.folders, arguments.jobs

    copy_tests(arguments.checkout, work / "tests")
    counted = passed(run_tests("numpy", work, folders, jobs, set()))
    counted |= passed(run_tests("jax", work, folders, jobs, counted))
    (work / "cornu.jsonl").unlink(missing_ok=True)
    log = run_tests("cornu", work, folders, jobs, set(read_outcomes(work / "jax.jsonl")) - counted)
    return 0 if report({test for test in counted if test.startswith(tuple(folders))}, log) else 1


if __name__ == "__main__":
    sys.exit(main())
