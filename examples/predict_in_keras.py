"""Predicts in Keras with a model that `cornu fit` made of a table.

usage: predict_in_keras.py MODEL.keras TABLE.csv

The table must be tidy: UTF-8, commas, decimal points, no units, and dates as in ISO 8601.
"""

import csv
import json
import math
import re
import sys
import unicodedata
import zipfile
from datetime import UTC, datetime
from typing import Any

import keras
import numpy as np

Column = dict[str, Any]  # An entry of the metadata's "columns".
EMPTY = {"", "na", "n/a", "nan", "null", "?"}
NO_NUMBER = EMPTY | {"-", ".", "none"}


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def label_key(text: str) -> str:
    text = re.sub(r"^(-?\d+)[.,](0|00|0{4,})$", r"\1", text.strip())
    return text if len(text) == 1 else folded(text)


def amount(cell: str, kind: str) -> float:
    if kind == "numbers":
        return float(cell)
    time = datetime.fromisoformat(cell)
    time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    days = time.timestamp() / 86400
    cycles = {
        "hour": days % 1 * 24,
        "weekday": time.weekday(),
        "season": time.timetuple().tm_yday - 1,
    }
    return cycles.get(kind, days)


def encode(cell: str, column: Column) -> list[float]:
    """The numbers that the model takes for one cell."""
    if column["kind"] == "text":
        known = [label_key(label) for label in column["vocabulary"]]
        return [known.index(label_key(cell)) + 1 if label_key(cell) in known else 0]
    if column["kind"] == "words":
        ids = {word: number for number, word in enumerate(column["vocabulary"], 1)}
        words = dict.fromkeys(re.findall(r"\w+|\S", folded(cell)))
        found: list[float] = [ids[word] for word in words if word in ids]
        return [*found, *[0.0] * column["length"]][: column["length"]]
    try:
        return [amount(cell, column["kind"]) - column.get("origin", 0)]
    except ValueError:
        if folded(cell) in NO_NUMBER or column.get("mixed"):
            return [math.nan]
        raise


def main(model_path: str, table_path: str) -> None:
    with zipfile.ZipFile(model_path) as archive:
        data = json.loads(archive.read("metadata.json"))["cornu_metadata"]["data"]
    with open(table_path, encoding="utf-8-sig", newline="") as file:
        x = [
            [value for column in data["columns"] for value in encode(row[column["name"]], column)]
            for row in csv.DictReader(file)
        ]
    outputs = keras.saving.load_model(model_path).predict(np.array(x, "float32"), verbose=0)
    writer = csv.writer(sys.stdout)
    writer.writerow(data.get("classes", data["targets"]))
    writer.writerows(outputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
