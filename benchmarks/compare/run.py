"""Times cornu beside Keras, PyTorch, LiteRT, ONNX Runtime and OpenVINO.

It prints Markdown tables. Each measurement has a process of its own.
The machine must be otherwise idle.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from catalog import FULL_SIZE, SMALL, WORKLOADS, Workload
from measure import Files

HERE = Path(__file__).resolve().parent
BACKENDS = ("jax", "tensorflow", "cornu")
# Keras on cornu's own back end is timed like a peer, but is none.
OURS = ("cornu", "Keras (cornu)")
TITLES = {
    "train": "One training step, in ms",
    "predict": "Predicting one sample, in ms",
    "start": "From `import keras` to the end of the first training step, in ms",
    "memory": "Peak memory of the training process, in MB",
}


@dataclass
class Finished:
    output: str
    seconds: float
    megabytes: float


def execute(*words: object, backend: str = "tensorflow") -> Finished:
    """Runs a command to its end. Raises `CalledProcessError` if it fails."""
    command = [str(word) for word in words]
    environment = os.environ | {"KERAS_BACKEND": backend, "PYTHONDONTWRITEBYTECODE": "1"}
    environment["KERAS_ALLOW_UNOFFICIAL_BACKEND"] = "1"
    with tempfile.NamedTemporaryFile("r") as peak:
        # A child of this process would start out with this process's peak. GNU time's does not.
        timed = ["/usr/bin/time", "--format=%M", f"--output={peak.name}", *command]
        start = time.perf_counter()
        done = subprocess.run(timed, env=environment, capture_output=True, text=True, check=False)
        elapsed = time.perf_counter() - start
        if done.returncode != 0:
            raise subprocess.CalledProcessError(done.returncode, command, stderr=done.stderr)
        return Finished(done.stdout, elapsed, int(peak.read()) * 1024 / 1e6)


@dataclass
class Results:
    figures: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def add(self, task: str, workload: str, who: str, figure: float) -> None:
        """Keeps the best figure of each contender."""
        row = self.figures.setdefault(task, {}).setdefault(workload, {})
        row[who] = min(figure, row.get(who, figure))

    def fail(self, error: subprocess.CalledProcessError) -> None:
        last_line = error.stderr.strip().rpartition("\n")[2]
        self.failures.append(f"{' '.join(error.cmd)}: {last_line}")


def time_peers(name: str, files: Files, options: argparse.Namespace, results: Results) -> None:
    runs = [
        (options.keras_python, "keras_peer.py", task, backend)
        for backend in options.backends
        for task in options.tasks
    ]
    if "train" in options.tasks:
        runs += [(options.keras_python, "keras_start.py", "start", b) for b in options.backends]
    compiling = ["compile"] if options.torch_compile and "train" in options.tasks else []
    runs += [(options.torch_python, "torch_peer.py", t, "") for t in options.tasks + compiling]
    for python, script, job, backend in runs:
        try:
            done = execute(python, HERE / script, job, name, files.folder, backend=backend)
        except subprocess.CalledProcessError as error:
            results.fail(error)
            continue
        for line in re.findall(r"^result (.*)$", done.output, re.MULTILINE):
            peer, results.versions[peer], task, seconds = json.loads(line)
            results.add(task, name, peer, 1e3 * seconds)
            if task == "train":
                results.add("memory", name, peer, done.megabytes)


class Cornu:
    """Times the `cornu` program on one workload."""

    def __init__(self, program: Path, workload: Workload, files: Files) -> None:
        self.program, self.workload, self.files = program, workload, files
        self.predictions = files.folder / "predictions.npz"

    def fastest(self, command: str, *arguments: object) -> Finished:
        runs = [execute(self.program, command, self.files.model, *arguments) for _ in range(3)]
        return min(runs, key=lambda run: run.seconds)

    def fit(self, epochs: int) -> Finished:
        out = self.files.folder / "trained.weights.h5"
        schedule = ("--epochs", epochs, "--batch-size", self.workload.batch_size)
        return self.fastest("fit", "--data", self.files.epoch, "--out", out, *schedule)

    def train_step(self) -> tuple[float, float]:
        """Seconds for a step, as a long run less a short one, and the peak of memory."""
        short = self.fit(1)
        more = max(4, round(1 / short.seconds))
        long = self.fit(1 + more)
        return (long.seconds - short.seconds) / (more * self.workload.steps), long.megabytes

    def latency(self) -> float:
        """Seconds for one call of `predict_on_batch`: like the peers', the least of 3 means."""
        one_row = ("--data", self.files.epoch, "--batch-size", 1, "--no-training")
        command = (self.program, "bench", self.files.model, *one_row, "--seconds", 0.2, "--json")
        timings = [json.loads(execute(*command).output)["timings"][0] for _ in range(3)]
        return 1 / max(float(timing["samples_per_second"]) for timing in timings)

    def agrees_with_keras(self) -> bool:
        path = self.files.folder / "rows.npz"
        np.savez(path, x0=np.load(self.files.epoch)["x0"][: self.workload.batch_size])
        one_by_one = ("--data", path, "--out", self.predictions, "--batch-size", 1)
        execute(self.program, "predict", self.files.model, *one_by_one)
        (actual,) = np.load(self.predictions).values()
        return bool(np.allclose(actual, np.load(self.files.expected), rtol=1e-4, atol=1e-5))


