"""Compares cornu with the Keras of this Python, in both directions. scripts/check-keras runs it."""

import argparse
import gc
import logging
import multiprocessing
import os
import re
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from case import MadeInCpp
from cases import CASES
from trial import Trial, Verdict
from under_test import VERSION, is_at_least


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", type=Path, help="the program keras_driver")
    parser.add_argument("folder", type=Path, help="where each case leaves its files")
    parser.add_argument("--only", default="", help="a regular expression for the names of cases")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many run at once")
    parser.add_argument(
        "--reopen",
        action="store_true",
        help="only open what cornu wrote to the folder in a run with another Keras",
    )
    return parser.parse_args()


def judge(arguments: argparse.Namespace, index: int) -> Verdict | None:
    trial = Trial(CASES[index], arguments.folder.resolve(), arguments.driver.resolve())
    if not arguments.reopen:
        return trial.run()
    # What is made in C++ is the same in every run.
    is_new = trial.folder.exists() and not isinstance(trial.case, MadeInCpp)
    return trial.reopen() if is_new else None


def main() -> int:
    arguments = parse_arguments()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    gc.freeze()  # Or each collection would walk through all of TensorFlow.

    named = [i for i, case in enumerate(CASES) if re.search(arguments.only, str(case))]
    chosen = [i for i in named if is_at_least(CASES[i].since)]
    ran = failed = excused = 0
    # A fork shares the seconds that the imports took. TensorFlow has started no thread yet.
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("fork")) as pool:
        for index, verdict in zip(chosen, pool.map(partial(judge, arguments), chosen), strict=True):
            if verdict is None:
                continue
            ran += 1
            failed += bool(verdict.failures)
            excused += bool(verdict.excused)
            for label, lines in ("FAILED", verdict.failures), ("excused", verdict.excused):
                if lines:
                    print(f"{label} {CASES[index]}", *lines, sep="\n  ", flush=True)

    print(
        f"Keras {VERSION}: {ran - failed} of {ran} cases agree. In {excused} of them a step is",
        f"excused. {len(named) - ran} more are not for this run.",
        f"The files are in {arguments.folder}.",
    )
    return 0 if ran > 0 and failed == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