def time_cornu(name: str, files: Files, options: argparse.Namespace, results: Results) -> None:
    cornu = Cornu(options.cornu, WORKLOADS[name], files)
    if not cornu.agrees_with_keras():
        results.failures.append(f"{name}: cornu's predictions differ from Keras's")
    if "train" in options.tasks:
        seconds, megabytes = cornu.train_step()
        results.add("train", name, "cornu", 1e3 * seconds)
        results.add("memory", name, "cornu", megabytes)
    if "predict" in options.tasks:
        results.add("predict", name, "cornu", 1e3 * cornu.latency())


def table(rows: dict[str, dict[str, float]]) -> str:
    everyone = {who for row in rows.values() for who in row}
    peers = sorted(everyone - set(OURS))
    columns = [*(who for who in OURS if who in everyone), *peers]
    lines = [["Workload", *columns, "Best peer / cornu"], ["---"] * (len(columns) + 2)]
    ratios = []
    for name, row in rows.items():
        cells = [f"{float(f'{row[w]:.3g}'):g}" if w in row else "" for w in columns]
        ratio = ""
        if "cornu" in row and row.keys() - OURS:
            ratios.append(min(row[peer] for peer in peers if peer in row) / row["cornu"])
            ratio = f"{ratios[-1]:.2f}"
        lines.append([name, *cells, ratio])
    if ratios and min(ratios) > 0:
        lines.append(["Geometric mean", *[""] * len(columns), f"{geometric_mean(ratios):.2f}"])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def report(results: Results) -> None:
    for task, title in TITLES.items():
        for size, names in (("small models", SMALL), ("full-size models", FULL_SIZE)):
            if rows := {n: row for n, row in results.figures.get(task, {}).items() if n in names}:
                print(f"{title}, {size}:\n\n{table(rows)}\n")
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    print(f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}.")
    print(", ".join(f"{who} {version}" for who, version in results.versions.items()) + ".")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--cornu", type=Path, default=HERE.parents[1] / "build/bin/cornu", help="the program")
    add("--keras-python", default=sys.executable, help="a Python with Keras, LiteRT and cornu")
    add("--torch-python", default=sys.executable, help="one with PyTorch, ONNX Runtime, OpenVINO")
    add("--backends", nargs="+", choices=BACKENDS, default=BACKENDS, help="Keras's back ends")
    add("--torch-compile", action="store_true", help="also time torch.compile")
    add("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="the workloads")
    add("--tasks", nargs="+", choices=("train", "predict"), default=["train", "predict"])
    options = parser.parse_args()
    if not options.cornu.exists():
        parser.error(f"{options.cornu} does not exist. Run scripts/build first.")
    if not Path("/usr/bin/time").exists():
        parser.error("GNU time is missing. Install the package 'time'.")
    return options


def main() -> None:
    options = parse_arguments()
    results = Results()
    for name in options.only:
        print(f"Timing {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            files = Files(Path(folder))
            try:
                execute(options.keras_python, HERE / "keras_peer.py", "prepare", name, folder)
                time_peers(name, files, options, results)
                time_cornu(name, files, options, results)
            except subprocess.CalledProcessError as error:
                results.fail(error)
    report(results)
    if results.failures:
        sys.exit("\n  ".join(["The comparison is incomplete:", *results.failures]))


if __name__ == "__main__":
    main()
